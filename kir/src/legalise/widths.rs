//! Does the ops on 32 bits that a target lacks in 64 bits.
//!
//! Where it lacks the type too, an `i32` is kept as an `i64` whose high half is zero, and an `f32` as the `f64`
//! of the same value. A NaN then has its bits at the top of the fraction, so moves keep them.
//!
//! ```text
//! %c = add %a, %b      =>      %1 = add %a, %b
//!                              %c = and %1, 0xffffffff
//! ```
//!
//! Rounding a sum, product, quotient or root first to 64 bits and then to 32 gives the same as rounding it once,
//! since an `f64` has more than twice the digits.

use super::features::{Feature, Form};
use super::job::Job;
use super::survey::feature_of;
use super::writer::{self, Old, Writer, int};
use crate::ir::*;
use crate::ops::BinaryOp::{self, *};
use crate::ops::UnaryOp::{self, *};

const LOW_HALF: Operand = int(0xffff_ffff);
const SIGN_BIT: Operand = int(0x8000_0000);

fn is_of_32_bits(feature: Feature) -> bool {
    feature.types().is_some_and(|types| types.iter().any(|ty| ty.width() == 32))
}

pub(super) fn widen(job: &mut Job) -> bool {
    let missing = job.survey.uses.beyond(&job.taken);
    let lacks_type = missing.has(Form::I32) || missing.has(Form::F32);
    if missing.is_empty() || !(lacks_type || missing.iter().any(is_of_32_bits)) {
        return false;
    }
    widen_exports(job);
    widen_data(job);
    job.retype_all(Job::kept_as, |job, writer, before, old| Widener { job, writer, before }.write(old));
    true
}

fn widen_constant(job: &Job, value: Const) -> Const {
    match (value.ty(), job.kept_as(value.ty())) {
        (Type::F32, Type::F64) if value.float().is_nan() => Const::from_bits(
            Type::F64,
            value.bits() >> 31 << 63 | 0x7ff << 52 | (value.bits() & 0x7f_ffff) << 29,
        ),
        (Type::F32, Type::F64) => Const::f64(value.float()),
        (_, ty) => Const::from_bits(ty, value.bits()),
    }
}

fn widen_data(job: &mut Job) {
    for id in job.module.globals.indices() {
        job.module.globals[id].initial = widen_constant(job, job.module.globals[id].initial);
    }
    for id in job.module.arrays.indices() {
        let array = &job.module.arrays[id];
        if let Some(ty) = array.element.ty().filter(|&ty| job.kept_as(ty) != ty) {
            let values: Vec<_> = array.initial_values().map(|value| widen_constant(job, value)).collect();
            job.module.arrays[id].element = job.kept_as(ty).into();
            job.module.arrays[id].set_initial_values(values);
        }
    }
}

/// An export takes and gives the same numbers in the wider types.
fn widen_exports(job: &mut Job) {
    for id in job.module.functions.indices() {
        if job.module.functions[id].export.is_none() {
            continue;
        }
        let Signature { params, results } = job.module.functions[id].signature();
        let [wide_params, wide_results] =
            [&params, &results].map(|types| types.iter().map(|&ty| job.kept_as(ty)).collect::<Types>());
        if (&params, &results) == (&wide_params, &wide_results) {
            continue;
        }
        let outer = writer::function(&wide_params, &wide_results, |writer, given| {
            let args: Vec<_> = given.iter().zip(params).map(|(&arg, ty)| convert(writer, arg, ty)).collect();
            let dsts: Vec<_> = results.iter().map(|&ty| writer.reg(ty)).collect();
            writer.push(InstKind::call(Callee::Func(id), dsts.clone(), args));
            let values: Vec<_> =
                dsts.iter().zip(&wide_results).map(|(&dst, &ty)| convert(writer, dst, ty)).collect();
            writer.ret(values);
        });
        job.add_way_in(id, outer);
    }
}

fn convert(writer: &mut Writer, value: Reg, to: Type) -> Operand {
    let op = match (writer.type_of(value.into()), to) {
        (Type::I64, Type::I32) => Wrap,
        (Type::I32, Type::I64) => SExt,
        (Type::F64, Type::F32) => Demote,
        (Type::F32, Type::F64) => Promote,
        _ => return value.into(),
    };
    writer.unary(op, value.into())
}

/// A result in 64 bits.
enum Wide {
    /// It is a value of the result's type, as that is kept in 64 bits.
    Exact(Operand),
    /// It has yet to be wrapped or rounded.
    Rough(Operand),
}
use Wide::{Exact, Rough};

struct Widener<'a, 'f> {
    job: &'a mut Job,
    writer: &'a mut Writer<'f>,
    /// The registers with the types that they had.
    before: &'a Function,
}

impl Widener<'_, '_> {
    fn write(&mut self, old: Old) {
        match old {
            Old::Inst(inst) => self.inst(inst),
            Old::End(mut terminator) => {
                if let Terminator::Switch(switch) = &mut terminator
                    && self.goes(self.before.type_of(switch.value))
                {
                    switch.cases.iter_mut().for_each(|(key, _)| *key &= 0xffff_ffff);
                }
                terminator.operands_mut().iter_mut().for_each(|operand| *operand = self.kept(*operand));
                self.writer.end(terminator);
            }
        }
    }

    fn goes(&self, ty: Type) -> bool {
        self.job.kept_as(ty) != ty
    }

    fn inst(&mut self, mut inst: InstKind) {
        let feature = feature_of(self.before, &inst);
        let is_missing =
            feature.is_some_and(|feature| is_of_32_bits(feature) && !self.job.taken.has(feature));
        let (dst, result) = match inst {
            InstKind::Unary { op: op @ (FNeg | FAbs), dst, arg } if is_missing && !self.goes(Type::F32) => {
                let (op, mask) = if op == FNeg { (Xor, i32::MIN) } else { (And, i32::MAX) };
                let bits = self.writer.unary(ToBits, arg);
                return self.set_bits(dst, op, bits, Const::i32(mask).into());
            }
            InstKind::Binary { op: CopySign, dst, lhs, rhs } if is_missing && !self.goes(Type::F32) => {
                let [bits, signed] = [lhs, rhs].map(|operand| self.writer.unary(ToBits, operand));
                let difference = self.writer.binary(Xor, bits, signed);
                let flip = self.writer.binary(And, difference, Const::i32(i32::MIN).into());
                return self.set_bits(dst, Xor, bits, flip);
            }
            InstKind::Unary { op, dst, arg } if is_missing => (dst, self.unary(op, arg)),
            InstKind::Binary { op, dst, lhs, rhs } if is_missing => (dst, self.binary(op, lhs, rhs)),
            _ => {
                inst.for_each_operand_mut(|operand| *operand = self.kept(*operand));
                let extended = self.sign_extended(&inst).filter(|&dst| self.goes(self.before.regs[dst].ty));
                self.writer.push(inst);
                return extended.into_iter().for_each(|dst| self.writer.update(dst, And, LOW_HALF));
            }
        };
        let value = self.narrow(result, self.before.regs[dst].ty);
        self.writer.assign(dst, value);
    }

    /// An `f32` does not pass through `promote` here, which would change a NaN.
    fn set_bits(&mut self, dst: Reg, op: BinaryOp, lhs: Operand, rhs: Operand) {
        let bits = self.writer.binary(op, lhs, rhs);
        let value = self.writer.unary(FromBits, bits);
        self.writer.assign(dst, value);
    }

    /// The register that `inst` loads a signed narrow element into.
    fn sign_extended(&self, inst: &InstKind) -> Option<Reg> {
        let (dst, element) = match *inst {
            InstKind::Load { dst, array, .. } => (dst, self.job.module.arrays[array].element),
            InstKind::LoadBytes { dst, view, .. } => (dst, view),
            _ => return None,
        };
        matches!(element, Element::I8 | Element::I16).then_some(dst)
    }

    /// An old operand, as the new code has it.
    fn kept(&self, operand: Operand) -> Operand {
        operand.as_const().map_or(operand, |value| widen_constant(self.job, value).into())
    }

    /// An old operand in 64 bits. An `i32` is taken as unsigned.
    fn wide(&mut self, operand: Operand) -> Operand {
        let operand = self.kept(operand);
        match self.writer.type_of(operand) {
            Type::I32 => self.writer.unary(ZExt, operand),
            Type::F32 => self.writer.unary(Promote, operand),
            _ => operand,
        }
    }

    fn narrow(&mut self, result: Wide, ty: Type) -> Operand {
        match (ty, result) {
            (Type::I32, Exact(value) | Rough(value)) if !self.goes(ty) => self.writer.unary(Wrap, value),
            (Type::F32, Exact(value) | Rough(value)) if !self.goes(ty) => self.writer.unary(Demote, value),
            (Type::I32, Rough(value)) => self.writer.binary(And, value, LOW_HALF),
            (Type::F32, Rough(value)) => self.job.apply(self.writer, "round_to_f32", Type::F64, &[value]),
            (_, Exact(value) | Rough(value)) => value,
        }
    }

    /// The signed value of an `i32` that is kept unsigned.
    fn signed(&mut self, value: Operand) -> Operand {
        let biased = self.writer.binary(Xor, value, SIGN_BIT);
        self.writer.binary(Sub, biased, SIGN_BIT)
    }

    fn unary(&mut self, op: UnaryOp, arg: Operand) -> Wide {
        let is_i64 = self.before.type_of(arg) == Type::I64;
        let arg = self.wide(arg);
        match op {
            FNeg | FAbs | Floor | Ceil | Trunc | Round | Nearest | Popcnt | FToI | FToU | ToIndex => {
                Exact(self.writer.unary(op, arg))
            }
            Sqrt | SExt8 | SExt16 => Rough(self.writer.unary(op, arg)),
            Clz => {
                let zeros = self.writer.unary(Clz, arg);
                Exact(self.writer.binary(Sub, zeros, int(32)))
            }
            Ctz => {
                let stopped = self.writer.binary(Xor, arg, int(1 << 32));
                Exact(self.writer.unary(Ctz, stopped))
            }
            IToF32 | UToF32 if is_i64 => {
                let (op, bias) = if op == IToF32 { (IToF, 1 << 53) } else { (UToF, 0) };
                let shortened = self.job.apply(self.writer, "to_53_bits", Type::I64, &[arg, int(bias)]);
                Rough(self.writer.unary(op, shortened))
            }
            IToF | IToF32 => {
                let signed = self.signed(arg);
                Rough(self.writer.unary(IToF, signed))
            }
            UToF | UToF32 => Rough(self.writer.unary(IToF, arg)),
            FToI32 | FToU32 => {
                let bounds =
                    if op == FToI32 { [i32::MIN.into(), i32::MAX.into()] } else { [0, u32::MAX.into()] };
                let whole = self.writer.unary(FToI, arg);
                Rough(self.job.apply(
                    self.writer,
                    "clamp",
                    Type::I64,
                    &[whole, int(bounds[0]), int(bounds[1])],
                ))
            }
            Wrap | Demote => Rough(arg),
            ZExt => Exact(arg),
            SExt => Exact(self.signed(arg)),
            // The product makes a signalling NaN quiet, as the op does.
            Promote => Exact(self.writer.binary(FMul, arg, Operand::float(1.0))),
            ToBits => Exact(self.job.apply(self.writer, "f32_to_bits", Type::I64, &[arg])),
            FromBits => Exact(self.job.apply(self.writer, "f32_from_bits", Type::F64, &[arg])),
        }
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Wide {
        let (a, b) = (self.wide(lhs), self.wide(rhs));
        match op {
            FAdd | FSub | FMul | FDiv | Add | Sub | Mul => Rough(self.writer.binary(op, a, b)),
            FMod | FMin | FMax | FMinimum | FMaximum | CopySign | And | Or | Xor | Eq | Ne => {
                Exact(self.writer.binary(op, a, b))
            }
            FEq | FNe | FLt | FLe | FUEq | FUNe | FULt | FULe => Exact(self.writer.binary(op, a, b)),
            UDiv => Exact(self.writer.binary(Div, a, b)),
            URem => Exact(self.writer.binary(Rem, a, b)),
            ULt => Exact(self.writer.binary(Lt, a, b)),
            ULe => Exact(self.writer.binary(Le, a, b)),
            Div | Rem => {
                let [a, b] = [a, b].map(|value| self.signed(value));
                Rough(self.writer.binary(op, a, b))
            }
            Lt | Le => {
                let [a, b] = [a, b].map(|value| self.writer.binary(Xor, value, SIGN_BIT));
                Exact(self.writer.binary(op, a, b))
            }
            Shl => Rough(self.shift(Shl, a, b)),
            Shr => Exact(self.shift(Shr, a, b)),
            Sar => {
                let signed = self.signed(a);
                Rough(self.shift(Shr, signed, b))
            }
            RotL | RotR => {
                let twice = self.writer.binary(Mul, a, int(0x1_0000_0001));
                let count = if op == RotL { self.writer.binary(Sub, int(0), b) } else { b };
                Rough(self.shift(Shr, twice, count))
            }
        }
    }

    fn shift(&mut self, op: BinaryOp, value: Operand, count: Operand) -> Operand {
        let count = self.writer.binary(And, count, int(31));
        self.writer.binary(op, value, count)
    }
}
