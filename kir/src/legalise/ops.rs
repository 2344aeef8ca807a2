//! Replaces the ops on `i64` and `f64` that a target lacks by the library's routines of the same names, and
//! `select` by a branch.

use super::features::{Feature, Form};
use super::job::Job;
use super::survey::feature_of;
use super::writer::{Old, Writer};
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

pub(super) fn lower(job: &mut Job) -> bool {
    let missing = job.survey.uses.beyond(&job.taken);
    if missing.is_empty() || !missing.iter().any(is_lowered_here) {
        return false;
    }
    let taken = job.taken;
    let goes = |function: &Function, inst: &InstKind| {
        feature_of(function, inst).is_some_and(|feature| !taken.has(feature) && is_lowered_here(feature))
    };
    // A routine may use ops that must go too, whether it is written in place or added to the module's end.
    let mut id = FuncId::new(0);
    while let Some(function) = job.module.functions.get(id) {
        if function.insts().any(|inst| goes(function, &inst.kind)) {
            job.rewrite(id, |job, writer, old| match old {
                Old::Inst(inst) if goes(writer.function, &inst) => replace(job, writer, inst),
                old => writer.keep(old),
            });
        } else {
            id += 1;
        }
    }
    true
}

/// The other ops are in the core, or have a type of 32 bits and are left to [`super::widths`].
fn is_lowered_here(feature: Feature) -> bool {
    use BinaryOp::*;
    use UnaryOp::*;
    match feature {
        Feature::Form(form) => matches!(form, Form::Select | Form::PutF),
        Feature::Unary(op, Type::I64 | Type::F64) => match op {
            FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | Round | Nearest => true,
            Clz | Ctz | Popcnt | SExt8 | SExt16 | IToF | UToF | FToI | FToU | ToIndex => true,
            ToBits | FromBits => false,
            IToF32 | UToF32 | FToI32 | FToU32 | Wrap | SExt | ZExt | Demote | Promote => false,
        },
        Feature::Binary(op, Type::I64 | Type::F64) => match op {
            FMod | FMin | FMax | FMinimum | FMaximum | CopySign | FNe | FLe | FUEq | FUNe | FULt | FULe => {
                true
            }
            Div | Rem | UDiv | URem | Or | Sar | RotL | RotR | Ne | Le | ULt | ULe => true,
            FAdd | FSub | FMul | FDiv | FEq | FLt | Add | Sub | Mul | And | Xor | Shl | Shr | Eq | Lt => {
                false
            }
        },
        Feature::Unary(..) | Feature::Binary(..) => false,
    }
}

fn replace(job: &mut Job, writer: &mut Writer, inst: InstKind) {
    let mut compute = |name, dst: Reg, args: &[Operand]| {
        let value = job.apply(writer, name, writer.type_of(dst.into()), args);
        writer.assign(dst, value);
    };
    match inst {
        InstKind::Unary { op, dst, arg } => compute(op.name(), dst, &[arg]),
        InstKind::Binary { op, dst, lhs, rhs } => compute(op.name(), dst, &[lhs, rhs]),
        InstKind::PutF { value } => {
            writer.push(InstKind::call(Callee::Func(job.routine("putf")), [], [value]))
        }
        InstKind::Select(select) => {
            let [then, otherwise, after] = ["then", "else", "selected"].map(|name| writer.label(name));
            writer.branch(select.cond, then, otherwise);
            for (arm, src) in [(then, select.then), (otherwise, select.otherwise)] {
                writer.enter(arm);
                writer.assign(select.dst, src);
                writer.jump(after);
            }
            writer.enter(after);
        }
        _ => unreachable!("nothing else is lowered here"),
    }
}

/// The values are only for people, so the trap is the same without them.
pub(super) fn drop_trap_values(job: &mut Job) -> bool {
    let must_remove = job.must_remove(Form::TrapValues);
    for function in job.module.functions.iter_mut().filter(|_| must_remove) {
        for block in &mut function.blocks {
            if let Terminator::Trap(trap) = &block.terminator {
                block.terminator = Terminator::trap(&trap.reason);
            }
        }
    }
    must_remove
}
