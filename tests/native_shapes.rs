//! Shapes of code that `c` and `llvm` rewrite or mark, because their compilers would take minutes.

mod common;

use common::shapes::{assert_prints, lines, printing, wide_switch};
use common::{Run, kbackend};

const TARGETS: &[&str] = if cfg!(feature = "llvm") { &["c", "llvm"] } else { &["c"] };

fn emit(target: &str, program: &str) -> String {
    kbackend().args(["--target", target, "-O0"]).write_stdin(program).succeeds()
}

/// Whether the outside compiler is told not to optimise `@main`.
fn has_unoptimised_function(program: &str) -> bool {
    let is_marked = |target: &&str| {
        let code = emit(target, program);
        // LLVM lists a function's attributes on the line before it.
        let attributes =
            code.split_once("\ndefine internal void @k.main(").and_then(|(before, _)| before.lines().last());
        attributes.map_or(code.contains("KIR_HUGE static void k_main"), |line| line.contains("optnone"))
    };
    assert!(TARGETS.iter().all(|target| is_marked(target) == is_marked(&"c")));
    is_marked(&"c")
}

#[test]
fn a_switch_of_many_keys_becomes_a_table() {
    for gap in [1, 5, 1_000_003] {
        let (program, sum) = wide_switch(2000, gap);
        assert!(emit("c", &program).matches("case ").count() == 3);
        TARGETS.iter().for_each(|target| assert_prints(target, program.clone(), sum));
    }
}

#[test]
fn a_table_takes_only_its_own_keys() {
    let dense = |first: i64| (0..1100).map(move |index| first + 2 * index).collect::<Vec<_>>();
    let sparse = (-550..550).map(|index| index * 1000).chain([i64::MIN + 1, i64::MAX]).collect();
    let (mut functions, mut body, mut expected) = (String::new(), String::new(), 0);
    for (id, keys) in [dense(-100), dense(i64::MIN), dense(i64::MAX - 2198), sparse].iter().enumerate() {
        let cases: Vec<_> =
            keys.iter().enumerate().map(|(index, key)| format!("{key}: r{}", index % 2 + 1)).collect();
        functions += &format!(
            "func @f{id}(%k: i64) -> i64 {{\nswitch %k, r0 [{}]\n{}}}\n",
            cases.join(", "),
            lines(0..3, |value| format!("r{value}:\nreturn {value}"))
        );
        let near = [keys[0], keys[1], keys[501], keys[keys.len() - 1], i64::MIN];
        for probe in near.into_iter().flat_map(|key| [key.wrapping_sub(1), key, key.wrapping_add(1)]) {
            body +=
                &format!("%r = call @f{id}({probe})\n%result = mul %result, 3\n%result = add %result, %r\n");
            body += "%result = rem %result, 1000000007\n";
            let value = keys.iter().position(|&key| key == probe).map_or(0, |index| index % 2 + 1);
            expected = (expected * 3 + value) % 1_000_000_007;
        }
    }
    TARGETS.iter().for_each(|target| assert_prints(target, printing(&functions, &body), expected));
}

/// Loops inside one another, of which the first starts the function and every 100th runs twice.
fn nest(depth: usize) -> String {
    let heads = lines(0..depth, |n| format!("head{n}:\n%i{} = mov 0\njump head{}", n + 1, n + 1));
    let tails = lines(0..depth, |n| {
        let (level, rounds) = (depth - 1 - n, if (depth - 1 - n).is_multiple_of(100) { 2 } else { 1 });
        format!(
            "tail{n}:\n%i{level} = add %i{level}, 1\n%1 = lt %i{level}, {rounds}\nbranch %1, head{level}, tail{}",
            n + 1
        )
    });
    printing("", &format!("{heads}head{depth}:\n%result = add %result, 1\njump tail0\n{tails}tail{depth}:"))
}

#[test]
fn deep_loops_are_not_optimised_and_the_deepest_become_one() {
    assert!(!has_unoptimised_function(&nest(20)) && has_unoptimised_function(&nest(100)));
    assert!(has_unoptimised_function(&nest(52)) && has_unoptimised_function(&nest(600)));
    assert!(
        emit("c", &nest(52)).contains("switch (next)") && !emit("c", &nest(51)).contains("switch (next)")
    );
    TARGETS.iter().for_each(|target| assert_prints(target, nest(600), 64));
}

#[test]
fn many_values_live_across_many_blocks_are_not_optimised() {
    let diamonds = |count| {
        let tests =
            lines(0..count, |n| format!("branch %r{n}, yes{n}, on{n}\nyes{n}:\nputc 65\njump on{n}\non{n}:"));
        let (reads, sums) = (
            lines(0..count, |n| format!("%r{n} = getc")),
            lines(0..count, |n| format!("%result = add %result, %r{n}")),
        );
        printing("", &(reads + &tests + &sums))
    };
    assert!(!has_unoptimised_function(&diamonds(100)) && has_unoptimised_function(&diamonds(1000)));
}

#[test]
fn a_switch_of_very_many_targets_is_not_optimised() {
    let switch = |count: usize| {
        let cases: Vec<_> = (0..count).map(|n| format!("{n}: arm{n}")).collect();
        let arms = lines(0..count, |n| format!("arm{n}:\n%result = mov {n}\njump done"));
        printing("", &format!("%key = getc\nswitch %key, done [{}]\n{arms}done:", cases.join(", ")))
    };
    assert!(!has_unoptimised_function(&switch(1100)) && has_unoptimised_function(&switch(2100)));
}

#[test]
fn inlining_cannot_nest_loops_without_bound() {
    let chain = |length: usize| {
        let function = |n| {
            format!(
                "func @f{n}(%n: i64) {{\ntop:\ncall @f{}(%n)\n%n = getc\nbranch %n, top, end\nend:\nreturn\n}}",
                n + 1
            )
        };
        format!("kir 1\n{}func @f{length}(%n: i64) {{\nreturn\n}}\n", lines(0..length, function))
    };
    let kept_apart = |length| emit("c", &chain(length)).matches("((noinline)) void k_f").count();
    assert_eq!([kept_apart(40), kept_apart(120)], [0, 2]);
}
