//! `kir check` must catch what is wrong, and never pass by doing less.

mod common;

use std::os::unix::fs::PermissionsExt;

use assert_cmd::Command;
use common::{Folder, Run, kir};

const COUNT: &str = "printd(1); printd(2); printd(3);";
const OVERFLOW: &str = "echo 'trap: stack overflow' >&2; exit 70";
const SUM: &str = "def sum(n) if n < 1 then 0 else n + sum(n - 1);";
const ENDLESS: &str = "def fact(n) n * fact(n - 1); printd(fact(5));";

/// Gives a PATH with a backend `fake` that runs `script`, in which `right` does the right thing.
fn install_backend(folder: &Folder, script: &str) -> String {
    let backend = folder.write(
        "kbackend-fake",
        format!(
            "#!/bin/sh\n\
             [ \"$1\" = --describe ] && exec echo '{{\"protocol\": 1, \"kir\": [1], \"run\": true, \"call_depth\": 100, \"options\": [\"-O\", \"-g\"]}}'\n\
             program=$2 level=$3 debug=$4\n\
             right() {{ '{}' --target interp \"$program\"; }}\n{script}\n",
            env!("CARGO_BIN_EXE_kbackend")
        ),
    );
    std::fs::set_permissions(backend, PermissionsExt::from_mode(0o755)).unwrap();
    format!("{}:{}", folder.path().display(), env!("PATH"))
}

fn with_backend(folder: &Folder, script: &str) -> Command {
    let mut command = kir();
    command.current_dir(folder.path()).env("PATH", install_backend(folder, script));
    command
}

fn check_with(script: &str, program: &str) -> (i32, String) {
    let folder = Folder::new();
    folder.write("my prog.kal", program);
    let ran = with_backend(&folder, script)
        .args(["check", "my prog.kal", "--targets", "interp,fake", "--timeout", "2"])
        .ran();
    (ran.status, ran.stdout)
}

/// Gives `a.kal` to `kir check` and to `kir compare`, which must both end with `status` and say `words`.
#[track_caller]
fn both_say(files: &[(&str, &str)], script: &str, options: &str, status: i32, words: &str) {
    let folder = Folder::new();
    files.iter().for_each(|(suffix, text)| _ = folder.write(&format!("a.{suffix}"), text));
    for action in [&["check"][..], &["compare", "--repeats", "1"]] {
        let ran = with_backend(&folder, script).args(action).arg("a.kal").args(options.split(' ')).ran();
        let says_it = ran.stdout.contains(words) || ran.stderr.contains(words);
        assert!(ran.status == status && says_it, "wanted {status} and `{words}` of {action:?}: {ran:?}");
    }
}

#[test]
fn a_right_backend_passes() {
    let (status, report) = check_with("right", COUNT);
    assert_eq!((status, report.lines().last()), (0, Some("1 passed, 0 failed")));
}

#[test]
fn the_maths_of_a_protocol_1_backend_is_named_as_a_possible_cause() {
    let mentions_maths = |program| check_with("right | tr 0 7", program).1.contains("maths of its own");
    assert!(mentions_maths("sin(getchard())") && !mentions_maths(COUNT));
}

#[test]
fn a_wrong_backend_is_named_with_the_line_and_the_command() {
    let (status, report) = check_with("if [ $level = -O2 ]; then right | tr 2 7; else right; fi", COUNT);
    let wanted = r#"FAIL my prog.kal
  reference, interp -O0, interp -O2, fake -O0: as expected
  fake -O2: differs from reference at line 3
    expected: "2.000000\n"
    found:    "7.000000\n"
    repeat:   kir run 'my prog.kal' --target fake -O2 < /dev/null
"#;
    assert!(status == 1 && report.starts_with(wanted), "{report}");
}

#[test]
fn the_levels_and_debugging_can_be_chosen() {
    let folder = Folder::new();
    folder.write("a.kal", COUNT);
    let check = |options: &[&str]| {
        with_backend(&folder, "[ $level$debug = -O3-g ] || right")
            .args(["check", "a.kal", "--targets", "fake"])
            .args(options)
            .ran()
    };
    assert!(check(&["--levels", "3,1,0,3"]).stdout.starts_with("4 runs on fake at -O0, -O1 and -O3, and"));
    assert_eq!((check(&["-g"]).status, check(&["--levels", "4"]).status), (0, 2));
    let report = check(&["--levels", "3", "-g"]).stdout;
    assert!(report.contains("fake -O3 -g: differs") && report.contains("--target fake -O3 -g <"), "{report}");
}

#[test]
fn a_wrong_end_is_caught() {
    for (script, complaint) in [
        ("right; exit 3", "ends with `exit 3`, but reference has `exit 0`"),
        ("right; echo 'trap: division by zero' >&2; exit 70", "ends with `trap: division by zero`"),
        ("right; kill -SEGV $$", "SIGSEGV"),
        ("right; sleep 60", "timed out"),
    ] {
        let (status, report) = check_with(script, COUNT);
        assert!(status == 1 && report.contains(complaint), "{report}");
    }
}

#[test]
fn an_overflow_within_the_promised_depth_fails() {
    let within = "overflows its stack within the 100 nested calls";
    let tail_calls = "def down(n) if n < 1 then 0 else down(n - 1); down(500);";
    let many_calls = format!("{SUM} for i = 0, i < 9 in sum(90);");
    for program in [COUNT, tail_calls, &many_calls] {
        both_say(&[("kal", program)], OVERFLOW, "--targets fake", 1, within);
    }
    // The program does go deep, but only after it has printed.
    both_say(&[("kal", &format!("{SUM} printd(1) : sum(110);"))], OVERFLOW, "--targets fake", 1, within);
}

#[test]
fn an_overflow_past_the_promised_depth_is_listed_unless_a_file_forbids_it() {
    let program = ("kal", &*format!("{SUM} printd(1) : sum(110);"));
    let script = format!("echo 1.000000; {OVERFLOW}");
    both_say(&[program], &script, "--targets fake", 0, "stack overflow");
    both_say(
        &[program],
        &format!("echo 2.000000; {OVERFLOW}"),
        "--targets fake",
        1,
        "differs from reference",
    );
    let stdout = ("out", "1.000000\nEvaluated to 6105.000000\n");
    both_say(&[program, stdout], &script, "--targets fake", 1, "differs from a.out at line 2");
    both_say(&[program, ("end", "exit 0")], &script, "--targets fake", 1, "not `exit 0`");
}

#[test]
fn a_large_function_need_not_nest_as_deep() {
    let names: Vec<_> = (0..90).map(|index| format!("p{index}")).collect();
    let (params, args, zeros) = (names.join(" "), names.join(", "), ["0"; 90].join(", "));
    let program = format!("def f(n {params}) if n < 1 then 0 else 1 + f(n - 1, {args}); f(50, {zeros});");
    both_say(&[("kal", &program)], OVERFLOW, "--targets fake", 0, "stack overflow");
}

#[test]
fn the_built_in_targets_are_held_to_their_own_depths() {
    let folder = Folder::new();
    let program = folder.write("a.kal", format!("{SUM} sum(900000);"));
    let report = kir().arg("check").arg(program).args(["--targets", "x64,lua", "--levels", "0"]).succeeds();
    assert!(report.contains("stack overflow on lua -O0;"), "{report}");
}

#[test]
fn the_stated_output_binds_when_every_run_overflows() {
    both_say(
        &[("kal", ENDLESS), ("out", "120.000000\n")],
        OVERFLOW,
        "--targets fake",
        1,
        "differs from a.out",
    );
}

#[test]
fn a_crash_after_the_stated_output_fails_unless_it_is_stated_too() {
    let (index, out) = (("kal", "printd(4) : { var a[1]; a[getchard()] };"), ("out", "4.000000\n"));
    let recursion = ("kal", "def f(n) n * f(n - 1); printd(4) + f(5);");
    for (program, end) in [(index, "trap: index out of range"), (recursion, "trap: stack overflow")] {
        both_say(&[program, out], "", "--targets interp", 1, "a case with no .end file has `exit 0`");
        both_say(&[program, out, ("end", end)], "", "--targets interp", 0, "");
    }
}

#[test]
fn one_target_alone_cannot_go_on_where_the_reference_overflows() {
    let folder = Folder::new();
    folder.write("a.kal", ENDLESS);
    let garbles = format!("echo 7; {OVERFLOW}");
    for (script, status) in [(OVERFLOW, 0), ("exit 0", 1), (&garbles, 1)] {
        let ran = with_backend(&folder, script).args(["check", "a.kal", "--targets", "interp,fake"]).ran();
        assert_eq!(ran.status, status, "{ran:?}");
    }
}

#[test]
fn a_slow_reference_is_no_failure_of_the_program() {
    let folder = Folder::new();
    let fib = folder.write("a.kal", "def fib(x) if x < 3 then 1 else fib(x - 1) + fib(x - 2); fib(40);");
    let run = |action: &[&str]| kir().args(action).arg(&fib).args(["--targets", "x64,c"]).succeeds();
    std::thread::scope(|scope| {
        scope.spawn(|| run(&["compare", "--repeats", "1"]));
        let report = run(&["check"]);
        assert!(
            report.contains("the reference was stopped early") && report.contains("1 passed"),
            "{report}"
        );
    });
}

#[test]
fn a_check_can_fail_without_the_reference() {
    let spin = ("kal", "for i = 0, 1 in 0;");
    std::thread::scope(|scope| {
        for (files, script, words) in [
            (vec![spin], "exit 0", "was compared with nothing"),
            (vec![spin], "echo $level", "differs from fake -O0"),
            (vec![spin, ("out", "a\n")], "echo b", "differs from a.out"),
            (vec![spin], OVERFLOW, "was compared with nothing"),
            (vec![spin, ("out", "")], OVERFLOW, "overflows its stack"),
            (vec![spin, ("out", "")], "sleep 60", "timed out"),
        ] {
            scope.spawn(move || both_say(&files, script, "--targets fake --timeout 2", 1, words));
        }
    });
}

#[test]
fn the_end_is_checked_even_where_the_output_is_stated() {
    let files = [("kal", "1;"), ("out", "Evaluated to 1.000000\n")];
    both_say(&files, "right; exit 3", "--targets fake", 1, "but reference has `exit 0`");
}

#[test]
fn a_check_that_skips_everything_does_not_pass() {
    both_say(
        &[("kal", "extern cbrt(x); cbrt(8);")],
        "right",
        "--targets fake",
        1,
        "every program was skipped",
    );
    both_say(&[("kal", "def f(x) x;")], "right", "--targets fake", 1, "no top-level expression");
    both_say(&[("kal", COUNT)], "right", "--targets reference", 2, "checked against");
}

#[test]
fn a_file_that_no_program_uses_fails_the_check() {
    for stray in ["b.out", "b.in", "b.end", "a.kal.out", "a.OUT"] {
        let folder = Folder::new();
        folder.write("a.kal", COUNT);
        folder.write(stray, "");
        let report = kir().args(["check", "--targets", "interp"]).arg(folder.path()).fails(1, "").stdout;
        assert!(report.contains(&format!("{stray}\n  no program uses it")), "{report}");
    }
}

#[test]
fn a_file_beside_a_program_is_never_passed_over_or_run() {
    let folder = Folder::new();
    let files = [folder.write("a.kal", "1;"), folder.write("a.out", "Evaluated to 1.000000\n")];
    let check = || {
        let mut command = kir();
        command.args(["check", "--targets", "interp"]).args(&files);
        command
    };
    assert!(check().succeeds().ends_with("1 passed, 0 failed\n"));
    std::os::unix::fs::symlink("gone", folder.join("a.end")).unwrap();
    check().fails(1, "a.end: it is not a regular file");
}

#[test]
fn the_status_stands_when_nobody_reads_the_report() {
    let folder = Folder::new();
    folder.write("a.kal", COUNT);
    for (script, status) in [("right", 0), ("exit 3", 1)] {
        for action in ["check a.kal", "compare a.kal", "fuzz --count 1 --kind kal --levels 0"] {
            let (reader, closed) = std::io::pipe().unwrap();
            drop(reader);
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_kir"));
            command.current_dir(folder.path()).env("PATH", install_backend(&folder, script));
            let ran =
                command.args(action.split(' ')).args(["--targets", "fake"]).stdout(closed).output().unwrap();
            assert_eq!(ran.status.code(), Some(status), "{action}: {ran:?}");
        }
    }
}

#[test]
fn an_overflow_is_no_excuse_where_the_end_is_stated() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "def f(x) 1 + f(x); f(1);");
    folder.write("a.end", "exit 0\n");
    let ran = kir().arg("check").arg(source).args(["--targets", "interp"]).ran();
    assert!(ran.status == 1 && ran.stdout.contains("a.end has `exit 0`"), "{ran:?}");
}

#[test]
fn a_foreign_extern_is_listed_as_skipped() {
    let (status, report) = check_with("exit 9", "extern cbrt(x); cbrt(8);");
    assert!(
        status == 0
            && report.contains("skipped my prog.kal: the fake target cannot call the foreign extern `cbrt`"),
        "{report}"
    );
}

#[test]
fn the_files_beside_a_program_give_its_input_and_what_it_must_do() {
    let folder = Folder::new();
    folder.write("a.kal", "getchard();");
    folder.write("a.in", "A");
    let check = || kir().args(["check", "--targets", "interp"]).arg(folder.path()).ran();
    folder.write("a.out", "Evaluated to 65.000000\n");
    assert_eq!(check().status, 0);
    folder.write("a.end", "exit 4\n");
    assert!(check().stdout.contains("ends with `exit 0`, but a.end has `exit 4`"));
    folder.write("a.out", "Evaluated to 66.000000\n");
    assert!(check().stdout.contains("reference, interp -O0, interp -O2: differs from a.out at line 1"));
}

#[test]
fn a_missing_tool_fails_the_check_unless_its_target_is_left_out() {
    let folder = Folder::new();
    let program = folder.write("a.kal", COUNT);
    let without_tools = |targets: &str| {
        let mut command = kir();
        command
            .env("PATH", folder.path())
            .env_remove("CC")
            .args(["check", "--targets", targets])
            .arg(&program);
        command
    };
    without_tools("interp,lua").fails(1, "lua5.4");
    without_tools("c").fails(1, "`cc` is not on PATH");
    without_tools("interp").succeeds();
}

#[test]
fn nothing_to_check_and_programs_with_errors_fail() {
    let folder = Folder::new();
    let check = || kir().args(["check", "--targets", "interp"]).arg(folder.path()).ran();
    assert!(check().status == 1 && check().stderr.contains("holds no"));
    folder.write("good.kal", COUNT);
    folder.write("bad.kal", "oops;");
    let ran = check();
    assert!(
        ran.status == 1 && ran.stderr.contains("bad.kal:1:1") && ran.stdout.ends_with("1 passed, 1 failed\n"),
        "{ran:?}"
    );
}

#[test]
fn compare_does_not_time_a_run_that_disagrees() {
    let folder = Folder::new();
    folder.write("a.kal", COUNT);
    let ran = with_backend(&folder, "right | tr 2 7")
        .args(["compare", "a.kal", "--targets", "interp,fake", "--format", "json"])
        .fails(1, "a.kal on fake -O0: differs from reference at line 3");
    let rows: Vec<serde_json::Value> = serde_json::from_str(&ran.stdout).unwrap();
    let seen: Vec<_> = rows
        .iter()
        .map(|row| (row["status"].as_str().unwrap(), row["run_median_seconds"].is_null()))
        .collect();
    assert_eq!(seen, [("ok", false), ("ok", false), ("disagrees", true), ("disagrees", true)]);
}

#[test]
fn what_a_program_writes_to_stderr_is_not_taken_for_the_toolchains() {
    let folder = Folder::new();
    let check = |said: &str, last: &str, end: &str| {
        let length = said.replace("\\n", "\n").len();
        let program = format!(
            "kir 2\nentry @main\narray @said: [u8; {length}] = \"{said}\"
             func @main() {{\nhost write(2, @said[0], {length})\n{last}\n}}"
        );
        folder.write("a.end", end);
        let mut command = kir();
        command.arg("check").arg(folder.write("a.kir", program)).args(["--levels", "0", "--targets"]);
        command
    };
    let usage = || check("error: no input\\n", "exit 1", "exit 1");
    usage().arg("interp,x64").succeeds();
    usage().arg("c").env("CC", "false").fails(1, "");
    check("he panicked at dinner\\n", "return", "exit 0").arg("interp").succeeds();
    let divides = |end| check("trap: set\\nworking...", "%1 = div 1, 0\nreturn", end);
    divides("trap: division by zero").arg("interp,x64").succeeds();
    divides("trap: set").arg("interp").fails(1, "");
}

#[test]
fn stray_arguments_and_bad_variables_are_named() {
    let folder = Folder::new();
    folder.write("a.kal", COUNT);
    let check = || kir().arg("check").arg(folder.path()).args(["--targets", "interp"]).ran();
    folder.write("a.env", "A=1\n\n");
    assert_eq!(check().status, 0);
    folder.write("a.env", "A\n");
    assert!(check().stderr.contains("a.env must hold a NAME=VALUE"));
    folder.write("lost.args", "");
    assert!(check().stdout.contains("lost.args"));
}
