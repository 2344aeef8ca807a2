//! Whole programs, through every step.

use kir::eval::Trap;

use super::simulator::run;
use crate::machine::select::{Grammar, missing_tiles, takes};
use crate::textbook::BASIC;

/// With few and with many registers, and with each step left out.
fn check(items: &str, argument: i64, expected: Result<i64, Trap>) {
    for regs in [3, 5, 20] {
        for disabled in [&[][..], &["tiling"], &["scheduling"], &["coalescing"]] {
            assert_eq!(
                run(items, regs, disabled, argument),
                expected,
                "{regs} registers, without {disabled:?}"
            );
        }
    }
}

#[test]
fn a_missing_tile_is_named() {
    let without = |name: &'static str| BASIC.iter().filter(move |tile| tile.name != name);
    let missing = |name| missing_tiles(Grammar::new(without(name)), &takes(without(name)));
    assert_eq!(missing("none"), [""; 0]);
    assert_eq!(missing("address"), ["address i64"]);
    assert!(missing("*").contains(&"fdiv f64".into()), "no target can leave the core to the legaliser");
}

#[test]
fn values_survive_recursion() {
    let fibonacci = "func @fib(%n: i64) -> i64 {
          %1 = lt %n, 2
          branch %1, small, large
        small:
          return %n
        large:
          %2 = sub %n, 1
          %a = call @fib(%2)
          %x = itof %a
          %3 = sub %n, 2
          %b = call @fib(%3)
          %y = itof %b
          %4 = fadd %x, %y
          %5 = ftoi %4
          return %5
        }";
    check(fibonacci, 12, Ok(144));
}

#[test]
fn arguments_and_results_go_round_in_registers_and_on_the_stack() {
    let rotating = "func @f(%n: i64) -> i64 {
          %a, %b, %c, %d = call @start(%n)
          %1 = mul %a, 1000
          %2 = mul %b, 100
          %3 = mul %c, 10
          %4 = add %1, %2
          %5 = add %3, %d
          %6 = add %4, %5
          return %6
        }
        func @start(%n: i64) -> (i64, i64, i64, i64) {
          tailcall @left(1, 2, 3, 4, %n, @again)
        }
        func @left(%a: i64, %b: i64, %c: i64, %d: i64, %n: i64, %next: func) -> (i64, i64, i64, i64) {
          branch %n, more, done
        more:
          %n = sub %n, 1
          tailcall %next(%b, %c, %d, %a, %n)
        done:
          return %a, %b, %c, %d
        }
        func @again(%a: i64, %b: i64, %c: i64, %d: i64, %n: i64) -> (i64, i64, i64, i64) {
          tailcall @left(%a, %b, %c, %d, %n, @again)
        }";
    // The stack has room for far fewer frames than this makes calls.
    check(rotating, 601, Ok(2341));
}

#[test]
fn a_switch_and_the_guards_of_an_array_become_tiles() {
    let items = "array @a: [i64; 4]
        func @f(%n: i64) -> i64 {
          switch %n, other [-1: low, 0: low, 2: high, 3: high]
        low:
          return 7
        high:
          store @a[%n], 40
          jump other
        other:
          %x = load @a[%n]
          %1 = add %x, %n
          return %1
        }";
    let out_of_range = Err(Trap::IndexOutOfRange);
    for (argument, expected) in (-2..).zip([out_of_range, Ok(7), Ok(7), Ok(1), Ok(42), Ok(43), out_of_range])
    {
        check(items, argument, expected);
    }
}
