//! Ways to state what a program gives, and what is said of it.

use kfront::kaleidoscope::{Stop, compile, evaluate};
use kfront::{Compiled, Options};

use crate::common::{Run, kir};

pub const TARGETS: &[&str] = if cfg!(feature = "llvm") {
    &["interp", "x64", "c", "llvm", "wasm", "lua"]
} else {
    &["interp", "x64", "c", "wasm", "lua"]
};

/// What the program prints, with `Evaluated to 1.500000` shortened to `1.5` and lines to words. The
/// compiled program and the evaluator must agree on it.
pub fn output(source: &str) -> String {
    let compiled = kir().args(["run", "--target", "reference"]).write_stdin(source).succeeds();
    let evaluated = evaluate(source, &Options::default(), b"", u64::MAX).unwrap();
    assert_eq!(
        (String::from_utf8(evaluated.stdout).unwrap(), evaluated.stop),
        (compiled.clone(), Stop::Finished)
    );
    let words = compiled.lines().map(|line| line.replace("Evaluated to ", ""));
    words
        .map(|word| {
            if word.contains('.') {
                word.trim_end_matches('0').trim_end_matches('.').to_owned()
            } else {
                word
            }
        })
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
pub fn gives(source: &str, expected: &str) {
    assert_eq!(output(source), expected, "{source}");
}

/// Each diagnostic as `Severity LINE:COLUMN message; help`.
pub fn messages(source: &str, Compiled { diagnostics, .. }: Compiled) -> Vec<String> {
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
pub fn says(source: &str, expected: &[&str]) {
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

pub fn program(source: &str) -> kir::Program {
    compile(source, &Options::default()).program.unwrap()
}

pub fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}
