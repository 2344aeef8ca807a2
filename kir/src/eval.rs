//! The meaning of each computing op. The constant folder and the interpreters all call this.

use crate::ir::Const;
use crate::ops::{BinaryOp, UnaryOp};

/// The traps that the machine itself raises. A `trap` terminator brings its own reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    DivisionByZero,
    IndexOutOfRange,
    StackOverflow,
}

impl Trap {
    /// What follows `trap: ` on stderr.
    pub const fn reason(self) -> &'static str {
        match self {
            Trap::DivisionByZero => "division by zero",
            Trap::IndexOutOfRange => "index out of range",
            Trap::StackOverflow => "stack overflow",
        }
    }
}

/// Inlined, so that a caller with a fixed `op` pays for that op alone.
#[inline(always)]
pub fn unary(op: UnaryOp, arg: Const) -> Const {
    use Const::{Float, Int};
    match op {
        UnaryOp::FNeg => Float(-arg.float()),
        UnaryOp::FAbs => Float(arg.float().abs()),
        UnaryOp::Sqrt => Float(arg.float().sqrt()),
        UnaryOp::Floor => Float(arg.float().floor()),
        UnaryOp::Ceil => Float(arg.float().ceil()),
        UnaryOp::Trunc => Float(arg.float().trunc()),
        UnaryOp::Round => Float(arg.float().round()),
        UnaryOp::IToF => Float(arg.int() as f64),
        UnaryOp::FToI => Int(arg.float() as i64),
    }
}

/// Inlined, so that a caller with a fixed `op` pays for that op alone.
#[inline(always)]
pub fn binary(op: BinaryOp, lhs: Const, rhs: Const) -> Result<Const, Trap> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let float = |f: fn(f64, f64) -> f64| Const::Float(f(lhs.float(), rhs.float()));
    let test = |f: fn(f64, f64) -> bool| Const::Int(f(lhs.float(), rhs.float()).into());
    let int = |f: fn(i64, i64) -> i64| Const::Int(f(lhs.int(), rhs.int()));
    Ok(match op {
        BinaryOp::FAdd => float(|a, b| a + b),
        BinaryOp::FSub => float(|a, b| a - b),
        BinaryOp::FMul => float(|a, b| a * b),
        BinaryOp::FDiv => float(|a, b| a / b),
        BinaryOp::FMod => float(fmod),
        BinaryOp::FMin => float(fmin),
        BinaryOp::FMax => float(fmax),
        BinaryOp::FEq => test(|a, b| a == b),
        BinaryOp::FNe => test(|a, b| matches!(a.partial_cmp(&b), Some(Less | Greater))),
        BinaryOp::FLt => test(|a, b| a < b),
        BinaryOp::FLe => test(|a, b| a <= b),
        BinaryOp::FUEq => test(|a, b| matches!(a.partial_cmp(&b), None | Some(Equal))),
        BinaryOp::FUNe => test(|a, b| a != b),
        BinaryOp::FULt => test(|a, b| !a.ge(&b)),
        BinaryOp::FULe => test(|a, b| !a.gt(&b)),
        BinaryOp::Add => int(i64::wrapping_add),
        BinaryOp::Sub => int(i64::wrapping_sub),
        BinaryOp::Mul => int(i64::wrapping_mul),
        BinaryOp::Div | BinaryOp::Rem if rhs.int() == 0 => return Err(Trap::DivisionByZero),
        BinaryOp::Div => int(i64::wrapping_div),
        BinaryOp::Rem => int(i64::wrapping_rem),
        BinaryOp::And => int(|a, b| a & b),
        BinaryOp::Or => int(|a, b| a | b),
        BinaryOp::Xor => int(|a, b| a ^ b),
        BinaryOp::Shl => int(|a, b| a << (b & 63)),
        BinaryOp::Shr => int(|a, b| (a as u64 >> (b & 63)) as i64),
        BinaryOp::Sar => int(|a, b| a >> (b & 63)),
        BinaryOp::Eq => int(|a, b| (a == b).into()),
        BinaryOp::Ne => int(|a, b| (a != b).into()),
        BinaryOp::Lt => int(|a, b| (a < b).into()),
        BinaryOp::Le => int(|a, b| (a <= b).into()),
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
