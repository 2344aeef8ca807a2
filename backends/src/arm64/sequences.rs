//! What the tiles write. Each sequence of several instructions is exact for every input and has no branch.

use kir::ir::{ArrayId, Const, Type};
use kir::ops::BinaryOp;

use super::assemble::Mnemonic::{self, *};
use super::assemble::{Cond, bit_pattern, fits_sum};
use super::op::{Comparison, Op, Test};
use super::processor::{Form, Processor, Sum};
use crate::machine::mir::Arg;
use crate::machine::registers::Class;
use crate::machine::select::{Arithmetic, Builder};

/// The instruction of an op that has just one.
pub fn mnemonic_of(op: BinaryOp) -> Mnemonic {
    match op {
        BinaryOp::Add => Add,
        BinaryOp::Sub => Sub,
        BinaryOp::Mul => Mul,
        BinaryOp::Div | BinaryOp::Rem => Sdiv,
        BinaryOp::UDiv | BinaryOp::URem => Udiv,
        BinaryOp::And => And,
        BinaryOp::Or => Orr,
        BinaryOp::Xor => Eor,
        BinaryOp::Shl => Lsl,
        BinaryOp::Shr => Lsr,
        BinaryOp::Sar => Asr,
        BinaryOp::RotR => Ror,
        BinaryOp::FAdd => Fadd,
        BinaryOp::FSub => Fsub,
        BinaryOp::FMul => Fmul,
        BinaryOp::FDiv => Fdiv,
        BinaryOp::FMin => Fminnm,
        BinaryOp::FMax => Fmaxnm,
        BinaryOp::FMinimum => Fmin,
        BinaryOp::FMaximum => Fmax,
        other => unreachable!("`{}` is not one instruction", other.name()),
    }
}

impl Arithmetic for Processor {
    fn combine(b: &mut Builder<Self>, op: BinaryOp, ty: Type, lhs: Arg, rhs: Arg) -> Arg {
        b.plain(mnemonic_of(op), ty, &[lhs, rhs])
    }

    fn with_constant(b: &mut Builder<Self>, op: BinaryOp, lhs: Arg, rhs: Const) -> Arg {
        let (mnemonic, operand) = match (mnemonic_of(op), rhs.int()) {
            (Add, value @ ..0) if fits_sum(value.unsigned_abs()) => (Sub, Arg::Imm(-value as i32)),
            (Sub, value @ ..0) if fits_sum(value.unsigned_abs()) => (Add, Arg::Imm(-value as i32)),
            (mnemonic, _) => (mnemonic, b.operand_for(mnemonic, rhs)),
        };
        b.plain(mnemonic, rhs.ty(), &[lhs, operand])
    }

    fn mul_high(b: &mut Builder<Self>, is_signed: bool, value: Arg, multiplier: Const) -> Arg {
        let multiplier = b.register_with(multiplier);
        b.plain(if is_signed { Smulh } else { Umulh }, Type::I64, &[value, multiplier])
    }

    fn negate(b: &mut Builder<Self>, ty: Type, value: Arg) -> Arg {
        b.plain(Neg, ty, &[value])
    }

    fn sign_extend(b: &mut Builder<Self>, value: Arg) -> Arg {
        b.converted(Sxtw, Type::I64, Type::I32, value)
    }

    fn subtract_multiple(b: &mut Builder<Self>, from: Arg, value: Arg, factor: Const) -> Arg {
        let operands = [value, b.register_with(factor), from];
        b.plain(Msub, factor.ty(), &operands)
    }
}

impl Builder<'_, Processor> {
    pub fn plain(&mut self, mnemonic: Mnemonic, ty: Type, args: &[Arg]) -> Arg {
        self.compute(Class::of(ty), Op::Plain { mnemonic, result: ty, operands: ty }, args)
    }

    pub fn converted(&mut self, mnemonic: Mnemonic, result: Type, operands: Type, value: Arg) -> Arg {
        self.compute(Class::of(result), Op::Plain { mnemonic, result, operands }, &[value])
    }

    /// An immediate if the instruction can hold the constant, and else a register.
    pub fn operand_for(&mut self, mnemonic: Mnemonic, constant: Const) -> Arg {
        let (value, width) = (constant.int(), constant.ty().width());
        let fits = match mnemonic {
            Lsl | Lsr | Asr | Ror => return Arg::Imm((value as u32 % width) as i32),
            Add | Sub => fits_sum(value as u64),
            Cmp => fits_sum(value.unsigned_abs()),
            And | Orr | Eor | Tst => bit_pattern(value as u64, width).is_some(),
            _ => false,
        };
        if fits { self.constant(Const::i64(value)) } else { self.register_with(constant) }
    }

    /// An instruction adds an index or an offset to a register, but not both. So all but the index go into an address
    /// of their own, which may then leave a loop. Only an offset from the arrays' own register is left to the access.
    pub fn place_of(&mut self, array: ArrayId, Sum { row, index, offset }: Sum) -> Form {
        let distance = self.facts.distance(array);
        let start = distance.is_none().then(|| self.in_register(Class::Int, Arg::Start(array)));
        if row.is_none() && (index.is_none() || distance.is_none_or(|distance| distance == 0)) {
            return Form::Place(self.element(array, index, offset), start);
        }
        let operands: Vec<_> = [self.element(array, row, offset)].into_iter().chain(start).collect();
        let start = self.compute(Class::Int, Op::Address, &operands);
        Form::Place(self.element(array, index, 0), Some(start))
    }

    pub fn remainder_of(&mut self, division: Mnemonic, ty: Type, dividend: Arg, divisor: Arg) -> Arg {
        let quotient = self.plain(division, ty, &[dividend, divisor]);
        self.plain(Msub, ty, &[quotient, divisor, dividend])
    }

    /// `fminnm` and `fmaxnm` pass over a NaN only if it is quiet. Either of them makes it so, with itself.
    pub fn quietened(&mut self, ty: Type, value: Arg) -> Arg {
        self.plain(Fminnm, ty, &[value, value])
    }

    /// `fcvtzs` already gives the least integer for what is too small.
    pub fn index_of(&mut self, value: Arg) -> Arg {
        let whole = self.converted(Fcvtzs, Type::I64, Type::F64, value);
        let [limit, least] =
            [Const::f64(-(i64::MIN as f64)), Const::i64(i64::MIN)].map(|it| self.register_with(it));
        let fits = Test(Comparison::Fcmp, Type::F64, Cond::Mi);
        self.compute(Class::Int, Op::Select(fits, Type::I64), &[value, limit, whole, least])
    }

    /// Scaling by a power of two from 1 up loses no bit that survives the truncation, so nothing is rounded, and the
    /// fused `fmsub` is as good as two steps. An infinity gives NaN, and only a result of zero can lack the dividend's sign.
    pub fn fmod_by_whole_power(&mut self, value: Arg, divisor: f64) -> Arg {
        let [reciprocal, divisor] =
            [1.0 / divisor, divisor].map(|factor| self.register_with(Const::f64(factor)));
        let scaled = self.plain(Fmul, Type::F64, &[value, reciprocal]);
        let quotient = self.plain(Frintz, Type::F64, &[scaled]);
        let rest = self.plain(Fmsub, Type::F64, &[quotient, divisor, value]);
        self.compute(Class::Float, Op::CopySign(Type::F64), &[rest, value])
    }
}
