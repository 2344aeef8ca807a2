//! The targets that print another language's source, at the limits of those languages.

mod common;

use std::collections::BTreeSet;

use common::shapes::{self, assert_prints, lines, printing};
use common::{Run, kir};

fn targets() -> Vec<&'static str> {
    ["lua"]
        .into_iter()
        .chain(common::further_targets().iter().copied().filter(|_| common::is_long_run()))
        .collect()
}

fn all_print(program: String, expected: usize) {
    targets().into_iter().for_each(|target| assert_prints(target, program.clone(), expected));
}

#[test]
fn random_graphs_agree_with_the_reference() {
    shapes::check_random_graphs(&targets().join(","));
}

#[test]
fn parameters_cases_and_frames_fit() {
    for (program, expected) in
        [shapes::many_parameters(1000), shapes::wide_switch(40_000, 3), shapes::deep_frames()]
    {
        all_print(program, expected);
    }
}

#[test]
fn forty_thousand_labels_fit() {
    // Each block has two edges into it, and the whole is a loop that runs twice.
    let blocks =
        lines(0..40_000, |n| format!("b{n}:\n%result = add %result, 1\nbranch %again, b{0}, b{0}", n + 1));
    let body = format!("{blocks}b40000:\n%again = eq %again, 0\nbranch %again, b0, done\ndone:");
    all_print(printing("", &body), 80_000);
}

#[test]
fn deep_nesting_and_adjacent_labels_fit() {
    let nested = lines(0..1000, |n| format!("%result = add %result, 1\nbranch %result, in{n}, e{n}\nin{n}:"));
    let empty = lines(0..1000, |n| format!("jump e{n}\ne{n}:"));
    let sum = lines(0..1000, |n| format!("%s{} = add 1, %s{n}", n + 1));
    let body = format!("{nested}{empty}%s0 = mov %result\n{sum}%result = mov %s1000");
    all_print(printing("", &body), 2000);
}

#[test]
fn more_functions_than_one_chunk_holds_fit() {
    let functions = lines(0..135_000, |n| format!("func @f{n}() -> i64 {{\nreturn {n}\n}}"));
    all_print(printing(&functions, "%result = call @f134999()"), 134_999);
}

#[test]
fn endless_mutual_tail_calls_trap() {
    let program = "extern g(x); def f(x) g(x); def g(x) f(x); putchard(65); f(1)";
    for target in targets() {
        let ran = kir()
            .args(["run", "-q", "-O0", "--target", target])
            .write_stdin(program)
            .fails(70, "trap: stack overflow");
        assert_eq!(ran.stdout, "A");
    }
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
    all_print(printing(&items, "%result = call @down(9990)").replacen("kir 1", "kir 2", 1), 9990);
}

/// In Lua, bytes are kept in words of four, so what matters is where a range starts and ends within one, and the last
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
    targets().into_iter().for_each(|target| assert!(run(target) == run("reference"), "on {target}"));
}

#[test]
fn no_name_in_the_prelude_clashes_with_a_programs() {
    use kir_runtime::{go, java, js, lua, python};
    let preludes = [
        &lua::prelude(false)[..],
        &js::prelude(false),
        &python::prelude(false),
        &go::prelude(false),
        &java::prelude(false),
    ];
    let prelude = preludes.concat().concat();
    let words = prelude.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names: BTreeSet<_> = words
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
        .chain(["_ENV", "k_the_bytes", "t1", "eval", "yield", "nonlocal", "chan"])
        .collect();
    let (mut functions, mut body) = ("array @the.bytes: [u8; 8]\n".to_string(), String::new());
    for name in names.iter().filter(|&&name| name != "main") {
        functions += &format!(
            "func @{name}(%{name}: i64) -> i64 {{\n{name}:\nstore.i64 @the.bytes[0], %{name}\n\
             %{name} = load.u16 @the.bytes[0]\n%1 = div %{name}, %{name}\nreturn %1\n}}\n"
        );
        body += &format!("%1 = call @{name}(7)\n%result = add %result, %1\n");
    }
    let program = printing(&functions, &body).replacen("kir 1", "kir 2", 1);
    all_print(program, body.lines().count() / 2);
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
    all_print(printing(&items, &body).replacen("kir 1", "kir 2", 1), 500);
}

/// A class of Java's has 65,535 constants, and 64 kB of code to set its fields.
#[test]
fn many_constants_globals_and_arrays_fit() {
    let items = lines(0..12_000, |n| format!("global @g{n}: i64 = {n}\narray @a{n}: [i64; 2] = [1]"));
    let body = lines(0..12_000, |n| {
        format!(
            "%1 = load @g{n}\n%2 = load @a{n}[0]\n%1 = add %1, {0}\n%2 = sub %2, {0}\n%1 = add %1, %2\n%result = add %result, %1",
            n << 33
        )
    });
    all_print(printing(&items, &body), (1..=12_000).sum());
}

#[test]
fn megabytes_of_data_and_long_texts_fit() {
    const SIZE: usize = 3 << 20;
    let byte = |at: usize| at * at / 7 % 256;
    let data: String = (0..SIZE).map(|at| format!("\\x{:02x}", byte(at))).collect();
    let (name, reason) = ("n".repeat(70_000), "\\\\u é */ $a".repeat(10_000));
    let body = format!(
        "next:\n%1 = load @{name}[%at]\n%result = add %result, %1\n%at = add %at, 1\n%more = lt %at, {SIZE}
branch %more, next, done\ndone:\n%x = itof %result\nputf %x\ntrap \"{reason}\""
    );
    let program = format!(
        "kir 2\nentry @main\narray @{name}: [u8; {SIZE}] = \"{data}\"\nfunc @main() {{\n{body}\n}}\n"
    );
    for target in targets() {
        let mut run = kir();
        run.args(["run", "--from", "kir", "--target", target]).write_stdin(&*program);
        let ran = run.fails(70, &reason.replace("\\\\", "\\"));
        assert_eq!(ran.stdout, format!("{}.000000", (0..SIZE).map(byte).sum::<usize>()), "on {target}");
    }
}
