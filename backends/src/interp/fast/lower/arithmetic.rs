//! The computing ops. Each is brought to a form that has an action, or else is rare.

use kir::ir::*;
use kir::ops::BinaryOp::{self, *};
use kir::ops::UnaryOp;

use super::state::Lowering;
use crate::interp::fast::action::{Action, Work};
use crate::interp::fast::code::{Cell, Draft, Rare};
use crate::interp::fast::processor::can_round;

/// `(lhs op rhs) & mask`, on all 64 bits of the operands' cells.
#[derive(Clone, Copy)]
pub struct Masked {
    action: Action,
    lhs: Operand,
    rhs: Operand,
    mask: u64,
}

impl Masked {
    pub fn add(lhs: Operand, rhs: Operand, mask: u64) -> Self {
        Self { action: Action::Add, lhs, rhs, mask }
    }
}

/// The bits that a value of this type may have.
pub fn mask_of(ty: Type) -> u64 {
    Const::from_bits(ty, u64::MAX).bits()
}

/// The type whose action does `op` on operands of the type `ty`.
pub fn served_by(op: BinaryOp, ty: Type) -> Type {
    if matches!(op, And | Or | Xor | Eq | Ne | ULt | ULe | UDiv | URem) { Type::I64 } else { ty }
}

/// The result, the operand and the mask, if all that `inst` does is to clear some bits.
fn as_mask(inst: &InstKind) -> Option<(Reg, Operand, u64)> {
    match *inst {
        InstKind::Unary { op: UnaryOp::Wrap, dst, arg } => Some((dst, arg, mask_of(Type::I32))),
        InstKind::Binary { op: And, dst, lhs: value, rhs: Operand::Const(mask) }
        | InstKind::Binary { op: And, dst, lhs: Operand::Const(mask), rhs: value } => {
            Some((dst, value, mask.bits()))
        }
        _ => None,
    }
}

impl Lowering<'_, '_, '_> {
    /// Lowers `inst` if it has the form of a [`Masked`], and with it the masks of its result that start `rest`.
    /// Gives the instructions that are left.
    pub(super) fn masked<'i>(&mut self, inst: &InstKind, mut rest: &'i [Inst]) -> Option<&'i [Inst]> {
        let (mut dst, mut masked) = self.as_masked(inst)?;
        while let [next, after @ ..] = rest
            && let Some((next_dst, value, mask)) = as_mask(&next.kind)
            && (self.is_only_reader(value, dst) || (value == dst.into() && next_dst == dst))
        {
            (dst, masked.mask, rest) = (next_dst, masked.mask & mask, after);
        }
        self.emit_masked(self.reg(dst), masked);
        Some(rest)
    }

    pub(super) fn emit_masked(&mut self, dst: Cell, Masked { action, lhs, rhs, mask }: Masked) {
        let args = self.cells([lhs, rhs]);
        self.out.push(Draft { wide: mask, ..Draft::new(action, dst, &args) });
    }

    fn as_masked(&self, inst: &InstKind) -> Option<(Reg, Masked)> {
        if let Some((dst, value, mask)) = as_mask(inst) {
            return Some((dst, Masked::add(value, Operand::int(0), mask)));
        }
        let InstKind::Binary { op, dst, lhs, rhs } = *inst else { return None };
        let ty = self.function.type_of(lhs);
        let (op, rhs) = match (op, rhs.as_int()) {
            (Sub, Some(value)) => (Add, Operand::int(value.wrapping_neg())),
            (Shl | Shr, Some(count)) => (op, Operand::int(count & i64::from(ty.width() - 1))),
            // The count would be taken modulo 64.
            (Shl | Shr, None) if ty == Type::I32 => return None,
            _ => (op, rhs),
        };
        Some((dst, Masked { action: Action::find(Work::Masked(op))?, lhs, rhs, mask: mask_of(ty) }))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, dst: Reg, arg: Operand) {
        let (ty, dst, arg) = (self.function.type_of(arg), self.reg(dst), self.cell(arg));
        if let (UnaryOp::ZExt, _) | (UnaryOp::ToBits | UnaryOp::FromBits, Type::I32 | Type::F32) = (op, ty) {
            return self.copy_cell(dst, arg, Type::I64);
        }
        let whole = Action::find(Work::Whole(op)).filter(|_| ty == Type::F64 && can_round());
        match whole.or(Action::find(Work::Unary(op, ty))) {
            Some(action) => self.out.emit(action, dst, &[arg]),
            None => self.out.emit_rare(Rare::Unary { op, ty, dst, arg }),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, dst: Reg, lhs: Operand, rhs: Operand) {
        let ty = self.function.type_of(lhs);
        let (op, rhs) = match (op, rhs.as_int()) {
            // The same to the bit, and it needs the accumulator only once.
            (FAdd, _) if lhs == rhs => (FMul, Const::float_of(ty, 2.0).into()),
            (RotR, Some(count)) => (RotL, Const::int_of(ty, count.wrapping_neg()).into()),
            _ => (op, rhs),
        };
        let (dst, [lhs, rhs]) = (self.reg(dst), self.cells([lhs, rhs]));
        match Action::find(Work::Binary(op, served_by(op, ty))) {
            Some(action) => self.out.emit(action, dst, &[lhs, rhs]),
            None => self.out.emit_rare(Rare::Binary { op, ty, dst, lhs, rhs }),
        }
    }
}
