//! Finds the template of each instruction, and from it what may be folded into the operands.

use kir::ir::*;
use kir::ops::BinaryOp;
use smallvec::SmallVec;

use super::aliases::Aliases;
use super::language::{Access, Action, Known, NamedArray};
use super::template;
use super::unit::Unit;
use crate::expressions::{Effect, Move, Rules};

const LEGALISED: &str = "the legaliser leaves only the ops that the language spells";

/// Spells the instructions of one function.
#[derive(Clone, Copy)]
pub(super) struct Speller<'a> {
    pub unit: &'a Unit<'a>,
    pub id: FuncId,
    pub function: &'a Function,
}

impl Speller<'_> {
    pub(super) fn known(&self, operand: Operand) -> Known {
        let ty = self.function.type_of(operand);
        let bits = u32::from(self.unit.ranges.bits(self.id, operand)).min(ty.width());
        Known {
            ty,
            constant: operand.as_const(),
            bits,
            is_from_arithmetic: self.unit.floats.is_from_arithmetic(self.id, operand),
        }
    }

    pub(super) fn action(&self, action: Action) -> String {
        (self.unit.language.action)(action, &[])
    }

    /// None if the language leaves the op to the legaliser.
    pub(super) fn binary(&self, op: BinaryOp, operands: [Operand; 2]) -> Option<String> {
        (self.unit.language.binary)(op, self.known(operands[0]), self.known(operands[1]))
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = (ArrayId, &'static str)> {
        self.unit.aliases.in_function(self.id).iter().copied().zip(Aliases::NAMES)
    }

    /// The aliases that must be set again after the instruction.
    pub(super) fn stale_after(&self, inst: &InstKind) -> impl Iterator<Item = (ArrayId, &'static str)> {
        let Unit { module, aliases, .. } = self.unit;
        self.aliases()
            .filter(move |&(id, _)| module.arrays[id].can_grow() && aliases.may_move_arrays(module, inst))
    }

    pub(super) fn routine(&self, call: &str) -> String {
        [self.unit.language.syntax.routine_prefix, call].concat()
    }

    pub(super) fn routine_of_integer(&self, name: &str) -> String {
        self.routine(&format!("{name}({})", self.unit.language.syntax.widened))
    }

    /// Of any instruction but a call, which may have more operands than a template has holes.
    pub(super) fn template(&self, inst: &InstKind) -> String {
        let unit = self.unit;
        let own = |array, index| Access {
            is_in_range: inst.is_proven() || unit.ranges.in_bounds(self.id, array, index),
            ..self.access(inst, array, unit.module.arrays[array].element, index, 0)
        };
        let action = match *inst {
            InstKind::Mov { .. } => return "$a".into(),
            InstKind::Unary { op, arg, .. } => {
                return (unit.language.unary)(op, self.known(arg)).expect(LEGALISED);
            }
            InstKind::Binary { op, lhs, rhs, .. } => return self.binary(op, [lhs, rhs]).expect(LEGALISED),
            InstKind::LoadGlobal { global, .. } => return unit.names.globals[global].to_string(),
            InstKind::StoreGlobal { global, .. } => return format!("{} = $a", unit.names.globals[global]),
            InstKind::GetC { .. } => return self.routine("getc()"),
            InstKind::PutC { .. } => return self.routine_of_integer("putc"),
            InstKind::PutF { .. } => return self.routine("putf($a)"),
            InstKind::Call(_) => unreachable!("a call has no template"),
            InstKind::Select(_) => Action::Select,
            InstKind::Load { array, index, .. } => Action::Load(own(array, index)),
            InstKind::Store { array, index, .. } => Action::Store(own(array, index)),
            InstKind::LoadBytes { view, array, index, offset, .. } => {
                Action::Load(self.access(inst, array, view, index, offset))
            }
            InstKind::StoreBytes(ref store) => {
                Action::Store(self.access(inst, store.array, store.view, store.index, store.offset))
            }
            InstKind::Len { array, .. } => Action::Len(unit.array(array)),
            InstKind::Grow { array, .. } => Action::Grow(unit.array(array)),
            InstKind::Copy(ref copy) => Action::Copy { to: unit.array(copy.to), from: unit.array(copy.from) },
            InstKind::Fill(ref fill) => Action::Fill(unit.array(fill.array)),
        };
        let mut operands = SmallVec::<[Known; 3]>::new();
        inst.for_each_operand(|&operand| operands.push(self.known(operand)));
        (unit.language.action)(action, &operands)
    }

    fn access(
        &self,
        inst: &InstKind,
        array: ArrayId,
        view: Element,
        index: Operand,
        offset: u32,
    ) -> Access<'_> {
        let is_in_range =
            self.unit.ranges.reaches_within(self.id, array, index, u64::from(offset) + view.size() as u64);
        let own = self.unit.array(array);
        let is_fenced = self.unit.fence.is_some_and(|fence| fence.covers(self.function, inst));
        Access {
            array: self
                .aliases()
                .find(|&(id, _)| id == array)
                .map_or(own, |(_, name)| NamedArray { name, ..own }),
            view,
            index: self.known(index),
            offset,
            is_in_range,
            is_fenced,
            is_for_arithmetic: inst
                .sole_dst()
                .is_some_and(|dst| self.unit.floats.is_for_arithmetic(self.id, dst)),
        }
    }
}

impl Rules for Speller<'_> {
    fn admits(&self, candidate: Move) -> Option<Effect> {
        let Move { block, position, .. } = candidate;
        let (folding, source) = (&self.unit.language.folding, &block.insts[candidate.source]);
        let result = &self.function.regs[source.kind.sole_dst()?];
        let line = block.insts.get(candidate.reader).map_or(block.terminator_loc, |inst| inst.loc).line;
        if (folding.keeps_variables && !result.name.is_empty())
            || (self.unit.keeps_lines && source.loc.line != line)
            || is_constant(&source.kind)
            || self.stale_after(&source.kind).next().is_some()
        {
            return None;
        }
        match candidate.reading_inst() {
            None => {
                Some(block.terminator.as_tail_call().map_or(Effect::Acts, |call| call_admits(call, position)))
            }
            Some(reader) if (folding.keeps_apart)(&source.kind, reader) => None,
            Some(InstKind::Call(call)) => Some(call_admits(call, position)),
            Some(reader) => {
                // A template may check an index, or look at an array's length, before it has every operand.
                let mut names_array = false;
                reader.for_each_item(&mut |item| names_array |= matches!(item, Item::Array(_)));
                let ceiling = if names_array { Effect::Reads } else { Effect::Acts };
                Some(template::admits(&self.template(reader), position)?.min(ceiling))
            }
        }
    }

    fn is_ordered(&self) -> bool {
        self.unit.language.folding.is_ordered
    }

    fn max_size(&self) -> usize {
        self.unit.language.folding.max_size
    }

    fn shares_slots(&self) -> bool {
        !self.unit.language.folding.keeps_variables
    }

    fn has_typed_slots(&self) -> bool {
        self.unit.language.folding.has_typed_variables
    }
}

/// Languages give an expression of constants a type and rules of its own, so it gets a variable.
fn is_constant(inst: &InstKind) -> bool {
    let mut reads_register = false;
    inst.for_each_use(|_| reads_register = true);
    !reads_register && (inst.is_pure() || matches!(inst, InstKind::Len { .. }))
}

/// The checks of a reference and of a `ptr` may come before the other arguments.
fn call_admits(call: &Call, position: usize) -> Effect {
    if call.callee == Callee::Indirect && position < call.args().len() {
        Effect::Pure
    } else if call.arrays.is_empty() {
        Effect::Acts
    } else {
        Effect::Reads
    }
}
