//! Takes bounds checks out of loops. If a few tests before a loop can show that a check will pass in every round, the
//! loop gets a version without it. Otherwise the other version runs, and traps just where the program always did.
//!
//! A check is a branch to a trap on an order of two `i64`, or the one that a load or a store makes by itself.
//!
//! ```text
//!                                      %1 = le %n, %length
//!                                      branch %1, loop(0), rare(0)
//! loop(%i: i64):                     loop(%i: i64):
//!   %more = lt %i, %n                  %more = lt %i, %n
//!   ...                         =>     ...
//!   %fits = ult %i, %length
//!   branch %fits, checked, failed      jump checked
//! ```

use super::effects::{Effects, Facts};
use super::limits::{Limits, Trust};
use super::linear::{Linear, Term};
use super::relations::Point;
use super::value_ranges::ValueRanges;
use super::versions::{self, Region, Test};
use crate::ir::{BlockId, Type, is_rare};
use crate::ops::BinaryOp;
use crate::ssa::{Function, InstKind, Operand, Terminator};

const MAX_TESTS: usize = 32;

/// It holds if any one of these sums is at most 0.
type Clause = Vec<Linear>;

enum Check {
    /// The edge that a branch takes if all is well.
    Branch(Point),
    /// A load or a store, by its place in its block.
    Access(BlockId, usize),
}

/// The length and the index of a load or a store that may trap.
fn doubtful(function: &Function, facts: &Facts, inst: &InstKind) -> Option<(Linear, Operand)> {
    let (InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. }) = *inst else {
        return None;
    };
    let is_doubtful =
        function.type_of(index) == Type::I64 && facts.effects(inst).has_any(Effects::MAY_NOT_RETURN);
    let length =
        || facts.fixed_len(array).map_or(Term::Length(array).into(), |len| Linear::constant(len as i64));
    is_doubtful.then(|| (length(), index))
}

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if !function.insts().any(|inst| doubtful(function, facts, &inst.kind).is_some()) || !function.has_cycle()
    {
        return false;
    }
    versions::for_each_loop(function, facts, |function, region, ranges| {
        let mut plan =
            Plan { limits: Limits::new(function, ranges), region, clauses: Vec::new(), checks: Vec::new() };
        plan.add_branches(function, ranges);
        plan.add_accesses(function, facts);
        let Plan { limits: Limits { products, .. }, clauses, checks, .. } = plan;
        if !clauses.is_empty() {
            let mut writer = Writer { function, products: &products, insts: Vec::new() };
            let tests = clauses.iter().map(|clause| writer.test(clause)).collect();
            region.split(function, tests);
        }
        checks.iter().for_each(|check| remove(function, check));
        !checks.is_empty()
    })
}

fn remove(function: &mut Function, check: &Check) {
    match *check {
        Check::Branch(Point { block, edge }) => {
            let terminator = &mut function.blocks[block].terminator;
            *terminator = Terminator::Jump(terminator.edges()[edge.expect("it is an edge")].clone());
        }
        Check::Access(block, index) => {
            *function.blocks[block].insts[index].kind.proof_mut().expect("it is a load or a store") = true
        }
    }
}

struct Plan<'a> {
    limits: Limits<'a>,
    region: &'a Region,
    clauses: Vec<Clause>,
    /// Those that pass if all the clauses hold.
    checks: Vec<Check>,
}

impl Plan<'_> {
    fn add_branches(&mut self, function: &Function, ranges: &ValueRanges) {
        let mut last = None;
        for relation in &ranges.relations.checks {
            let (block, [lhs, rhs]) = (relation.origin.block, relation.operands);
            let (gap, is_unsigned) = match relation.op {
                BinaryOp::Lt | BinaryOp::ULt => (1, relation.op == BinaryOp::ULt),
                BinaryOp::Le | BinaryOp::ULe => (0, relation.op == BinaryOp::ULe),
                _ => continue,
            };
            // A branch between two traps is listed twice.
            if self.region.holds(block)
                && !is_rare(&function.blocks[block].label)
                && last.replace(block) != Some(block)
            {
                let excess = Linear::constant(gap).plus(1, lhs).and_then(|sum| sum.plus(-1, rhs));
                let sums = [excess].into_iter().chain(is_unsigned.then(|| Linear::multiple(-1, lhs)));
                self.add(Check::Branch(relation.origin), sums, block, &[Trust::Nearest, Trust::First]);
            }
        }
    }

    fn add_accesses(&mut self, function: &Function, facts: &Facts) {
        for (id, block) in self.region.usual_blocks(function) {
            for (place, inst) in block.insts.iter().enumerate() {
                let Some((length, index)) = doubtful(function, facts, &inst.kind) else { continue };
                let excess = Linear::constant(1).plus(1, index).and_then(|sum| sum.plus(-1, length));
                let sums = [excess, Linear::multiple(-1, index)];
                [Trust::Checks, Trust::Nearest]
                    .into_iter()
                    .any(|way| self.add(Check::Access(id, place), sums.clone(), id, &[way]));
            }
        }
    }

    /// Takes on a check that passes if none of `sums` is above 0 in `block`, and gives whether it could.
    fn add(
        &mut self,
        check: Check,
        sums: impl IntoIterator<Item = Option<Linear>>,
        block: BlockId,
        ways: &[Trust],
    ) -> bool {
        let needed = sums.into_iter().map(|sum| self.clauses_for(&sum?, block.into(), ways));
        let Some(needed) = needed.collect::<Option<Vec<_>>>().filter(|_| self.clauses.len() < MAX_TESTS)
        else {
            return false;
        };
        for clause in needed.concat() {
            let is_alike = |known: &&mut Clause| {
                known.iter().map(|sum| &sum.terms).eq(clause.iter().map(|sum| &sum.terms))
            };
            match self.clauses.iter_mut().find(is_alike) {
                Some(known) => known
                    .iter_mut()
                    .zip(clause)
                    .for_each(|(sum, new)| sum.constant = sum.constant.max(new.constant)),
                None => self.clauses.push(clause),
            }
        }
        self.checks.push(check);
        true
    }

    fn clauses_for(&mut self, sum: &Linear, point: Point, ways: &[Trust]) -> Option<Vec<Clause>> {
        if self.limits.interval(sum, point).is_some_and(|known| known.high <= 0) {
            return Some(Vec::new());
        }
        let mut found: Vec<_> =
            ways.iter().filter_map(|&trust| self.open_bounds(sum, point, trust)).collect();
        found.dedup();
        if found.len() > 1 && found.iter().all(|bounds| bounds.len() == 1) {
            return Some(vec![found.concat()]);
        }
        Some(found.into_iter().min_by_key(Vec::len)?.into_iter().map(|bound| vec![bound]).collect())
    }

    /// The bounds of `sum` that have to be tested, unless one is sure to fail or cannot be worked out.
    fn open_bounds(&mut self, sum: &Linear, point: Point, trust: Trust) -> Option<Vec<Linear>> {
        let mut open = Vec::new();
        for bound in self.limits.above(sum, point, self.region.header, trust)? {
            let [more, less] =
                sides(&bound).map(|side| self.limits.interval(&side, self.region.before.into()));
            let (more, less) = more.zip(less).filter(|(more, less)| more.low <= less.high)?;
            open.extend((more.high > less.low).then_some(bound));
        }
        Some(open)
    }
}

/// What is added in the sum, and what is subtracted. Comparing them overflows less easily than the sum would.
fn sides(sum: &Linear) -> [Linear; 2] {
    [1, -1].map(|sign| {
        let terms = sum.terms.iter().map(|&(term, factor)| (term, factor * sign)).filter(|term| term.1 > 0);
        Linear { terms: terms.collect(), constant: (sum.constant * sign).max(0) }
    })
}

struct Writer<'a> {
    function: &'a mut Function,
    products: &'a [[Linear; 2]],
    insts: Test,
}

impl Writer<'_> {
    fn test(&mut self, clause: &Clause) -> Test {
        clause.iter().fold(None, |earlier, sum| {
            let [more, less] = sides(sum).map(|side| self.sum(&side));
            let holds = self.binary(BinaryOp::Le, more, less);
            Some(earlier.map_or(holds, |earlier| self.binary(BinaryOp::Or, earlier, holds)))
        });
        std::mem::take(&mut self.insts)
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let dst = self.function.add_value(Type::I64);
        self.insts.push(InstKind::Binary { op, dst, lhs, rhs });
        dst.into()
    }

    fn sum(&mut self, sum: &Linear) -> Operand {
        sum.terms.iter().fold(Operand::int(sum.constant), |total, &(term, factor)| {
            let term = match term {
                Term::Value(value) => value.into(),
                Term::Length(array) => {
                    let dst = self.function.add_value(Type::I64);
                    self.insts.push(InstKind::Len { dst, array });
                    dst.into()
                }
                Term::Product(index) => {
                    let [lhs, rhs] = self.products[index].each_ref().map(|factor| self.sum(factor));
                    self.binary(BinaryOp::Mul, lhs, rhs)
                }
            };
            let term = self.binary(BinaryOp::Mul, term, Operand::int(factor));
            self.binary(BinaryOp::Add, total, term)
        })
    }
}
