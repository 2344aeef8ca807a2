//! What the tiles write. Each sequence of several instructions is exact for every input and has no branch.

use kir::ir::{ArrayId, Const, Element, Type};
use kir::ops::BinaryOp;
use smallvec::SmallVec;

use super::op::Size::Qword;
use super::op::*;
use super::processor::{Processor, Sum};
use crate::machine::mir::Arg;
use crate::machine::registers::Class::{Float, Int};
use crate::machine::select::{Arithmetic, Builder};

impl Arithmetic for Processor {
    fn combine(b: &mut Builder<Self>, op: BinaryOp, ty: Type, lhs: Arg, rhs: Arg) -> Arg {
        b.int(IntOp::of(op), Size::of(ty), lhs, rhs)
    }

    fn with_constant(b: &mut Builder<Self>, op: BinaryOp, lhs: Arg, rhs: Const) -> Arg {
        let operand = if rhs.ty() == Type::I32 { Arg::Imm(rhs.int() as i32) } else { b.constant(rhs) };
        Self::combine(b, op, rhs.ty(), lhs, operand)
    }

    fn mul_high(b: &mut Builder<Self>, is_signed: bool, value: Arg, multiplier: Const) -> Arg {
        let multiplier = b.in_memory(multiplier);
        b.compute(
            Int,
            Op::MulHigh(if is_signed { Sign::Signed } else { Sign::Unsigned }),
            &[multiplier, value],
        )
    }

    fn negate(b: &mut Builder<Self>, ty: Type, value: Arg) -> Arg {
        b.compute(Int, Op::Neg(Size::of(ty)), &[value])
    }

    fn sign_extend(b: &mut Builder<Self>, value: Arg) -> Arg {
        b.compute(Int, Op::Load(Element::I32, Qword), &[value])
    }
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

/// What makes the right zero of -0 and 0.
fn merging(op: FloatOp) -> BitOp {
    if op == FloatOp::Min { BitOp::Or } else { BitOp::And }
}
