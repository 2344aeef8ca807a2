//! What passes between a program and C, on every native target. The fuzzer makes no foreign externs.

mod common;

use assert_cmd::Command;
use common::tools::{MACHINES, a_out, gcc};
use common::{Folder, Run, kbackend, kir};
use kir_runtime::preludes::{GLUE, Product, c_prelude};

const TARGETS: &[&str] =
    if cfg!(feature = "llvm") { &["c", "llvm", "x64", "arm64"] } else { &["c", "x64", "arm64"] };

fn assert_prints(program: &str, expected: &str) {
    for target in TARGETS.iter().chain(&["interp"]) {
        for level in ["-O0", "-O2"] {
            let mut run = kir();
            run.args(["run", "--from", "kir", "--target", target, level]).write_stdin(program);
            assert_eq!(run.succeeds(), expected, "{target} {level}");
        }
    }
}

/// What the C program `caller` prints, when it is linked with the library `program`.
fn called_from_c(program: &str, target: &str, caller: &str) -> String {
    let folder = Folder::new();
    folder.write("own.kir", program);
    folder.write("main.c", format!("#include <stdio.h>\n#include \"own.h\"\n{caller}"));
    let build = ["build", "own.kir", "--lib", "-o", "own.o", "--target", target];
    kir().current_dir(folder.path()).args(build).succeeds();
    gcc(&folder, target).args(["main.c", "own.o", "-lm", "-pthread"]).succeeds();
    a_out(&folder, target).succeeds()
}

#[test]
fn a_result_of_32_bits_has_no_sign_of_its_own() {
    let show = |op: &str| format!("%1 = call @atoi(@text[0])\n%2 = {op}\n%3 = itof %2\nputf %3\nputc 32\n");
    let body = [show("zext %1"), show("shr %1, 28").replace("%2", "%4"), show("sext %1")].concat();
    let program = format!(
        "kir 2\nentry @main\nextern @atoi(ptr) -> i32\narray @text: [u8; 3] = \"-2\"\nfunc @main() {{\n{body}return\n}}"
    );
    assert_prints(&program, "4294967294.000000 15.000000 -2.000000 ");
}

#[test]
fn an_extern_sees_the_sign_of_a_nan() {
    let program = "kir 1\nentry @main\nextern @copysign(f64, f64) -> f64
        func @main() {\n%1 = fneg nan\n%2 = call @copysign(1.0, %1)\nputf %2\nreturn\n}";
    assert_prints(program, "-1.000000");
}

#[test]
fn a_caller_sees_the_payload_of_a_nan() {
    let program = "kir 2\nfunc @odd() -> f64 export odd {\nreturn 0x7ff4000000000001:f64\n}";
    let caller = r#"int main(void) { union { double x; long bits; } u = {odd()}; printf("%lx", u.bits); }"#;
    TARGETS.iter().for_each(|target| assert_eq!(called_from_c(program, target, caller), "7ff4000000000001"));
}

#[test]
fn an_address_holds_while_an_export_grows_its_array() {
    let program = "kir 2\nextern @write_late(ptr)\narray @m: [u8; 16..1000000000] = [7]
        func @more(%n: i64) export more {\n%1 = grow @m, %n\nreturn\n}
        func @go() -> i64 export go {
          call @write_late(@m[3])\n%1 = load @m[3]\n%2 = load @m[0]\n%3 = len @m
          %sum = add %1, %2\n%sum = add %sum, %3\nreturn %sum\n}";
    let caller = r#"static long count = 100, value = 40;
        void write_late(unsigned char *place) { more(count); *place = value; }
        int main(void) { printf("%ld ", go()); count = 100000000, value = 50; printf("%ld", go()); }"#;
    for target in TARGETS {
        assert_eq!(called_from_c(program, target, caller), "163 100000173", "{target}");
    }
}

#[test]
fn a_trap_leaves_in_memory_what_was_stored_before_it() {
    let program = "kir 2\nglobal @state: i64
        func @work(%n: i64) -> i64 export work {\nstore @state, 1\n%1 = div 100, %n\nstore @state, 2\nreturn %1\n}
        func @peek() -> i64 export peek {\n%1 = load @state\nreturn %1\n}";
    let caller = r#"#include <stdlib.h>
        static void show(void) { printf("%ld", peek()); fflush(stdout); _Exit(0); }
        int main(void) { atexit(show); work(0); }"#;
    TARGETS.iter().for_each(|target| assert_eq!(called_from_c(program, target, caller), "1", "{target}"));
}

#[test]
fn a_global_is_each_threads_own_or_the_library_is_refused() {
    let program = "kir 2\nglobal @g: i64 = 7 per_thread
        func @bump() -> i64 export bump {\n%1 = load @g\n%1 = add %1, 1\nstore @g, %1\nreturn %1\n}";
    let caller = r#"#include <pthread.h>
        static void *show(void *none) { printf("%ld ", bump()); return none; }
        int main(void) { pthread_t other; show(0); pthread_create(&other, 0, show, 0); pthread_join(other, 0); }"#;
    for target in TARGETS.iter().filter(|target| !MACHINES.contains(target)) {
        assert_eq!(called_from_c(program, target, caller), "8 8 ", "{target}");
    }
    for target in MACHINES {
        kbackend().args(["--target", target]).write_stdin(program).fails(1, "each thread its own `@g`");
    }
}

#[test]
fn no_export_can_replace_a_function_that_the_c_runtime_calls() {
    let folder = Folder::new();
    let sizes = ["LIBRARY", "BLOCK_BYTES", "FRAME_BYTES", "ARRAY_COUNT", "IMPORT_COUNT"]
        .map(|name| format!("#define KIR_{name} 1\n"));
    let hooks = "static void kir_initialise(void) {} static void kir_close_files(void) {}";
    let glue = format!("#define KIR_OWN \"own_\"\n{}{}{hooks}", sizes.concat(), GLUE.concat());
    for (text, called) in [
        (c_prelude(Product::Program).concat(), "mkdirat"),
        (c_prelude(Product::Functions).concat(), "mkdirat"),
        (glue, "calloc"),
    ] {
        folder.write("all.c", text);
        let flags =
            ["-c", "-w", "-fkeep-static-functions", "-fkeep-inline-functions", "-includestdint.h", "all.c"];
        Command::new("gcc").current_dir(folder.path()).args(flags).succeeds();
        let listing = Command::new("nm").current_dir(folder.path()).args(["-uj", "all.o"]).succeeds();
        assert!(listing.lines().any(|name| name == called), "{listing}");
        let free: Vec<_> = listing.lines().filter(|name| kir::c_names::clash(name).is_none()).collect();
        assert_eq!(free, [""; 0]);
    }
}
