//! The Kaleidoscope front end: what programs mean, what is said about bad ones, and the limits.

mod common;

use std::fmt::Write;
use std::fs;

use common::{Folder, Run, files, kfront, kir};
use kfront::kaleidoscope::{Stop, compile, dump_ast, dump_tokens, evaluate};
use kfront::{Compiled, Options};

/// What the program prints, with `Evaluated to 1.500000` shortened to `1.5` and lines to words. The
/// compiled program and the evaluator must agree on it.
fn output(source: &str) -> String {
    let compiled = kir().args(["run", "--target", "reference"]).write_stdin(source).succeeds();
    let evaluated = evaluate(source, b"", u64::MAX).unwrap();
    assert_eq!(
        (String::from_utf8(evaluated.stdout).unwrap(), evaluated.stop),
        (compiled.clone(), Stop::Finished)
    );
    let words = compiled.lines().map(|line| line.replace("Evaluated to ", ""));
    words
        .map(|word| word.trim_end_matches('0').trim_end_matches('.').to_owned())
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn gives(source: &str, expected: &str) {
    assert_eq!(output(source), expected, "{source}");
}

/// Each diagnostic as `Severity LINE:COLUMN message; help`.
fn messages(source: &str, Compiled { diagnostics, .. }: Compiled) -> Vec<String> {
    let describe = |diagnostic: kir::Diagnostic| {
        let before = &source[..diagnostic.span.start];
        let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
        format!(
            "{:?} {line}:{column} {diagnostic}; {}",
            diagnostic.severity,
            diagnostic.help.as_deref().unwrap_or("")
        )
    };
    diagnostics.into_iter().map(describe).collect()
}

/// The diagnostics are exactly these, each given as its start and, after ` ~ `, words that it holds.
#[track_caller]
fn says(source: &str, expected: &[&str]) {
    let compiled = compile(source, &Options::default());
    assert_eq!(
        compiled.program.is_none(),
        expected.iter().any(|message| message.starts_with("Error")),
        "{source}"
    );
    let found = messages(source, compiled);
    let fits = |(found, expected): (&String, &&str)| {
        let (start, words) = expected.split_once(" ~ ").unwrap();
        found.starts_with(&format!("{start} ")) && found.contains(words)
    };
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(fits), "{found:#?}");
}

fn program(source: &str) -> kir::Program {
    compile(source, &Options::default()).program.unwrap()
}

fn function_names(source: &str) -> String {
    program(source).functions.iter().map(|function| function.name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_error_case_is_refused_on_its_line() {
    for path in files("tests/errors", "kal") {
        let text = fs::read_to_string(&path).unwrap();
        let header = text.lines().next().unwrap().strip_prefix("# error on line ").unwrap();
        let (line, words) = header.split_once(", naming: ").unwrap();
        let ran = kir().arg("run").arg(&path).fails(1, "error");
        let message = ran.stderr.lines().next().unwrap().split_once(&format!(".kal:{line}:"));
        assert!(message.is_some_and(|(_, message)| message.contains(words)), "{ran:?}");
        assert_eq!((ran.stdout.as_str(), ran.stderr.matches("error: ").count()), ("", 1), "{ran:?}");
    }
}

#[test]
fn the_evaluator_agrees_with_the_cases() {
    for path in
        [files("tests/cases/core", "kal"), files("tests/cases/dialect", "kal"), files("examples", "kal")]
            .concat()
    {
        let (input, expected) = (
            fs::read(path.with_extension("in")).unwrap_or_default(),
            fs::read(path.with_extension("out")).unwrap(),
        );
        let evaluated =
            evaluate(&String::from_utf8_lossy(&fs::read(&path).unwrap()), &input, 10_000_000).unwrap();
        match path.file_stem().unwrap().to_str().unwrap() {
            "foreign_libm_extern" => assert_eq!(evaluated.stop, Stop::NoSuchFunction("hypot".into())),
            "tail_calls_are_loops" => assert_eq!(evaluated.stop, Stop::OutOfFuel),
            name => assert!(evaluated.stop == Stop::Finished && evaluated.stdout == expected, "{name}"),
        }
    }
    assert_eq!(evaluate("def f(x) 1 + f(x); f(1)", b"", u64::MAX).unwrap().stop, Stop::StackOverflow);
}

#[test]
fn an_expression_sees_the_newest_definitions() {
    gives(
        "def a() 1; def b() a(); def c() b() * 10; c(); def a() 2; c(); def b() 5; c(); def a() 3; c()",
        "10 20 50 50",
    );
    gives("def f(x) sqrt(x); f(4); def sqrt(x) 7; f(4)", "2 7");
    gives("def unary~(v) 1; def f() ~0; f(); def unary~(v) 2; f()", "1 2");
    gives(
        "extern odd(n); def even(n) n == 0 || odd(n - 1); def odd(n) n != 0 && even(n - 1); even(4); def odd(n) 0; even(4)",
        "1 0",
    );
    gives("def g(a) a; def f() g(1); f(); def g(a b) a + b; def f() g(1, 2); f()", "1 3");
    gives("extern pow(x); def f(x) pow(x); def pow(x) x + 1; f(1)", "2");
    gives("def main() 1; def exit(x) x; def print_result(x) 3; main(); exit(2); print_result(0)", "1 2 3");
}

#[test]
fn only_what_reaches_a_redefinition_is_copied() {
    let source = "def a() 1; def b() a(); def c() 2; def d() b() + c(); d(); d(); def a() 3; c(); d()";
    assert_eq!(function_names(source), "a b c d a.1 d.1 b.1 print_result main");
    assert_eq!(
        function_names("def f() 1; def f() 2; def binary| (a b) a; def binary_bar() 0"),
        "f f.1 binary_bar binary_bar.1"
    );
}

#[test]
fn a_c_function_serves_until_the_program_defines_its_own() {
    let source = "extern cbrt(x); cbrt(8);\ndef cbrt(x) 5; cbrt(8)";
    says(source, &["Warning 2:5 ~ calls the C function"]);
    let printed = kir().args(["run", "--target", "reference"]).write_stdin(source).succeeds();
    assert_eq!(printed, "Evaluated to 2.000000\nEvaluated to 5.000000\n");
}

#[test]
fn externs_that_nothing_reaches_need_not_exist() {
    assert!(program("extern nowhere(x); extern sin(x); 1").externs.is_empty());
    gives("extern nowhere(x); extern unary@(x); def unused() nowhere(@1); 1", "1");
    says("extern unary@(x);\n@1", &["Error 2:1 ~ not defined"]);
}

#[test]
fn a_call_must_fit_the_definition_that_it_reaches() {
    says("extern g(a);\ndef f(x) g(x);\ndef g(a b) a;\nf(1)", &["Error 2:10 ~ `g` takes 2 arguments"]);
    says("extern g(a);\ndef f(x) g(x);\ndef g(a b) a", &["Error 2:10 ~ on line 3"]);
    says("def g(a) a;\ndef f(x) g(x);\ndef g(a b) a;\nf(1); f(2)", &["Error 2:10 ~ `g` takes 2 arguments"]);
    says("def g(a) a;\ndef f(x) g(x);\ndef g(a b) a;\ng(1, 2)", &["Warning 2:10 ~ `g` takes 2 arguments"]);
    says("def g(a) a; extern g(a b);\ng(1, 2)", &["Error 2:1 ~ takes 1 argument,"]);
    says("extern hypot(x);\nhypot(1)", &["Error 2:1 ~ takes 2"]);
    says("extern h(a b);\nh(1); h(1, 2)", &["Error 2:1 ~ takes 2"]);
    says("printd(1, 2)", &["Error 1:1 ~ takes 1"]);
}

#[test]
fn assignment() {
    gives("def binary? 2 (a b) a * 10 + b; var a, b in (a = b = 1 ? 2) + a + b", "14");
    gives("def f(x) x + (x = 5) + x; f(1)", "11");
    gives("var x = 1 in (x = if x then x + 1 else 0) : (x = x && 0) : x", "0");
    gives("def f(x) x = 1; def binary= 9 (a b) a - b; f(0); 5 = 3 = 1", "1 1");
    says("def f(a b) a = b + 1 = 2", &["Error 1:22 ~ must be a variable"]);
    says("def f(a) -a = 2", &["Error 1:13 ~ must be a variable"]);
    says("def binary= 9 (a b) a", &[]);
    says("var x in x;\ndef binary= 9 (a b) a", &["Warning 2:11 ~ `var`"]);
    says("def binary= 9 (a b) a;\nvar x in x", &["Warning 1:11 ~ `var`"]);
}

#[test]
fn the_tutorials_four_operators_keep_their_meaning() {
    for operator in ['+', '-', '*', '<'] {
        says(&format!("def binary{operator} 50 (a b) 9"), &["Warning 1:11 ~ only its precedence"]);
    }
    gives("def binary< 50 (a b) 9; 5 * 1 < 2", "5");
}

#[test]
fn the_built_in_precedences() {
    gives(
        "1 + 6 / 2 % 2; 2 > 1 + 2; 0 == 1 < 0; 2 == 2 && 3; 1 || 1 && 0; var x in x = 0 || 5 : x + 1",
        "2 0 1 1 1 2",
    );
    // An operator just above each precedence takes its operands first, and one at it does not.
    for (operator, precedence, tighter, level) in [
        ("/", 40, 2, 3),
        ("%", 40, 0, 3),
        (">", 10, 1, 3),
        ("<=", 10, 0, 3),
        (">=", 10, 1, 3),
        ("==", 9, 0, 3),
        ("!=", 9, 1, 3),
        ("&&", 6, 1, 3),
        ("||", 5, 1, 3),
    ] {
        let with = |own| format!("def binary@ {own} (a b) b; 6 {operator} 1 @ 3;");
        gives(&(with(precedence + 1) + &with(precedence)), &format!("{tighter} {level}"));
    }
}

#[test]
fn conditions_treat_nan_as_values_do() {
    let nan = "def nan() 0/0;";
    gives(&format!("{nan} !nan(); nan() && 1; nan() || 0; 1 && nan(); !(nan() < 1)"), "1 0 0 0 0");
    for (test, taken) in
        [("nan()", 2), ("!nan()", 1), ("!(nan() >= 1)", 2), ("nan() != nan()", 1), ("!(0 || nan()) && 1", 1)]
    {
        gives(&format!("{nan} if {test} then 1 else 2"), &taken.to_string());
    }
}

#[test]
fn own_operators_win_from_their_definition_on() {
    gives(
        "def f() -1 : 7 % 4; def unary-(v) 5; def binary% (a b) 6; def binary: (a b) a; f(); -1; 7 % 4; 8 : 9",
        "3 5 6 8",
    );
    gives("1 <= 0; def unary=(v) 9; 1 <= 0; 1 >= 0", "0 1 0");
    gives("def binary| 5 (a b) a + b; 2 || 3; def unary|(v) v * 10; 2 || 3", "1 32");
    gives("extern binary@ 50 (a b); def f() 1 + 2 @ 3; def binary@ 50 (a b) a * b; f()", "7");
    gives("def unary!(v) 7; extern binary! 5 (a b); 1 ! 2", "1 7");
}

#[test]
fn underscores_and_exponents() {
    gives("def binary_50(a b) a * 10 + b; 1_2", "12");
    gives("def binary _ (a b) a * 10 + b; var a = 1, b = 2 in a_b", "12");
    gives("def binary_2(n) n; def unary_minus(n) -n; binary_2(unary_minus(1))", "-1");
    says("def my_f() 1;\ndef unary_(v) v", &["Warning 2:10 ~ `my_f` is no longer one name"]);
    gives("2e1; 1.e+2; .5E1; var e = 3 in 2 * e - 1; 1e999", "20 100 5 5 inf");
    says("1..2; .; 1e2.5", &["Error 1:1 ~ `1..2`", "Error 1:7 ~ `.`", "Error 1:10 ~ `1e2.5`"]);
}

#[test]
fn bad_prototypes() {
    for character in ['(', ')', ',', ';'] {
        says(&format!("def binary{character} 5 (a b) a;"), &["Error 1:11 ~ expected an operator"]);
        says(&format!("def unary{character}(a) a;"), &["Error 1:10 ~ expected an operator"]);
    }
    says("def binary== 9 (a b) a", &["Error 1:12 ~ one character"]);
    says(
        "def binary@ 100.5 (a b) a; def binary$ -1 (a b) a; 1 @ 2 $ 3",
        &["Error 1:13 ~ 1 to 100", "Error 1:41 ~ 1 to 100"],
    );
    says(
        "def binary@ (a) a; def unary@ (a b) a; @1 @ 2",
        &["Error 1:11 ~ 2 parameters", "Error 1:29 ~ 1 parameter"],
    );
    says("def f(a, b,) a; f(1)", &["Error 1:12 ~ parameter"]);
    says("extern pow(double double); def f(a, b a) a", &["Error 1:39 ~ repeated"]);
}

#[test]
fn a_control_character_is_named_as_one() {
    kir().arg("run").write_stdin("\x1b[32m1;").fails(1, "remove this control character");
    kir().arg("repl").write_stdin("1\0;\0\n").fails(1, "UTF-16");
}

#[test]
fn every_error_is_reported_and_none_follows_from_another() {
    let source = "\
fn twice(x) x + x;
def braces(x) {
  printd(x);
}
def early(x) if x then 1; else 2;
def open(x) (x + 1
def steps(x)
  printd(x);
  x + 1;
twice(braces(early(open(nope))));
for i = 0; i < 3; 1 in i;
1 +; 2 *;
def naïve(count) cuont × 2;
if 1 thn 2 else 3
sqr(2) & (var y in y) + y; /* a
b */";
    let expected = [
        "Error 1:1 ~ `def`",
        "Error 2:15 ~ `{`",
        "Error 5:25 ~ `else`",
        "Error 6:19 ~ `)`",
        "Error 9:3 ~ put `:` between",
        "Error 10:25 ~ `nope`",
        "Error 11:10 ~ `,`",
        "Error 12:4 ~ an expression",
        "Error 12:9 ~ an expression",
        "Error 13:5 ~ ASCII",
        "Error 13:19 ~ did you mean `count`?",
        "Error 13:25 ~ U+00D7",
        "Error 14:6 ~ did you mean `then`?",
        "Error 15:1 ~ did you mean `sqrt`?",
        "Error 15:8 ~ did you mean `&&`?",
        "Error 15:25 ~ unknown variable `y`",
        "Error 15:28 ~ `#`",
    ];
    says(source, &expected);
}

#[test]
fn every_piece_of_a_program_is_compiled_or_refused() {
    let source = "extern g(a, b); def binary| 5 (a b) if a then 1 else b; def unary~(v) for i = 0, i < v, 2 in var x = 1, y in x = y | g(1e3, ~2); ~1 <= 2 # é";
    let cuts: Vec<_> = source.char_indices().map(|(at, _)| at).collect();
    for (index, &from) in cuts.iter().enumerate() {
        for &to in &cuts[index..] {
            let text = [&source[..from], &source[to..]].concat();
            let Compiled { program, diagnostics } = compile(&text, &Options::default());
            assert_eq!(program.is_none(), diagnostics.iter().any(kir::Diagnostic::is_error), "{text}");
            assert!(
                diagnostics.iter().all(|diagnostic| text.get(diagnostic.span.clone()).is_some()),
                "{text}"
            );
        }
    }
}

#[test]
fn kir_has_the_sources_names_and_places_and_tail_calls() {
    let source = "def down(n)\n  if n > 0 && !n then var m = n - 1 in printd(m) : down(m) else 0";
    let expected = "\
kir 1

func @down(%n: f64) -> f64  !1:5 {
entry:
  %1 = fult 0.0, %n  !2:8
  branch %1, and, else  !2:8
and:
  %2 = fne %n, 0.0  !2:16
  branch %2, else, then  !2:16
then:
  %m = fsub %n, 1.0  !2:33
  putf %m  !2:40
  putc 10  !2:40
  %3 = call @down(%m)  !2:52
  return %3  !2:52
else:
  return 0.0  !2:65
}
";
    assert_eq!(program(source).to_string(), expected);
}

#[test]
fn tokens_and_trees() {
    let tokens = "1:1     name        f\n1:2     punctuation (\n2:1     number      1e3\n2:4     operator    <=\n2:6     keyword     if\n";
    assert_eq!(dump_tokens("f(\n1e3<=if").unwrap(), tokens);
    let tree = "\
def binary| 5 (a b)  !1:11
  if  !1:21
    variable a  !1:24
    then: unary -  !1:31
      number 1.0  !1:32
    else: call binary|  !1:41
      variable b  !1:39
      variable c  !1:43
";
    assert_eq!(dump_ast("def binary| 5 (a b) if a then -1 else b | c").unwrap(), tree);
    assert!(dump_ast("1 +").is_err() && dump_tokens("1.2.3").is_err());
}

#[test]
fn a_library_exports_the_newest_definitions_under_names_that_c_allows() {
    let source = "\
def area(r) 1; def area(r) r * r; def int(x) x; def main() 0; def kal_main() 0; def sinf(x) x; def class() 0
def printf() 0; def _hidden() 0; def binary| (a b) a; printd(1)";
    let compiled = compile(source, &Options { library: true, ..Options::default() });
    let library = compiled.program.clone().unwrap();
    let exports: Vec<_> =
        library.functions.iter().map(|function| function.export.as_deref().unwrap_or("-")).collect();
    assert_eq!(
        exports.join(" "),
        "- area kal_int kal_kal_main kal_main kal_sinf kal_class kal_printf kal__hidden binary_bar"
    );
    assert_eq!(library.entry, None);
    let notes = messages(source, compiled);
    assert_eq!(notes.len(), 7);
    assert_eq!(notes[0], "Note 1:39 `int` is exported as `kal_int`, since it is a keyword of C or C++; ");

    let refused = kir::parse("kir 1\nfunc @f() export malloc {\n  return\n}\n").unwrap_err();
    assert!(refused[0].message.contains("`malloc` cannot be exported"), "{refused:?}");
}

#[test]
fn quiet_and_empty_programs() {
    assert_eq!(kir().args(["run", "-q"]).write_stdin("printd(1); 2").succeeds(), "1.000000\n");
    assert_eq!(kir().arg("run").write_stdin("def f() printd(1)").fails(0, "nothing to run").stdout, "");
}

fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// The commands take it within 400 MB of address space, and it gives the value expected.
#[track_caller]
fn is_within_limits(source: &str, expected: &str) {
    let file = Folder::new();
    let path = file.write("large.kal", source);
    for stage in ["kir", "tokens", "ast"] {
        let mut limited = assert_cmd::Command::new("sh");
        limited.args([
            "-c",
            "ulimit -v 400000; exec \"$@\" >/dev/null",
            "sh",
            env!("CARGO_BIN_EXE_kfront"),
            "--emit",
            stage,
        ]);
        limited.arg(&path).succeeds();
    }
    assert_eq!(output(source), expected);
}

#[test]
fn long_chains_of_operators() {
    is_within_limits(&format!("def f(x) x{}; f(1)", " + x".repeat(99_999)), "100000");
    is_within_limits(&format!("var x in {}x", "x = x + 1 : ".repeat(100_000)), "100000");
    is_within_limits(&format!("def binary: 1 (a b) b; {}7", "1 : ".repeat(100_000)), "7");
    is_within_limits(&format!("var x in {}7", "x = ".repeat(20_000)), "7");
    is_within_limits(&format!("{}0", "1 && ".repeat(20_000)), "0");
}

#[test]
fn deep_and_wide_programs() {
    is_within_limits(
        &format!("def f(x) {}-1; f(4999)", repeated(5000, |i| format!("if x == {i} then {i} else "))),
        "4999",
    );
    is_within_limits(&format!("{}1{}", "1 + (".repeat(24_000), ")".repeat(24_000)), "24001");
    is_within_limits(
        &format!("def f0() 0; {} f50000()", repeated(50_000, |i| format!("def f{}() f{i}() + 1;", i + 1))),
        "50000",
    );
    let (params, args) = (repeated(1000, |i| format!(" p{i}")), repeated(999, |i| format!("{i}, ")));
    is_within_limits(&format!("def f({params}) p1 + p999; f({args}999)"), "1000");
}

#[test]
fn many_expressions_make_no_large_function() {
    let source = repeated(70_000, |i| format!("{i};"));
    assert!(program(&source).functions.iter().all(|function| function.size() <= 300));
    let expected = (0..70_000).fold(String::new(), |mut text, i| {
        _ = writeln!(text, "Evaluated to {i}.000000");
        text
    });
    assert!(kir().args(["run", "--target", "reference"]).write_stdin(source).succeeds() == expected);
}

#[test]
fn past_a_limit_comes_one_short_refusal() {
    let refuses = |source: String, words| {
        let ran = kfront().write_stdin(source).fails(1, words);
        assert!(ran.stderr.len() < 600 && ran.stderr.matches("error: ").count() == 1, "{}", ran.stderr);
    };
    for opening in ["(", "-", "!", "sin(", "if ", "var x in ", "(\n"] {
        refuses(opening.repeat(1_000_000), "nesting limit");
    }
    refuses(format!("def f({}) 0", repeated(70_000, |i| format!(" p{i}"))), "parameter limit");
    refuses(format!("extern f({}); f({}0)", "p ".repeat(65), "0, ".repeat(64)), "parameter limit");
    refuses("x".repeat(1_000_000), "unknown variable");
    let caller = format!("def base() 0; def caller() base(){};", " + 1".repeat(5000));
    refuses(caller + &"def base() 1; caller();".repeat(1000), "redefinition limit");
}
