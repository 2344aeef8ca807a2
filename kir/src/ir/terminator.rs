//! The ways in which a block ends.

use std::slice;

use smallvec::SmallVec;

use super::call::Call;
use super::ids::{BlockId, Reg};
use super::value::Operand;

/// What a `return` gives.
pub type Results<R = Reg> = SmallVec<[Operand<R>; 1]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    Jump(BlockId),
    /// Goes to `then` unless `cond` is 0.
    Branch {
        cond: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    Switch(Switch),
    Return(Results),
    /// The callee is a function or a reference, and has the results of the function that it replaces.
    TailCall(Box<Call>),
    /// Ends the program with the low byte of the operand as its status.
    Exit(Operand),
    /// The reason is the user's text: any characters but control characters.
    Trap(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    pub value: Operand,
    /// Distinct keys that the value's type can hold, in any order.
    pub cases: Vec<(i64, BlockId)>,
    pub default: BlockId,
}

impl Terminator {
    pub fn ret(results: impl IntoIterator<Item = Operand>) -> Self {
        Self::Return(results.into_iter().collect())
    }

    /// The operands read.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Branch { cond: value, .. } | Self::Switch(Switch { value, .. }) | Self::Exit(value) => {
                slice::from_ref(value)
            }
            Self::Return(results) => results,
            Self::TailCall(call) => &call.operands,
            Self::Jump(_) | Self::Trap(_) => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Operand] {
        match self {
            Self::Branch { cond: value, .. } | Self::Switch(Switch { value, .. }) | Self::Exit(value) => {
                slice::from_mut(value)
            }
            Self::Return(results) => results,
            Self::TailCall(call) => &mut call.operands,
            Self::Jump(_) | Self::Trap(_) => &mut [],
        }
    }

    /// Visits the registers read, in operand order.
    pub fn for_each_use(&self, visit: impl FnMut(Reg)) {
        self.operands().iter().filter_map(|operand| operand.as_reg()).for_each(visit);
    }

    pub fn as_tail_call(&self) -> Option<&Call> {
        if let Self::TailCall(call) = self { Some(call) } else { None }
    }

    /// One item an edge, so a block can come more than once.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + '_ {
        let (cases, others): (&[_], _) = match self {
            Self::Jump(target) => (&[], [Some(*target), None]),
            Self::Branch { then, otherwise, .. } => (&[], [Some(*then), Some(*otherwise)]),
            Self::Switch(switch) => (&switch.cases, [Some(switch.default), None]),
            Self::Return(_) | Self::TailCall(_) | Self::Exit(_) | Self::Trap(_) => (&[], [None, None]),
        };
        cases.iter().map(|&(_, target)| target).chain(others.into_iter().flatten())
    }

    /// Visits the edges in the order of [`Self::successors`].
    pub fn for_each_successor_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Self::Jump(target) => visit(target),
            Self::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(visit),
            Self::Switch(switch) => {
                switch.cases.iter_mut().for_each(|(_, target)| visit(target));
                visit(&mut switch.default);
            }
            Self::Return(_) | Self::TailCall(_) | Self::Exit(_) | Self::Trap(_) => {}
        }
    }
}
