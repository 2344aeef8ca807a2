//! The `lua` target, at Lua's limits.

mod common;

use assert_cmd::Command;
use common::shapes::lines;
use common::{Folder, Run, kbackend, kfront, kir};

fn emit(program: &str) -> String {
    kbackend().args(["--target", "lua", "-O0"]).write_stdin(program).succeeds()
}

/// An instruction of Lua's can name only a function's first 256 constants, so later ones are compiled differently.
#[test]
fn every_operator_takes_late_constants_and_tests_on_either_side() {
    let integers = [
        "mov 1000003",
        "mov -7",
        "mov -9223372036854775808",
        "add 1000000, 5",
        "shl 3, 20",
        "lt 1, 2",
        "lt %c, 0",
        "select %c, 70001, 70002",
        "div %c, -1",
        "add %c, 9",
    ];
    let floats = ["mov 1000.25", "fneg 3.0", "fadd 1e6, 0.5", "select %c, 0.75, 1.25", "fabs %x"];
    let families = [
        (&integers[..], "add sub mul div rem and or xor shl shr sar eq ne lt le", "%r = itof %n\n"),
        (&floats[..], "feq fne flt fle fueq fune fult fule", "%r = itof %n\n"),
        (&floats[..], "fadd fsub fmul fdiv fmod fmin fmax", ""),
    ];
    let mut body = lines(0..300, |n| format!("%x = fadd %x, {n}.5"));
    for (family, (operands, operators, to_float)) in families.into_iter().enumerate() {
        let result = if to_float.is_empty() { "%r" } else { "%n" };
        for operator in operators.split(' ') {
            for (a, b) in operands.iter().flat_map(|a| operands.iter().map(move |b| (a, b))) {
                body += &format!(
                    "%a{family} = {a}\n%b{family} = {b}\n{result} = {operator} %a{family}, %b{family}\n\
                     {to_float}putf %r\nputc 10\n"
                );
            }
        }
    }
    let program = format!("kir 1\nentry @main\nfunc @main() {{\n%c = getc\n%x = itof %c\n{body}return\n}}");
    let folder = Folder::new();
    kir().arg("check").arg(folder.write("late.kir", program)).args(["--targets", "lua"]).succeeds();
}

#[test]
fn code_reads_like_the_source() {
    let kir = kfront().write_stdin("def norm(x y) sqrt(x * x + y * y)").succeeds();
    let code = emit(&kir);
    assert!(code.contains("function k_norm(x, y)\n  return sqrt(x * x + y * y)\nend"), "{code}");
}

#[test]
fn a_library_is_a_lua_module() {
    let folder = Folder::new();
    folder.write("shapes.lua", emit(&kfront().arg("--lib").write_stdin("def area(w h) w * h").succeeds()));
    let mut lua = Command::new("lua5.4");
    lua.current_dir(folder.path()).args(["-e", "print(require('shapes').area(2.0, 3.5))"]);
    assert_eq!(lua.succeeds(), "7.0\n");
}

/// What Lua prints for `script`, in which `lib` is the library `program`.
fn with_library(program: &str, script: &str) -> String {
    let folder = Folder::new();
    folder.write("lib.lua", emit(program));
    let mut lua = Command::new("lua5.4");
    lua.current_dir(folder.path()).args(["-l", "lib", "-e", script]).succeeds()
}

#[test]
fn exports_take_and_give_values_of_32_bits_as_a_user_has_them() {
    let program = "kir 2
        func @halve(%n: i32) -> i32 export halve {\n%1 = sar %n, 1\nreturn %1\n}
        func @same(%x: f32) -> f32 export same {\nreturn %x\n}\n";
    let script = "print(lib.halve(-8), lib.same(16777217.0), k_halve)";
    assert_eq!(with_library(program, script), "-4\t16777216.0\tnil\n");
}

#[test]
fn exports_take_either_kind_of_number() {
    let program = "kir 1
        func @square(%x: f64) -> f64 export square {\n%1 = fmul %x, %x\nreturn %1\n}
        func @same(%x: f64) -> f64 export same {\nreturn %x\n}
        func @far(%n: i64) -> i64 export far {\n%1 = add %n, 9007199254740993\nreturn %1\n}\n";
    assert_eq!(
        with_library(program, "print(lib.square(1 << 32) == 2^64, lib.far(0.0))"),
        "true\t9007199254740993\n"
    );
    let script = "local bits = ('i8'):pack(0x7ff4000000000001); print(('d'):pack(lib.same((('d'):unpack(bits)))) == bits)";
    assert_eq!(with_library(program, script), "true\n");
}

#[test]
fn an_overflow_inside_a_routine_is_a_trap() {
    let live = |line: fn(usize) -> String| lines(0..100, line);
    let program = format!(
        "kir 2\nentry @main\narray @m: [u8; 1024]\nfunc @main() {{\n{}\ncopy @m[1], @m[302], 700\ncall @main()\n{}\nreturn\n}}",
        live(|n| format!("%v{n} = load @m[{n}]")),
        live(|n| format!("putc %v{n}")),
    );
    let mut run = kir();
    run.args(["run", "--from", "kir", "-O0", "--target", "lua"])
        .write_stdin(program)
        .fails(70, "stack overflow");
}

#[test]
fn linear_memory_costs_only_what_is_used() {
    let program = "kir 2\narray @m: [u8; 0..4294967296]
        func @f() -> i32 export f {\n%1 = grow @m, 4294967296\nfill @m[0], 0, 4000000
          store.i32 @m[4294967291], 7\n%2 = load.i32 @m[4294967290]\nreturn %2\n}\n";
    assert_eq!(with_library(program, "print(lib.f(), collectgarbage('count') < 1000)"), "1792\ttrue\n");
}
