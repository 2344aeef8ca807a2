//! What a target says about the trees that it can take.

use kir::ir::{Block, InstKind};

/// How much it matters when an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It may run at any time, or not at all if nothing reads its result.
    Pure,
    /// It looks at memory, and may find its index out of range. Two of these may change places.
    Reads,
    /// It keeps its place among all that are not pure.
    Acts,
}

impl Effect {
    pub fn of(inst: &InstKind) -> Self {
        match inst {
            InstKind::Load { .. } | InstKind::LoadBytes { .. } => Self::Reads,
            InstKind::LoadGlobal { .. } | InstKind::Len { .. } => Self::Reads,
            _ if inst.is_pure() => Self::Pure,
            _ => Self::Acts,
        }
    }
}

/// An instruction that could move into the one operand that reads its result.
#[derive(Clone, Copy)]
pub struct Move<'b> {
    pub block: &'b Block,
    /// These two are indices in the block, where the terminator comes after the last instruction.
    pub source: usize,
    pub reader: usize,
    /// Which of the reader's operands it is, in the order of `for_each_operand`.
    pub position: usize,
}

impl<'b> Move<'b> {
    /// None if it is the terminator that reads.
    pub fn reading_inst(self) -> Option<&'b InstKind> {
        self.block.insts.get(self.reader).map(|inst| &inst.kind)
    }
}

pub trait Rules {
    /// The strongest effect that the source, and all that moves into it, may have in its new place.
    ///
    /// That is `None` to keep the source where it is, as for an operand that the target spells twice, and
    /// [`Effect::Pure`] for one that it may skip or takes out of turn.
    fn admits(&self, candidate: Move) -> Option<Effect>;

    /// A target that checks an index or a divisor at the instruction's old place can give a weaker effect.
    fn effect(&self, block: &Block, index: usize) -> Effect {
        Effect::of(&block.insts[index].kind)
    }

    /// Whether operands are evaluated from the first to the last. If not, two instructions whose order
    /// matters share a tree only where one is an operand of the other.
    fn is_ordered(&self) -> bool {
        true
    }

    /// How many instructions and operands may move into one statement. This bounds our recursion, the
    /// target's nesting, and the temporaries in its frames.
    fn max_size(&self) -> usize {
        40
    }

    /// Whether the registers of a large function are to share slots, because the target has only so many.
    fn shares_slots(&self) -> bool {
        true
    }

    /// Whether only registers of one type can share a slot.
    fn has_typed_slots(&self) -> bool {
        true
    }
}
