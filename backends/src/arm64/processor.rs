//! The processor as the machine layer sees it: the goals of its tiles, and its latencies.

use super::assemble::{Mnemonic, Shift};
use super::op::{Op, Test};
use super::registers;
use crate::machine::abi::{Abi, ByClass};
use crate::machine::description::{self, MAX_UNITS, Machine, Timing};
use crate::machine::mir::{self, Arg, Inst, Reg};
use crate::machine::registers::{Class, Phys, RegSet};

#[derive(Clone, Copy)]
pub struct Processor;

/// The forms in which an instruction can take a value.
///
/// Only `Reg` promises zeros above an `i32`. Whatever takes one of the others reads just 32 bits of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Reg,
    /// A register, or a constant that may fit into the instruction.
    RegOrImm,
    /// One of those, or a register that is shifted on its way in.
    Shifted,
    RegOrZero,
    /// Two registers that are multiplied on their way in.
    Product,
    /// A global or an element, to load from or store to.
    Place,
    /// Up to two registers and a constant, within a place.
    Index,
    /// 0 or 1, as a test of the flags.
    Flags,
    /// Only whether the value is not 0, as a test of the flags.
    Truth,
    Done,
}

impl description::Goal for Goal {
    const REGISTER: Self = Self::Reg;
    const EFFECT: Self = Self::Done;

    fn index(self) -> usize {
        self as usize
    }
}

/// `row + index + offset`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub row: Option<Reg>,
    pub index: Option<Reg>,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Sum(Sum),
    /// With the address that stands for the start of the array, if that is in a register of its own.
    Place(Arg, Option<Arg>),
    Shifted(Arg, Shift, u8),
    Product([Arg; 2]),
    Test(Test, [Arg; 2]),
}

#[derive(Clone, Copy)]
enum Unit {
    Alu,
    Multiplier,
    Load,
    Store,
    Float,
}

impl Machine for Processor {
    type Op = Op;
    type Goal = Goal;
    type Form = Form;

    const ABI: Abi = registers::ABI;
    const REGISTERS: ByClass = registers::BY_PREFERENCE;
    const ARRAYS: Phys = registers::ARRAYS;
    const FMOD_CLOBBERS: RegSet = RegSet::of(&Phys::all(Class::Float, [0, 1, 2, 3, 4]));

    // These and the latencies are round figures for the small cores, such as the Cortex-A53 and A55. Those run
    // instructions in order, so they are the ones that gain.
    const ISSUE_WIDTH: u8 = 2;
    const UNITS: [u8; MAX_UNITS] = [2, 1, 1, 1, 2, 0, 0, 0];

    fn register_name(reg: Phys) -> String {
        registers::name(reg)
    }

    fn timing(inst: &Inst<Op>) -> Timing {
        use Mnemonic::*;
        let (unit, latency) = match inst.op.own() {
            Some(Op::Store(_)) => (Unit::Store, 1),
            None if inst.op == mir::Op::Move && inst.def().is_none() => (Unit::Store, 1),
            Some(Op::Load(_, ty)) => (Unit::Load, 3 + u32::from(ty.is_float())),
            None if inst.args.iter().any(|arg| arg.is_memory()) => (Unit::Load, 3),
            Some(Op::Plain { mnemonic: Mul | Madd | Msub, .. }) => (Unit::Multiplier, 4),
            Some(Op::Plain { mnemonic: Smulh | Umulh, .. }) => (Unit::Multiplier, 6),
            Some(Op::Plain { mnemonic: Sdiv | Udiv, .. }) => (Unit::Multiplier, 12),
            Some(Op::Plain { mnemonic: Fdiv | Fsqrt, .. }) => (Unit::Float, 22),
            Some(Op::Plain { result, operands, .. }) if result.is_float() || operands.is_float() => {
                (Unit::Float, 4)
            }
            Some(Op::Popcnt(_) | Op::CopySign(_)) => (Unit::Float, 8),
            Some(Op::Select(_, ty)) if ty.is_float() => (Unit::Float, 4),
            Some(Op::Shifted(..) | Op::Address | Op::Set(_) | Op::Select(..)) => (Unit::Alu, 2),
            None | Some(Op::Plain { .. } | Op::Test(_)) => (Unit::Alu, 1),
        };
        Timing { unit: unit as u8, latency }
    }
}
