//! Drives gdb over executables built with `-g`.

mod common;

use assert_cmd::Command;
use common::{Folder, Run, kir};

const TARGETS: &[&str] = if cfg!(feature = "llvm") { &["c", "llvm"] } else { &["c"] };

/// A path that must stay text in `#line` and in LLVM's metadata.
const FILE: &str = "my \"é\" ??.kal";

const PROGRAM: &str = "def fib(n)
  if n < 2 then n
  else fib(n - 1) + fib(n - 2);

def report(limit)
  var total = fib(limit) in
    printd(total) :
    (for i = 1, i < 2 in
      total = total + i) :
    (for i = 10, i < 11 in
      total = total + i) :
    printd(total);

report(getchard() + 8);
";

/// What gdb prints for `commands`.
fn debug(target: &str, level: &str, commands: &[&str]) -> String {
    debug_text(PROGRAM, target, level, commands)
}

fn debug_text(program: &str, target: &str, level: &str, commands: &[&str]) -> String {
    let folder = Folder::new();
    folder.write(FILE, program);
    folder.write("sums.kal", "var calls = 40;\ndef sum(a[]) {\n  var s = 0;\n  calls += 1;\n  for i = 0 to len(a) do\n    s += a[i];\n  s\n}\n");
    kir()
        .current_dir(folder.path())
        .args(["build", FILE, "-g", level, "--target", target, "-o", "a"])
        .succeeds();
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch"]).args(commands.iter().flat_map(|command| ["-ex", command]));
    gdb.arg(folder.join("a")).env("LC_ALL", "C.UTF-8").succeeds()
}

#[track_caller]
fn assert_in_order(transcript: &str, parts: &[&str]) {
    parts.iter().fold(transcript, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{transcript}")).1
    });
}

#[test]
fn it_breaks_on_a_line_and_shows_the_calls() {
    for target in TARGETS {
        let transcript = debug(target, "-O0", &["list fib", "break 3", "run", "continue", "backtrace"]);
        let calls = [
            "#0  fib (n=6)",
            ".kal:3",
            "#1 ",
            "fib (n=7)",
            ".kal:3",
            "report (limit=7)",
            ".kal:6",
            ".kal:14",
        ];
        assert_in_order(&transcript, &["3\t  else fib(n - 1) + fib(n - 2);"]);
        assert_in_order(&transcript, &calls);
    }
}

#[test]
fn it_steps_into_functions_and_over_the_runtime() {
    for target in TARGETS {
        let commands = ["break report", "run", "step", "finish", "tbreak 7", "continue", "step"];
        let transcript = debug(target, "-O0", &commands);
        assert_in_order(
            &transcript,
            &["6\t  var total", "fib (n=7)", "2\t  if n < 2", "= 13", "7\t ", "8\t "],
        );
        assert!(!transcript.contains("kir_put"), "{transcript}");
    }
}

#[test]
fn it_finds_functions_and_parameters_in_optimised_code() {
    for target in TARGETS {
        let transcript = debug(target, "-O2", &["break fib", "run", "backtrace"]);
        assert_in_order(&transcript, &["#0 ", "fib (n=", ".kal:", "report (limit=", ".kal:6"]);
    }
}

#[test]
fn it_stops_in_a_function_that_the_optimiser_could_fold_away() {
    let folder = Folder::new();
    folder.write(
        "a.kal",
        "def sq(x)\n  x * x;\ndef f(x) x;\ndef exit(x) x;\ndef idle() 1;\nsq(3) + f(exit(1));",
    );
    let compilers = TARGETS.iter().map(|&target| (target, "cc")).chain([("c", "clang-19")]);
    for (target, compiler) in compilers {
        let mut build = kir();
        build.current_dir(folder.path()).env("CC", compiler);
        build.args(["build", "a.kal", "-g", "--target", target, "-o", "a"]).succeeds();
        let commands =
            ["break idle", "break sq", "break a.kal:exit", "break f", "run", "continue", "continue"];
        let mut gdb = Command::new("gdb");
        gdb.args(["-nx", "-batch"]).args(commands.iter().flat_map(|command| ["-ex", command]));
        let transcript = gdb.arg(folder.join("a")).succeeds();
        assert_in_order(&transcript, &["Breakpoint 1 at", "Breakpoint 2, sq (x=", ", exit (x=", ", f (x="]);
    }
}

#[test]
fn a_source_with_an_empty_path_still_builds() {
    let program = "kir 1\nsource \"\"\nentry @main\nfunc @main() !1:1 {\nputc 65 !2:1\nreturn\n}\n";
    for target in TARGETS {
        let mut run = kir();
        assert_eq!(
            run.args(["run", "-g", "--from", "kir", "--target", target]).write_stdin(program).succeeds(),
            "A"
        );
    }
}

#[test]
fn it_shows_the_lines_of_a_library() {
    let folder = Folder::new();
    folder.write("a.kal", "def sq(x)\n  x * x;\n");
    folder.write("main.c", "#include \"a.h\"\nint main(void) { return sq(3) != 9; }\n");
    for target in TARGETS {
        let mut build = kir();
        build
            .current_dir(folder.path())
            .args(["build", "a.kal", "--lib", "-g", "--target", target, "-o", "a.o"]);
        build.succeeds();
        Command::new("cc").current_dir(folder.path()).args(["main.c", "a.o", "-lm"]).succeeds();
        let mut gdb = Command::new("gdb");
        gdb.args([
            "-nx",
            "-batch",
            "-ex",
            "list a.kal:2",
            "-ex",
            "break a.kal:2",
            "-ex",
            "run",
            "-ex",
            "backtrace",
        ]);
        let transcript = gdb.arg(folder.join("a.out")).succeeds();
        assert_in_order(&transcript, &["Breakpoint 1, sq (x=", "2\t  x * x;", "in main ()"]);
    }
}

#[cfg(feature = "llvm")]
#[test]
fn on_llvm_a_name_means_the_variable_in_scope() {
    let commands = [
        "list fib",
        "break 9",
        "tbreak 11",
        "run",
        "print i",
        "delete 1",
        "continue",
        "print i",
        "print total",
    ];
    assert_in_order(&debug("llvm", "-O0", &commands), &["$1 = 1\n", "$2 = 10\n", "$3 = 16\n"]);
}

#[test]
fn c_marks_the_lines_of_each_source_file() {
    let program = "kir 2\nsource \"a.kal\"\nsource \"b.kal\" from 101\nentry @main
        func @main() !1:1 {\nputc 65 !2:1\nputc 66 !103:1\nputc 67 !104:1\nputc 68 !2:1\nreturn\n}\n";
    let code = common::kbackend().args(["--target", "c", "-g"]).write_stdin(program).succeeds();
    let body = "{\n  kir_putc(65);\n#line 3 \"b.kal\"\n  kir_putc(66);\n  kir_putc(67);\n#line 2 \"a.kal\"\n";
    assert_in_order(&code, &["#line 1 \"a.kal\"\n", body]);
}

#[test]
fn it_shows_globals_arrays_imported_files_and_the_way_to_a_trap() {
    let program = "import \"sums.kal\";\nvar primes = [2, 3, 5];\nsum(primes);\n";
    for &target in TARGETS {
        let trap = if target == "c" { "break kir_trap" } else { "break 'kir.trap'" };
        let shown = ["print calls", "print s", "print kal_heap[a]@a_len", "print kal_heap[primes + 1]"];
        let commands =
            [&["break sums.kal:6 if i == 2", "run"], &shown[..], &["delete", trap, "continue", "backtrace"]]
                .concat();
        let transcript = debug_text(program, target, "-O0", &commands);
        assert_in_order(
            &transcript,
            &["6\t    s += a[i];", "= 41", "= 5", "= {2, 3, 5}", "= 3", "in sum (", "sums.kal:6"],
        );
    }
}

#[cfg(feature = "llvm")]
#[test]
fn a_variable_that_was_hidden_shows_on_all_of_its_last_line() {
    let program =
        "def h(x y) x;\ndef f(z) {\n  var b = 1;\n  { var b = 2;\n    h(b, 0) }\n  h(b, z + 1);\n}\nf(3);\n";
    assert_in_order(&debug_text(program, "llvm", "-O0", &["break 6", "run", "print b"]), &["$1 = 1"]);
}
