//! The operations of ARM64 in machine IR. None needs a particular register.

use std::fmt;

use kir::ir::{Element, Type};

use super::assemble::{Cond, Mnemonic, Shift};
use crate::machine::mir::Operation;

/// An operand that is a constant becomes an immediate, which its tile has found to fit, or else the zero register.
/// An instruction that writes 32 bits of a general register clears the rest.
///
/// An element may have one more operand, which comes last: the address that stands for the start of its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Reads an element, and extends it to the type.
    Load(Element, Type),
    Store(Element),
    /// The address of an element.
    Address,
    /// Just that instruction.
    Plain {
        mnemonic: Mnemonic,
        result: Type,
        operands: Type,
    },
    /// One that first shifts its second operand.
    Shifted(Mnemonic, Type, Shift, u8),
    Popcnt(Type),
    CopySign(Type),
    /// What a guard or a branch asks.
    Test(Test),
    /// 1 if the test holds, and else 0.
    Set(Test),
    /// The third operand if the test of the first two holds, and else the fourth.
    Select(Test, Type),
}

/// How the flags are set from two operands of a type, and what is asked of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test(pub Comparison, pub Type, pub Cond);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Cmp,
    Tst,
    /// A NaN makes it say "less", "above" and "unequal", but not "minus".
    Fcmp,
    /// The same, but a NaN makes it say "equal". No one condition tells that otherwise.
    Ordered,
    /// Compares the magnitude of the first.
    Magnitude,
}

impl Test {
    pub const fn negated(self) -> Self {
        Self(self.0, self.1, self.2.negated())
    }
}

impl Operation for Op {
    /// With four registers, a selection would need more than the allocator is sure to have.
    fn can_read_slot(self, position: usize) -> bool {
        matches!(self, Op::Select(..)) && position == 3
    }

    fn is_address(self) -> bool {
        self == Op::Address
    }
}

/// What follows the name of an operation on 32 bits.
fn width(ty: Type) -> &'static str {
    if ty.width() == 32 { "32" } else { "" }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}.{}", format!("{:?}", self.0).to_lowercase(), width(self.1), self.2)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Op::Load(element, _) => write!(f, "load.{element}"),
            Op::Store(element) => write!(f, "store.{element}"),
            Op::Address => f.write_str("address"),
            Op::Plain { mnemonic, result, .. } => write!(f, "{mnemonic}{}", width(result)),
            Op::Shifted(mnemonic, ty, shift, count) => write!(f, "{mnemonic}{}.{shift}{count}", width(ty)),
            Op::Popcnt(ty) => write!(f, "popcnt{}", width(ty)),
            Op::CopySign(ty) => write!(f, "copysign{}", width(ty)),
            Op::Test(test) => write!(f, "{test}"),
            Op::Set(test) => write!(f, "set {test}"),
            Op::Select(test, ty) => write!(f, "select{} {test}", width(ty)),
        }
    }
}
