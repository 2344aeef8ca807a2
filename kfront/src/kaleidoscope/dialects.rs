//! How to write what other languages write otherwise.

use kir::Diagnostic;

use super::report::{error, quoted};

pub fn starts_function(word: &str) -> bool {
    matches!(
        word,
        "fn" | "fun" | "func" | "function" | "define" | "proc" | "sub" | "void" | "int" | "double" | "float"
    )
}

const DEFINITION: Translation = ("define a function with `def`", "def twice(x) x + x;");

/// What to do instead, and an example.
type Translation = (&'static str, &'static str);

pub fn translation(word: &str) -> Option<Translation> {
    Some(match word {
        "let" | "const" | "local" | "int" | "float" | "double" => {
            ("declare a variable with `var`", "var x = 1;")
        }
        "elif" | "elsif" | "elseif" => ("write `else if`", "if x < 0 then -1 else if x > 0 then 1 else 0"),
        "begin" | "end" | "endif" | "fi" | "done" | "od" => {
            ("put a block between `{` and `}`", "while n > 0 { println(n); n -= 1 }")
        }
        "and" => ("write `&&`", "if a && b then ..."),
        "or" => ("write `||`", "if a || b then ..."),
        "not" => ("write `!`", "if !done then ..."),
        "mod" => ("write `%`", "n % 2"),
        "true" | "false" | "True" | "False" => ("write 1 for true and 0 for false", "while 1 { ... }"),
        "do" | "loop" | "repeat" | "until" => ("loop with `while`", "while 1 { ...; if done then break }"),
        "import" | "include" | "require" => {
            ("to import a file, write its name in double quotes", "import \"shapes.kal\";")
        }

        "downto" => ("count down with `step -1`", "for i = n to 1 step -1 { ... }"),
        "exit" => ("put the program in a function, and leave that with `return`", "if failed then return;"),
        "fn" | "func" | "function" => DEFINITION,
        _ => return None,
    })
}

/// The error for a word that the program has given no meaning, if another language has it.
pub fn foreign_word(word: &str) -> Option<Diagnostic> {
    Some(hint(word, translation(word)?))
}

pub fn foreign_definition(keyword: &str) -> Diagnostic {
    hint(keyword, DEFINITION)
}

fn hint(word: &str, (ours, example): Translation) -> Diagnostic {
    let message = format!("{} means nothing here: {ours}", quoted(word));
    error(word.len(), message).with_help(format!("as in `{example}`"))
}

/// Ours for a function that the program lacks, and that another language has under this name.
pub fn foreign_function(name: &str) -> Option<&'static str> {
    Some(match name {
        "abs" => "fabs",
        "min" => "fmin",
        "max" => "fmax",
        "int" => "trunc",
        "ln" => "log",
        "rand" => "random",
        "srand" => "seed",
        "length" | "size" | "strlen" => "len",
        "puts" => "println",
        "input" | "scanf" => "readd",
        _ => return None,
    })
}
