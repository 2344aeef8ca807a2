//! Functions whose size strains our own structurer and allocator, or the limits of another language.

mod common;

use common::shapes::{assert_prints, lines, printing};

fn targets() -> impl Iterator<Item = &'static str> {
    common::tools::MACHINES
        .into_iter()
        .chain(["wasm", "lua"])
        .chain(common::further_targets().iter().copied())
}

#[test]
fn thousands_of_loops_nest_each_with_its_counter() {
    const DEPTH: usize = 3000;
    let heads =
        lines(0..DEPTH, |n| format!("%i{n} = mov 0\njump head{n}\nhead{n}:\n%result = add %result, 1"));
    let tails = lines(0..DEPTH, |outward| {
        let n = DEPTH - 1 - outward;
        let rounds = if n == 0 { 2 } else { 1 };
        format!("%i{n} = add %i{n}, 1\n%more = lt %i{n}, {rounds}\nbranch %more, head{n}, end{n}\nend{n}:")
    });
    targets().for_each(|target| assert_prints(target, printing("", &format!("{heads}{tails}")), 2 * DEPTH));
}

#[test]
fn thousands_of_registers_live_through_as_many_diamonds() {
    const COUNT: usize = 2000;
    let reads = lines(0..COUNT, |n| format!("%r{n} = getc"));
    let diamonds = lines(0..COUNT, |n| {
        format!(
            "branch %r{n}, yes{n}, no{n}\nyes{n}:\n%r{n} = mov {n}\njump join{n}\nno{n}:\nputc 33\njump join{n}\njoin{n}:"
        )
    });
    let sum = lines(0..COUNT, |n| format!("%result = add %result, %r{n}"));
    let program = printing("", &(reads + &diamonds + &sum));
    targets().for_each(|target| assert_prints(target, program.clone(), (0..COUNT).sum()));
}
