//! Programs of awkward shapes, for the targets that must restructure them.

use std::ops::Range;

use super::{Folder, Run, kir};

pub fn lines(range: Range<usize>, line: impl FnMut(usize) -> String) -> String {
    range.map(line).map(|line| line + "\n").collect()
}

fn list(count: usize, item: impl FnMut(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// A program whose `@main` prints the i64 `%result` that `body` computes.
pub fn printing(items: &str, body: &str) -> String {
    format!(
        "kir 1\nentry @main\n{items}\nfunc @main() {{\n{body}\n%printed = itof %result\nputf %printed\nreturn\n}}\n"
    )
}

/// Runs at -O0, which leaves the shape as it is.
pub fn assert_prints(target: &str, program: String, expected: usize) {
    let mut command = kir();
    command.args(["run", "--from", "kir", "-O0", "--target", target]).write_stdin(program);
    assert_eq!(command.succeeds(), format!("{expected}.000000"), "on {target}");
}

/// Sums `count` parameters, in a function whose first block is also a loop.
pub fn many_parameters(count: usize) -> (String, usize) {
    let function = format!(
        "func @sum({}) -> i64 {{\ntop:\n{}%p{last} = mov 0\n%p0 = sub %p0, 1\nbranch %p0, top, done\ndone:\nreturn %sum\n}}",
        list(count, |n| format!("%p{n}: i64")),
        lines(1..count, |n| format!("%sum = add %sum, %p{n}")),
        last = count - 1,
    );
    let call = format!("%result = call @sum({})", list(count, |n| if n == 0 { 2 } else { n }.to_string()));
    (printing(&function, &call), count * (count - 1) - (count - 1))
}

/// One switch with `count` keys, `gap` apart, each of which is taken once.
pub fn wide_switch(count: usize, gap: usize) -> (String, usize) {
    let cases = list(count, |n| format!("{}: add{}", n * gap, n % 3));
    let arms =
        lines(0..3, |n| format!("add{n}:\n%result = add %result, {n}\n%key = add %key, {gap}\njump top"));
    (
        printing("", &format!("top:\nswitch %key, done [{cases}]\n{arms}done:")),
        (0..count).map(|n| n % 3).sum(),
    )
}

/// Nests 10,000 deep, through a function with 30 registers live across its call and hundreds that are not.
pub fn deep_frames() -> (String, usize) {
    let function = format!(
        "func @down(%n: i64) -> i64 {{\nbranch %n, more, done\ndone:\nreturn 0\nmore:\n{}{}\
         %less = sub %n, 1\n%sum = call @down(%less)\njump sum\nsum:\n{}return %sum\n}}",
        lines(0..400, |n| format!(
            "%t{n} = add %n, {n}\n%n = and %n, 0xffff\nstore @g, %t{n}\nstore @g, %t{n}"
        )),
        lines(0..29, |n| format!("%live{n} = load @one")),
        lines(0..29, |n| format!("%sum = add %sum, %live{n}")),
    );
    (
        printing(&format!("global @g: i64\nglobal @one: i64 = 1\n{function}"), "%result = call @down(10000)"),
        290_000,
    )
}

/// Checks random graphs, mostly irreducible, whose blocks mix effects with writes to a few registers.
pub fn check_random_graphs(target: &str) {
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let count = 300;
    let functions = lines(0..count, |function| {
        let (blocks, regs) = (2 + below(24), [4, 12, 60, 200][function % 4]);
        let body = lines(0..blocks, |block| {
            let insts = lines(0..below(10), |_| {
                let [dst, a, b] = [(); 3].map(|()| format!("%r{}", below(regs)));
                match below(7) {
                    0 => format!("%t = call @note({a})\n{dst} = sub {b}, %t"),
                    1 => format!("%t = load @last\n%u = call @note({b})\n{dst} = sub %u, %t"),
                    2 => format!("%t = call @note({a})\n%u = and {b}, 1\n{dst} = select %u, %t, {a}"),
                    3 => format!("%t = xor {a}, {b}\n{a} = add {b}, 3\n{dst} = mul %t, {a}"),
                    4 => format!("{dst} = mov {a}"),
                    _ => format!("{dst} = call @note({a})"),
                }
            });
            let [a, b, c, d] =
                [(); 4].map(|()| if below(2) == 0 { (block + 1) % blocks } else { below(blocks) });
            let terminator = match below(4) {
                0 => format!("jump b{a}"),
                1 => format!("switch %way, b{a} [0: b{b}, 1: b{c}, 3: b{d}]"),
                _ => format!("%way = and %way, 1\nbranch %way, b{a}, b{b}"),
            };
            format!(
                "b{block}:\n{insts}%way = call @note({block})\n%way = and %way, 3\n%fuel = sub %fuel, 1\n\
                 branch %fuel, on{block}, done\non{block}:\n{terminator}"
            )
        });
        let declarations = lines(0..regs, |reg| format!("var %r{reg}: i64"));
        format!(
            "func @f{function}(%fuel: i64) {{\n{declarations}{body}done:\n%last = load @last\nputc %last\nreturn\n}}"
        )
    });
    let note = "global @last: i64\nfunc @note(%x: i64) -> i64 {\n%1 = load @last\n%2 = xor %1, %x\n\
        %3 = mul %2, 6364136223846793005\n%4 = shr %3, 29\n%5 = add %4, 1\nstore @last, %5\nreturn %5\n}\n";
    let calls = lines(0..count, |function| format!("call @f{function}(100)")) + "%result = load @last";
    let folder = Folder::new();
    let program = folder.write("graphs.kir", printing(&(functions + note), &calls));
    kir().arg("check").arg(program).args(["--targets", target, "--timeout", "200"]).succeeds();
}
