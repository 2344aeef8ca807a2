//! The `interp` target: its traps, its stack and memory, `--trace` and `--profile`.

mod common;

use assert_cmd::Command;
use common::{Folder, Ran, Run, kbackend, kfront, kir};

const DIVIDES: &str = "kir 1
entry @main

func @share(%n: i64) -> i64 {
  %each = div 12, %n
  return %each
}

func @main() {
  putc 65
  %status = call @share(0)
  exit %status
}
";

const ENDLESS: &str = "def down(n) 1 + down(n + 1);\nputchard(65) : down(0);\n";

/// Runs `text` as the file `name` in the current folder, so that places are short.
fn run(name: &str, text: &str, flags: &[&str]) -> Ran {
    let folder = Folder::new();
    folder.write(name, text);
    kir().current_dir(folder.path()).args(["run", name]).args(flags).ran()
}

/// Runs `text` in 200 MB of address space.
fn run_short_of_memory(target: &str, language: &str, text: &str) -> Ran {
    let script = r#"ulimit -v 200000 && exec "$0" run --target "$1" --from "$2""#;
    Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_kir"), target, language])
        .write_stdin(text)
        .ran()
}

#[test]
fn a_trap_shows_its_line_and_the_calls_that_led_there() {
    let expected = "trap: division by zero
  in share at p.kir:5:3
      %each = div 12, %n
  called from main at p.kir:11:3
      %status = call @share(0)
";
    for flag in ["-O0", "-g"] {
        let ran = run("p.kir", DIVIDES, &["--target", "interp", flag]);
        assert_eq!(ran, Ran { status: 70, stdout: "A".into(), stderr: expected.into() });
    }
    let optimised = run("p.kir", DIVIDES, &["--target", "interp"]).stderr;
    assert!(optimised.contains("%each = div 12, %n") && optimised.contains("-g shows them"), "{optimised}");
    assert!(run("p.kir", DIVIDES, &["--profile"]).stderr.starts_with(expected));
}

#[test]
fn a_trap_finds_the_source_of_a_pipe() {
    let folder = Folder::new();
    let text = kfront().arg(folder.write("p.kal", ENDLESS)).succeeds();
    kbackend()
        .args(["--target", "interp"])
        .write_stdin(text)
        .fails(70, "      def down(n) 1 + down(n + 1);\n");
    kir()
        .args(["run", "--target", "interp"])
        .write_stdin(ENDLESS)
        .fails(70, "      def down(n) 1 + down(n + 1);\n");
}

#[test]
fn a_trap_quotes_little_of_a_long_line_and_no_control_characters() {
    let text = format!("def f(n) {}1 + f(n); # \x1b[2J{}\nf(0);", " ".repeat(500), "x".repeat(500));
    let stderr = run("p.kal", &text, &["--target", "interp", "-O0"]).stderr;
    assert!(stderr.contains("...1 + f(n); #  [2Jxxx") && stderr.len() < 400, "{stderr}");
}

#[test]
fn a_deep_backtrace_is_abridged() {
    let stderr = run("p.kal", ENDLESS, &["--target", "interp", "-O0"]).stderr;
    let lines: Vec<_> = stderr.lines().collect();
    assert_eq!(
        lines[..3],
        ["trap: stack overflow", "  in down at p.kal:1:17", "      def down(n) 1 + down(n + 1);"]
    );
    assert!(
        lines[3].ends_with(" times") && lines[4].starts_with("  called from main at p.kal:2:"),
        "{stderr}"
    );

    let mutual = "extern b(n);\ndef a(n) 1 + b(n);\ndef b(n) n + a(n);\na(0);";
    let stderr = run("p.kal", mutual, &["--target", "interp", "-O0"]).stderr;
    assert!(
        stderr.contains(" more ...\n") && stderr.ends_with("      a(0);\n") && stderr.lines().count() < 50,
        "{stderr}"
    );
}

#[test]
fn a_large_function_nests_a_million_deep() {
    let work: String = (1..=400).map(|k| format!(" + sqrt(n + {k})")).collect();
    let text = format!(
        "def down(n) if n < 1 then 0{work} else n + down(n - 1);\ndown(1000000) - down(0) + 0.25 > 5e11;"
    );
    for level in ["-O0", "-O2"] {
        assert_eq!(run("p.kal", &text, &["--target", "interp", level]).stdout, "Evaluated to 1.000000\n");
    }
}

#[test]
fn a_stack_that_cannot_grow_overflows() {
    let live: String = (1..=30).map(|k| format!("sin(n + {k}) + (")).collect();
    let text = format!("def down(n) {live}down(n + 1){};\nputchard(65) : down(0);", ")".repeat(30));
    for target in ["interp", "reference"] {
        let ran = run_short_of_memory(target, "kal", &text);
        assert_eq!(
            (ran.status, &*ran.stdout, ran.stderr.lines().next()),
            (70, "A", Some("trap: stack overflow"))
        );
    }
}

#[test]
fn arrays_that_do_not_fit_are_an_error() {
    let text = "kir 1\nentry @main\narray @a: [i64; 100000000]
        func @main() {\n%i = getc\n%i = add %i, 1\nstore @a[%i], %i\n%j = getc\n%x = load @a[%j]\nexit %x\n}";
    for target in ["interp", "reference"] {
        let ran = run_short_of_memory(target, "kir", text);
        assert_eq!((ran.status, &*ran.stderr), (1, "error: not enough memory for the program's arrays\n"));
    }
}

#[test]
fn a_trace_shows_each_step_under_its_line() {
    let ran = run("p.kir", &DIVIDES.replace("@share(0)", "@share(4)"), &["--trace"]);
    let expected = "p.kir:10: putc 65
    main: putc 65
p.kir:11: %status = call @share(4)
    main: %status = call @share(4)
p.kir:5: %each = div 12, %n
    share: %each = div 12, %n  => 3
p.kir:6: return %each
    share: return %each  => 3
p.kir:12: exit %status
    main: exit %status
";
    assert_eq!(ran, Ran { status: 3, stdout: "A".into(), stderr: expected.into() });
}

#[test]
fn a_profile_counts_by_function_and_by_line() {
    let text = "kir 1\nentry @main
func @down(%n: i64) {\nbranch %n, more, done\nmore:\n%n = sub %n, 1\ncall @down(%n)\njump done\ndone:\nreturn\n}
func @main() {\ncall @down(3)\nreturn\n}";
    let expected = "profile: 19 steps

       steps  share         calls  function
          17  89.5%             4  down
           2  10.5%             1  main

       steps  share  line
           4  21.1%  p.kir:4: branch %n, more, done
           4  21.1%  p.kir:10: return
           3  15.8%  p.kir:6: %n = sub %n, 1
           3  15.8%  p.kir:7: call @down(%n)
           3  15.8%  p.kir:8: jump done
           1   5.3%  p.kir:13: call @down(3)
           1   5.3%  p.kir:14: return
";
    assert_eq!(run("p.kir", text, &["--profile"]).stderr, expected);
}

#[test]
fn a_profile_is_of_the_program_as_written_unless_a_level_is_given() {
    let text = "def twice(x) x + x;\ntwice(2);";
    assert!(run("p.kal", text, &["--profile"]).stderr.contains("  1  twice\n"));
    assert!(!run("p.kal", text, &["--profile", "-O2"]).stderr.contains("  1  twice\n"));
}

#[test]
fn only_the_interpreter_can_be_observed() {
    kir().args(["run", "--trace", "--target", "c"]).write_stdin("1;").fails(2, "need the interp target");
}
