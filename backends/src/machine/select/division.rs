//! Divides by a constant with a multiplication (Granlund and Montgomery, "Division by invariant integers using
//! multiplication"). Each sequence is exact for every dividend and has no branch.

use kir::ir::{Const, Type};
use kir::ops::BinaryOp::{self, Add, And, Mul, Sar, Shl, Shr, Sub};

use super::builder::Builder;
use super::tile::Match;
use crate::machine::description::Machine;
use crate::machine::mir::Arg;

/// The instructions that the sequences are made of. Every [`Arg`] here is a register.
pub trait Arithmetic: Machine {
    /// `op` is `add` or `sub`.
    fn combine(b: &mut Builder<Self>, op: BinaryOp, ty: Type, lhs: Arg, rhs: Arg) -> Arg;

    /// `op` is `and`, `mul` or a shift.
    fn with_constant(b: &mut Builder<Self>, op: BinaryOp, lhs: Arg, rhs: Const) -> Arg;

    /// The upper half of the product of 64 bits.
    fn mul_high(b: &mut Builder<Self>, is_signed: bool, value: Arg, multiplier: Const) -> Arg;

    fn negate(b: &mut Builder<Self>, ty: Type, value: Arg) -> Arg;

    /// From `i32` to `i64`.
    fn sign_extend(b: &mut Builder<Self>, value: Arg) -> Arg;

    /// `from - value * factor`.
    fn subtract_multiple(b: &mut Builder<Self>, from: Arg, value: Arg, factor: Const) -> Arg {
        let product = Self::with_constant(b, Mul, value, factor);
        Self::combine(b, Sub, factor.ty(), from, product)
    }
}

/// What is known of a dividend.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dividend {
    Signed,
    /// Signed, but not negative.
    Natural,
    /// Natural, and below 2^31.
    Small,
    Unsigned,
}

/// The multiplier and the shift that divide a signed word by `divisor`, which is no power of two (section 5).
fn reciprocal(divisor: u64) -> (u64, u32) {
    let log = divisor.ilog2() + 1;
    let scaled = |precision: u32| (1u128 << (63 + precision)) / u128::from(divisor) + 1;
    let error = scaled(log - 1) * u128::from(divisor) - (1 << (62 + log));
    let precision = if error <= 1 << (log - 1) { log - 1 } else { log };
    (scaled(precision) as u64, precision - 1)
}

fn word(bits: u64) -> Const {
    Const::from_bits(Type::I64, bits)
}

impl<M: Arithmetic> Builder<'_, M> {
    /// For a tile of any division or remainder, of a register by a constant that is not 0.
    pub fn divide_by_constant(&mut self, m: &Match<M::Form>) -> Arg {
        let (op, ty, dividend, divisor) = (m.binary(), m.node.ty, m.arg(0), m.constant(1));
        let kind = match op {
            BinaryOp::UDiv | BinaryOp::URem => Dividend::Unsigned,
            _ if m.node.dividend_bits < 32 => Dividend::Small,
            _ if m.node.dividend_bits < 64 => Dividend::Natural,
            _ => Dividend::Signed,
        };
        let is_negative = kind != Dividend::Unsigned && divisor.int() < 0;
        let magnitude = if is_negative { divisor.int().unsigned_abs() } else { divisor.bits() };
        if matches!(op, BinaryOp::Rem | BinaryOp::URem) {
            return self.remainder(kind, ty, dividend, magnitude);
        }
        let quotient = self.quotient(kind, ty, dividend, magnitude);
        if is_negative { M::negate(self, ty, quotient) } else { quotient }
    }

    fn shifted(&mut self, op: BinaryOp, ty: Type, value: Arg, count: u32) -> Arg {
        if count == 0 { value } else { M::with_constant(self, op, value, Const::int_of(ty, count.into())) }
    }

    fn remainder(&mut self, kind: Dividend, ty: Type, dividend: Arg, divisor: u64) -> Arg {
        if kind != Dividend::Signed && divisor.is_power_of_two() {
            return M::with_constant(self, And, dividend, Const::from_bits(ty, divisor - 1));
        }
        let quotient = self.quotient(kind, ty, dividend, divisor);
        if !divisor.is_power_of_two() {
            return M::subtract_multiple(self, dividend, quotient, Const::from_bits(ty, divisor));
        }
        let multiple = self.shifted(Shl, ty, quotient, divisor.ilog2());
        M::combine(self, Sub, ty, dividend, multiple)
    }

    fn quotient(&mut self, kind: Dividend, ty: Type, dividend: Arg, divisor: u64) -> Arg {
        let (log, top) = (divisor.ilog2(), ty.width() - 1);
        if divisor.is_power_of_two() {
            if kind != Dividend::Signed || log == 0 {
                return self.shifted(Shr, ty, dividend, log);
            }
            // A shift rounds down, so a negative dividend first gains `divisor - 1`.
            let sign = self.shifted(Sar, ty, dividend, if log == 1 { 0 } else { top });
            let bias = self.shifted(Shr, ty, sign, ty.width() - log);
            let biased = M::combine(self, Add, ty, bias, dividend);
            return self.shifted(Sar, ty, biased, log);
        }
        if kind == Dividend::Unsigned {
            return self.unsigned_quotient(ty, dividend, divisor);
        }
        let rounded_down = self.quotient_rounded_down(kind, ty, dividend, divisor);
        if kind != Dividend::Signed {
            return rounded_down;
        }
        let is_negative = self.shifted(Shr, ty, dividend, top);
        M::combine(self, Add, ty, rounded_down, is_negative)
    }

    /// It is one too small for a negative dividend.
    fn quotient_rounded_down(&mut self, kind: Dividend, ty: Type, dividend: Arg, divisor: u64) -> Arg {
        if ty == Type::I32 || kind == Dividend::Small && divisor < 1 << 31 {
            // The whole product fits in one register.
            let shift = 32 + divisor.ilog2();
            let wide = if kind == Dividend::Small { dividend } else { M::sign_extend(self, dividend) };
            let product = M::with_constant(self, Mul, wide, word((1 << shift) / divisor + 1));
            return self.shifted(Sar, Type::I64, product, shift);
        }
        let (multiplier, shift) = reciprocal(divisor);
        let mut product = M::mul_high(self, true, dividend, word(multiplier));
        if (multiplier as i64) < 0 {
            // It was taken as 2^64 less than it is.
            product = M::combine(self, Add, ty, product, dividend);
        }
        self.shifted(Sar, ty, product, shift)
    }

    /// Section 4. For a word the multiplier needs 65 bits, and the top one is added apart.
    fn unsigned_quotient(&mut self, ty: Type, dividend: Arg, divisor: u64) -> Arg {
        if ty == Type::I32 {
            return M::mul_high(self, false, dividend, word(u64::MAX / divisor + 1));
        }
        let excess = (2u128 << divisor.ilog2()) - u128::from(divisor);
        let low = M::mul_high(self, false, dividend, word(((excess << 64) / u128::from(divisor)) as u64 + 1));
        let rest = M::combine(self, Sub, ty, dividend, low);
        let half = self.shifted(Shr, ty, rest, 1);
        let sum = M::combine(self, Add, ty, half, low);
        self.shifted(Shr, ty, sum, divisor.ilog2())
    }
}
