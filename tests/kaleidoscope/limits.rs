//! Large programs, and the refusal of those past a limit.

use std::fmt::Write;

use crate::common::{Folder, Run, kfront, kir};
use crate::support::{output, program, repeated};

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
    for opening in
        ["(", "-", "!", "sin(", "if ", "var x in ", "(\n", "{", "[", "\"\"[", "{ var a[", "while 1 do "]
    {
        refuses(opening.repeat(1_000_000), "nesting limit");
    }
    refuses(format!("def f({}) 0", repeated(70_000, |i| format!(" p{i}"))), "parameter limit");
    refuses(format!("extern f({}); f({}0)", "p ".repeat(65), "0, ".repeat(64)), "parameter limit");
    refuses("x".repeat(1_000_000), "unknown variable");
    let caller = format!("def base() 0; def caller() base(){};", " + 1".repeat(5000));
    refuses(caller + &"def base() 1; caller();".repeat(1000), "redefinition limit");
}

#[test]
fn long_blocks_strings_and_lists() {
    is_within_limits(&format!("{{ var x; {}x }}", "x += 1; ".repeat(100_000)), "100000");
    is_within_limits(&format!("{}7{}", "{ ".repeat(20_000), " }".repeat(20_000)), "7");
    is_within_limits(&format!("len(\"{}\")", "é".repeat(500_000)), "1000000");
    is_within_limits(&format!("[{}][99999]", repeated(100_000, |i| format!("{i}, "))), "99999");
    is_within_limits(
        &format!("{} g0[0] + g1999[0]", repeated(2000, |i| format!("var g{i}[1]; var g{i} = [{i}];"))),
        "1999",
    );
    for source in [format!("var a{};", "[1]".repeat(33)), format!("def f(a{}) 0", "[]".repeat(33))] {
        kfront().write_stdin(source).fails(1, "index limit");
    }
}
