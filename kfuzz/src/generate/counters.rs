//! Loop counters that run up to, or across, a number where some representation of them gives out.
//! Compilers narrow, widen and solve counters, and it is there that they go wrong.

use kir::eval;
use kir::ir::{Const, Type};
use kir::ops::BinaryOp::{self, *};

use crate::random::Random;

/// The limits of bytes, of EIR's words and whole `f32`, of 32-bit integers, of whole doubles and of 64-bit integers.
const LIMIT_BITS: &[u32] = &[8, 24, 31, 31, 31, 31, 32, 53, 53, 63];

/// A loop that runs its body, takes a step, and goes round again while its test holds.
pub struct Counter {
    pub start: Const,
    pub step: Const,
    pub bound: Const,
    pub test: BinaryOp,
    pub is_bound_on_left: bool,
    /// Whether the test sees the value from before the step, as in the tutorial's `for`.
    pub tests_old_value: bool,
}

impl Counter {
    /// One that ends within `max_rounds`, with one of `tests`.
    pub fn near_a_limit(random: &mut Random, ty: Type, tests: &[BinaryOp], max_rounds: i64) -> Self {
        loop {
            let (test, sign) = (random.pick(tests), random.pick(&[1, 1, -1]));
            let number = |value: i128| match ty.is_int() {
                true => Const::int_of(ty, value as i64),
                false => Const::float_of(ty, value as f64),
            };
            // Mostly the last number that fits, so that the counter's last step takes it past the limit.
            let last =
                if sign > 0 { (1 << random.pick(LIMIT_BITS)) - 1 } else { -(1 << random.pick(LIMIT_BITS)) };
            let bound = last + sign * random.pick(&[0, 0, 0, 0, 1, -1]);
            let step = sign * random.pick(&[1, 1, 1, 2, 3, -1]);
            let counter = Self {
                start: number(bound - step * i128::from(random.between(0, max_rounds))),
                step: number(step),
                bound: number(bound),
                test,
                is_bound_on_left: random.chance(50),
                tests_old_value: random.chance(25),
            };
            // Most that are tried end at once, and few of those are wanted.
            if counter.rounds(max_rounds).is_some_and(|rounds| rounds > 1 || random.chance(5)) {
                return counter;
            }
        }
    }

    pub fn addition(&self) -> BinaryOp {
        if self.start.ty().is_int() { Add } else { FAdd }
    }

    fn rounds(&self, most: i64) -> Option<i64> {
        let apply = |op, a, b| eval::binary(op, a, b).expect("sums and comparisons do not trap");
        let mut value = self.start;
        (1..=most).find(|_| {
            let next = apply(self.addition(), value, self.step);
            let old = std::mem::replace(&mut value, next);
            let tested = if self.tests_old_value { old } else { next };
            let (a, b) = if self.is_bound_on_left { (self.bound, tested) } else { (tested, self.bound) };
            apply(self.test, a, b).int() == 0
        })
    }
}
