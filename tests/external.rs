//! External backends: the example, `examples/kbackend-python`, and ones that misbehave.

mod common;

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use assert_cmd::Command;
use common::{Folder, Run, kbackend, kir, repo};

fn with_examples(mut command: Command) -> Command {
    let path = std::env::var_os("PATH").unwrap();
    command
        .env("PATH", std::env::join_paths(std::env::split_paths(&path).chain([repo("examples")])).unwrap());
    command
}

#[test]
fn it_is_listed() {
    assert!(
        with_examples(kbackend()).arg("--list-targets").succeeds().contains(
            "python   Python (--emit py); this is kbackend-python, in place of the built-in target\n"
        )
    );
}

#[test]
fn it_passes_the_cases_for_every_op_and_trap() {
    let cases = ["tests/cases/kir", "tests/cases/dialect/read_input.kal", "tests/cases/eir/sortlines.eir"];
    with_examples(kir())
        .arg("check")
        .args(cases)
        .args(["--targets", "python", "--timeout", "200"])
        .succeeds();
}

#[test]
fn it_is_short_and_takes_kir_2() {
    assert!(std::fs::read_to_string(repo("examples/kbackend-python")).unwrap().lines().count() < 150);
    let options = ["--targets", "python", "--levels", "2", "--timeout", "200"];
    // `make test-example` has the slow cases too.
    let cases =
        ["growth", "host_streams_and_time", "linear_memory", "nan_bits", "references", "several_results"];
    let cases = cases.map(|name| format!("tests/cases/kir2/{name}.kir"));
    // It does not list `trap_values`, and so needs no `system.trap`.
    let trap = "tests/cases/extended/trap_index_past_end.kal";
    let report = with_examples(kir()).arg("check").args(cases).arg(trap).args(options).succeeds();
    assert!(!report.contains("skipped"), "{report}");
}

#[test]
fn what_it_emits_and_builds_stands_alone() {
    let folder = Folder::new();
    let (source, built) = (folder.write("six.kal", "2 * 3"), folder.join("six"));
    let code = with_examples(kbackend()).arg(&source).args(["--target", "python"]).succeeds();
    assert_eq!(Command::new("python3").write_stdin(code).succeeds(), "Evaluated to 6.000000\n");
    with_examples(kir()).arg("build").arg(&source).args(["--target", "python", "-o"]).arg(&built).succeeds();
    assert_eq!(Command::new(built).succeeds(), "Evaluated to 6.000000\n");
}

const GREETING: &str = r#"echo '{"protocol": 1, "kir": [1], "emit": ["sh"], "run": true, "build": true}'"#;

/// A folder with a program and the backend `fake`, a script in which `linger` starts a child that holds
/// its streams and is deaf to SIGTERM.
struct Fake(Folder);

impl Fake {
    fn new(script: &str) -> Self {
        let folder = Folder::new();
        folder.write("a.kal", "1;");
        let linger = "linger() { (trap '' TERM; exec sleep 600) & echo $! >> children; }";
        let backend = folder.write("kbackend-fake", format!("#!/bin/sh\n{linger}\n{script}\n"));
        std::fs::set_permissions(backend, PermissionsExt::from_mode(0o755)).unwrap();
        Self(folder)
    }

    fn process(&self, words: &str) -> std::process::Command {
        let mut command = std::process::Command::new("env");
        // Tests that run in a script's background, or under `nohup`, would hand down ignored signals.
        command.args(["--default-signal", env!("CARGO_BIN_EXE_kir")]).args(words.split(' '));
        command
            .current_dir(self.0.path())
            .env("PATH", format!("{}:{}", self.0.path().display(), env!("PATH")));
        command
    }

    fn kir(&self, words: &str) -> Command {
        let mut command = Command::from_std(self.process(words));
        command.timeout(std::time::Duration::from_secs(120));
        command
    }

    fn assert_no_child_lives(&self) {
        let children = std::fs::read_to_string(self.0.join("children")).unwrap();
        // A process that has ended has no working folder, even if nobody has waited for it yet.
        let is_gone = |id: &str| std::fs::read_link(format!("/proc/{id}/cwd")).is_err();
        let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
        assert!((0..3000).any(|_| children.lines().all(is_gone) || (pause(), false).1), "{children}");
    }
}

/// It is the example of the last release, and must not be changed.
#[test]
fn a_backend_of_protocol_1_gets_kir_1_and_skips_the_rest() {
    let path = format!("{}:{}", repo("tests/protocol1").display(), env!("PATH"));
    let folder = Folder::new();
    let newer =
        folder.write("newer.kir", "kir 2\nentry @main\nfunc @main() {\n %1 = clz 1\n putc %1\n return\n}\n");
    let cases = ["ops_integer", "ops_float", "portable_externs", "switch", "trap_with_reason"];
    let mut check = kir();
    check
        .env("PATH", &path)
        .arg("check")
        .arg(&newer)
        .args(cases.map(|name| format!("tests/cases/kir/{name}.kir")));
    let report = check.args(["--targets", "python", "--levels", "0,2", "--timeout", "200"]).succeeds();
    assert!(report.contains("the python target reads only `kir 1`, and cannot take `clz`"), "{report}");
    assert_eq!(report.matches("skipped ").count(), 1, "{report}");

    let echo = Fake::new(&format!("[ $1 = emit ] || exec {GREETING}\ncp $2 $3"));
    echo.0.write("sin.kal", "extern sin(x); sin(1);");
    let sent = echo.kir("backend sin.kal --target fake").succeeds();
    assert!(
        sent.starts_with("kir 1\n") && sent.contains("extern @sin(f64)") && sent.contains("putf"),
        "{sent}"
    );
}

/// A backend of protocol 2 that emits what it is sent.
fn echo(keys: &str) -> Fake {
    let greeting = format!(r#"{{"protocol": 2, "kir": [2], "emit": ["kir"], {keys}}}"#);
    Fake::new(&format!("[ $1 = emit ] || exec echo '{greeting}'\ncp $2 $3"))
}

#[test]
fn a_backend_of_protocol_2_gets_what_it_lists() {
    let body =
        " %a = getc\n %b = wrap %a\n %c = clz %a\n %d = clz %b\n %e = ctz %d\n putc %c\n putc %e\n return";
    let sent = |keys| {
        let fake = echo(keys);
        fake.0.write("a.kir", format!("kir 2\nentry @main\nfunc @main() {{\n{body}\n}}\n"));
        fake.kir("backend a.kir --target fake").succeeds()
    };
    let counts = |text: &str| ["= wrap ", "= clz ", "= ctz "].map(|op| text.matches(op).count());
    assert_eq!(counts(&sent(r#""takes": []"#)), [0, 0, 0]);
    assert_eq!(counts(&sent(r#""takes": ["clz", "mov"]"#)), [0, 2, 0]);
    assert_eq!(counts(&sent(r#""takes": ["i32", "clz", "ctz.i32"]"#)), [1, 2, 1]);
    let json = sent(r#""takes": ["i32", "clz", "ctz"], "input": "json""#);
    assert_eq!(counts(&kir::json::parse(&json).unwrap().to_string()), [1, 2, 1]);
}

#[test]
fn a_system_does_not_let_other_externs_in() {
    let fake = echo(r#""takes": ["narrow"], "system": "linux", "native": true"#);
    let program = "kir 2\nentry @main\nextern @labs(i64) -> i64\nfunc @main() {\ncall @labs(1)\nreturn\n}\n";
    fake.0.write("a.kir", program);
    fake.kir("backend a.kir --target fake").fails(1, "cannot take");
}

#[test]
fn a_fault_in_a_description_is_named() {
    for (keys, fault) in [
        (
            r#""takes": ["tailcal"]"#,
            "in `takes`: `tailcal` is no op or form of KIR; did you mean `tailcall`?",
        ),
        (r#""takes": ["everything"]"#, "the forms are select, switch"),
        (r#""takes": ["f32"]"#, "`f32` needs `i32`"),
        (r#""limits": {"size": 10}"#, "`size` must be at least 400"),
        (r#""limits": {"locals": 10}"#, "unknown field `locals`, expected one of `params`"),
        (r#""input": "xml""#, "expected `text` or `json`"),
    ] {
        echo(keys).kir("backend a.kal --target fake").fails(1, fault);
    }
    let newer = Fake::new(r#"echo '{"protocol": 3, "kir": [3]}'"#);
    newer.kir("backend a.kal --target fake").fails(1, "it speaks protocol 3, and this release speaks 1 to 2");
}

#[test]
fn a_backend_that_does_not_describe_itself_is_given_up() {
    let fake = Fake::new("linger; wait");
    let cause = "`kbackend-fake` did not answer";
    std::thread::scope(|scope| {
        scope.spawn(|| fake.kir("check a.kal --targets fake --timeout 1").fails(1, cause));
        scope.spawn(|| fake.kir("build a.kal --target fake -o out").fails(1, cause));
        let listing = fake.kir("backend --list-targets").succeeds();
        assert!(
            listing.contains(&format!("unavailable: {cause}")) && listing.contains("interp"),
            "{listing}"
        );
    });
    fake.assert_no_child_lives();
}

#[test]
fn a_child_that_a_backend_leaves_behind_is_stopped_and_not_waited_for() {
    let fake = Fake::new(&format!(
        "case $1 in\n--describe) linger; {GREETING};;\nemit|build) linger; echo code > \"$3\";;\n\
         run) linger; echo Evaluated to 1.000000;;\nesac"
    ));
    assert_eq!(fake.kir("backend a.kal --target fake").succeeds(), "code\n");
    fake.kir("build a.kal --target fake -o out").succeeds();
    assert_eq!(fake.kir("run a.kal --target fake").succeeds(), "Evaluated to 1.000000\n");
    fake.kir("check a.kal --targets fake").succeeds();
    fake.assert_no_child_lives();
}

#[test]
fn a_build_that_writes_nothing_is_blamed() {
    Fake::new(GREETING).kir("build a.kal --target fake -o out").fails(1, "`kbackend-fake` wrote no output");
}

#[test]
fn a_running_program_gets_the_signal_and_the_time_to_finish() {
    let fake = Fake::new(&format!(
        "[ $1 = run ] || exec {GREETING}\n\
         for name in INT TERM HUP; do trap \"sleep 0.3; echo $name; exit\" $name; done\n\
         echo ready; while :; do sleep 0.05; done"
    ));
    for (signal, name) in [(libc::SIGINT, "INT\n"), (libc::SIGTERM, "TERM\n"), (libc::SIGHUP, "HUP\n")] {
        let mut run = fake.process("run a.kal --target fake");
        let mut child = run.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdout, mut rest) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        stdout.skip_until(b'\n').unwrap();
        // SAFETY: `kill` takes no memory, and this is our own child.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        stdout.read_to_string(&mut rest).unwrap();
        assert_eq!(rest, name);
    }
}
