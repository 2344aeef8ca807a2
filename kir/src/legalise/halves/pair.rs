//! An `i64` as its two halves, and the ways from one to the other.

use crate::analysis::Interval;
use crate::ir::*;
use crate::legalise::writer::{Writer, int};
use crate::ops::BinaryOp::{self, *};
use crate::ops::UnaryOp::*;

pub(super) const ZERO: Operand = word(0);

pub(super) const fn word(value: i32) -> Operand {
    Operand::Const(Const::i32(value))
}

#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub low: Operand,
    pub high: Operand,
    pub bounds: Interval,
}

/// Whether the low half tells the value, if it is taken as signed.
pub(super) fn is_short(bounds: Interval) -> bool {
    bounds.unless_wrapped(Type::I32).is_some()
}

/// As [`Writer::binary`], and it knows more of zeros, which many high halves are.
pub(super) fn apply(writer: &mut Writer, op: BinaryOp, a: Operand, b: Operand) -> Operand {
    match (op, a == ZERO, b == ZERO) {
        (And | Mul, true, _) | (And | Mul | ULt, _, true) | (Shl | Shr | Sar, true, _) => ZERO,
        (Add | Or | Xor, true, _) => b,
        (Or | Sar, _, true) => a,
        _ => writer.binary(op, a, b),
    }
}

impl Pair {
    /// `high` is left out if the bounds tell it.
    pub fn new(writer: &mut Writer, low: Operand, high: Operand, bounds: Interval) -> Self {
        let high = match bounds {
            Interval { low: 0.., high: ..=0xffff_ffff, .. } => ZERO,
            _ if is_short(bounds) => writer.binary(Sar, low, word(31)),
            _ => high,
        };
        Self { low, high, bounds }
    }

    pub fn split(writer: &mut Writer, whole: Operand) -> [Operand; 2] {
        let shifted = writer.binary(Sar, whole, int(32));
        [whole, shifted].map(|half| writer.unary(Wrap, half))
    }

    pub fn joined(self, writer: &mut Writer) -> Operand {
        if is_short(self.bounds) {
            return writer.unary(SExt, self.low);
        }
        let (low, high) = (writer.unary(ZExt, self.low), writer.unary(SExt, self.high));
        let shifted = writer.binary(Shl, high, int(32));
        writer.binary(Or, low, shifted)
    }

    /// Is 0 just if the value is.
    pub fn condition(self, writer: &mut Writer) -> Operand {
        if is_short(self.bounds) { self.low } else { apply(writer, Or, self.low, self.high) }
    }

    /// The value as an index or a count. One of over 32 bits stays out of range.
    pub fn index(self, writer: &mut Writer) -> Operand {
        if self.high == ZERO { self.low } else { writer.select(self.high, word(-1), self.low) }
    }

    /// The value for a switch. One of over 32 bits becomes the least, which no key is.
    pub fn key(self, writer: &mut Writer) -> Operand {
        if is_short(self.bounds) {
            return self.low;
        }
        let sign = writer.binary(Sar, self.low, word(31));
        let fits = writer.binary(Eq, sign, self.high);
        writer.select(fits, self.low, word(i32::MIN))
    }

    /// Rounds once, since both terms are exact.
    pub fn float(self, writer: &mut Writer, is_signed: bool) -> Operand {
        if is_short(self.bounds) && (is_signed || self.high == ZERO) {
            return writer.unary(IToF, self.low);
        }
        let (low, high) =
            (writer.unary(UToF, self.low), writer.unary(if is_signed { IToF } else { UToF }, self.high));
        let scaled = writer.binary(FMul, high, Operand::float(2f64.powi(32)));
        writer.binary(FAdd, scaled, low)
    }
}
