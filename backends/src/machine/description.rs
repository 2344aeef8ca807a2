//! What the layer has to know of a machine, besides its tiles.

use std::fmt::Debug;

use super::abi::{Abi, ByClass};
use super::mir::{Inst, Operation};
use super::registers::{Phys, RegSet};

pub const MAX_UNITS: usize = 8;
pub const MAX_GOALS: usize = 16;

/// A form in which an instruction can take a value, such as a register or an address.
pub trait Goal: Copy + Eq + Debug + 'static {
    const REGISTER: Self;
    /// No value: the tree is there for its effect.
    const EFFECT: Self;

    /// Below [`MAX_GOALS`].
    fn index(self) -> usize;
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The kind of unit that the instruction starts on, as an index into [`Machine::UNITS`].
    pub unit: u8,
    /// The cycles until its result can be used.
    pub latency: u32,
}

/// A value of this type holds what differs between the processors of one architecture.
pub trait Machine: Sized + 'static {
    type Op: Operation;
    type Goal: Goal;
    /// What one tile hands to another that is no operand yet, such as half an address.
    type Form: Copy + Debug;

    const ABI: Abi;
    /// The registers that can be allocated, in order of preference.
    const REGISTERS: ByClass;
    /// The one of them that is set aside to point at the arrays, in a module that has any.
    const ARRAYS: Phys;
    /// What its own routine for `fmod` may write. The runtime's others may write what a C function may.
    const FMOD_CLOBBERS: RegSet = Self::ABI.clobbered_by_c;
    /// Whether the order of instructions matters to its speed. If not, schedules are worked out only to be shown and checked.
    const GAINS_FROM_SCHEDULING: bool = true;
    /// Whether constants and addresses take instructions of their own, which are worth keeping out of loops.
    const GAINS_FROM_HOISTING: bool = true;
    /// How many instructions can start in a cycle.
    const ISSUE_WIDTH: u8;
    /// How many units there are of each kind. Each can start an instruction in every cycle.
    const UNITS: [u8; MAX_UNITS];

    fn register_name(reg: Phys) -> String;

    fn timing(inst: &Inst<Self::Op>) -> Timing;

    /// The operands that save a copy if they share the result's register.
    fn overwritten_operands(&self, _op: Self::Op) -> &'static [usize] {
        &[]
    }
}
