//! `kir build --lib`, as the C program that links the library sees it.

mod common;

use assert_cmd::Command;
use common::tools::{a_out, gcc};
use common::{Folder, Run, kbackend, kfront, kir};

const TARGETS: &[&str] =
    if cfg!(feature = "llvm") { &["c", "llvm", "x64", "arm64"] } else { &["c", "x64", "arm64"] };

fn build(folder: &Folder, target: &str, words: &str) -> Command {
    let mut command = kir();
    command.current_dir(folder.path()).args(["build", "--lib", "--target", target]).args(words.split(' '));
    command
}

fn cc(folder: &Folder, target: &str, words: &str) {
    gcc(folder, target).args(words.split(' ')).arg("-lm").succeeds();
}

#[test]
fn an_extern_that_the_c_library_has_with_other_types_is_refused() {
    let folder = Folder::new();
    for (declaration, call) in [("ldexp(x n)", "ldexp(x, 2)"), ("sqrtf(x)", "sqrtf(x)"), ("abs(x)", "abs(x)")]
    {
        let source = folder.write("a.kal", format!("extern {declaration}; def f(x) {call};"));
        let name = format!("`{}`", declaration.split('(').next().unwrap());
        let program = kfront().arg("--lib").arg(source).succeeds();
        for target in TARGETS {
            build(&folder, target, "a.kal -o a.o").fails(1, &name);
            kbackend().args(["--target", target, "--emit", "obj"]).write_stdin(&*program).fails(1, &name);
        }
    }
    assert!(!folder.join("a.o").exists());

    folder.write("own.c", "double abs(double x) { return x; }");
    cc(&folder, "c", "-w -shared -fPIC own.c -o libown.so");
    build(&folder, "c", "a.kal -o a.o --link libown.so").succeeds();
}

#[test]
fn arrays_are_ready_for_the_earliest_constructor() {
    let folder = Folder::new();
    folder.write(
        "table.kir",
        "kir 1\narray @table: [f64; 5000] = [42.0]
         func @get(%i: i64) -> f64 export get {\n%1 = load @table[%i]\nreturn %1\n}
         func @set(%i: i64, %x: f64) export set {\nstore @table[%i], %x\nreturn\n}\n",
    );
    folder.write(
        "main.c",
        r#"#include <stdio.h>
        #include "table.h"
        static double early;
        __attribute__((constructor(101))) static void start(void) { early = get(0); set(0, 7); }
        int main(void) { printf("%g %g", early, get(0)); }"#,
    );
    for target in TARGETS {
        build(&folder, target, "table.kir -o table.o").succeeds();
        cc(&folder, target, "main.c table.o");
        assert_eq!(a_out(&folder, target).succeeds(), "42 7", "{target}");
    }
}

#[test]
fn numbers_have_a_point_in_any_locale() {
    let folder = Folder::new();
    folder.write("show.kal", "def show(x) printd(x);");
    folder.write(
        "main.c",
        r#"#include <locale.h>
        #include <stdio.h>
        #include "show.h"
        int main(void) {
          setlocale(LC_NUMERIC, "odd");
          show(1.5); show(-1e13); show(0.0078125); show(-1 / 0.0); printf("%.1f", 0.5);
        }"#,
    );
    folder.write(
        "odd.txt",
        "LC_NUMERIC\ndecimal_point \"<U066B>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n",
    );
    // It warns of the categories that are left out. The last number shows that the locale is in use.
    Command::new("localedef")
        .current_dir(folder.path())
        .args(["-c", "-i", "./odd.txt", "-f", "UTF-8", "./odd"])
        .ran();
    for target in TARGETS {
        build(&folder, target, "show.kal -o show.o").succeeds();
        cc(&folder, target, "main.c show.o");
        let printed = a_out(&folder, target).env("LOCPATH", folder.path()).succeeds();
        assert_eq!(printed, "1.500000\n-10000000000000.000000\n0.007812\n-inf\n0\u{66b}5", "{target}");
    }
}

#[test]
fn no_ending_loses_what_the_host_has_written() {
    let folder = Folder::new();
    folder.write(
        "end.kir",
        "kir 1\nfunc @end() export finish {\n%c = getc\nswitch %c, quit [48: fail]\nquit:\nexit 3\nfail:\ntrap \"no\"\n}\n",
    );
    folder.write(
        "main.c",
        r#"#include <stdio.h>
        #include "end.h"
        int main(int count, char **words) {
          fputs("kept", fopen("log", "w"));
          if (count > 1) freopen(words[1], "r", stdin);
          finish();
        }"#,
    );
    for target in TARGETS {
        build(&folder, target, "end.kir -o end.o").succeeds();
        cc(&folder, target, "-w main.c end.o");
        let endings =
            [("0", None, 70, "trap: no"), ("", None, 3, ""), ("", Some("."), 1, "cannot read the input")];
        for (input, file, status, message) in endings {
            a_out(&folder, target).args(file).write_stdin(input).fails(status, message);
            assert_eq!(std::fs::read_to_string(folder.join("log")).unwrap(), "kept", "{target} {status}");
        }
    }
}

fn write_namesakes(folder: &Folder) {
    folder.write("one.kal", "def helper(x) x + 1; def one(x) helper(x);");
    folder.write("two.kal", "def helper(x) x + 2; def sin(x) 9; def two(x) helper(x);");
}

#[test]
fn libraries_with_the_same_helper_each_call_their_own() {
    let folder = Folder::new();
    write_namesakes(&folder);
    folder.write(
        "main.c",
        "#include \"one.h\"\n#include \"two.h\"\nint main(void) { return 10 * one(0) + two(0); }",
    );
    for target in TARGETS {
        for name in ["one", "two"] {
            build(&folder, target, &format!("{name}.kal -O0 -o {name}.o")).succeeds();
            cc(&folder, target, &format!("-shared {name}.o -o {name}.so"));
        }
        for inputs in ["one.o two.o", "./one.so ./two.so"] {
            cc(&folder, target, &format!("main.c {inputs}"));
            assert_eq!(a_out(&folder, target).ran().status, 12, "{target}: {inputs}");
        }
    }
}

#[test]
fn a_prefix_and_a_list_choose_the_symbols() {
    let folder = Folder::new();
    write_namesakes(&folder);
    folder.write(
        "main.c",
        "#include \"one.h\"\n#include \"two.h\"\nint main(void) { return 10 * b_sin(0) + a_helper(0) + b_two(0); }",
    );
    for target in TARGETS {
        build(&folder, target, "one.kal --prefix a_ -o one.o").succeeds();
        assert_eq!(build(&folder, target, "two.kal --prefix b_ --export two,sin -o two.o").ran().stderr, "");
        let mut nm = Command::new("nm");
        let symbols = nm.args(["-g", "--defined-only", "-j"]).arg(folder.join("two.o")).succeeds();
        let own: Vec<_> = symbols.lines().filter(|symbol| !symbol.starts_with("instance_")).collect();
        assert_eq!(
            own,
            ["b_call_b_sin", "b_call_b_two", "b_instance_free", "b_instance_new", "b_sin", "b_two"],
            "{target}"
        );
        cc(&folder, target, "-Werror=implicit main.c one.o two.o");
        assert_eq!(a_out(&folder, target).ran().status, 93, "{target}");
    }
    build(&folder, "c", "one.kal --export helpr -o one.o").fails(2, "did you mean `helper`");
    build(&folder, "c", "one.kal --prefix 1- -o one.o").fails(2, "is not a name");
    build(&folder, "c", "two.kal --prefix a --export sin -o one.o").fails(2, "`asin` cannot be exported");
    kir().args(["build", "--prefix", "a", "-o", "a"]).fails(2, "--lib");
}

#[test]
fn a_library_in_c_has_values_of_32_bits_and_arrays_that_grow() {
    let folder = Folder::new();
    folder.write(
        "heap.kir",
        "kir 2\narray @heap: [f32; 1..100000000] = [0.5]
         func @push(%x: f32) -> i32 export push {\n%1 = grow @heap, 1\nstore @heap[%1], %x\n%2 = wrap %1
           %3 = sub 0, %2\nreturn %3\n}
         func @get(%i: i32) -> f32 export get {\n%1 = load @heap[%i]\nreturn %1\n}\n",
    );
    folder.write(
        "main.c",
        r#"#include <stdio.h>
        #include "heap.h"
        static int early;
        __attribute__((constructor(101))) static void start(void) { early = push(2.5f); }
        int main(void) { printf("%d %g %g", early, get(0), get(1)); }"#,
    );
    build(&folder, "c", "heap.kir -o heap.o").succeeds();
    cc(&folder, "c", "main.c heap.o");
    assert_eq!(a_out(&folder, "c").succeeds(), "-1 0.5 2.5");
}
