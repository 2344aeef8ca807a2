//! What `llvm` does in a way of its own: tail calls, many results, growing arrays and the source map.

#![cfg(feature = "llvm")]

mod common;

use assert_cmd::Command;
use common::{Folder, Run, kbackend, kir};

fn list(count: usize, item: impl FnMut(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// `@narrow` and `@wide` call each other `rounds` times, directly one way and by reference the other. Then `@wide`
/// turns its arguments round once, and gives three of them and a signalling NaN.
fn tail_calls(params: usize, rounds: usize) -> String {
    let (declared, last) = (list(params, |n| format!("%p{n}: f64")), params - 1);
    let (numbers, turned) =
        (list(params, |n| format!("{n}.0")), list(params, |n| format!("%p{}", (n + 1) % params)));
    format!(
        "kir 2\nentry @main\nglobal @back: func = @narrow\n\
         func @narrow(%n: i64) -> (f64, f64, f64, f64) {{\n%n = sub %n, 1\ntailcall @wide(%n, {numbers})\n}}\n\
         func @wide(%n: i64, {declared}) -> (f64, f64, f64, f64) {{\nbranch %n, more, done\n\
         more:\n%f = load @back\ntailcall %f(%n)\ndone:\ntailcall @ends(%n, {turned})\n}}\n\
         func @ends(%n: i64, {declared}) -> (f64, f64, f64, f64) {{\nreturn %p0, %p{}, 0x7ff4000000000001:f64, %p{last}\n}}\n\
         func @main() {{\n%a, %b, %nan, %c = call @narrow({rounds})\nputf %a\nputf %b\nputf %c\n\
         %bits = tobits %nan\n%same = eq %bits, 0x7ff4000000000001\n%digit = add %same, 48\nputc %digit\nreturn\n}}\n",
        last - 1
    )
}

#[test]
fn tail_calls_change_their_parameters_and_use_no_stack() {
    let long_export =
        format!("func @sum({}) export sum {{\nreturn\n}}\n", list(7, |n| format!("%p{n}: i64")));
    // The first has just room in registers. As plain calls, these would need more than the largest stack.
    for (params, extra) in [(8, ""), (40, ""), (40, &long_export)] {
        let program = tail_calls(params, if params == 8 { 100_000_000 } else { 10_000_000 }) + extra;
        for level in ["-O0", "-O2"] {
            let mut run = kir();
            run.args(["run", "--from", "kir", "--target", "llvm", level]).write_stdin(&*program);
            assert_eq!(run.succeeds(), format!("1.000000{}.0000000.0000001", params - 1), "{params} {level}");
        }
        let ir = kbackend().args(["--target", "llvm", "-O0"]).write_stdin(program).succeeds();
        let calls: Vec<_> = ir.lines().filter(|line| line.contains("musttail")).collect();
        assert_eq!(calls.len(), if extra.is_empty() { 3 } else { 0 });
        assert!(calls.iter().all(|call| call.matches("double ").count() <= 8), "{calls:?}");
    }
}

#[test]
fn a_library_grows_as_far_as_the_host_allows() {
    let folder = Folder::new();
    folder.write(
        "heap.kir",
        r#"kir 2
        array @heap: [u8; 3..4294967296] = "abc"
        func @more(%count: i64) -> i64 export more {
          %old = grow @heap, %count
          return %old
        }
        func @at(%index: i64) -> i64 export at {
          %byte = load @heap[%index]
          return %byte
        }"#,
    );
    folder.write(
        "main.c",
        r#"#include <stdio.h>
        #include "heap.h"
        int main(void) {
          long refused = more(1L << 30), first = more(150 << 20), then = more(100 << 20), len = more(0);
          printf("%ld %ld %ld %c%c%d", refused, first, then, (int)at(0), (int)at(2), (int)at(len - 1));
        }"#,
    );
    let build = ["build", "--lib", "--target", "llvm", "heap.kir", "-o", "heap.o"];
    kir().current_dir(folder.path()).args(build).succeeds();
    let mut limited = Command::new("sh");
    limited.current_dir(folder.path()).args(["-c", "cc main.c heap.o && ulimit -v 300000 && ./a.out"]);
    assert_eq!(limited.succeeds(), format!("-1 3 {} ac0", 3 + (150 << 20)));
}

#[test]
fn debug_information_follows_the_source_map() {
    let program = "kir 2\nsource \"main.kal\"\nsource \"lib.kal\" from 501\nentry @main\n\
                   func @main() !2:1 {\nputc 65 !3:4\nputc 66 !507:9\nreturn\n}\n";
    let ir = kbackend().args(["--target", "llvm", "-O0", "-g"]).write_stdin(program).succeeds();
    let after = |text: &str, key: &str| {
        let rest = text.split_once(key).unwrap_or_else(|| panic!("no `{key}` in {text}")).1;
        rest.split([',', ')']).next().unwrap().to_owned()
    };
    let node = |id: String| ir.lines().find(|line| line.starts_with(&format!("{id} = "))).unwrap();
    let file_at = |place: &str| {
        let scope = node(after(&ir, &format!("!DILocation({place}, scope: ")));
        after(node(after(scope, "file: ")), "filename: ")
    };
    assert_eq!(file_at("line: 3, column: 4"), "\"main.kal\"");
    assert_eq!(file_at("line: 7, column: 9"), "\"lib.kal\"");
}

#[test]
fn an_extern_takes_integers_floats_and_the_address_of_a_growing_array() {
    let program = r#"kir 2
        entry @main
        extern @snprintf(ptr, i64, ptr, i32, f64) -> i32
        array @format: [u8; 8] = "%d %.1f"
        array @text: [u8; 0..100]
        func @main() {
          %old = grow @text, 16
          %count = call @snprintf(@text[0], 16, @format[0], -7, 2.5)
          jump next
        next:
          %byte = load @text[%at]
          putc %byte
          %at = add %at, 1:i32
          %more = lt %at, %count
          branch %more, next, done
        done:
          call @snprintf(@text[16], 0, @format[0], 0, 0.0)
          putc 46
          call @snprintf(@text[17], 0, @format[0], 0, 0.0)
          return
        }"#;
    let mut run = kir();
    run.args(["run", "--from", "kir", "--target", "llvm"]).write_stdin(program);
    assert_eq!(run.fails(70, "trap: index out of range\n").stdout, "-7 2.5.");
}

#[test]
fn a_source_with_no_locations_and_a_dead_extern_called_main_are_taken() {
    let program = "kir 2\nsource \"a.kal\"\nentry @start\nextern @main() -> i32
        func @dead() {\ncall @main()\nreturn\n}\nfunc @start() {\nputc 65\nreturn\n}";
    let mut run = kir();
    run.args(["run", "--from", "kir", "--target", "llvm", "-g"]).write_stdin(program);
    assert_eq!(run.succeeds(), "A");
    let ir = kbackend().args(["--target", "llvm", "-O0"]).write_stdin(program).succeeds();
    assert!(ir.contains("define i32 @main("), "{ir}");
}
