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

fn is_of_floats(op: BinaryOp) -> bool {
    op.operand_types()[0].is_float()
}

fn mirrored(outcomes: u8) -> u8 {
    outcomes & (EQUAL | UNORDERED) | (outcomes & LESS) << 2 | (outcomes & GREATER) >> 2
}

#[derive(Clone, Copy)]
pub(super) struct Comparison {
    /// In a fixed order, whichever way the instruction had them.
    pub operands: (Value, Operand),
    pub outcomes: u8,
    is_of_floats: bool,
}

impl Comparison {
    pub fn of(inst: &InstKind) -> Option<Self> {
        let InstKind::Binary { op, lhs, rhs, .. } = *inst else { return None };
        let &(_, outcomes) = OUTCOMES.iter().find(|&&(listed, _)| listed == op)?;
        let (operands, outcomes) = match (lhs.as_reg(), rhs.as_reg()) {
            (Some(left), right) if right.is_none_or(|right| left <= right) => ((left, rhs), outcomes),
            (_, right) => ((right?, lhs), mirrored(outcomes)),
        };
        Some(Self { operands, outcomes, is_of_floats: is_of_floats(op) })
    }

    /// What a branch on `value` asks.
    pub fn nonzero(value: Value, ty: Type) -> Self {
        Self { operands: (value, ty.zero().into()), outcomes: LESS | GREATER, is_of_floats: false }
    }

    /// The comparison itself, or else its opposite.
    pub fn being(self, holds: bool) -> Self {
        let all = LESS | EQUAL | GREATER | if self.is_of_floats { UNORDERED } else { 0 };
        Self { outcomes: if holds { self.outcomes } else { all & !self.outcomes }, ..self }
    }

    /// `other` must have the same operands.
    pub fn or(self, other: Self) -> Self {
        Self { outcomes: self.outcomes | other.outcomes, ..self }
    }

    /// The instruction that makes it, if one op does.
    pub fn to_inst(self, dst: Value) -> Option<InstKind> {
        let (left, right) = (self.operands.0.into(), self.operands.1);
        OUTCOMES.iter().filter(|&&(op, _)| is_of_floats(op) == self.is_of_floats).find_map(
            |&(op, outcomes)| {
                let ways = [(outcomes, left, right), (mirrored(outcomes), right, left)];
                let (_, lhs, rhs) = ways.into_iter().find(|way| way.0 == self.outcomes)?;
                Some(InstKind::Binary { op, dst, lhs, rhs })
            },
        )
    }
}
