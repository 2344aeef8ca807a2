//! The computing ops as LLVM instructions, none of which gives poison for any operand.

use anyhow::Result;
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum};
use inkwell::{FloatPredicate, IntPredicate};
use kir::ops::{BinaryOp, UnaryOp};

use crate::unit::Unit;

type Value<'c> = BasicValueEnum<'c>;

impl<'c> Unit<'c, '_> {
    /// Calls a function of the prelude, and gives its result if it has one.
    pub(crate) fn call(&self, helper: &str, args: &[Value<'c>]) -> Result<Option<Value<'c>>> {
        let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
        Ok(self.builder.build_call(self.helper(helper), &args, "")?.try_as_basic_value().basic())
    }

    fn compute(&self, helper: &str, args: &[Value<'c>]) -> Result<Value<'c>> {
        Ok(self.call(helper, args)?.expect("an op's helper has a result"))
    }

    pub(crate) fn unary(&self, op: UnaryOp, arg: Value<'c>) -> Result<Value<'c>> {
        let (builder, double) = (&self.builder, self.context.f64_type());
        Ok(match op {
            UnaryOp::FNeg => builder.build_float_neg(arg.into_float_value(), "")?.into(),
            UnaryOp::FAbs => self.compute("llvm.fabs.f64", &[arg])?,
            UnaryOp::Sqrt => self.compute("llvm.sqrt.f64", &[arg])?,
            UnaryOp::Floor => self.compute("llvm.floor.f64", &[arg])?,
            UnaryOp::Ceil => self.compute("llvm.ceil.f64", &[arg])?,
            UnaryOp::Trunc => self.compute("llvm.trunc.f64", &[arg])?,
            UnaryOp::Round => self.compute("llvm.round.f64", &[arg])?,
            UnaryOp::IToF => builder.build_signed_int_to_float(arg.into_int_value(), double, "")?.into(),
            UnaryOp::FToI => self.compute("llvm.fptosi.sat.i64.f64", &[arg])?,
            _ => unreachable!("only `kir 1` comes here"),
        })
    }

    /// A comparison gives an `i1`.
    pub(crate) fn binary(&self, op: BinaryOp, lhs: Value<'c>, rhs: Value<'c>) -> Result<Value<'c>> {
        use BinaryOp::*;
        let builder = &self.builder;
        let (float, int) = (Value::into_float_value, Value::into_int_value);
        let compare_floats =
            |test| builder.build_float_compare(test, float(lhs), float(rhs), "").map(Value::from);
        let compare_ints = |test| builder.build_int_compare(test, int(lhs), int(rhs), "").map(Value::from);
        let count = || builder.build_and(int(rhs), self.int(63), "");
        let is_safe_divisor = || !matches!(int(rhs).get_sign_extended_constant(), None | Some(0 | -1));
        Ok(match op {
            FAdd => builder.build_float_add(float(lhs), float(rhs), "")?.into(),
            FSub => builder.build_float_sub(float(lhs), float(rhs), "")?.into(),
            FMul => builder.build_float_mul(float(lhs), float(rhs), "")?.into(),
            FDiv => builder.build_float_div(float(lhs), float(rhs), "")?.into(),
            FMod => self.compute("kir.fmod", &[lhs, rhs])?,
            FMin => self.compute("kir.fmin", &[lhs, rhs])?,
            FMax => self.compute("kir.fmax", &[lhs, rhs])?,
            FEq => compare_floats(FloatPredicate::OEQ)?,
            FNe => compare_floats(FloatPredicate::ONE)?,
            FLt => compare_floats(FloatPredicate::OLT)?,
            FLe => compare_floats(FloatPredicate::OLE)?,
            FUEq => compare_floats(FloatPredicate::UEQ)?,
            FUNe => compare_floats(FloatPredicate::UNE)?,
            FULt => compare_floats(FloatPredicate::ULT)?,
            FULe => compare_floats(FloatPredicate::ULE)?,
            Add => builder.build_int_add(int(lhs), int(rhs), "")?.into(),
            Sub => builder.build_int_sub(int(lhs), int(rhs), "")?.into(),
            Mul => builder.build_int_mul(int(lhs), int(rhs), "")?.into(),
            Div if is_safe_divisor() => builder.build_int_signed_div(int(lhs), int(rhs), "")?.into(),
            Div => self.compute("kir.div", &[lhs, rhs])?,
            Rem if is_safe_divisor() => builder.build_int_signed_rem(int(lhs), int(rhs), "")?.into(),
            Rem => self.compute("kir.rem", &[lhs, rhs])?,
            And => builder.build_and(int(lhs), int(rhs), "")?.into(),
            Or => builder.build_or(int(lhs), int(rhs), "")?.into(),
            Xor => builder.build_xor(int(lhs), int(rhs), "")?.into(),
            Shl => builder.build_left_shift(int(lhs), count()?, "")?.into(),
            Shr => builder.build_right_shift(int(lhs), count()?, false, "")?.into(),
            Sar => builder.build_right_shift(int(lhs), count()?, true, "")?.into(),
            Eq => compare_ints(IntPredicate::EQ)?,
            Ne => compare_ints(IntPredicate::NE)?,
            Lt => compare_ints(IntPredicate::SLT)?,
            Le => compare_ints(IntPredicate::SLE)?,
            _ => unreachable!("only `kir 1` comes here"),
        })
    }
}
