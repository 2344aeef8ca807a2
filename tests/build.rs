//! `kir build`, and foreign functions, on each target that makes machine code.

mod common;

use std::path::PathBuf;

use assert_cmd::Command;
use common::{Folder, Run, kbackend, kfront, kir};

const NATIVE: [&str; 3] = ["c", "llvm", "x64"];

#[test]
fn an_executable_runs_by_itself_from_anywhere() {
    let folder = Folder::new();
    let source = folder.write("next.kal", "putchard(getchard() + 1);");
    for (target, cpu) in NATIVE.into_iter().chain(["wasm", "lua"]).zip(["baseline", "native"].iter().cycle())
    {
        let executable = folder.join(&format!("it's {target}"));
        kir()
            .args(["build", "-q", "--target", target, "--cpu", cpu, "-o"])
            .args([&executable, &source])
            .succeeds();
        assert_eq!(Command::new(executable).current_dir("/").write_stdin("a").succeeds(), "b", "{target}");
    }
}

#[test]
fn a_c_program_links_two_libraries() {
    let folder = Folder::new();
    folder.write(
        "one.kal",
        "def fib(int) if int < 2 then int else fib(int - 1) + fib(int - 2); def sin(x) 42; fib(3);",
    );
    folder.write(
        "two.kal",
        "extern host(x); def nine(a b c d e f g h i) printd(a - i) : host(h); def none() 7;",
    );
    folder.write(
        "main.c",
        "#include <stdio.h>\n#include <math.h>\n#include \"one.h\"\n#include \"two.h\"\n#include \"two.h\"\n\
         double host(double x) { return -x; }\n\
         int main(void) { printf(\"%g %g\\n\", fib(10), none()); printf(\"%g\\n\", nine(1, 2, 3, 4, 5, 6, 7, 8, 9)); }\n",
    );
    for target in NATIVE {
        for name in ["one", "two"] {
            let words =
                ["build", &format!("{name}.kal"), "--lib", "--target", target, "-o", &format!("{name}.o")];
            let ran = kir().current_dir(folder.path()).args(words).ran();
            assert!(ran.status == 0 && ran.stderr.contains("`sin`") == (name == "one"), "{ran:?}");
        }
        let words =
            ["-Wall", "-Werror", "-Wl,--fatal-warnings", "main.c", "one.o", "two.o", "-lm", "-o", "main"];
        Command::new("cc").current_dir(folder.path()).args(words).succeeds();
        assert_eq!(Command::new(folder.join("main")).succeeds(), "55 7\n-8.000000\n-8\n", "{target}");
    }
}

#[test]
fn a_header_of_the_users_own_is_not_replaced() {
    let folder = Folder::new();
    let (source, header) = (folder.write("a.kal", "def f() 1;"), folder.write("a.h", "mine"));
    kir().args(["build", "--lib", "-o"]).args([folder.join("a.o"), source]).fails(1, "a.h exists");
    assert_eq!(std::fs::read_to_string(header).unwrap(), "mine");
}

#[test]
fn what_cannot_be_built_is_refused() {
    let folder = Folder::new();
    let build = |text, words: &[&str]| {
        let mut command = kir();
        command.args(["build", "-o"]).arg(folder.join("out")).args(words).write_stdin(text);
        command
    };
    build("def f() 1;", &[]).fails(1, "--lib builds a library");
    build("1;", &["--lib"]).fails(1, "no function to export");
    build("1;", &["--target", "interp"]).fails(2, "cannot build an executable");
    build("def f() 1;", &["--target", "interp", "--lib"]).fails(2, "cannot build a library");
    assert!(!folder.join("out").exists());
}

fn shared_library(folder: &Folder) -> PathBuf {
    let code = "#include <stdio.h>\n\
        double shout(double x) { printf(\"<%g>\", x); return x + 1; }\n\
        double tenth(double a, double b, double c, double d, double e, double f, double g, double h, double i, double j) { return j - a; }\n";
    let library = folder.join("libmy tools.so");
    Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .args([&library, &folder.write("tools.c", code)])
        .succeeds();
    library
}

#[test]
fn a_linked_function_prints_in_order_with_the_program() {
    let folder = Folder::new();
    let library = shared_library(&folder);
    let text = "extern shout(x); extern tenth(a b c d e f g h i j);
        putchard(97) : shout(1) : shout(1) : putchard(98) : tenth(1, 2, 3, 4, 5, 6, 7, 8, 9, shout(10));";
    let source = folder.write("a.kal", text);
    folder.write("a.out", "a<1><1>b<10>Evaluated to 10.000000\n");
    kir().args(["check", "--link"]).args([&library, &source]).succeeds();
    kir().args(["check", "--link", "my tools"]).arg(&source).env("LD_LIBRARY_PATH", folder.path()).succeeds();
    for target in NATIVE {
        kir()
            .current_dir(folder.path())
            .args(["build", "a.kal", "--link", "libmy tools.so", "--target", target, "-o", "a"])
            .succeeds();
        assert!(Command::new(folder.join("a")).succeeds().starts_with("a<1><1>b<10>"), "{target}");
    }
}

#[test]
fn a_program_that_has_a_librarys_name_is_not_loaded() {
    let folder = Folder::new();
    folder.write("m", "no library");
    let mut run = kir();
    run.current_dir(folder.path()).args(["run", "--link", "m"]).write_stdin("cos(0);");
    assert_eq!(run.succeeds(), "Evaluated to 1.000000\n");
}

#[test]
fn a_maths_function_of_other_types_is_refused() {
    for call in
        ["ldexp(x e); ldexp(1, 3)", "modf(x p); modf(8.5, 3)", "sinf(x); sinf(1)", "signgam(); signgam()"]
    {
        kir().arg("run").write_stdin(format!("extern {call};")).fails(1, "maths library");
    }
    let short = "kir 1\nentry @f\nextern @hypot(f64) -> f64\nfunc @f() {\n%1 = call @hypot(1.0)\nreturn\n}\n";
    kir().args(["run", "--from", "kir"]).write_stdin(short).fails(1, "no function `hypot` that takes");
}

#[test]
fn a_library_replaces_foreign_externs_but_no_portable_one() {
    let folder = Folder::new();
    let code =
        folder.write("own.c", "double sin(double x) { return 42; } double cbrt(double x) { return 7; }");
    let library = folder.join("libown.so");
    Command::new("cc").args(["-shared", "-fPIC", "-w"]).arg(code).arg("-o").arg(&library).succeeds();
    let source = folder.write("a.kal", "extern cbrt(x); cbrt(1);");
    folder.write("a.out", "Evaluated to 7.000000\n");
    kir().args(["check", "--link"]).args([&library, &source]).succeeds();
    kir().args(["run", "--link"]).arg(&library).write_stdin("sin(1);").fails(1, "defines `sin`");
}

#[test]
fn a_library_supplies_the_programs_externs_and_nothing_of_the_runtimes() {
    let folder = Folder::new();
    let names =
        ["read", "write", "signal", "sigaction", "exit", "fflush", "memcpy", "fmod", "round", "floor"];
    let each = |line: &dyn Fn(usize, &str) -> String| -> String {
        names.iter().enumerate().map(|(index, name)| line(index, name)).collect()
    };
    let code =
        folder.write("own.c", each(&|index, name| format!("double {name}(void) {{ return {index}; }}\n")));
    let library = folder.join("libown.so");
    Command::new("cc").args(["-shared", "-fPIC", "-w"]).arg(code).arg("-o").arg(&library).succeeds();
    let source = folder.write(
        "a.kir",
        format!(
            "kir 1\nentry @main\narray @a: [f64; 5000] = [0.5, 2.0]\n{}func @main() {{\n{}\
             %c = getc\n%i = sub %c, 65\n%x = load @a[%i]\n%y = fadd %x, 5.0\n%1 = fmod %y, 2.0\nputf %1\n\
             %2 = round %y\nputf %2\n%3 = floor %y\nputf %3\nexit 0\n}}\n",
            each(&|_, name| format!("extern @{name}() -> f64\n")),
            each(&|_, name| format!("%x = call @{name}()\n%c = ftoi %x\n%c = add %c, 48\nputc %c\n")),
        ),
    );
    for target in ["c", "llvm"] {
        let options = ["--target", target, "--cpu", "baseline", "--link"];
        let executable = folder.join("a");
        kir().args(["build", "-o"]).args([&executable, &source]).args(options).arg(&library).succeeds();
        let mut run = kir();
        run.arg("run").arg(&source).args(options).arg(&library);
        for mut command in [run, Command::new(executable)] {
            assert_eq!(command.write_stdin("A").succeeds(), "01234567891.5000006.0000005.000000", "{target}");
        }
    }
    std::fs::remove_file(library).unwrap();
    Command::new(folder.join("a")).fails(1, "libown.so");
}

#[test]
fn a_c_compiler_that_writes_nothing_is_blamed() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "def f() 1; f();");
    for words in ["run --target c", "build -o a --target c", "build -o a --target llvm", "build --lib -o a.o"]
    {
        let mut command = kir();
        command.current_dir(folder.path()).env("CC", "true").args(words.split(' ')).arg(&source);
        command.fails(1, "`true` wrote no output");
    }
}

#[test]
fn a_name_like_a_limit_of_c_is_exported_with_a_prefix() {
    let code = kfront().arg("--lib").write_stdin("def N_MAX() 1; def INT8_C() 2;").ran().stdout;
    assert!(code.contains("export kal_N_MAX") && code.contains("export kal_INT8_C"), "{code}");
}

#[test]
fn an_extern_that_is_found_nowhere_stops_everything_but_emitting() {
    let folder = Folder::new();
    let source = folder.write("a.kal", "printd(1);\nextern nosuch(x); if 0 then nosuch(1) else 2;");
    let code = kfront().arg(&source).succeeds();
    for target in NATIVE.into_iter().chain(["interp"]) {
        let ran =
            kbackend().args(["--run", "--target", target]).write_stdin(code.clone()).fails(1, "a.kal:2:8");
        assert!(ran.stdout.is_empty() && ran.stderr.contains("`nosuch`"), "{ran:?}");
    }
    assert!(
        kbackend().args(["--target", "c", "-O0"]).write_stdin(code.clone()).succeeds().contains("nosuch")
    );
    kbackend().args(["--target", "lua"]).write_stdin(code).fails(1, "foreign extern `nosuch`");
    kir().arg("run").write_stdin("extern puts(x); puts(1);").fails(1, "`puts`");
    kir().args(["run", "--link", "nosuch"]).write_stdin("1;").fails(1, "cannot load the library `nosuch`");
}
