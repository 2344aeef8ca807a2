//! A comparison as the set of outcomes for which it holds. Comparisons of the same two operands then
//! combine, and imply each other, as sets do.

use crate::ir::Type;
use crate::ops::BinaryOp;
use crate::ssa::{InstKind, Operand, Value};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
/// One of the operands is NaN.
const UNORDERED: u8 = 8;

const OUTCOMES: [(BinaryOp, u8); 12] = [
    (BinaryOp::FEq, EQUAL),
    (BinaryOp::FNe, LESS | GREATER),
    (BinaryOp::FLt, LESS),
    (BinaryOp::FLe, LESS | EQUAL),
    (BinaryOp::FUEq, UNORDERED | EQUAL),
    (BinaryOp::FUNe, UNORDERED | LESS | GREATER),
    (BinaryOp::FULt, UNORDERED | LESS),
    (BinaryOp::FULe, UNORDERED | LESS | EQUAL),
    (BinaryOp::Eq, EQUAL),
    (BinaryOp::Ne, LESS | GREATER),
    (BinaryOp::Lt, LESS),
    (BinaryOp::Le, LESS | EQUAL),
];

fn mirrored(outcomes: u8) -> u8 {
    outcomes & (EQUAL | UNORDERED) | (outcomes & LESS) << 2 | (outcomes & GREATER) >> 2
}

#[derive(Clone, Copy)]
pub(super) struct Comparison {
    /// In a fixed order, whichever way the instruction had them.
    pub operands: (Value, Operand),
    pub outcomes: u8,
    ty: Type,
}

impl Comparison {
    pub fn of(inst: &InstKind) -> Option<Self> {
        let InstKind::Binary { op, lhs, rhs, .. } = *inst else { return None };
        let &(_, outcomes) = OUTCOMES.iter().find(|&&(listed, _)| listed == op)?;
        let (operands, outcomes) = match (lhs.as_reg(), rhs.as_reg()) {
            (Some(left), right) if right.is_none_or(|right| left <= right) => ((left, rhs), outcomes),
            (_, right) => ((right?, lhs), mirrored(outcomes)),
        };
        Some(Self { operands, outcomes, ty: op.operand_type() })
    }

    /// What a branch on `value` asks.
    pub fn nonzero(value: Value) -> Self {
        Self { operands: (value, Operand::int(0)), outcomes: LESS | GREATER, ty: Type::I64 }
    }

    /// The comparison itself, or else its opposite.
    pub fn being(self, holds: bool) -> Self {
        let all = LESS | EQUAL | GREATER | if self.ty == Type::F64 { UNORDERED } else { 0 };
        Self { outcomes: if holds { self.outcomes } else { all & !self.outcomes }, ..self }
    }

    /// `other` must have the same operands.
    pub fn or(self, other: Self) -> Self {
        Self { outcomes: self.outcomes | other.outcomes, ..self }
    }

    /// The instruction that makes it, if one op does.
    pub fn to_inst(self, dst: Value) -> Option<InstKind> {
        let (left, right) = (self.operands.0.into(), self.operands.1);
        OUTCOMES.iter().filter(|(op, _)| op.operand_type() == self.ty).find_map(|&(op, outcomes)| {
            let ways = [(outcomes, left, right), (mirrored(outcomes), right, left)];
            let (_, lhs, rhs) = ways.into_iter().find(|way| way.0 == self.outcomes)?;
            Some(InstKind::Binary { op, dst, lhs, rhs })
        })
    }
}
