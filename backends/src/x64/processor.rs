//! The processor as the machine layer sees it: its features, the goals of its tiles, and its latencies.

use super::op::{FloatOp, IntOp, Op, Size, Test};
use super::registers::{self, RAX, RDX};
use crate::machine::abi::{Abi, ByClass};
use crate::machine::description::{self, MAX_UNITS, Machine, Timing};
use crate::machine::mir::{self, Arg, Inst, Reg};
use crate::machine::registers::{Phys, RegSet};

#[derive(Clone, Copy, Default)]
pub struct Processor {
    /// Implies SSE4.1, which rounds.
    pub has_avx: bool,
    /// Shifts by any register, and the counts of bits.
    pub has_bmi: bool,
}

impl Processor {
    #[cfg(target_arch = "x86_64")]
    pub fn of_host() -> Self {
        use std::arch::is_x86_feature_detected as has;
        Self {
            has_avx: has!("avx"),
            has_bmi: has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt"),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn of_host() -> Self {
        Self::default()
    }
}

/// The forms in which an instruction can take a value.
///
/// Only `Reg` promises zeros above an `i32`. Whatever takes one of the others reads just 32 bits of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Reg,
    Imm,
    /// Memory of the value's own size.
    Mem,
    RegOrMem,
    RegOrImm,
    /// A register, memory or an immediate.
    Any,
    /// A global or an element, to load from or store to.
    Place,
    /// A register plus a constant, within a place.
    Index,
    /// A register times 2, 4 or 8.
    Scaled,
    /// A sum that `lea` can compute.
    Address,
    /// 0 or 1, as a test of the flags.
    Flags,
    /// Only whether the value is not 0, as a test of the flags.
    Truth,
    /// 0 or 1, as the low 32 or 64 bits of an `xmm` register.
    Mask,
    Done,
}

impl description::Goal for Goal {
    const REGISTER: Self = Self::Reg;
    const EFFECT: Self = Self::Done;

    fn index(self) -> usize {
        self as usize
    }
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub scale: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Sum(Sum),
    Test(Test, [Arg; 2]),
    Mask(Arg, Size),
}

#[derive(Clone, Copy)]
enum Unit {
    Alu,
    Multiplier,
    Divider,
    Load,
    Store,
    FloatAdder,
    FloatMultiplier,
}

const LOAD_LATENCY: u32 = 5;

impl Machine for Processor {
    type Op = Op;
    type Goal = Goal;
    type Form = Form;

    const ABI: Abi = registers::ABI;
    const REGISTERS: ByClass = registers::BY_PREFERENCE;
    const ARRAYS: Phys = registers::ARRAYS;
    const FMOD_CLOBBERS: RegSet = RegSet::of(&[RAX, RDX, Phys::float(0), Phys::float(1)]);

    // They reorder instructions by themselves.
    const GAINS_FROM_SCHEDULING: bool = false;
    // Their instructions take immediates and memory.
    const GAINS_FROM_HOISTING: bool = false;
    // These and the latencies are round figures for the large x86 cores of the last ten years.
    const ISSUE_WIDTH: u8 = 4;
    const UNITS: [u8; MAX_UNITS] = [4, 1, 1, 2, 1, 2, 2, 0];

    fn register_name(reg: Phys) -> String {
        registers::name(reg)
    }

    fn timing(inst: &Inst<Op>) -> Timing {
        let timing = |unit: Unit, latency| Timing { unit: unit as u8, latency };
        let (unit, latency) = match inst.op.own() {
            Some(Op::Store(_)) => return timing(Unit::Store, 1),
            None if inst.op == mir::Op::Move && inst.def().is_none() => return timing(Unit::Store, 1),
            None | Some(Op::Load(..)) if inst.args.iter().any(|arg| arg.is_memory()) => {
                return timing(Unit::Load, LOAD_LATENCY);
            }
            Some(Op::Address) => return timing(Unit::Alu, 1),
            Some(Op::Int(IntOp::Mul, _) | Op::MulHigh(_) | Op::Count(..)) => (Unit::Multiplier, 3),
            Some(Op::Div(..) | Op::Rem(..)) => (Unit::Divider, 18),
            Some(Op::Set(_) | Op::Select(..)) => (Unit::Alu, 2),
            Some(Op::Float(FloatOp::Mul, _)) => (Unit::FloatMultiplier, 3),
            Some(Op::Float(FloatOp::Div, _) | Op::Sqrt(_)) => (Unit::Divider, 15),
            Some(Op::Float(..) | Op::Compare(..)) => (Unit::FloatAdder, 3),
            Some(Op::Bits(_) | Op::Blend(_)) => (Unit::FloatMultiplier, 1),
            Some(
                Op::Round(..)
                | Op::IntToFloat { .. }
                | Op::FloatToInt { .. }
                | Op::Resize(_)
                | Op::MoveBits(_),
            ) => (Unit::FloatAdder, 5),
            None
            | Some(
                Op::Load(..) | Op::Int(..) | Op::ShiftByCl(..) | Op::Neg(_) | Op::Lea { .. } | Op::Test(_),
            ) => (Unit::Alu, 1),
        };
        // The address of a constant or a global is known early, so only an element's load adds to a path.
        let waits = inst.args.iter().any(|arg| matches!(arg, Arg::Indexed(..)));
        timing(unit, latency + if waits { LOAD_LATENCY } else { 0 })
    }

    fn overwritten_operands(&self, op: Op) -> &'static [usize] {
        match op {
            Op::Float(..) | Op::Bits(_) | Op::Compare(..) | Op::Sqrt(_) if self.has_avx => &[],
            _ if op.is_commutative() => &[0, 1],
            Op::Int(..) | Op::Neg(_) | Op::Float(..) | Op::Bits(_) | Op::Compare(..) | Op::Sqrt(_) => &[0],
            Op::Select(..) => &[2, 3],
            _ => &[],
        }
    }
}
