//! What the `c` and `llvm` targets promise beyond the shared cases.

mod common;

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use assert_cmd::Command;
use common::{Folder, Run, files, kbackend, kfront, kir, repo};

const COMPILERS: [&str; 2] = ["gcc", "clang-19"];
const STRICT: [&str; 4] = ["-std=c99", "-Wall", "-Wextra", "-Werror"];
const TARGETS: &[&str] = if cfg!(feature = "llvm") { &["c", "llvm"] } else { &["c"] };

/// Each target, with each compiler that it may use.
fn toolchains() -> impl Iterator<Item = (&'static str, &'static str)> {
    [("c", "gcc"), ("c", "clang-19"), ("llvm", "cc")]
        .into_iter()
        .filter(|(target, _)| TARGETS.contains(target))
}

fn emit(source: &Path, target: &str, flags: &[&str]) -> String {
    let program = kfront().arg(source).succeeds();
    kbackend().args(["--target", target]).args(flags).write_stdin(program).succeeds()
}

fn build(source: &Path, (target, compiler): (&str, &str), level: &str) -> PathBuf {
    let out = source.with_extension("exe");
    kir()
        .env("CC", compiler)
        .arg("build")
        .arg(source)
        .args(["--target", target, level, "-o"])
        .arg(&out)
        .succeeds();
    out
}

fn execute(path: &Path) -> Command {
    let mut command = Command::new(path);
    command.timeout(Duration::from_secs(60));
    command
}

fn reference(source: &Path) -> String {
    kir().arg("run").arg(source).args(["--target", "reference"]).succeeds()
}

#[test]
fn c_reads_as_the_source_does() {
    let folder = Folder::new();
    let source = folder.write(
        "a.kal",
        "def fib(n) if n < 2 then n else fib(n - 1) + fib(n - 2);
         def stars(count) for i = 1, i < count in if i == 3 then putchard(45) else putchard(42);",
    );
    let code = emit(&source, "c", &["-O0"]);
    let fib = "double k_fib(double n) {
  double t1;
  if (!(n >= 2.0)) return n;
  t1 = k_fib(n - 1.0);
  return t1 + k_fib(n - 2.0);
}";
    assert!(code.contains(fib) && code.contains("for (;;) {") && code.contains("} else {"), "{code}");
    for needless in ["goto", "kir_putf", "kir_fmod", "pthread", "main"] {
        assert!(!code.contains(needless), "{needless} in {code}");
    }
}

#[test]
fn faults_once_found_stay_away_with_each_compiler() {
    for (target, compiler) in toolchains() {
        let mut check = kir();
        check.env("CC", compiler).arg("check").arg(repo("tests/cases/found")).args(["--targets", target]);
        check.succeeds();
    }
}

#[cfg(feature = "llvm")]
#[test]
fn llvm_unrolls_a_short_loop() {
    let folder = Folder::new();
    let optimised = |end: &str| {
        let source = format!("def f(x s) (for k = 0, k < {end} in s = s * x + k) : s;");
        emit(&folder.write("a.kal", source), "llvm", &[])
    };
    let (short, long) = (optimised("3"), optimised("x"));
    assert!(!short.contains("fcmp") && long.contains("fcmp"), "{short}{long}");
}

#[test]
fn float_counters_pass_32_bits_whoever_optimises_them() {
    let folder = Folder::new();
    for name in ["in_a_callee.kal", "with_a_computed_step.kir", "passes_32_bits.kir"] {
        let source = repo(&format!("tests/cases/found/float_counter_{name}"));
        let expected = std::fs::read_to_string(source.with_extension("out")).unwrap();
        // A narrowed counter prints without end.
        let assert_right = |what: &str| {
            let mut run = execute(Path::new("sh"));
            run.args(["-c", "./a | head -c 1000"]).current_dir(folder.path());
            assert_eq!(run.succeeds(), expected, "{name}, {what}");
        };
        for &target in TARGETS {
            let mut build = kir();
            build.env("CC", "clang-19").args(["build", "-g", "--target", target, "-o"]);
            build.arg(folder.join("a")).arg(&source).succeeds();
            assert_right(target);
            // clang-19 cannot read the IR of a later LLVM.
            if target == "c" || cfg!(not(feature = "llvm22")) {
                let file = if target == "c" { "a.c" } else { "a.ll" };
                let mut clang = Command::new("clang-19");
                clang.arg(folder.write(file, emit(&source, target, &["-O0"])));
                clang.args(["-O3", "-lm", "-o"]).arg(folder.join("a")).succeeds();
                assert_right(file);
            }
        }
    }
}

#[test]
fn c_draws_no_warning() {
    let folder = Folder::new();
    let mut sources = files("tests/cases/kir", "kir");
    let forms = ["copy_and_fill", "growth", "linear_memory", "nan_bits", "references", "several_results"];
    sources.extend(forms.map(|name| repo(&format!("tests/cases/kir2/{name}.kir"))));
    for seed in 0..8 {
        sources.push(folder.write(&format!("{seed}.kir"), kfuzz::generate::kir(seed).text));
        sources.push(folder.write(&format!("{seed}.kal"), kfuzz::generate::kaleidoscope(seed).text));
    }
    let write = |(index, source): (usize, &PathBuf)| {
        ["-O0", "-O2"].map(|level| folder.write(&format!("{index}{level}.c"), emit(source, "c", &[level])))
    };
    let emitted: Vec<_> = sources.iter().enumerate().flat_map(write).collect();
    for compiler in COMPILERS {
        Command::new(compiler).args(STRICT).arg("-fsyntax-only").args(&emitted).succeeds();
    }
}

#[test]
fn no_name_in_the_prelude_or_its_headers_clashes_with_a_programs() {
    let folder = Folder::new();
    let prelude = ["prelude.c", "program.c", "ops.c", "arrays.c"].map(|file| repo("runtime/c").join(file));
    let prelude = prelude.map(|path| std::fs::read_to_string(path).unwrap()).concat();
    let mut preprocess = Command::new("gcc");
    let expanded = preprocess.args(["-E", "-dD", "-P", "-xc", "-"]).write_stdin(prelude).succeeds();
    let words = expanded.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut names: BTreeSet<_> =
        words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).collect();
    // Builtins of gcc that no header here declares, and names that the emitted code makes up.
    names.extend(["gamma_r", "signbitd32", "execl", "defined", "c_sin", "c_sin_symbol", "k_main", "t1"]);
    names.remove("sin");
    let mut program = String::from(
        "kir 1\nentry @the.entry\nextern @sin(f64) -> f64
         func @the.entry() {\n%c = getc\nputf nan\ncall @the.entry()\nputc %c\nreturn\n}\n",
    );
    for name in names {
        program += &format!(
            "func @{name}(%{name}: f64) -> f64 {{\n%1 = call @{name}(nan)\n%2 = call @sin(%1)\n%3 = floor %2
             %4 = ftoi %3\nswitch %4, the.end [1: {name}]\n{name}:\nputc 1\njump the.end\nthe.end:\nreturn %{name}\n}}\n"
        );
    }
    let code = folder.write("a.c", emit(&folder.write("a.kir", program), "c", &["-O0"]));
    for compiler in COMPILERS {
        Command::new(compiler).args(["-Wall", "-Werror", "-fsyntax-only"]).arg(&code).succeeds();
    }
}

#[test]
fn c_is_exact_with_no_help_from_flags() {
    let folder = Folder::new();
    // Each sum is of differences from the same call with an argument that no compiler can know.
    let mut program = String::from(
        "extern tanh(x); extern gamma(x); extern y0(x);
         def fused(x y z) (x * y - z) * 1e17;
         def hide(x) x + getchard() + 1;
         fused(0.1, 10, 1); fused(hide(0.1), 10, 1); gamma(3) + y0(2);
         0 - (hide(2) < 1); 0 - fabs(hide(0));
         var sum = 0 in (for y = 0.1, y < 5, 0.01 in sum = sum + fabs(pow(8, y) - pow(hide(8), y))) : sum * 1e17;\n",
    );
    for x in (1..60).map(|index| f64::from(index) / 32.0) {
        program +=
            &format!("(log10({x}) - log10(hide({x}))) * 1e17 + (tanh({x}) - tanh(hide({x}))) * 1e17;\n");
    }
    let source = folder.write("a.kal", program);
    let (code, out) = (folder.write("a.c", emit(&source, "c", &["-O0"])), folder.join("a"));
    let expected = reference(&source);
    for compiler in COMPILERS {
        Command::new(compiler)
            .args(["-O2", "-march=native"])
            .arg(&code)
            .arg("-o")
            .arg(&out)
            .arg("-lm")
            .succeeds();
        assert_eq!(execute(&out).succeeds(), expected, "{compiler}");
    }
}

#[test]
fn no_flag_makes_c_fuse_or_round_differently() {
    let folder = Folder::new();
    let source = repo("tests/cases/found/complex_product_is_fused.kir");
    let (code, out) = (folder.write("a.c", emit(&source, "c", &[])), folder.join("a"));
    for compiler in COMPILERS {
        let compile = |flags: &[&str]| {
            let mut command = Command::new(compiler);
            command.args(flags).arg("-march=native").arg(&code).arg("-lm").arg("-o").arg(&out);
            command
        };
        for flags in [&["-O2"][..], &["-O3", "-ffp-contract=fast", "-ftree-slp-vectorize"]] {
            compile(flags).succeeds();
            assert_eq!(execute(&out).succeeds(), "0.000000\n", "{compiler} {flags:?}");
        }
        compile(&["-ffast-math"]).fails(1, "needs exact floats");
    }
}

#[test]
fn the_fast_paths_of_putf_and_fmod_agree_with_the_reference() {
    let folder = Folder::new();
    let source = folder.write(
        "a.kal",
        "def show(x) printd(x) : printd(-x) : printd(x % 7) : printd(-x % 3) : printd(1e15 % x) : printd(x % -2);
         for i = 0, i < 300 in show(i / 128) : show(i * 5e-7) : show(pow(1.17, i)) : show(floor(pow(1.17, i)));
         for i = 0, i < 70 in show(pow(2, i)) : show(pow(2, i) - 1) : show(pow(10, i) - 4e-7) : show(pow(2, -i));",
    );
    let expected = reference(&source);
    for target in TARGETS {
        assert!(kir().arg("run").arg(&source).args(["--target", target]).succeeds() == expected, "{target}");
    }
}

/// The first byte of the input chooses how it recurses.
const RECURSIONS: &str = "kir 1
entry @main
func @float(%x: f64) -> f64 {
  %1 = call @float(%x)
  %2 = fadd 1.0, %1
  return %2
}
func @int(%n: i64) -> i64 {
  %1 = call @int(%n)
  %2 = add 1, %1
  return %2
}
func @unused(%n: i64) -> i64 {
  %1 = call @other(%n)
  %2 = add 1, %1
  return %2
}
func @other(%n: i64) -> i64 {
  %1 = call @unused(%n)
  return %1
}
func @printing(%n: i64) {
  %1 = and %n, 63
  putc %1
  %2 = add %n, 1
  call @printing(%2)
  putc 0
  return
}
func @finite(%n: i64) -> i64 {
  branch %n, deeper, done
deeper:
  %1 = sub %n, 1
  %2 = call @finite(%1)
  %3 = xor %2, %n
  return %3
done:
  return 33
}
func @main() {
  putc 62
  %choice = getc
  switch %choice, finite [0: float, 1: int, 2: unused, 3: printing]
float:
  %1 = call @float(1.0)
  putf %1
  return
int:
  %2 = call @int(1)
  exit %2
unused:
  call @unused(1)
  return
printing:
  call @printing(63)
  return
finite:
  %3 = call @finite(1000000)
  putc %3
  return
}
";

#[test]
fn recursion_goes_deep_and_then_overflows() {
    let folder = Folder::new();
    let source = folder.write("a.kir", RECURSIONS);
    for toolchain in toolchains() {
        for level in ["-O0", "-O2"] {
            let program = build(&source, toolchain, level);
            assert_eq!(execute(&program).succeeds(), ">a", "{toolchain:?} {level}");
            for choice in 0..4 {
                // Less than the stack that it asks for, so that it must settle for a smaller one.
                let mut limited = execute(Path::new("sh"));
                limited.args(["-c", "ulimit -v 60000; exec \"$0\""]).arg(&program).write_stdin([choice]);
                let printed = limited.fails(70, "trap: stack overflow\n").stdout;
                assert!(printed.bytes().zip(62..).skip(1).all(|(byte, n)| u32::from(byte) == n % 64));
                assert!(printed.starts_with('>') && (choice == 3) == (printed.len() > 100_000));
            }
        }
    }
}

#[test]
fn checks_fills_and_results_leave_room_for_a_million_calls() {
    let (folder, [types, values]) = (Folder::new(), ["i64", "1"].map(|item| [item; 40].join(", ")));
    for work in ["%i = div %i, %n\n".repeat(12), "fill @a[0], %i, 2\n".repeat(8), "call @many()\n".into()] {
        let program = format!(
            "kir 2\nentry @main\narray @a: [i64; 8..16]
             func @many() -> ({types}) {{\nreturn {values}\n}}
             func @f(%n: i64) {{\nbranch %n, more, done\nmore:\n%i = add %n, 0\n{work}store @a[0], %i
               %n = sub %n, 1\ncall @f(%n)\njump done\ndone:\nreturn\n}}
             func @main() {{\ncall @f(1000000)\nputc 65\nreturn\n}}"
        );
        for &target in TARGETS {
            let built = build(&folder.write("a.kir", &program), (target, "cc"), "-O0");
            assert_eq!(execute(&built).succeeds(), "A", "{target}");
        }
    }
}

#[test]
fn an_endless_loop_stays_endless() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "def spin(v) if 0 < v then spin(v + 1) else 0; spin(1) : 5;");
    for toolchain in toolchains() {
        let mut limited = Command::new("timeout");
        assert_eq!(
            limited.arg("0.2").arg(build(&source, toolchain, "-O2")).ran().status,
            124,
            "{toolchain:?}"
        );
    }
}

#[test]
fn a_question_is_shown_before_the_answer_is_read() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "putchard(63) : getchard();");
    for &target in TARGETS {
        let mut command = std::process::Command::new("timeout");
        command.arg("60").arg(build(&source, (target, "cc"), "-O2"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child.stdin.as_mut().unwrap().write_all(b"A").unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, b"Evaluated to 65.000000\n");
    }
}

#[test]
fn a_module_with_no_entry_point_keeps_its_functions() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "def square(x) x * x; def fourth(x) square(square(x));");
    let program = kfront().arg(source).succeeds();
    for target in TARGETS {
        let object = folder.join("a.o");
        kbackend()
            .args(["--target", target, "-O3", "--emit", "obj", "-o"])
            .arg(&object)
            .write_stdin(&*program)
            .succeeds();
        let symbols = Command::new("nm").arg(object).succeeds();
        assert!(symbols.contains("square") && symbols.contains("fourth"), "{symbols}");
    }
}

#[test]
fn an_extern_that_is_never_reached_need_not_exist() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "extern nowhere(x); def idle(x) nowhere(x); 1;");
    for target in TARGETS {
        let ran = kir().arg("run").arg(&source).args(["--target", target, "-O0"]).succeeds();
        assert_eq!(ran, "Evaluated to 1.000000\n");
        assert_eq!(execute(&build(&source, (target, "cc"), "-O0")).succeeds(), ran);
    }
}

#[test]
fn a_long_array_takes_no_room_in_the_file() {
    let folder = Folder::new();
    let source = folder.write(
        "a.kir",
        "kir 1\nentry @main\narray @a: [i64; 16777216] = [7, 300]
         func @main() {\n%i = getc\nstore @a[%i], 1\n%status = load @a[0]\nexit %status\n}\n",
    );
    for toolchain in toolchains() {
        let program = build(&source, toolchain, "-O2");
        assert!(program.metadata().unwrap().len() < 100_000);
        assert_eq!(execute(&program).write_stdin("x").ran().status, 7);
    }
}

#[test]
fn two_libraries_link_into_one_shared_object() {
    let folder = Folder::new();
    let host = "#include <stdio.h>
        long one(long), two(long);
        int main(void) { printf(\"<\"); long sum = one(0) + two(1); printf(\">%ld\", sum); }";
    for target in TARGETS {
        for name in ["one", "two"] {
            let library = format!(
                "kir 1\narray @a: [i64; 100000] = [65, 66]
                 func @helper(%i: i64) -> i64 {{\n%1 = load @a[%i]\nputc %1\nreturn %1\n}}
                 func @f(%i: i64) -> i64 export {name} {{\n%1 = call @helper(%i)\nreturn %1\n}}\n"
            );
            let mut emit = kbackend();
            emit.args(["--target", target, "-O0", "--emit", "obj", "-o"])
                .arg(folder.join(&format!("{name}.o")));
            emit.write_stdin(library).succeeds();
        }
        let cc = |args: &[&str]| {
            Command::new("cc").current_dir(folder.path()).args(args).write_stdin(host).succeeds()
        };
        cc(&["-shared", "one.o", "two.o", "-o", "both.so"]);
        cc(&["-xc", "-", "-xnone", "./both.so", "-o", "host"]);
        assert_eq!(execute(&folder.join("host")).current_dir(folder.path()).succeeds(), "<AB>131");
    }
}

#[cfg(feature = "llvm")]
#[test]
fn every_kind_of_llvm_output_stands_alone() {
    let lli = if cfg!(feature = "llvm22") { "lli-22" } else { "lli-19" };
    let folder = Folder::new();
    let source = folder.write("a.kal", "def f(n) if n < 1 then cos(0) else 1 + f(n - 1); f(1000000);");
    let program = kfront().arg(source).succeeds();
    for (kind, suffix) in [("ll", "ll"), ("bc", "bc"), ("asm", "s"), ("obj", "o")] {
        let (code, out) = (folder.join(&format!("a.{suffix}")), folder.join("a"));
        let mut emit = kbackend();
        emit.args(["--target", "llvm", "--cpu", "baseline", "--emit", kind, "-o"]).arg(&code);
        emit.write_stdin(&*program).succeeds();
        let printed = if matches!(kind, "ll" | "bc") {
            Command::new(lli).arg(code).succeeds()
        } else {
            Command::new("cc").arg(code).arg("-o").arg(&out).arg("-lm").succeeds();
            execute(&out).succeeds()
        };
        assert_eq!(printed, "Evaluated to 1000001.000000\n", "{kind}");
    }
}

#[test]
fn c_has_no_undefined_behaviour_at_any_alignment_or_edge() {
    let cases = ["linear_memory", "copy_and_fill", "ops_i32", "ops_conversions", "nan_bits"];
    let mut check = kir();
    check.env("CC", "clang-19 -fsanitize=undefined -fsanitize-trap=all").args(["check", "--targets", "c"]);
    check.args(cases.map(|name| repo(&format!("tests/cases/kir2/{name}.kir")))).succeeds();
}

/// Grows two arrays in turn by 4 MiB until one cannot, and prints how often it could and what they still hold.
const GREEDY: &str = "kir 2
entry @main
array @bytes: [u8; 1..4294967296] = \"A\"
array @words: [i64; 0..536870912]
func @main() {
more:
  %end = grow @bytes, 4194304
  %1 = lt %end, 0
  branch %1, full, other
other:
  store @bytes[%end], 1
  %end = grow @words, 524288
  %2 = lt %end, 0
  branch %2, full, count
count:
  store @words[%end], -190
  putc 46
  jump more
full:
  %3 = load @bytes[0]
  putc %3
  %4 = load @words[0]
  putc %4
  return
}";

#[test]
fn arrays_in_c_grow_as_far_as_a_limit_on_memory_lets_them() {
    let folder = Folder::new();
    let program = build(&folder.write("a.kir", GREEDY), ("c", "cc"), "-O2");
    let printed =
        execute(Path::new("sh")).args(["-c", "ulimit -v 409600; exec \"$0\""]).arg(program).succeeds();
    // The limit has room for 50 rounds, less what the C library takes.
    let rounds = printed.strip_suffix("AB").expect("it goes on after a refusal").len();
    assert!((45..50).contains(&rounds), "{rounds}");
}

#[test]
fn c_passes_every_type_to_externs_and_keeps_their_output_in_order() {
    let folder = Folder::new();
    folder.write("own.c", "float mix(int a, float b, char *c, long d) { return *c = 'x', a * b + d; }");
    Command::new("cc")
        .current_dir(folder.path())
        .args(["-shared", "-fPIC", "own.c", "-o", "own.so"])
        .succeeds();
    let program = "kir 2\nentry @main\narray @text: [u8; 12..99] = \"?%d %.1f\"
        extern @mix(i32, f32, ptr, i64) -> f32\nextern @printf(ptr, i32, f64)
        func @main() {\n%1 = call @mix(-2, 1.5, @text[0], 10)\n%2 = promote %1\nputc 60
          call @printf(@text[0], -5, %2)\nputc 62\ncall @printf(@text[13], 0, 0.0)\nreturn\n}";
    for compiler in COMPILERS {
        let mut run = kir();
        run.current_dir(folder.path()).env("CC", compiler).write_stdin(program);
        run.args(["run", "--from", "kir", "--target", "c", "--link", "./own.so"]);
        assert_eq!(run.fails(70, "index out of range").stdout, "<x-5 7.0>");
    }
}
