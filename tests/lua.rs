//! The `lua` target, at Lua's limits.

mod common;

use std::collections::BTreeSet;

use assert_cmd::Command;
use common::shapes::{self, assert_prints, lines, printing};
use common::{Folder, Run, kbackend, kfront, kir};

fn emit(program: &str) -> String {
    kbackend().args(["--target", "lua", "-O0"]).write_stdin(program).succeeds()
}

#[test]
fn random_graphs_agree_with_the_reference() {
    shapes::check_random_graphs("lua");
}

#[test]
fn parameters_cases_and_frames_fit() {
    for (program, expected) in
        [shapes::many_parameters(1000), shapes::wide_switch(40_000, 3), shapes::deep_frames()]
    {
        assert_prints("lua", program, expected);
    }
}

#[test]
fn forty_thousand_labels_fit() {
    // Each block has two edges into it, and the whole is a loop that runs twice.
    let blocks =
        lines(0..40_000, |n| format!("b{n}:\n%result = add %result, 1\nbranch %again, b{0}, b{0}", n + 1));
    let body = format!("{blocks}b40000:\n%again = eq %again, 0\nbranch %again, b0, done\ndone:");
    assert_prints("lua", printing("", &body), 80_000);
}

#[test]
fn deep_nesting_and_adjacent_labels_fit() {
    let nested = lines(0..1000, |n| format!("%result = add %result, 1\nbranch %result, in{n}, e{n}\nin{n}:"));
    let empty = lines(0..1000, |n| format!("jump e{n}\ne{n}:"));
    let sum = lines(0..1000, |n| format!("%s{} = add 1, %s{n}", n + 1));
    let body = format!("{nested}{empty}%s0 = mov %result\n{sum}%result = mov %s1000");
    assert_prints("lua", printing("", &body), 2000);
}

#[test]
fn more_functions_than_one_chunk_holds_fit() {
    let functions = lines(0..135_000, |n| format!("func @f{n}() -> i64 {{\nreturn {n}\n}}"));
    assert_prints("lua", printing(&functions, "%result = call @f134999()"), 134_999);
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
fn endless_mutual_tail_calls_trap() {
    let program = "extern g(x); def f(x) g(x); def g(x) f(x); putchard(65); f(1)";
    let ran = kir()
        .args(["run", "-q", "-O0", "--target", "lua"])
        .write_stdin(program)
        .fails(70, "trap: stack overflow");
    assert_eq!(ran.stdout, "A");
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
fn registers_of_all_types_share_locals_so_that_calls_nest_as_promised() {
    let phase = |(ty, add): (&str, &str)| {
        let made = lines(0..28, |n| {
            format!("%{ty}.{n} = load @{ty}\nstore @{ty}, 1.0:{ty}").replace("1.0:i", "1:i")
        });
        let used = lines(1..28, |n| format!("%{ty}.0 = {add} %{ty}.0, %{ty}.{n}\nstore @{ty}, %{ty}.0"));
        (format!("global @{ty}: {ty}\n"), format!("{made}\n{used}\n"))
    };
    let types = [("i64", "add"), ("i32", "add"), ("f64", "fadd"), ("f32", "fadd")];
    let (globals, phases): (String, String) = types.map(phase).into_iter().unzip();
    let items = format!(
        "{globals}func @down(%n: i64) -> i64 {{\n{phases}branch %n, more, done
         more:\n%n = sub %n, 1\n%n = call @down(%n)\n%n = add %n, 1\njump done\ndone:\nreturn %n\n}}"
    );
    assert_prints("lua", printing(&items, "%result = call @down(9990)").replacen("kir 1", "kir 2", 1), 9990);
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

/// Bytes are kept in words of four, so what matters is where a range starts and ends within one, and the last
/// word of a length that is no multiple of four.
#[test]
fn ranges_of_bytes_are_right_at_every_alignment() {
    let mut body = String::new();
    for (to, from, count) in
        (0..6).flat_map(|to| (0..6).flat_map(move |from| (0..10).map(move |n| (to, from, n))))
    {
        body += &format!(
            "call @reset()\ncopy @m[{to}], @m[{from}], {count}\nfill @n[{to}], {from}, {count}\ncall @show()\n"
        );
    }
    let each = |line: fn(usize) -> String| lines(0..14, line);
    let program = format!(
        "kir 2\nentry @main\narray @m: [u8; 14..99]\narray @n: [u8; 14]
         func @reset() {{\n{}return\n}}\nfunc @show() {{\n{}return\n}}
         func @main() {{\n{body}%1 = grow @m, 1\n%1 = grow @m, 6\n%1 = load.i64 @m[11]\n%2 = itof %1\nputf %2\nreturn\n}}",
        each(|at| format!("store @m[{at}], {}\nstore @n[{at}], 9", 65 + at)),
        each(|at| format!("%1 = load @m[{at}]\nputc %1\n%1 = load @n[{at}]\nputc %1")),
    );
    let run = |target| {
        let mut run = kir();
        run.args(["run", "-O0", "--from", "kir", "--target", target]).write_stdin(&*program).succeeds()
    };
    assert!(run("lua") == run("reference"));
}

#[test]
fn no_name_in_the_prelude_clashes_with_a_programs() {
    let prelude = kir_runtime::lua::prelude(false).concat();
    let words = prelude.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names: BTreeSet<_> = words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).collect();
    let (mut functions, mut body) = ("array @the.bytes: [u8; 8]\n".to_string(), String::new());
    for name in names.iter().chain(&["_ENV", "k_the_bytes", "t1"]).filter(|&&name| name != "main") {
        functions += &format!(
            "func @{name}(%{name}: i64) -> i64 {{\n{name}:\nstore.i64 @the.bytes[0], %{name}\n\
             %{name} = load.u16 @the.bytes[0]\n%1 = div %{name}, %{name}\nreturn %1\n}}\n"
        );
        body += &format!("%1 = call @{name}(7)\n%result = add %result, %1\n");
    }
    let program = printing(&functions, &body).replacen("kir 1", "kir 2", 1);
    assert_prints("lua", program, body.lines().count() / 2);
}

/// A function of Lua's has 255 registers, and so has the file.
#[test]
fn the_most_locals_leave_room_for_the_longest_lists() {
    let list = |count: usize, item: fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let function = |name, params, results: usize| {
        let (params, types) = (list(params, |n| format!("%p{n}: i64")), vec!["i64"; results].join(", "));
        format!("func @{name}({params}) -> ({types}) {{\n")
    };
    let items = format!(
        "{}array @a: [f64; 99] = [{}]\n{}return %p0\n}}\n{}return {}\n}}\n{}{}%1 = call @inner({})
         {} = call @outer({}, %1)\n{}return %p0\n}}",
        lines(0..300, |n| format!("global @g{n}: i64 = 1")),
        list(99, |_| "nan".into()),
        function("inner", 39, 1),
        function("outer", 50, 20),
        list(20, |_| "1".into()),
        function("full", 50, 1),
        lines(0..500, |n| format!("%r{n} = load @g{}", n % 300)),
        list(39, |n| format!("%p{n}")),
        list(20, |n| format!("%r{}", 480 + n)),
        list(49, |n| format!("%p{n}")),
        lines(0..500, |n| format!("store @g0, %r{n}\n%p0 = add %p0, %r{n}")),
    );
    let body = format!("%x = load @a[0]\n%result = call @full({})", list(50, |_| "0".into()));
    assert_prints("lua", printing(&items, &body).replacen("kir 1", "kir 2", 1), 500);
}
