//! How many bits an integer needs. It has `k` bits if it is in `[0, 2^k)` as a signed number, so an `i32`
//! has at most 31 or else [`ANY_BITS`].

use crate::ir::{Const, Element, Type};
use crate::ops::{BinaryOp, UnaryOp};

/// Nothing is known: the value may be negative, or is no integer.
pub const ANY_BITS: u8 = 64;

pub fn const_bits(value: Const) -> u8 {
    value.as_int().map_or(ANY_BITS, |value| (i64::BITS - value.leading_zeros()) as u8)
}

/// The bits of whatever can be loaded as an `element`.
pub fn element_bits(element: Element) -> u8 {
    match element {
        Element::U8 => 8,
        Element::U16 => 16,
        _ => ANY_BITS,
    }
}

/// The bits of `op`'s result, from those of its operand.
pub fn unary_bits(op: UnaryOp, arg: u8) -> u8 {
    let kept_below = |width: u8| if arg < width { arg } else { ANY_BITS };
    match op {
        UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcnt => 7,
        UnaryOp::SExt8 => kept_below(8),
        UnaryOp::SExt16 => kept_below(16),
        UnaryOp::Wrap | UnaryOp::SExt => kept_below(32),
        UnaryOp::ZExt => arg.min(32),
        _ => ANY_BITS,
    }
}

/// The bits of `op`'s result, from the type and the bits of its operands, and the right one's value if
/// it is constant.
pub fn binary_bits(op: BinaryOp, ty: Type, lhs: u8, rhs: u8, rhs_value: Option<Const>) -> u8 {
    use BinaryOp::*;
    let width = ty.width() as u8;
    let shift = || rhs_value.map(|count| count.bits() as u8 & (width - 1));
    let bits = match op {
        FEq | FNe | FLt | FLe | FUEq | FUNe | FULt | FULe | Eq | Ne | Lt | Le | ULt | ULe => 1,
        And | URem => lhs.min(rhs),
        Or | Xor => lhs.max(rhs),
        Add => lhs.max(rhs) + 1,
        Mul => lhs + rhs,
        UDiv => lhs,
        Div if rhs < ANY_BITS => lhs,
        Rem if lhs < ANY_BITS => lhs.min(rhs),
        Shl => lhs + shift().unwrap_or(ANY_BITS),
        Sar if lhs == ANY_BITS => ANY_BITS,
        Shr | Sar => lhs.min(width).saturating_sub(shift().unwrap_or(0)),
        Sub | Div | Rem | RotL | RotR => ANY_BITS,
        FAdd | FSub | FMul | FDiv | FMod | FMin | FMax | FMinimum | FMaximum | CopySign => ANY_BITS,
    };
    if bits < width { bits } else { ANY_BITS }
}
