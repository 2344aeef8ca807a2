//! The [`Range`] of each value where it is defined, and what branches add to that at each of its uses.
//!
//! The walk is optimistic: a loop's parameter starts as what enters the loop, and whenever one of its bounds has to
//! move, it goes on to the next of a few rungs. One more walk then takes back what the rungs gave away.

use std::rc::Rc;

use super::effects::Facts;
use super::range::Range;
use super::relations::{Arrivals, Point, Relations};
use crate::analysis::{ANY_BITS, Lists};
use crate::ir::{BlockId, IndexVec, Type};
use crate::ssa::{Function, InstKind, Operand, Value};

/// If the ranges have not settled by now, nothing is known of any loop's parameter.
const MAX_ROUNDS: usize = 20;
/// What a value is compared with may be bounded only by a comparison of its own.
const DEPTH: u8 = 2;
/// Each is a little past a limit that `speculate` may set, so that a counter has room for its last step.
const RUNGS: [i128; 7] = [1, 0, -1, -(1 << 27), -(1 << 34), -(1 << 52), i128::MIN + 1];

#[derive(Clone)]
pub(super) struct ValueRanges {
    ranges: IndexVec<Value, Range>,
    types: Rc<IndexVec<Value, Type>>,
    pub relations: Rc<Relations>,
    pub arrivals: Rc<Arrivals>,
}

/// Spares the later walks most of their work: an instruction is looked at again only if a range that it consulted has moved.
struct Staleness {
    is_stale: IndexVec<Value, bool>,
    /// The first walk lists each consulted value with the result that it went into, and these then become `readers`.
    consulted: Vec<(Value, Value)>,
    readers: Option<Lists<Value, Value>>,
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
        self.narrowed(operand, point.into(), DEPTH, &mut |_| {})
    }

    /// It tells `consulted` of each value whose range it looks at. Which those are does not depend on any range.
    fn narrowed(
        &self,
        operand: Operand,
        point: Point,
        depth: u8,
        consulted: &mut impl FnMut(Value),
    ) -> Range {
        let value = match operand {
            Operand::Reg(value) => value,
            Operand::Const(value) => return Range::of_constant(value),
        };
        consulted(value);
        let mut range = self.ranges[value];
        for relation in (depth > 0).then(|| self.relations.about(value, point)).into_iter().flatten() {
            for (side, subject) in relation.operands.into_iter().enumerate() {
                let mut given = |range: Range| {
                    range.given(
                        relation.op,
                        side == 0,
                        self.narrowed(relation.operands[1 - side], point, depth - 1, consulted),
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
        let is_stale = self.ranges.iter().map(|_| true).collect();
        let mut staleness = Staleness { is_stale, consulted: Vec::new(), readers: None };
        self.walk(function, facts, blocks, &mut staleness, None);
        staleness.readers = Some(Lists::group(self.ranges.len(), &staleness.consulted));
        let mut loop_params = |ranges: &mut Self, choose: fn(Type, Range, Range) -> Range| {
            ranges.walk(function, facts, blocks, &mut staleness, Some(choose))
        };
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
        Staleness { is_stale, consulted, readers }: &mut Staleness,
        choose: Option<fn(Type, Range, Range) -> Range>,
    ) -> bool {
        let mut changed = false;
        let mut assign = |ranges: &mut Self, is_stale: &mut IndexVec<Value, bool>, value: Value, new| {
            if std::mem::replace(&mut ranges.ranges[value], new) != new {
                changed = true;
                readers
                    .iter()
                    .flat_map(|readers| &readers[value])
                    .for_each(|&reader| is_stale[reader] = true);
            }
        };
        for &id in blocks {
            let block = &function.blocks[id];
            for (index, &param) in block.params.iter().enumerate().filter(|_| id != BlockId::ENTRY) {
                let args = || self.arrivals.args(function, id, index);
                let counted = args().filter(|(point, _)| choose.is_some() || point.block < id);
                let new = counted.map(|(point, arg)| self.at(arg, point)).reduce(Range::join);
                let new = new.expect("a block is reached from an earlier one");
                let choose = choose.filter(|_| args().any(|(point, _)| point.block >= id));
                let new = choose.map_or(new, |choose| choose(self.types[param], self.ranges[param], new));
                assign(self, is_stale, param, new);
            }
            for inst in &block.insts {
                let is_followed = |&dst: &Value| matches!(self.types[dst], Type::I64 | Type::F64);
                let Some(dst) = inst.kind.sole_dst().filter(is_followed) else { continue };
                if !std::mem::take(&mut is_stale[dst]) {
                    continue;
                }
                let note = &mut |value| consulted.extend(readers.is_none().then_some((value, dst)));
                let new = self.result(function, facts, &inst.kind, |operand| {
                    self.narrowed(operand, id.into(), DEPTH, note)
                });
                assign(self, is_stale, dst, new.unwrap_or(Range::any(self.types[dst])));
            }
        }
        changed
    }

    fn result(
        &self,
        function: &Function,
        facts: &Facts,
        inst: &InstKind,
        mut at: impl FnMut(Operand) -> Range,
    ) -> Option<Range> {
        Some(match *inst {
            InstKind::Mov { src, .. } => at(src),
            InstKind::Unary { op, arg, .. } => Range::unary(op, function.type_of(arg), at(arg)),
            InstKind::Binary { op, lhs, rhs, .. } => {
                Range::binary(op, function.type_of(lhs), at(lhs), at(rhs))
            }
            InstKind::Select(ref select) => {
                let [cond, then, otherwise] = [select.cond, select.then, select.otherwise].map(at);
                match cond.only_value(Type::I64) {
                    Some(cond) if cond.int() != 0 => then,
                    Some(_) => otherwise,
                    None => then.join(otherwise),
                }
            }
            InstKind::Load { dst, array, .. } => having_bits(self.types[dst], facts.element_bits(array)),
            InstKind::LoadGlobal { dst, global } => having_bits(self.types[dst], facts.global_bits(global)),
            InstKind::Len { .. } => Range::whole(0, crate::verify::MAX_ARRAY_BYTES.into()),
            _ => return None,
        })
    }
}
