//! Machine models: how many instructions start in a cycle, on which units, and how long each takes.

use crate::x64::mir::{FloatOp, Inst, IntOp, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Alu,
    Multiplier,
    Divider,
    Load,
    Store,
    FloatAdder,
    FloatMultiplier,
}

pub const UNIT_COUNT: usize = Unit::FloatMultiplier as usize + 1;

/// The unit that an instruction starts on, and the cycles until its result can be used.
#[derive(Clone, Copy, Debug)]
pub struct Timing(pub Unit, pub u32);

pub struct Model {
    pub issue_width: u8,
    /// How many there are of each [`Unit`]. Each can start an instruction in every cycle.
    pub units: [u8; UNIT_COUNT],
    pub simple: Timing,
    pub conditional: Timing,
    pub multiply: Timing,
    pub divide: Timing,
    pub load: Timing,
    pub store: Timing,
    pub float_add: Timing,
    pub float_multiply: Timing,
    pub float_divide: Timing,
    pub float_logic: Timing,
    pub convert: Timing,
}

/// Round figures for the large x86 cores of the last ten years.
pub const MODERN: Model = Model {
    issue_width: 4,
    units: [4, 1, 1, 2, 1, 2, 2],
    simple: Timing(Unit::Alu, 1),
    conditional: Timing(Unit::Alu, 2),
    multiply: Timing(Unit::Multiplier, 3),
    divide: Timing(Unit::Divider, 18),
    load: Timing(Unit::Load, 5),
    store: Timing(Unit::Store, 1),
    float_add: Timing(Unit::FloatAdder, 3),
    float_multiply: Timing(Unit::FloatMultiplier, 3),
    float_divide: Timing(Unit::Divider, 15),
    float_logic: Timing(Unit::FloatMultiplier, 1),
    convert: Timing(Unit::FloatAdder, 5),
};

impl Model {
    pub fn timing(&self, inst: &Inst) -> Timing {
        let loads = inst.args.iter().any(|arg| arg.is_memory());
        let Timing(unit, latency) = match inst.op {
            Op::Mov if inst.def().is_none() => return self.store,
            Op::Mov if loads => return self.load,
            Op::Int(IntOp::Mul) | Op::MulHigh => self.multiply,
            Op::Div | Op::Rem => self.divide,
            Op::Set(_) | Op::Select(_) => self.conditional,
            Op::Float(FloatOp::Mul) => self.float_multiply,
            Op::Float(FloatOp::Div) | Op::Sqrt => self.float_divide,
            Op::Float(_) | Op::Compare(_) => self.float_add,
            Op::Bits(_) | Op::Blend => self.float_logic,
            Op::Round(_) | Op::IntToFloat | Op::FloatToInt | Op::Transfer => self.convert,
            _ => self.simple,
        };
        // The address of a constant or a global is known early, so only an element's load adds to a path.
        let waits = inst.args.iter().any(|arg| arg.is_memory() && arg.reg().is_some());
        Timing(unit, latency + if waits { self.load.1 } else { 0 })
    }
}
