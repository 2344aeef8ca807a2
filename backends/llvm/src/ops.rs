//! The computing ops as LLVM instructions, none of which gives poison for any operand.

use anyhow::Result;
use inkwell::values::{InstructionOpcode as Opcode, IntValue};
use inkwell::{FloatPredicate, IntPredicate};
use kir::ir::{Element, Operand, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::body::Body;
use crate::unit::Value;

pub(crate) enum Binary {
    Plain(Opcode),
    Intrinsic(&'static str),
    /// A function of the prelude.
    Helper(&'static str),
    CompareFloats(FloatPredicate),
    CompareInts(IntPredicate),
    /// The count is first taken modulo the width.
    Shift(Opcode),
    /// A funnel shift of the left operand with itself.
    Rotate(&'static str),
    Divide(Opcode),
    /// The operand that is further this way. If they are equal, the op joins their bits, which differ at most in
    /// the sign of zero.
    Extreme(FloatPredicate, Opcode),
}

/// None for an op that is left to the legaliser.
pub(crate) fn binary(op: BinaryOp, ty: Type) -> Option<Binary> {
    use Binary::*;
    use BinaryOp::*;
    Some(match op {
        FAdd => Plain(Opcode::FAdd),
        FSub => Plain(Opcode::FSub),
        FMul => Plain(Opcode::FMul),
        FDiv => Plain(Opcode::FDiv),
        FMod if ty == Type::F64 => Helper("kir.fmod"),
        FMod => return None,
        FMin | FMinimum => Extreme(FloatPredicate::OLT, Opcode::Or),
        FMax | FMaximum => Extreme(FloatPredicate::OGT, Opcode::And),
        CopySign => Intrinsic("llvm.copysign"),
        FEq => CompareFloats(FloatPredicate::OEQ),
        FNe => CompareFloats(FloatPredicate::ONE),
        FLt => CompareFloats(FloatPredicate::OLT),
        FLe => CompareFloats(FloatPredicate::OLE),
        FUEq => CompareFloats(FloatPredicate::UEQ),
        FUNe => CompareFloats(FloatPredicate::UNE),
        FULt => CompareFloats(FloatPredicate::ULT),
        FULe => CompareFloats(FloatPredicate::ULE),
        Add => Plain(Opcode::Add),
        Sub => Plain(Opcode::Sub),
        Mul => Plain(Opcode::Mul),
        Div => Divide(Opcode::SDiv),
        Rem => Divide(Opcode::SRem),
        UDiv => Divide(Opcode::UDiv),
        URem => Divide(Opcode::URem),
        And => Plain(Opcode::And),
        Or => Plain(Opcode::Or),
        Xor => Plain(Opcode::Xor),
        Shl => Shift(Opcode::Shl),
        Shr => Shift(Opcode::LShr),
        Sar => Shift(Opcode::AShr),
        RotL => Rotate("llvm.fshl"),
        RotR => Rotate("llvm.fshr"),
        Eq => CompareInts(IntPredicate::EQ),
        Ne => CompareInts(IntPredicate::NE),
        Lt => CompareInts(IntPredicate::SLT),
        Le => CompareInts(IntPredicate::SLE),
        ULt => CompareInts(IntPredicate::ULT),
        ULe => CompareInts(IntPredicate::ULE),
    })
}

impl<'c> Body<'_, 'c> {
    /// Calls an intrinsic whose result has the type of its first argument.
    fn intrinsic(&self, name: &str, args: &[Value<'c>]) -> Result<Value<'c>> {
        Ok(self.unit.call_intrinsic(name, &[args[0].get_type()], args)?.expect("it has a result"))
    }

    pub(crate) fn unary(&self, op: UnaryOp, arg: Operand) -> Result<Value<'c>> {
        use UnaryOp::*;
        let (unit, builder) = (self.unit, &self.unit.builder);
        let (result, arg) = (unit.ty(op.result_type(self.function.type_of(arg))), self.read(arg)?);
        let cast = |opcode, value| Ok(builder.build_cast(opcode, value, result, "")?);
        let saturate = |name| {
            Ok(unit.call_intrinsic(name, &[result, arg.get_type()], &[arg])?.expect("it has a result"))
        };
        let zero_is_poison = unit.context.bool_type().const_zero().into();
        match op {
            FNeg => Ok(builder.build_float_neg(arg.into_float_value(), "")?.into()),
            FAbs => self.intrinsic("llvm.fabs", &[arg]),
            Sqrt => self.intrinsic("llvm.sqrt", &[arg]),
            Floor => self.intrinsic("llvm.floor", &[arg]),
            Ceil => self.intrinsic("llvm.ceil", &[arg]),
            Trunc => self.intrinsic("llvm.trunc", &[arg]),
            Round => self.intrinsic("llvm.round", &[arg]),
            // The rounding mode is always to nearest.
            Nearest => self.intrinsic("llvm.rint", &[arg]),
            Clz => self.intrinsic("llvm.ctlz", &[arg, zero_is_poison]),
            Ctz => self.intrinsic("llvm.cttz", &[arg, zero_is_poison]),
            Popcnt => self.intrinsic("llvm.ctpop", &[arg]),
            SExt8 => cast(Opcode::SExt, self.convert(arg, unit.element_type(Element::I8))?),
            SExt16 => cast(Opcode::SExt, self.convert(arg, unit.element_type(Element::I16))?),
            IToF | IToF32 => cast(Opcode::SIToFP, arg),
            UToF | UToF32 => cast(Opcode::UIToFP, arg),
            FToI | FToI32 => saturate("llvm.fptosi.sat"),
            ToIndex => {
                let size = self.intrinsic("llvm.fabs", &[arg])?.into_float_value();
                let fits = builder.build_float_compare(
                    FloatPredicate::OLT,
                    size,
                    size.get_type().const_float(-(i64::MIN as f64)),
                    "",
                )?;
                Ok(builder.build_select(
                    fits,
                    cast(Opcode::FPToSI, arg)?,
                    unit.int(i64::MIN as u64).into(),
                    "",
                )?)
            }
            FToU | FToU32 => saturate("llvm.fptoui.sat"),
            Wrap => cast(Opcode::Trunc, arg),
            SExt => cast(Opcode::SExt, arg),
            ZExt => cast(Opcode::ZExt, arg),
            Demote => cast(Opcode::FPTrunc, arg),
            Promote => cast(Opcode::FPExt, arg),
            ToBits | FromBits => cast(Opcode::BitCast, arg),
        }
    }

    /// A comparison gives an `i1`.
    pub(crate) fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Result<Value<'c>> {
        let (unit, builder, ty) = (self.unit, &self.unit.builder, self.function.type_of(lhs));
        let (lhs, rhs) = (self.read(lhs)?, self.read(rhs)?);
        let compare = |test, lhs: Value<'c>, rhs: Value<'c>| {
            builder.build_float_compare(test, lhs.into_float_value(), rhs.into_float_value(), "")
        };
        Ok(match binary(op, ty).expect("the legaliser removes other ops") {
            Binary::Plain(opcode) => builder.build_binop(opcode, lhs, rhs, "")?,
            Binary::Intrinsic(name) => self.intrinsic(name, &[lhs, rhs])?,
            Binary::Helper(name) => unit.call_helper(name, &[lhs, rhs])?.expect("it has a result"),
            Binary::CompareFloats(test) => compare(test, lhs, rhs)?.into(),
            Binary::CompareInts(test) => {
                self.compare(test, lhs.into_int_value(), rhs.into_int_value())?.into()
            }
            Binary::Shift(opcode) => {
                let mask = rhs.get_type().into_int_type().const_int((ty.width() - 1).into(), false);
                builder.build_binop(
                    opcode,
                    lhs,
                    builder.build_and(rhs.into_int_value(), mask, "")?.into(),
                    "",
                )?
            }
            Binary::Rotate(name) => self.intrinsic(name, &[lhs, lhs, rhs])?,
            Binary::Divide(opcode) => self.divide(opcode, lhs.into_int_value(), rhs.into_int_value())?,
            Binary::Extreme(test, join) => {
                let bits = |value| builder.build_bit_cast(value, unit.ty(ty.int()), "");
                let tie = builder.build_bit_cast(
                    builder.build_binop(join, bits(lhs)?, bits(rhs)?, "")?,
                    unit.ty(ty),
                    "",
                )?;
                let further = builder.build_select(compare(test, lhs, rhs)?, lhs, rhs, "")?;
                let ordered =
                    builder.build_select(compare(FloatPredicate::OEQ, lhs, rhs)?, tie, further, "")?;
                // That is the right operand if either is NaN.
                let (first, if_nan) = match op {
                    BinaryOp::FMin | BinaryOp::FMax => (rhs, lhs),
                    // The sum is a quiet NaN, as WebAssembly wants.
                    _ => (lhs, builder.build_binop(Opcode::FAdd, lhs, rhs, "")?),
                };
                builder.build_select(compare(FloatPredicate::UNO, first, rhs)?, if_nan, ordered, "")?
            }
        })
    }

    fn divide(&mut self, opcode: Opcode, lhs: IntValue<'c>, rhs: IntValue<'c>) -> Result<Value<'c>> {
        let (builder, ty, known) = (&self.unit.builder, rhs.get_type(), rhs.get_sign_extended_constant());
        if known.is_none_or(|divisor| divisor == 0) {
            self.trap_unless(
                self.compare(IntPredicate::NE, rhs, ty.const_zero())?,
                "kir.division_by_zero",
                &[],
            )?;
        }
        if matches!(opcode, Opcode::UDiv | Opcode::URem) || known.is_some_and(|divisor| divisor != -1) {
            return Ok(builder.build_binop(opcode, lhs, rhs, "")?);
        }
        // The least integer divided by -1 would overflow.
        let by_minus_one =
            if opcode == Opcode::SDiv { builder.build_int_neg(lhs, "")? } else { ty.const_zero() };
        let (before, done, divide) = (self.current_block(), self.next_block(), self.next_block());
        builder.build_conditional_branch(
            self.compare(IntPredicate::EQ, rhs, ty.const_all_ones())?,
            done,
            divide,
        )?;
        builder.position_at_end(divide);
        let divided = builder.build_binop(opcode, lhs, rhs, "")?;
        builder.build_unconditional_branch(done)?;
        builder.position_at_end(done);
        let result = builder.build_phi(ty, "")?;
        result.add_incoming(&[(&by_minus_one, before), (&divided, divide)]);
        Ok(result.as_basic_value())
    }
}
