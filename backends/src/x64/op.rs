//! The operations of x86 in machine IR, and what each asks of the registers.

use std::fmt;

use kir::ir::{Element, Type};
use kir::ops::BinaryOp;

use super::registers::{RAX, RCX, RDX};
use crate::machine::mir::Operation;
use crate::machine::registers::{Phys, RegSet};

/// How much of its operands an operation reads. One that writes 32 bits of a general register clears the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Dword,
    Qword,
}

impl Size {
    pub const fn of(ty: Type) -> Self {
        if ty.width() == 32 { Size::Dword } else { Size::Qword }
    }

    pub const fn bits(self) -> i32 {
        32 << self as i32
    }

    pub const fn float(self) -> Type {
        [Type::F32, Type::F64][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Reads an element from memory, or from the low bytes of a general register, and extends it.
    Load(Element, Size),
    Store(Element),
    /// The address of its operand.
    Address,
    Int(IntOp, Size),
    /// A rotation by a register, or a shift without BMI2, which want the count in `cl`.
    ShiftByCl(IntOp, Size),
    Neg(Size),
    Count(Count, Size),
    /// `index * scale + offset`, plus `base` if the operands are `index, base`.
    Lea {
        size: Size,
        scale: u8,
        offset: i32,
    },
    /// The upper half of the product of 64 bits.
    MulHigh(Sign),
    /// As in KIR. A guard has ruled out a divisor of zero.
    Div(Sign, Size),
    Rem(Sign, Size),
    /// What a guard or a branch asks.
    Test(Test),
    /// 1 if the test holds, and else 0.
    Set(Test),
    /// The third operand if the test of the first two holds, and else the fourth.
    Select(Test, Size),
    Float(FloatOp, Size),
    Bits(BitOp),
    /// All ones if the predicate holds, and else all zeros: a *mask*.
    Compare(Predicate, Size),
    /// `mask, then, otherwise`.
    Blend(Size),
    Sqrt(Size),
    Round(Rounding, Size),
    IntToFloat {
        from: Size,
        to: Size,
    },
    /// What does not fit gives the least integer, unless it `saturates` as `ftoi` does.
    FloatToInt {
        from: Size,
        to: Size,
        saturates: bool,
    },
    /// From the other float type to the one of this size.
    Resize(Size),
    /// Copies bits to a register of the other class.
    MoveBits(Size),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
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
    Rol,
    Ror,
}

impl IntOp {
    pub fn of(op: BinaryOp) -> Self {
        match op {
            BinaryOp::Add => Self::Add,
            BinaryOp::Sub => Self::Sub,
            BinaryOp::Mul => Self::Mul,
            BinaryOp::And => Self::And,
            BinaryOp::Or => Self::Or,
            BinaryOp::Xor => Self::Xor,
            BinaryOp::Shl => Self::Shl,
            BinaryOp::Shr => Self::Shr,
            BinaryOp::Sar => Self::Sar,
            BinaryOp::RotL => Self::Rol,
            BinaryOp::RotR => Self::Ror,
            other => unreachable!("`{}` is not one instruction on integers", other.name()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Lzcnt,
    Tzcnt,
    Popcnt,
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
    /// The low 32 bits of each, side by side.
    Unpack,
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
    Nearest = 8,
    Down = 9,
    Up = 10,
    TowardZero = 11,
}

/// The instruction that sets the flags from two operands, and what is asked of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test(pub Comparison, pub Size, pub Cond);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Cmp,
    Test,
    Ucomis,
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
        let opposite = match self.2 {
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
        Test(self.0, self.1, opposite)
    }
}

impl Op {
    pub fn is_commutative(self) -> bool {
        match self {
            Op::Int(op, _) => matches!(op, IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor),
            Op::Float(op, _) => matches!(op, FloatOp::Add | FloatOp::Mul),
            Op::Bits(op) => matches!(op, BitOp::And | BitOp::Or | BitOp::Xor),
            _ => false,
        }
    }
}

impl Operation for Op {
    fn clobbers(self) -> RegSet {
        match self {
            Op::ShiftByCl(..) => RegSet::one(RCX),
            Op::MulHigh(_) | Op::Div(..) | Op::Rem(..) => RegSet::one(RAX) | RegSet::one(RDX),
            _ => RegSet::EMPTY,
        }
    }

    fn fixed_operand(self) -> Option<Phys> {
        matches!(self, Op::Div(..) | Op::Rem(..)).then_some(RAX)
    }

    fn fixed_result(self) -> Option<Phys> {
        match self {
            Op::Div(..) => Some(RAX),
            Op::MulHigh(_) | Op::Rem(..) => Some(RDX),
            _ => None,
        }
    }

    fn can_read_slot(self, position: usize) -> bool {
        match self {
            Op::Lea { .. } | Op::Bits(_) | Op::Blend(_) | Op::MoveBits(_) | Op::FloatToInt { .. } => false,
            Op::Test(_) | Op::Set(_) | Op::Select(..) | Op::Compare(..) => position > 0,
            _ => true,
        }
    }

    fn can_fault(self) -> bool {
        matches!(self, Op::Div(..) | Op::Rem(..))
    }
}

fn lower(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

/// `name`, with 32 after it if that is its size.
fn sized(name: impl fmt::Display, size: Size) -> String {
    format!("{name}{}", if size == Size::Dword { "32" } else { "" })
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", sized(lower(self.0), self.1), lower(self.2))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signed = |sign, name| format!("{}{name}", if sign == Sign::Unsigned { "u" } else { "" });
        f.write_str(&match *self {
            Op::Load(element, _) => format!("load.{element}"),
            Op::Store(element) => format!("store.{element}"),
            Op::Address => "address".into(),
            Op::Int(op, size) | Op::ShiftByCl(op, size) => sized(lower(op), size),
            Op::Neg(size) => sized("neg", size),
            Op::Count(count, size) => sized(lower(count), size),
            Op::Lea { size, scale, offset } => format!("{} *{scale}{offset:+}", sized("lea", size)),
            Op::MulHigh(sign) => signed(sign, "mulhigh"),
            Op::Div(sign, size) => sized(signed(sign, "div"), size),
            Op::Rem(sign, size) => sized(signed(sign, "rem"), size),
            Op::Test(test) => test.to_string(),
            Op::Set(test) => format!("set {test}"),
            Op::Select(test, size) => format!("{} {test}", sized("select", size)),
            Op::Float(op, size) => format!("f{}", sized(lower(op), size)),
            Op::Bits(op) => format!("f{}", lower(op)),
            Op::Compare(predicate, size) => format!("{}.{}", sized("mask", size), lower(predicate)),
            Op::Blend(size) => sized("blend", size),
            Op::Sqrt(size) => sized("sqrt", size),
            Op::Round(rounding, size) => format!("{}.{}", sized("round", size), lower(rounding)),
            Op::IntToFloat { to, .. } => sized("itof", to),
            Op::FloatToInt { saturates: false, .. } => "toindex".into(),
            Op::FloatToInt { to, .. } => sized("ftoi", to),
            Op::Resize(size) => if size == Size::Dword { "demote" } else { "promote" }.into(),
            Op::MoveBits(size) => sized("bits", size),
        })
    }
}
