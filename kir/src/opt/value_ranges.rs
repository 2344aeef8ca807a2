//! The [`Range`] of each value where it is defined, and what branches add to that at each of its uses.
//!
//! The walk is optimistic: a loop's parameter starts as what enters the loop, and whenever one of its bounds has to
//! move, it goes on to the next of a few rungs. One more walk then takes back what the rungs gave away.

use std::rc::Rc;

use super::effects::Facts;
use super::range::Range;
use super::relations::{Arrivals, Point, Relations};
use crate::analysis::ANY_BITS;
use crate::ir::{BlockId, IndexVec, Type};
use crate::ssa::{Function, InstKind, Operand, Value};

/// If the ranges have not settled by now, nothing is known of any loop's parameter.
const MAX_ROUNDS: usize = 20;
/// Each is a little past a limit that `speculate` may set, so that a counter has room for its last step.
const RUNGS: [i128; 7] = [1, 0, -1, -(1 << 27), -(1 << 34), -(1 << 52), i128::MIN + 1];

#[derive(Clone)]
pub(super) struct ValueRanges {
    ranges: IndexVec<Value, Range>,
    types: Rc<IndexVec<Value, Type>>,
    pub relations: Rc<Relations>,
    pub arrivals: Rc<Arrivals>,
}

fn having_bits(ty: Type, bits: u8) -> Range {
    if ty == Type::I64 && bits < ANY_BITS { Range::whole(0, (1 << bits) - 1) } else { Range::any(ty) }
}

fn widened(ty: Type, old: Range, new: Range) -> Range {
    let joined = old.join(new);
    let rung = |bound: i128| RUNGS.into_iter().find(|&rung| rung <= bound).expect("the last is below all");
    let low = if joined.low < old.low { rung(joined.low) } else { old.low };
    joined.between(ty, low, if joined.high > old.high { -rung(-joined.high) } else { old.high })
}

impl ValueRanges {
    pub fn of(function: &Function, facts: &Facts) -> Self {
        let mut ranges = Self {
            ranges: function.values.iter().map(|info| Range::any(info.ty)).collect(),
            types: Rc::new(function.values.iter().map(|info| info.ty).collect()),
            relations: Rc::new(Relations::of(function)),
            arrivals: Rc::new(Arrivals::of(function)),
        };
        for &param in function.params() {
            ranges.ranges[param] = having_bits(function.values[param].ty, function.values[param].bits);
        }
        ranges.solve(function, facts, &Vec::from_iter(function.blocks.indices()));
        ranges
    }

    /// What would be known in `blocks`, if more were known of some values from outside them.
    pub fn assuming(
        &self,
        function: &Function,
        facts: &Facts,
        blocks: &[BlockId],
        assumed: impl Iterator<Item = (Value, Range)>,
    ) -> Self {
        let mut ranges = self.clone();
        assumed.for_each(|(value, range)| ranges.ranges[value] = range);
        ranges.solve(function, facts, blocks);
        ranges
    }

    pub fn everywhere(&self, value: Value) -> Range {
        self.ranges[value]
    }

    pub fn at(&self, operand: Operand, point: impl Into<Point>) -> Range {
        // What a value is compared with may be bounded only by a comparison of its own.
        self.narrowed(operand, point.into(), 2)
    }

    fn narrowed(&self, operand: Operand, point: Point, depth: u8) -> Range {
        let value = match operand {
            Operand::Reg(value) => value,
            Operand::Const(value) => return Range::of_constant(value),
        };
        let mut range = self.ranges[value];
        for relation in (depth > 0).then(|| self.relations.about(value, point)).into_iter().flatten() {
            for (side, subject) in relation.operands.into_iter().enumerate() {
                let given = |range: Range| {
                    range.given(
                        relation.op,
                        side == 0,
                        self.narrowed(relation.operands[1 - side], point, depth - 1),
                    )
                };
                if subject == operand {
                    range = given(range);
                } else if subject.as_reg().is_some_and(|whole| self.relations.truncated[whole] == Some(value))
                {
                    range = range.truncating_to(given(Range::any(Type::I64)));
                }
            }
        }
        range
    }

    fn solve(&mut self, function: &Function, facts: &Facts, blocks: &[BlockId]) {
        let loop_params = |ranges: &mut Self, choose: fn(Type, Range, Range) -> Range| {
            ranges.walk(function, facts, blocks, Some(choose))
        };
        self.walk(function, facts, blocks, None);
        if (0..MAX_ROUNDS).all(|_| loop_params(self, widened)) {
            loop_params(self, |ty, _, _| Range::any(ty));
        }
        loop_params(self, |_, _, new| new);
    }

    /// `choose` gives a loop's parameter its range, from the old one and that of its arguments. Without it, only the
    /// edges into the loop count. Gives whether anything changed.
    fn walk(
        &mut self,
        function: &Function,
        facts: &Facts,
        blocks: &[BlockId],
        choose: Option<fn(Type, Range, Range) -> Range>,
    ) -> bool {
        let mut changed = false;
        for &id in blocks {
            let block = &function.blocks[id];
            for (index, &param) in block.params.iter().enumerate().filter(|_| id != BlockId::ENTRY) {
                let args = || self.arrivals.args(function, id, index);
                let counted = args().filter(|(point, _)| choose.is_some() || point.block < id);
                let new = counted.map(|(point, arg)| self.at(arg, point)).reduce(Range::join);
                let new = new.expect("a block is reached from an earlier one");
                let choose = choose.filter(|_| args().any(|(point, _)| point.block >= id));
                let new = choose.map_or(new, |choose| choose(self.types[param], self.ranges[param], new));
                changed |= std::mem::replace(&mut self.ranges[param], new) != new;
            }
            for inst in &block.insts {
                let is_followed = |&dst: &Value| matches!(self.types[dst], Type::I64 | Type::F64);
                let Some(dst) = inst.kind.sole_dst().filter(is_followed) else { continue };
                let new = self.result(function, facts, &inst.kind, id).unwrap_or(Range::any(self.types[dst]));
                changed |= std::mem::replace(&mut self.ranges[dst], new) != new;
            }
        }
        changed
    }

    fn result(&self, function: &Function, facts: &Facts, inst: &InstKind, block: BlockId) -> Option<Range> {
        let at = |operand| self.at(operand, block);
        Some(match *inst {
            InstKind::Mov { src, .. } => at(src),
            InstKind::Unary { op, arg, .. } => Range::unary(op, function.type_of(arg), at(arg)),
            InstKind::Binary { op, lhs, rhs, .. } => {
                Range::binary(op, function.type_of(lhs), at(lhs), at(rhs))
            }
            InstKind::Select(ref select) => match at(select.cond).only_value(Type::I64) {
                Some(cond) => at(if cond.int() != 0 { select.then } else { select.otherwise }),
                None => at(select.then).join(at(select.otherwise)),
            },
            InstKind::Load { dst, array, .. } => having_bits(self.types[dst], facts.element_bits(array)),
            InstKind::LoadGlobal { dst, global } => having_bits(self.types[dst], facts.global_bits(global)),
            InstKind::Len { .. } => Range::whole(0, crate::verify::MAX_ARRAY_BYTES.into()),
            _ => return None,
        })
    }
}
