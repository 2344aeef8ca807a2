//! The ways in which a block ends.

use std::fmt::Display;
use std::slice;

use smallvec::SmallVec;

use super::call::Call;
use super::ids::{BlockId, Reg};
use super::names::Name;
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
    Trap(Box<Trapping>),
}

pub const MAX_TRAP_VALUES: usize = 2;

/// What a `trap` tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trapping<R = Reg> {
    /// The user's text: any characters but control characters.
    pub reason: String,
    /// One for each value.
    pub names: Vec<Name>,
    /// Of the type `f64`. They are for people, and no part of the program's result.
    pub values: Vec<Operand<R>>,
}

impl<R: Copy> Trapping<R> {
    pub fn new(reason: impl Into<String>) -> Box<Self> {
        Box::new(Self { reason: reason.into(), names: Vec::new(), values: Vec::new() })
    }

    pub fn map<S>(&self, operand: impl FnMut(Operand<R>) -> Operand<S>) -> Box<Trapping<S>> {
        let values = self.values.iter().copied().map(operand).collect();
        Box::new(Trapping { reason: self.reason.clone(), names: self.names.clone(), values })
    }

    /// The reason, and a line that shows `values` if there are any.
    pub fn report(&self, values: impl Iterator<Item = f64>) -> String {
        let shown = |value: f64| match value {
            _ if value.abs() < 1e18 => (value as i64).to_string(),
            _ if value.is_finite() => if value > 0.0 { "over 1e18" } else { "under -1e18" }.into(),
            _ => value.to_string().to_lowercase(),
        };
        match self.names[..] {
            [] => self.reason.clone(),
            _ => format!("{}\n{}", self.reason, Self::line_of_values(&self.names, values.map(shown))),
        }
    }

    pub(crate) fn line_of_values(names: &[Name], values: impl Iterator<Item: Display>) -> String {
        let parts: Vec<_> = names.iter().zip(values).map(|(name, value)| format!("{name} {value}")).collect();
        format!("  {}", parts.join(", "))
    }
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

    pub fn trap(reason: impl Into<String>) -> Self {
        Self::Trap(Trapping::new(reason))
    }

    /// The operands read.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Branch { cond: value, .. } | Self::Switch(Switch { value, .. }) | Self::Exit(value) => {
                slice::from_ref(value)
            }
            Self::Return(results) => results,
            Self::TailCall(call) => &call.operands,
            Self::Trap(trap) => &trap.values,
            Self::Jump(_) => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Operand] {
        match self {
            Self::Branch { cond: value, .. } | Self::Switch(Switch { value, .. }) | Self::Exit(value) => {
                slice::from_mut(value)
            }
            Self::Return(results) => results,
            Self::TailCall(call) => &mut call.operands,
            Self::Trap(trap) => &mut trap.values,
            Self::Jump(_) => &mut [],
        }
    }

    /// Visits the registers read, in operand order.
    pub fn for_each_use(&self, visit: impl FnMut(Reg)) {
        self.operands().iter().filter_map(|operand| operand.as_reg()).for_each(visit);
    }

    /// Its name in the JSON form and in instruction counts.
    pub fn op_name(&self) -> &'static str {
        match self {
            Self::Jump(_) => "jump",
            Self::Branch { .. } => "branch",
            Self::Switch(_) => "switch",
            Self::Return(_) => "return",
            Self::TailCall(_) => "tailcall",
            Self::Exit(_) => "exit",
            Self::Trap(_) => "trap",
        }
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
