//! What the tiles write. Each sequence of several instructions is exact for every input and has no branch.

use kir::ir::{ArrayId, Const, Element};
use kir::ops::BinaryOp;
use smallvec::SmallVec;

use super::op::Size::{Dword, Qword};
use super::op::*;
use super::processor::{Processor, Sum};
use crate::machine::mir::{Arg, Helper};
use crate::machine::registers::Class::{Float, Int};
use crate::machine::select::Builder;

/// The multiplier and the shift that divide a signed word by `divisor`, which is no power of two (Granlund
/// and Montgomery, "Division by invariant integers using multiplication", section 5).
fn reciprocal(divisor: u64) -> (u64, i32) {
    let log = divisor.ilog2() + 1;
    let scaled = |precision: u32| (1u128 << (63 + precision)) / u128::from(divisor) + 1;
    let error = scaled(log - 1) * u128::from(divisor) - (1 << (62 + log));
    let precision = if error <= 1 << (log - 1) { log - 1 } else { log };
    (scaled(precision) as u64, precision as i32 - 1)
}

/// What is known of a dividend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dividend {
    Signed,
    /// Signed, but not negative.
    Natural,
    /// Natural, and below 2^31.
    Small,
    Unsigned,
}

impl Builder<'_, Processor> {
    pub fn int(&mut self, op: IntOp, size: Size, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Int, Op::Int(op, size), &[lhs, rhs])
    }

    pub fn float(&mut self, op: FloatOp, size: Size, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Float, Op::Float(op, size), &[lhs, rhs])
    }

    pub fn bits(&mut self, op: BitOp, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Float, Op::Bits(op), &[lhs, rhs])
    }

    pub fn compare(&mut self, predicate: Predicate, size: Size, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Float, Op::Compare(predicate, size), &[lhs, rhs])
    }

    pub fn lea(&mut self, size: Size, Sum { base, index, scale, offset }: Sum) -> Arg {
        let args: SmallVec<[Arg; 2]> = index.into_iter().chain(base).map(Arg::Reg).collect();
        self.compute(Int, Op::Lea { size, scale, offset }, &args)
    }

    /// For an array that lies apart, the register of the place holds a whole address.
    pub fn place(&mut self, array: ArrayId, Sum { index, offset, .. }: Sum) -> Arg {
        if self.facts.storage.offset(array).is_some() {
            return self.element(array, index, offset);
        }
        let mut address = self.in_register(Int, Arg::Start(array));
        if index.is_some() {
            let scale = self.facts.module.arrays[array].element.size() as u8;
            address = self.lea(Qword, Sum { base: address.as_reg(), index, scale, offset: 0 });
        }
        self.element(array, address.as_reg(), offset)
    }

    fn integer(&mut self, size: Size, value: u64) -> Arg {
        if size == Dword { Arg::Imm(value as i32) } else { self.constant(Const::i64(value as i64)) }
    }

    pub fn number(&mut self, size: Size, value: f64) -> Arg {
        self.in_memory(Const::float_of(size.float(), value))
    }

    /// The sign bit alone.
    pub fn sign(&mut self, size: Size) -> Arg {
        self.number(size, -0.0)
    }

    pub fn sign_of(&mut self, size: Size, value: Arg) -> Arg {
        let sign = self.sign(size);
        self.bits(BitOp::And, value, sign)
    }

    pub fn magnitude_of(&mut self, size: Size, value: Arg) -> Arg {
        let all_but_sign = self.in_memory(Const::from_bits(size.float(), (1 << (size.bits() - 1)) - 1));
        self.bits(BitOp::And, value, all_but_sign)
    }

    fn shift(&mut self, op: IntOp, size: Size, value: Arg, count: i32) -> Arg {
        if count == 0 { value } else { self.int(op, size, value, Arg::Imm(count)) }
    }

    fn mul_high(&mut self, sign: Sign, multiplier: u64, value: Arg) -> Arg {
        let multiplier = self.in_memory(Const::i64(multiplier as i64));
        self.compute(Int, Op::MulHigh(sign), &[multiplier, value])
    }

    pub fn divide(&mut self, kind: Dividend, dividend: Arg, divisor: Const) -> Arg {
        let size = Size::of(divisor.ty());
        let quotient = self.quotient(kind, size, dividend, magnitude(kind, divisor));
        let is_negative = kind != Dividend::Unsigned && divisor.int() < 0;
        if is_negative { self.compute(Int, Op::Neg(size), &[quotient]) } else { quotient }
    }

    pub fn remainder(&mut self, kind: Dividend, dividend: Arg, divisor: Const) -> Arg {
        let (size, divisor) = (Size::of(divisor.ty()), magnitude(kind, divisor));
        if kind != Dividend::Signed && divisor.is_power_of_two() {
            let mask = self.integer(size, divisor - 1);
            return self.int(IntOp::And, size, dividend, mask);
        }
        let quotient = self.quotient(kind, size, dividend, divisor);
        let multiple = if divisor.is_power_of_two() {
            self.shift(IntOp::Shl, size, quotient, divisor.ilog2() as i32)
        } else {
            let divisor = self.integer(size, divisor);
            self.int(IntOp::Mul, size, quotient, divisor)
        };
        self.int(IntOp::Sub, size, dividend, multiple)
    }

    fn quotient(&mut self, kind: Dividend, size: Size, dividend: Arg, divisor: u64) -> Arg {
        let (log, top) = (divisor.ilog2() as i32, size.bits() - 1);
        if divisor.is_power_of_two() {
            if kind != Dividend::Signed || log == 0 {
                return self.shift(IntOp::Shr, size, dividend, log);
            }
            // A shift rounds down, so a negative dividend first gains `divisor - 1`.
            let sign = self.shift(IntOp::Sar, size, dividend, if log == 1 { 0 } else { top });
            let bias = self.shift(IntOp::Shr, size, sign, size.bits() - log);
            let biased = self.int(IntOp::Add, size, bias, dividend);
            return self.shift(IntOp::Sar, size, biased, log);
        }
        if kind == Dividend::Unsigned {
            return self.unsigned_quotient(size, dividend, divisor);
        }
        let rounded_down = self.quotient_rounded_down(kind, size, dividend, divisor);
        if kind != Dividend::Signed {
            return rounded_down;
        }
        let is_negative = self.shift(IntOp::Shr, size, dividend, top);
        self.int(IntOp::Add, size, rounded_down, is_negative)
    }

    /// It is one too small for a negative dividend.
    fn quotient_rounded_down(&mut self, kind: Dividend, size: Size, dividend: Arg, divisor: u64) -> Arg {
        if size == Dword || kind == Dividend::Small && divisor < 1 << 31 {
            // The whole product fits in one register.
            let shift = 32 + divisor.ilog2();
            let multiplier = self.integer(Qword, (1 << shift) / divisor + 1);
            let wide = match kind {
                Dividend::Small => dividend,
                _ => self.compute(Int, Op::Load(Element::I32, Qword), &[dividend]),
            };
            let product = self.int(IntOp::Mul, Qword, wide, multiplier);
            return self.shift(IntOp::Sar, Qword, product, shift as i32);
        }
        let (multiplier, shift) = reciprocal(divisor);
        let mut product = self.mul_high(Sign::Signed, multiplier, dividend);
        if (multiplier as i64) < 0 {
            // It was taken as 2^64 less than it is.
            product = self.int(IntOp::Add, Qword, product, dividend);
        }
        self.shift(IntOp::Sar, Qword, product, shift)
    }

    /// Section 4 of the same paper. For a word the multiplier needs 65 bits, and the top one is added apart.
    fn unsigned_quotient(&mut self, size: Size, dividend: Arg, divisor: u64) -> Arg {
        if size == Dword {
            return self.mul_high(Sign::Unsigned, u64::MAX / divisor + 1, dividend);
        }
        let excess = (2u128 << divisor.ilog2()) - u128::from(divisor);
        let low = self.mul_high(Sign::Unsigned, ((excess << 64) / u128::from(divisor)) as u64 + 1, dividend);
        let rest = self.int(IntOp::Sub, Qword, dividend, low);
        let half = self.shift(IntOp::Shr, Qword, rest, 1);
        let sum = self.int(IntOp::Add, Qword, half, low);
        self.shift(IntOp::Shr, Qword, sum, divisor.ilog2() as i32)
    }

    pub fn mask_of(&mut self, test: Test, operands: [Arg; 2]) -> Arg {
        let bit = self.compute(Int, Op::Set(test), &operands);
        let ones = self.compute(Int, Op::Neg(Qword), &[bit]);
        self.compute(Float, Op::MoveBits(Qword), &[ones])
    }

    /// A mask that has at least `wanted` bits.
    pub fn widened_mask(&mut self, (mask, size): (Arg, Size), wanted: Size) -> Arg {
        if size < wanted { self.bits(BitOp::Unpack, mask, mask) } else { mask }
    }

    pub fn blend(&mut self, size: Size, mask: Arg, then: Arg, otherwise: Arg) -> Arg {
        if self.machine.has_avx {
            return self.compute(Float, Op::Blend(size), &[mask, then, otherwise]);
        }
        let taken = self.bits(BitOp::And, then, mask);
        let rest = self.bits(BitOp::AndNot, mask, otherwise);
        self.bits(BitOp::Or, taken, rest)
    }

    /// `minsd` and `maxsd` give their second operand for two zeros, so both orders are tried. The two answers
    /// differ only in the sign of zero, which merging their bits settles. A NaN first gives way to the other
    /// operand, so two of them become one: merged, their bits could be those of an infinity.
    pub fn extremum(&mut self, op: FloatOp, size: Size, lhs: Arg, rhs: Arg) -> Arg {
        let mut unless_nan = |value, other| {
            let is_nan = self.compare(Predicate::Unordered, size, value, value);
            self.blend(size, is_nan, other, value)
        };
        let lhs = unless_nan(lhs, rhs);
        let rhs = unless_nan(rhs, lhs);
        let [first, second] = [(lhs, rhs), (rhs, lhs)].map(|(one, other)| self.float(op, size, one, other));
        self.bits(merging(op), first, second)
    }

    /// Likewise, but a NaN wins. The sum of the operands is then one.
    pub fn extremum_or_nan(&mut self, op: FloatOp, size: Size, lhs: Arg, rhs: Arg) -> Arg {
        let [first, second, sum] = [(op, lhs, rhs), (op, rhs, lhs), (FloatOp::Add, lhs, rhs)]
            .map(|(op, a, b)| self.float(op, size, a, b));
        let (merged, is_nan) =
            (self.bits(merging(op), first, second), self.compare(Predicate::Unordered, size, lhs, rhs));
        self.blend(size, is_nan, sum, merged)
    }

    pub fn round(&mut self, rounding: Rounding, size: Size, value: Arg) -> Arg {
        self.compute(Float, Op::Round(rounding, size), &[value])
    }

    pub fn round_half_away(&mut self, size: Size, value: Arg) -> Arg {
        // Adding a whole half would round the number just below 0.5 up to 1.
        let half = Const::float_of(size.float(), 0.5);
        let (sign, almost_half) =
            (self.sign_of(size, value), self.in_memory(Const::from_bits(half.ty(), half.bits() - 1)));
        let step = self.bits(BitOp::Or, sign, almost_half);
        let pushed = self.float(FloatOp::Add, size, step, value);
        self.round(Rounding::TowardZero, size, pushed)
    }

    pub fn fmod(&mut self, lhs: Arg, rhs: Arg) -> Arg {
        self.call_helper(Helper::Binary(BinaryOp::FMod), Float, &[(Float, lhs), (Float, rhs)])
    }

    /// Scaling by a power of two from 1 up loses no bit that survives the truncation. An infinity gives
    /// NaN, as it should, and only a result of zero can lack the dividend's sign.
    pub fn fmod_by_power_of_two(&mut self, value: Arg, divisor: f64) -> Arg {
        let [reciprocal, divisor] = [1.0 / divisor, divisor].map(|factor| self.number(Qword, factor));
        let scaled = self.float(FloatOp::Mul, Qword, value, reciprocal);
        let quotient = self.round(Rounding::TowardZero, Qword, scaled);
        let multiple = self.float(FloatOp::Mul, Qword, quotient, divisor);
        let rest = self.float(FloatOp::Sub, Qword, value, multiple);
        let sign = self.sign_of(Qword, value);
        self.bits(BitOp::Or, rest, sign)
    }
}

fn magnitude(kind: Dividend, divisor: Const) -> u64 {
    if kind == Dividend::Unsigned { divisor.bits() } else { divisor.int().unsigned_abs() }
}

/// What makes the right zero of -0 and 0.
fn merging(op: FloatOp) -> BitOp {
    if op == FloatOp::Min { BitOp::Or } else { BitOp::And }
}
