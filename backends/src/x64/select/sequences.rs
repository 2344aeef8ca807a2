//! The ops that take several instructions. Each sequence is exact for every input and has no branch.

use kir::ir::Type::{F64, I64};

use super::builder::Builder;
use crate::x64::mir::*;
use crate::x64::runtime::FMOD_CLOBBERS;

pub const SIGN: Arg = Arg::Const(1 << 63);
pub const MAGNITUDE: Arg = Arg::Const(!(1 << 63));
pub const ONE: Arg = Arg::Const(1f64.to_bits());

/// From here up, every double is a whole number.
const TWO_TO_THE_52: Arg = Arg::Const(((1u64 << 52) as f64).to_bits());

/// Adding a whole half would round the number just below 0.5 up to 1.
const ALMOST_HALF: Arg = Arg::Const(0.5f64.next_down().to_bits());

/// The multiplier and the shift that divide by `divisor`, which is no power of two (Granlund and
/// Montgomery, "Division by invariant integers using multiplication", section 5).
fn reciprocal(divisor: u64) -> (u64, i32) {
    let log = divisor.ilog2() + 1;
    let scaled = |precision: u32| (1u128 << (63 + precision)) / u128::from(divisor) + 1;
    let error = scaled(log - 1) * u128::from(divisor) - (1 << (62 + log));
    let precision = if error <= 1 << (log - 1) { log - 1 } else { log };
    (scaled(precision) as u64, precision as i32 - 1)
}

impl Builder<'_> {
    fn shift(&mut self, op: IntOp, value: Arg, count: i32) -> Arg {
        if count == 0 { value } else { self.int(op, value, Arg::Imm(count)) }
    }

    pub fn divide(&mut self, dividend: Arg, divisor: i64, is_natural: bool) -> Arg {
        let quotient = self.divide_by_positive(dividend, divisor.unsigned_abs(), is_natural);
        if divisor < 0 { self.compute(I64, Op::Neg, &[quotient]) } else { quotient }
    }

    fn divide_by_positive(&mut self, dividend: Arg, divisor: u64, is_natural: bool) -> Arg {
        if divisor.is_power_of_two() {
            let log = divisor.ilog2() as i32;
            if is_natural || log == 0 {
                return self.shift(IntOp::Sar, dividend, log);
            }
            // A shift rounds down, so a negative dividend first gains `divisor - 1`.
            let sign = self.shift(IntOp::Sar, dividend, if log == 1 { 0 } else { 63 });
            let bias = self.shift(IntOp::Shr, sign, 64 - log);
            let biased = self.int(IntOp::Add, bias, dividend);
            return self.shift(IntOp::Sar, biased, log);
        }
        let (multiplier, shift) = reciprocal(divisor);
        let mut product = self.compute(I64, Op::MulHigh, &[Arg::Const(multiplier), dividend]);
        if (multiplier as i64) < 0 {
            // It was taken as 2^64 less than it is.
            product = self.int(IntOp::Add, product, dividend);
        }
        let rounded_down = self.shift(IntOp::Sar, product, shift);
        if is_natural {
            return rounded_down;
        }
        let is_negative = self.shift(IntOp::Shr, dividend, 63);
        self.int(IntOp::Add, rounded_down, is_negative)
    }

    pub fn remainder(&mut self, dividend: Arg, divisor: i64, is_natural: bool) -> Arg {
        let divisor = divisor.unsigned_abs();
        if is_natural && divisor.is_power_of_two() {
            return self.int(IntOp::And, dividend, Arg::int((divisor - 1) as i64));
        }
        let quotient = self.divide_by_positive(dividend, divisor, is_natural);
        let multiple = match divisor.is_power_of_two() {
            true => self.shift(IntOp::Shl, quotient, divisor.ilog2() as i32),
            false => self.int(IntOp::Mul, quotient, Arg::int(divisor as i64)),
        };
        self.int(IntOp::Sub, dividend, multiple)
    }

    pub fn mask_of(&mut self, (test, lhs, rhs): (Test, Arg, Arg)) -> Arg {
        let bit = self.compute(I64, Op::Set(test), &[lhs, rhs]);
        let ones = self.compute(I64, Op::Neg, &[bit]);
        self.compute(F64, Op::Transfer, &[ones])
    }

    pub fn blend(&mut self, mask: Arg, then: Arg, otherwise: Arg) -> Arg {
        if self.config.has_avx {
            return self.compute(F64, Op::Blend, &[mask, then, otherwise]);
        }
        let taken = self.bits(BitOp::And, then, mask);
        let rest = self.bits(BitOp::AndNot, mask, otherwise);
        self.bits(BitOp::Or, taken, rest)
    }

    /// `minsd` and `maxsd` give their second operand for a NaN and for two zeros, so both orders are
    /// tried. The two answers differ only in the sign of zero, which `merge` settles.
    pub fn extremum(&mut self, op: FloatOp, merge: BitOp, lhs: Arg, rhs: Arg) -> Arg {
        let [first, second] = [(lhs, rhs), (rhs, lhs)].map(|(one, other)| {
            let is_nan = self.compare(Predicate::Unordered, other, other);
            let chosen = self.float(op, one, other);
            self.blend(is_nan, one, chosen)
        });
        self.bits(merge, first, second)
    }

    pub fn round(&mut self, rounding: Rounding, value: Arg) -> Arg {
        if self.config.has_avx {
            return self.compute(F64, Op::Round(rounding), &[value]);
        }
        // Adding 2^52 rounds to the nearest whole number. That is then corrected by 1, if it lies on
        // the wrong side.
        let sign = self.bits(BitOp::And, value, SIGN);
        let magnitude = self.bits(BitOp::And, value, MAGNITUDE);
        let may_have_fraction = self.compare(Predicate::Lt, magnitude, TWO_TO_THE_52);
        let shifter = self.bits(BitOp::And, may_have_fraction, TWO_TO_THE_52);
        let shifted = self.float(FloatOp::Add, magnitude, shifter);
        let mut nearest = self.float(FloatOp::Sub, shifted, shifter);
        if rounding != Rounding::TowardZero {
            nearest = self.bits(BitOp::Or, nearest, sign);
        }
        let (less, greater, correction) = match rounding {
            Rounding::TowardZero => (magnitude, nearest, FloatOp::Sub),
            Rounding::Down => (value, nearest, FloatOp::Sub),
            Rounding::Up => (nearest, value, FloatOp::Add),
        };
        let is_off = self.compare(Predicate::Lt, less, greater);
        let step = self.bits(BitOp::And, is_off, ONE);
        let corrected = self.float(correction, nearest, step);
        self.bits(BitOp::Or, corrected, sign)
    }

    pub fn round_half_away(&mut self, value: Arg) -> Arg {
        let sign = self.bits(BitOp::And, value, SIGN);
        let half = self.bits(BitOp::Or, sign, ALMOST_HALF);
        let pushed = self.float(FloatOp::Add, half, value);
        self.round(Rounding::TowardZero, pushed)
    }

    pub fn fmod(&mut self, lhs: Arg, rhs: Arg) -> Arg {
        self.call(Target::FMod, FMOD_CLOBBERS, &[(F64, lhs), (F64, rhs)], Some(F64)).expect("it has a result")
    }

    /// Scaling by a power of two from 1 up loses no bit that survives the truncation. An infinity gives
    /// NaN, as it should, and only a result of zero can lack the dividend's sign.
    pub fn fmod_by_power_of_two(&mut self, value: Arg, divisor: f64) -> Arg {
        let scaled = self.float(FloatOp::Mul, value, Arg::float(1.0 / divisor));
        let quotient = self.round(Rounding::TowardZero, scaled);
        let multiple = self.float(FloatOp::Mul, quotient, Arg::float(divisor));
        let rest = self.float(FloatOp::Sub, value, multiple);
        let sign = self.bits(BitOp::And, value, SIGN);
        self.bits(BitOp::Or, rest, sign)
    }
}
