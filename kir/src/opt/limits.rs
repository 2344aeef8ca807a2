//! Bounds a sum that varies within a loop by sums that do not.
//!
//! The latest value in the sum is replaced by something that is no less, or no greater if it is subtracted: what a
//! branch has compared it with, what it is computed from, or for a parameter each of its arguments. An argument that only
//! steps away from the bound is left out. That goes on until only values from before the loop remain.
//!
//! ```text
//! a + i + 1     <=     a + n       where `i < n` has been tested
//! -j            <=     -start      where j begins as `start` and only grows
//! ```

use super::linear::{Linear, Term};
use super::range::Range;
use super::relations::Point;
use super::value_ranges::ValueRanges;
use crate::analysis::Interval;
use crate::ir::{BlockId, IndexVec, Type};
use crate::ops::BinaryOp;
use crate::ssa::{Function, InstKind, Operand, Value};
use crate::verify::MAX_ARRAY_BYTES;

/// The search goes back on its choices, so it needs a limit.
const MAX_STEPS: usize = 100;
/// A bound of a value's range that is further out than this comes from its type, or from a guess, and not from the program.
const MAX_TELLING_BOUND: i128 = 1 << 24;

/// Which comparisons of a value to go by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    /// The nearest that traps if it fails, or else the value's range, which may be why there is no such check.
    Checks,
    /// The nearest that is no check.
    Nearest,
    /// The first that is none.
    First,
}

/// Where a search is, and where it is to end.
#[derive(Clone, Copy)]
struct Goal {
    point: Point,
    /// The values that may stay are those from before this block, and `kept`.
    start: BlockId,
    kept: Option<Value>,
}

pub(super) struct Limits<'a> {
    function: &'a Function,
    ranges: &'a ValueRanges,
    definitions: IndexVec<Value, Option<&'a InstKind>>,
    homes: IndexVec<Value, BlockId>,
    /// Each value comes after those that it is computed from.
    order: IndexVec<Value, usize>,
    pub products: Vec<[Linear; 2]>,
    /// The parameters whose arguments are being bounded.
    open: Vec<Value>,
    trust: Trust,
    steps_left: usize,
}

impl<'a> Limits<'a> {
    pub fn new(function: &'a Function, ranges: &'a ValueRanges) -> Self {
        let mut order = function.value_table(0);
        function
            .blocks
            .iter()
            .flat_map(|block| block.definitions())
            .enumerate()
            .for_each(|(nth, value)| order[value] = nth);
        let (definitions, homes, products, open) =
            (function.definitions(), function.homes(), Vec::new(), Vec::new());
        Self {
            function,
            ranges,
            definitions,
            homes,
            order,
            products,
            open,
            trust: Trust::Checks,
            steps_left: 0,
        }
    }

    /// Sums of values from before `header`. At `point`, `sum` is at most the greatest of them.
    pub fn above(
        &mut self,
        sum: &Linear,
        point: Point,
        header: BlockId,
        trust: Trust,
    ) -> Option<Vec<Linear>> {
        (self.trust, self.steps_left) = (trust, MAX_STEPS);
        self.search(sum, Goal { point, start: header, kept: None })
    }

    /// What `sum` can be at `point`, unless working it out there could overflow.
    pub fn interval(&self, sum: &Linear, point: Point) -> Option<Interval> {
        let exactly = |number: i64| Interval::between(number.into(), number.into());
        sum.terms.iter().try_fold(exactly(sum.constant), |total, &(term, factor)| {
            let term = match term {
                Term::Value(value) => self.ranges.at(value.into(), point).interval(),
                Term::Length(_) => Interval::between(0, MAX_ARRAY_BYTES.into()),
                Term::Product(index) => {
                    let [lhs, rhs] =
                        self.products[index].each_ref().map(|factor| self.interval(factor, point));
                    lhs?.times(rhs?).unless_wrapped(Type::I64)?
                }
            };
            let term = term.times(exactly(factor)).unless_wrapped(Type::I64)?;
            Interval::between(total.low + term.low, total.high + term.high).unless_wrapped(Type::I64)
        })
    }

    fn search(&mut self, sum: &Linear, goal: Goal) -> Option<Vec<Linear>> {
        let flow = self.function.flow();
        let varying = sum.terms.iter().filter_map(|&(term, factor)| {
            let Term::Value(value) = term else { return None };
            let is_earlier =
                self.homes[value] != goal.start && flow.dominators().dominates(self.homes[value], goal.start);
            (!is_earlier && goal.kept != Some(value)).then_some((value, factor))
        });
        let Some((value, factor)) = varying.max_by_key(|&(value, _)| self.order[value]) else {
            return Some(vec![sum.clone()]);
        };
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (rest, sign) = (sum.plus(-factor, Term::Value(value))?, factor.signum());
        // `sign * value` is at most the greatest of `bounds`.
        let go_on = |this: &mut Self, bounds: Vec<Linear>| {
            let each = bounds.into_iter().map(|bound| this.search(&rest.plus(factor.abs(), bound)?, goal));
            Some(each.collect::<Option<Vec<_>>>()?.concat())
        };
        let range = self.ranges.at(value.into(), goal.point);
        let fixed = Some(if sign > 0 { range.high } else { -range.low })
            .filter(|bound| bound.abs() <= MAX_TELLING_BOUND);
        let (fixed, mut bounds) = (fixed.map(|bound| Linear::constant(bound as i64)), Vec::new());
        if self.trust == Trust::Checks {
            bounds.extend(self.compared(value, sign, goal.point, true).into_iter().chain(fixed.clone()));
        }
        bounds.extend(self.compared(value, sign, goal.point, false));
        bounds
            .into_iter()
            .find_map(|bound| go_on(self, vec![bound]))
            .or_else(|| self.computed(value, sign, goal).and_then(|bounds| go_on(self, bounds)))
            .or_else(|| go_on(self, vec![fixed?]))
    }

    /// Each is a bound of `sign * value`. The best to try comes first.
    fn compared(&self, value: Value, sign: i64, point: Point, are_checks: bool) -> Vec<Linear> {
        let relations = self.ranges.relations.about(value, point).rev();
        let bounds = relations.filter(|relation| relation.is_check == are_checks).filter_map(|relation| {
            let is_signed = || self.ranges.at(relation.operands[1], point).low >= 0;
            let gap = match relation.op {
                BinaryOp::Lt => 1,
                BinaryOp::Le => 0,
                BinaryOp::ULt if is_signed() => 1,
                BinaryOp::ULe if is_signed() => 0,
                _ => return None,
            };
            let side = usize::from(sign < 0);
            (relation.operands[side] == value.into())
                .then(|| Linear::constant(-gap).plus(sign, relation.operands[1 - side]))?
        });
        let mut bounds: Vec<_> = bounds.collect();
        if self.trust == Trust::First {
            bounds.reverse();
        }
        bounds
    }

    /// `sign * value` is at most the greatest of these.
    fn computed(&mut self, value: Value, sign: i64, goal: Goal) -> Option<Vec<Linear>> {
        let (op, lhs, rhs) = match self.definitions[value] {
            None => return self.of_param(value, sign),
            Some(InstKind::Select(select)) => {
                return [select.then, select.otherwise]
                    .into_iter()
                    .map(|arm| Linear::multiple(sign, arm))
                    .collect();
            }
            // Where the result may have wrapped, nothing is known of it.
            Some(&InstKind::Binary { op, lhs, rhs, .. })
                if self.ranges.everywhere(value) != Range::any(Type::I64) =>
            {
                (op, lhs, rhs)
            }
            Some(_) => return None,
        };
        let is_natural = |operand: Operand| self.ranges.at(operand, goal.point).low >= 0;
        let bound = match (op, rhs.as_int()) {
            (BinaryOp::Add, _) => Linear::from(lhs).plus(1, rhs)?,
            (BinaryOp::Sub, _) => Linear::from(lhs).plus(-1, rhs)?,
            (BinaryOp::Mul, Some(factor)) => Linear::multiple(factor, lhs)?,
            (BinaryOp::Shl, Some(count @ 0..32)) => Linear::multiple(1 << count, lhs)?,
            (BinaryOp::Rem, _) if sign > 0 && is_natural(rhs) => Linear::constant(-1).plus(1, rhs)?,
            (BinaryOp::Mul, None)
                if sign > 0 && self.open.is_empty() && is_natural(lhs) && is_natural(rhs) =>
            {
                let [lhs, rhs] =
                    [lhs, rhs].map(|factor| <[Linear; 1]>::try_from(self.search(&factor.into(), goal)?).ok());
                let ([lhs], [rhs]) = (lhs?, rhs?);
                let factors = [lhs, rhs];
                let known = self.products.iter().position(|known| *known == factors);
                Term::Product(known.unwrap_or_else(|| {
                    self.products.push(factors);
                    self.products.len() - 1
                }))
                .into()
            }
            _ => return None,
        };
        Some(vec![Linear::multiple(sign, bound)?])
    }

    fn of_param(&mut self, param: Value, sign: i64) -> Option<Vec<Linear>> {
        let (function, ranges, home) = (self.function, self.ranges, self.homes[param]);
        let index = function.blocks[home].params.iter().position(|&other| other == param)?;
        if self.open.contains(&param) {
            return None;
        }
        self.open.push(param);
        let each = ranges.arrivals.args(function, home, index).map(|(point, arg)| {
            let (arg, goal) = (Linear::multiple(sign, arg)?, Goal { point, start: home, kept: None });
            let steps = (point.block >= home)
                .then(|| self.search(&arg, Goal { kept: Some(param), ..goal }))
                .flatten();
            let steps_away = |bound: &Linear| {
                bound
                    .plus(-sign, Term::Value(param))
                    .and_then(|step| self.interval(&step, point))
                    .is_some_and(|step| step.high <= 0)
            };
            if steps.is_some_and(|steps| steps.iter().all(steps_away)) {
                Some(Vec::new())
            } else {
                self.search(&arg, goal)
            }
        });
        let bounds = each.collect::<Option<Vec<_>>>();
        self.open.pop();
        Some(bounds?.concat())
    }
}
