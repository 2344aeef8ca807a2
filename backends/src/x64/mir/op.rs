//! The operations of machine IR, and what each asks of the registers.

use kir::eval::Trap;
use kir::ir::{ExternId, FuncId};

use crate::x64::registers::{INT_ARGUMENTS, Phys, RAX, RCX, RDX, RegSet, xmm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Takes the parameter that came in this register.
    Param(Phys),
    /// Copies, loads or stores.
    Mov,
    Int(IntOp),
    /// A shift by a register on a processor without BMI2, which wants the count in `cl`.
    ShiftByCl(IntOp),
    Neg,
    /// `index * scale + offset`, plus `base` if the operands are `index, base`.
    Lea {
        scale: u8,
        offset: i32,
    },
    /// The upper half of the signed product.
    MulHigh,
    /// As in KIR. A `Guard` has ruled out a divisor of zero.
    Div,
    Rem,
    /// 1 if the test holds, and else 0.
    Set(Test),
    /// The third operand if the test of the first two holds, and else the fourth.
    Select(Test),
    Float(FloatOp),
    Bits(BitOp),
    /// All ones if the predicate holds, and else all zeros: a *mask*.
    Compare(Predicate),
    /// `mask, then, otherwise`.
    Blend,
    Sqrt,
    Round(Rounding),
    IntToFloat,
    FloatToInt,
    /// Copies bits to a register of the other class.
    Transfer,
    /// Traps if the test holds.
    Guard(Test, Trap),
    Call(Call),

    Jump,
    /// To the first successor if the test holds, and else to the second.
    Branch(Test),
    /// To the successor that the operand numbers.
    Table,
    Return(Phys),
    Exit,
    /// With the reason that this KIR block's terminator gives.
    Trap(kir::ir::BlockId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Sar,
}

/// `Min` and `Max` are x86's: they give the second operand unless the first is less, or greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

/// On `xmm` registers. They read 16 bytes, so the only memory that they take is a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitOp {
    And,
    /// Inverts the first operand.
    AndNot,
    Or,
    Xor,
}

/// The immediates of `cmpsd`. Those from 8 need AVX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Eq = 0,
    Lt = 1,
    Le = 2,
    Unordered = 3,
    NotEq = 4,
    NotLt = 5,
    NotLe = 6,
    Ordered = 7,
    UnorderedOrEq = 8,
    NotGe = 9,
    NotGt = 10,
    OrderedNotEq = 12,
}

/// The immediates of `roundsd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down = 9,
    Up = 10,
    TowardZero = 11,
}

/// The instruction that sets the flags from two operands, and what is asked of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test(pub Comparison, pub Cond);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Cmp,
    Test,
    Ucomisd,
}

/// x86's conditions, and two that take a pair of flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    E,
    Ne,
    L,
    Ge,
    Le,
    G,
    B,
    Ae,
    Be,
    A,
    /// `ucomisd` sets ZF for NaN too, so equality also asks that PF be clear.
    Equal,
    Unequal,
}

impl Test {
    pub const fn negated(self) -> Self {
        use Cond::*;
        let opposite = match self.1 {
            E => Ne,
            Ne => E,
            L => Ge,
            Ge => L,
            Le => G,
            G => Le,
            B => Ae,
            Ae => B,
            Be => A,
            A => Be,
            Equal => Unequal,
            Unequal => Equal,
        };
        Test(self.0, opposite)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Func(FuncId),
    Extern(ExternId),
    GetC,
    PutC,
    PutF,
    FMod,
}

/// Its operands are the arguments that go in registers, the integers first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub target: Target,
    pub int_count: u8,
    pub result: Phys,
    /// What the callee may write.
    pub clobbers: RegSet,
}

impl Call {
    /// Where each operand goes.
    pub fn argument_registers(self) -> impl Iterator<Item = Phys> {
        INT_ARGUMENTS.into_iter().take(self.int_count.into()).chain((0..8).map(xmm))
    }
}

impl Op {
    /// The registers that it destroys, after it has read its operands and before it writes.
    pub fn clobbers(self) -> RegSet {
        match self {
            Op::ShiftByCl(_) => RegSet::of(&[RCX]),
            Op::MulHigh | Op::Div | Op::Rem => RegSet::of(&[RAX, RDX]),
            Op::Call(call) => call.clobbers,
            _ => RegSet::EMPTY,
        }
    }

    /// The register from which its result is copied.
    pub fn fixed_result(self) -> Option<Phys> {
        match self {
            Op::Param(reg) | Op::Call(Call { result: reg, .. }) => Some(reg),
            Op::Div => Some(RAX),
            Op::MulHigh | Op::Rem => Some(RDX),
            _ => None,
        }
    }

    pub fn can_write_memory(self) -> bool {
        matches!(self, Op::Param(_) | Op::Mov | Op::Call(_))
    }

    /// Whether the operand at `position` may be a word of memory.
    pub fn can_read_memory(self, position: usize) -> bool {
        match self {
            Op::Lea { .. } | Op::Bits(_) | Op::Blend | Op::Transfer | Op::FloatToInt | Op::Table => false,
            Op::Set(_) | Op::Select(_) | Op::Guard(..) | Op::Branch(_) | Op::Compare(_) => position > 0,
            _ => true,
        }
    }

    /// Whether it has to stay although nothing reads its result.
    pub fn has_effect(self) -> bool {
        matches!(self, Op::Call(call) if call.target != Target::FMod)
    }

    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Jump | Op::Branch(_) | Op::Table | Op::Return(_) | Op::Exit | Op::Trap(_))
    }

    pub fn is_commutative(self) -> bool {
        match self {
            Op::Int(op) => matches!(op, IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor),
            Op::Float(op) => matches!(op, FloatOp::Add | FloatOp::Mul),
            Op::Bits(op) => op != BitOp::AndNot,
            _ => false,
        }
    }

    /// The operands that save a copy if they share the result's register.
    pub fn overwritten_operands(self, has_avx: bool) -> &'static [usize] {
        match self {
            Op::Float(_) | Op::Bits(_) | Op::Compare(_) | Op::Sqrt if has_avx => &[],
            _ if self.is_commutative() => &[0, 1],
            Op::Int(_) | Op::Neg | Op::Float(_) | Op::Bits(_) | Op::Compare(_) | Op::Sqrt => &[0],
            Op::Select(_) => &[2, 3],
            _ => &[],
        }
    }
}
