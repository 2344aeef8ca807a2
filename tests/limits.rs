//! Huge programs and hostile surroundings: little memory, a full disk, a closed pipe, Ctrl-C.

mod common;

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use assert_cmd::Command;
use common::{Folder, Run};

const KIR: &str = env!("CARGO_BIN_EXE_kir");
const TARGETS: [&str; 6] = ["interp", "c", "llvm", "x64", "wasm", "lua"];
const ENDLESS_OUTPUT: &str = "for i = 0, 1 in printd(i);";

/// A folder for programs, and another that is the commands' TMPDIR and must end up empty.
struct Site {
    files: Folder,
    temporary: Folder,
}

impl Site {
    fn with(program: &str) -> Self {
        let site = Site { files: Folder::new(), temporary: Folder::new() };
        site.files.write("a.kal", program);
        site
    }

    /// A shell, in which `$0` is `kir`.
    fn shell(&self, script: &str) -> std::process::Command {
        let mut command = std::process::Command::new("env");
        // Tests that run in a script's background would hand down an ignored SIGINT.
        command.args(["--default-signal=INT", "sh", "-c", script, KIR]);
        command.current_dir(self.files.path()).env("TMPDIR", self.temporary.path());
        command
    }

    fn run(&self, script: &str) -> Command {
        let mut command = Command::from_std(self.shell(script));
        command.timeout(Duration::from_secs(300));
        command
    }

    fn script(&self, name: &str, text: &str) -> PathBuf {
        let path = self.files.write(name, format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    fn assert_clean(&self, files: &[&str]) {
        let names = |folder: &Folder| {
            let entries = fs::read_dir(folder.path()).unwrap();
            let mut names: Vec<_> =
                entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
            names.sort();
            names
        };
        assert_eq!(names(&self.files), files);
        assert_eq!(names(&self.temporary), [""; 0]);
        let works_here = |process: &fs::DirEntry| {
            fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == self.files.path())
        };
        eventually("no process is left", || {
            !fs::read_dir("/proc").unwrap().flatten().any(|process| works_here(&process))
        });
    }
}

fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let came_true = (0..6000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1);
    assert!(came_true, "expected that {what}");
}

fn interrupt(mut child: std::process::Child) {
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).succeeds();
    eventually("the command ends", || child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().signal(), Some(2));
}

fn join(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// Each takes its argument from the input, so that the optimiser cannot fold it away.
#[test]
fn huge_programs_run_in_little_memory() {
    let chain = join(49_999, "\n", |i| format!("def f{}(x) f{i}(x) + 1;", i + 1));
    let (params, args) = (join(1000, " ", |i| format!("p{i}")), join(1000, ", ", |i| format!("x + {i}")));
    for (definitions, value) in [
        (format!("def f(x) {};", join(100_000, " + ", |_| "x".into())), 100_000),
        (format!("def f(x) {};", join(100_000, " : ", |_| "x = x + 1".into())), 100_001),
        (format!("def f(x) {} 0;", join(5000, " ", |i| format!("if x + {i} > 4999 then {i} else"))), 4999),
        (format!("def f(x) {}x{};", "(x + ".repeat(1000), ")".repeat(1000)), 1001),
        (format!("def f0(x) x; {chain} def f(x) f49999(x);"), 50_000),
        (format!("def g({params}) p999 - p1; def f(x) g({args});"), 998),
        ("def g(n) if n < 1 then 0 else 1 + g(n - 1); def f(x) g(x * 1000000);".into(), 1_000_000),
    ] {
        let site = Site::with(&format!("{definitions}\nf(getchard() + 2);"));
        for options in ["interp -O0", "interp -O2", "x64 -O0", "x64 -O2"] {
            let stdout =
                site.run(&format!("ulimit -v 1000000; exec \"$0\" run a.kal --target {options}")).succeeds();
            assert_eq!(stdout, format!("Evaluated to {value}.000000\n"), "{options}");
        }
    }
}

#[test]
fn a_huge_function_gets_through_the_outside_compilers() {
    let sum = join(100_000, " + ", |_| "x".into());
    let site = Site::with(&format!("def f(x) {sum};\nf(getchard() + 2);"));
    for target in ["c"].into_iter().chain(cfg!(feature = "llvm").then_some("llvm")) {
        let stdout = site.run(&format!("\"$0\" run a.kal --target {target}")).succeeds();
        assert_eq!(stdout, "Evaluated to 100000.000000\n", "{target}");
    }
}

#[test]
fn a_million_open_parentheses_get_a_short_refusal() {
    let ran = Site::with(&"(".repeat(1_000_000)).run("\"$0\" run a.kal").fails(1, "nest");
    assert!(ran.stderr.len() < 1000, "{} bytes", ran.stderr.len());
}

#[test]
fn a_full_disk_is_an_error_on_every_target() {
    for program in ["1;", ENDLESS_OUTPUT] {
        let site = Site::with(program);
        for target in TARGETS {
            site.run(&format!("\"$0\" run a.kal --target {target} > /dev/full"))
                .fails(1, "cannot write the output");
        }
        site.assert_clean(&["a.kal"]);
    }
}

#[test]
fn an_output_that_does_not_fit_leaves_the_old_file() {
    let site = Site::with(&join(1000, "\n", |i| format!("printd({i} + getchard());")));
    let out = site.files.write("out", "old");
    for command in ["opt a.kal -o out", "build a.kal -o out --target x64", "build a.kal -o out --target lua"]
    {
        site.run(&format!("ulimit -f 4; \"$0\" {command}")).fails(1, "File too large");
    }
    assert_eq!(fs::read_to_string(out).unwrap(), "old");
    site.assert_clean(&["a.kal", "out"]);
}

#[test]
fn a_closed_pipe_ends_an_endless_program_quietly() {
    let site = Site::with(ENDLESS_OUTPUT);
    for target in TARGETS {
        let ran =
            site.run(&format!("(\"$0\" run a.kal --target {target}; echo status $? >&2) | head -n 1")).ran();
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("0.000000\n", "status 0\n"), "{target}");
    }
    site.assert_clean(&["a.kal"]);
}

#[test]
fn a_failing_c_compiler_is_quoted_and_leaves_nothing() {
    let site = Site::with("1;");
    let cc = site.script(
        "cc",
        "while [ \"$1\" != -o ]; do shift; done; echo half > \"$2\"; echo out of cheese >&2; exit 4",
    );
    for target in ["c", "llvm", "x64"] {
        site.run(&format!("\"$0\" build a.kal -o out --target {target}"))
            .env("CC", &cc)
            .fails(1, "out of cheese");
    }
    site.assert_clean(&["a.kal", "cc"]);
}

#[test]
fn ctrl_c_stops_a_running_program_and_leaves_nothing() {
    let site = Site::with(ENDLESS_OUTPUT);
    for target in TARGETS {
        let mut child = site
            .shell(&format!("exec \"$0\" run a.kal --target {target}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = child.stdout.take().unwrap();
        stdout.read_exact(&mut [0]).unwrap();
        interrupt(child);
        site.assert_clean(&["a.kal"]);
    }
}

#[test]
fn ctrl_c_stops_the_c_compiler_and_leaves_nothing() {
    for command in
        ["build a.kal -o out --target c", "build a.kal -o out --target llvm", "check a.kal --targets c"]
    {
        let site = Site::with("1;");
        let cc = site.script("cc", "touch \"$TMPDIR/leftover\"; sleep 600 & touch started; wait");
        let child = site.shell(&format!("exec \"$0\" {command}")).env("CC", cc).spawn().unwrap();
        eventually("the compiler starts", || site.files.join("started").exists());
        interrupt(child);
        site.assert_clean(&["a.kal", "cc", "started"]);
    }
}

/// Runs `program` in 400 MB of address space. A compiled target builds it first, without the limit.
fn run_short_of_memory(program: &str, target: &str) -> common::Ran {
    let (folder, mut command) = (Folder::new(), Command::new("sh"));
    let source = folder.write("a.kir", format!("kir 2\nentry @main\n{program}"));
    command.args(["-c", "ulimit -v 400000; exec \"$@\"", "sh"]);
    if ["reference", "interp"].contains(&target) {
        command.args([env!("CARGO_BIN_EXE_kir"), "run", "--target", target]).arg(source);
    } else {
        let built = folder.join("a");
        common::kir().arg("build").arg(source).args(["-O0", "--target", target, "-o"]).arg(&built).succeeds();
        command.arg(built);
    }
    command.ran()
}

#[test]
fn under_a_limit_on_memory_arrays_get_what_there_is() {
    // Neither the other array's maximum nor the stack of the recursion may take the room.
    let fits = "array @a: [u8; 0..300000000]\narray @b: [u8; 200000000..300000000]
        func @down(%n: i64) {\nbranch %n, more, done\nmore:\ncall @down(0)\nputc 65\nreturn\ndone:\nreturn\n}
        func @main() {\n%1 = grow @a, 1\nstore @b[%1], 1\ncall @down(1)\nreturn\n}";
    let too_large =
        "array @m: [u8; 900000000..999999999]\nfunc @main() {\n%1 = grow @m, 1\nstore @m[%1], 1\nreturn\n}";
    let greedy = "array @m: [u8; 0..4294967296]
        func @main() {\nmore:\n%old = grow @m, 4096\n%1 = lt %old, 0\nbranch %1, full, more
        full:\n%len = len @m\n%2 = lt 100000000, %len\n%3 = add %2, 64\nputc %3\nreturn\n}";
    for target in ["reference", "interp", "c", "x64"] {
        assert_eq!(run_short_of_memory(fits, target).stdout, "A", "{target}");
        assert_eq!(run_short_of_memory(greedy, target).stdout, "A", "{target}");
        let ran = run_short_of_memory(too_large, target);
        assert_eq!(
            (ran.status, &*ran.stderr),
            (1, "error: not enough memory for the program's arrays\n"),
            "{target}"
        );
    }
}
