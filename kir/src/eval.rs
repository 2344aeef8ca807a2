//! The meaning of each computing op. The constant folder and the interpreters all call this.

use crate::ir::{Const, Type};
use crate::ops::{BinaryOp, UnaryOp};

/// The traps that the machine itself raises. A `trap` terminator brings its own reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    DivisionByZero,
    IndexOutOfRange,
    NullFunction,
    WrongSignature,
    StackOverflow,
}

impl Trap {
    /// What follows `trap: ` on stderr.
    pub const fn reason(self) -> &'static str {
        match self {
            Trap::DivisionByZero => "division by zero",
            Trap::IndexOutOfRange => "index out of range",
            Trap::NullFunction => "null function",
            Trap::WrongSignature => "wrong signature",
            Trap::StackOverflow => "stack overflow",
        }
    }
}

/// The sign bit of a float of the type `ty`.
#[inline(always)]
const fn sign_bit(ty: Type) -> u64 {
    1 << (ty.width() - 1)
}

/// Inlined, so that a caller with a fixed `op` and type pays for that op alone.
#[inline(always)]
pub fn unary(op: UnaryOp, arg: Const) -> Const {
    let (ty, bits) = (arg.ty(), arg.bits());
    let float = |value: f64| Const::float_of(ty, value);
    let count = |count: u32| Const::from_bits(ty, count.into());
    match op {
        UnaryOp::FNeg => Const::from_bits(ty, bits ^ sign_bit(ty)),
        UnaryOp::FAbs => Const::from_bits(ty, bits & !sign_bit(ty)),
        UnaryOp::Sqrt => float(arg.float().sqrt()),
        UnaryOp::Floor => float(arg.float().floor()),
        UnaryOp::Ceil => float(arg.float().ceil()),
        UnaryOp::Trunc => float(arg.float().trunc()),
        UnaryOp::Round => float(arg.float().round()),
        // Rust leaves a signalling NaN as it is, and WebAssembly wants it quiet.
        UnaryOp::Nearest if arg.float().is_nan() => float(f64::NAN),
        UnaryOp::Nearest => float(arg.float().round_ties_even()),
        UnaryOp::Clz => count(bits.leading_zeros() - (64 - ty.width())),
        UnaryOp::Ctz => count(bits.trailing_zeros().min(ty.width())),
        UnaryOp::Popcnt => count(bits.count_ones()),
        UnaryOp::SExt8 => Const::int_of(ty, (bits as i8).into()),
        UnaryOp::SExt16 => Const::int_of(ty, (bits as i16).into()),
        UnaryOp::IToF => Const::f64(arg.int() as f64),
        UnaryOp::UToF => Const::f64(bits as f64),
        UnaryOp::IToF32 => Const::f32(arg.int() as f32),
        UnaryOp::UToF32 => Const::f32(bits as f32),
        UnaryOp::FToI => Const::i64(arg.float() as i64),
        UnaryOp::ToIndex if arg.float().abs() < -(i64::MIN as f64) => Const::i64(arg.float() as i64),
        UnaryOp::ToIndex => Const::i64(i64::MIN),
        UnaryOp::FToU => Const::i64(arg.float() as u64 as i64),
        UnaryOp::FToI32 => Const::i32(arg.float() as i32),
        UnaryOp::FToU32 => Const::i32(arg.float() as u32 as i32),
        UnaryOp::Wrap => Const::from_bits(Type::I32, bits),
        UnaryOp::SExt => Const::i64(arg.int()),
        UnaryOp::ZExt => Const::from_bits(Type::I64, bits),
        UnaryOp::Demote => Const::f32(arg.float() as f32),
        UnaryOp::Promote => Const::f64(arg.float()),
        UnaryOp::ToBits => Const::from_bits(ty.int(), bits),
        UnaryOp::FromBits => Const::from_bits(ty.float(), bits),
    }
}

/// Inlined, so that a caller with a fixed `op` and type pays for that op alone.
///
/// Floats of 32 bits are worked out in 64 and then rounded. That gives the same result, since a double
/// has more than twice their digits.
#[inline(always)]
pub fn binary(op: BinaryOp, lhs: Const, rhs: Const) -> Result<Const, Trap> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let (ty, a, b) = (lhs.ty(), lhs.bits(), rhs.bits());
    let float = |f: fn(f64, f64) -> f64| Const::float_of(ty, f(lhs.float(), rhs.float()));
    let truth = |holds: bool| Const::from_bits(ty.int(), holds.into());
    let test = |f: fn(f64, f64) -> bool| truth(f(lhs.float(), rhs.float()));
    let bits = |bits: u64| Const::from_bits(ty, bits);
    let shift = |count: u64| count & u64::from(ty.width() - 1);
    Ok(match op {
        BinaryOp::FAdd => float(|a, b| a + b),
        BinaryOp::FSub => float(|a, b| a - b),
        BinaryOp::FMul => float(|a, b| a * b),
        BinaryOp::FDiv => float(|a, b| a / b),
        BinaryOp::FMod => float(fmod),
        BinaryOp::FMin => float(fmin),
        BinaryOp::FMax => float(fmax),
        BinaryOp::FMinimum => float(|a, b| if a.is_nan() || b.is_nan() { a + b } else { fmin(a, b) }),
        BinaryOp::FMaximum => float(|a, b| if a.is_nan() || b.is_nan() { a + b } else { fmax(a, b) }),
        BinaryOp::CopySign => bits(a & !sign_bit(ty) | b & sign_bit(ty)),
        BinaryOp::FEq => test(|a, b| a == b),
        BinaryOp::FNe => test(|a, b| matches!(a.partial_cmp(&b), Some(Less | Greater))),
        BinaryOp::FLt => test(|a, b| a < b),
        BinaryOp::FLe => test(|a, b| a <= b),
        BinaryOp::FUEq => test(|a, b| matches!(a.partial_cmp(&b), None | Some(Equal))),
        BinaryOp::FUNe => test(|a, b| a != b),
        BinaryOp::FULt => test(|a, b| !a.ge(&b)),
        BinaryOp::FULe => test(|a, b| !a.gt(&b)),
        BinaryOp::Add => bits(a.wrapping_add(b)),
        BinaryOp::Sub => bits(a.wrapping_sub(b)),
        BinaryOp::Mul => bits(a.wrapping_mul(b)),
        BinaryOp::Div | BinaryOp::Rem | BinaryOp::UDiv | BinaryOp::URem if b == 0 => {
            return Err(Trap::DivisionByZero);
        }
        BinaryOp::Div => Const::int_of(ty, lhs.int().wrapping_div(rhs.int())),
        BinaryOp::Rem => Const::int_of(ty, lhs.int().wrapping_rem(rhs.int())),
        BinaryOp::UDiv => bits(a / b),
        BinaryOp::URem => bits(a % b),
        BinaryOp::And => bits(a & b),
        BinaryOp::Or => bits(a | b),
        BinaryOp::Xor => bits(a ^ b),
        BinaryOp::Shl => bits(a << shift(b)),
        BinaryOp::Shr => bits(a >> shift(b)),
        BinaryOp::Sar => Const::int_of(ty, lhs.int() >> shift(b)),
        BinaryOp::RotL => bits(a << shift(b) | a >> shift(b.wrapping_neg())),
        BinaryOp::RotR => bits(a >> shift(b) | a << shift(b.wrapping_neg())),
        BinaryOp::Eq => truth(a == b),
        BinaryOp::Ne => truth(a != b),
        BinaryOp::Lt => truth(lhs.int() < rhs.int()),
        BinaryOp::Le => truth(lhs.int() <= rhs.int()),
        BinaryOp::ULt => truth(a < b),
        BinaryOp::ULe => truth(a <= b),
    })
}

/// C's `fmod`. Whole numbers, the usual case, take one integer division instead of a loop over bits.
#[inline]
pub fn fmod(a: f64, b: f64) -> f64 {
    let (whole_a, whole_b) = (a as i64, b as i64);
    // `i64::MAX` is where the conversion saturates, and it converts back to 2^63 although it is not.
    let exact = |whole: i64, x: f64| whole > 0 && whole != i64::MAX && whole as f64 == x;
    if exact(whole_a, a) && exact(whole_b, b) { (whole_a % whole_b) as f64 } else { a % b }
}

#[inline]
fn fmin(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

#[inline]
fn fmax(a: f64, b: f64) -> f64 {
    if b.is_nan() || a > b || (a == b && a.is_sign_positive()) { a } else { b }
}
