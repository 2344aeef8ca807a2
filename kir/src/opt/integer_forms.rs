//! Which floats can be worked out with integers instead, and how.

use super::range::EXACT;
use super::value_ranges::ValueRanges;
use crate::ir::{BlockId, IndexVec, Type};
use crate::ops::{BinaryOp, UnaryOp};
use crate::ssa::{Function, InstKind, Operand, Value};

/// Gives the integer that equals a float. Its operands are floats that stand for their own integers.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// This operand is an integer already.
    Integer(Operand),
    Same(Operand),
    Binary(BinaryOp, Operand, Operand),
    /// The first operand is a condition.
    Select(Operand, Operand, Operand),
    /// The parameter with this index.
    Param(usize),
}

pub(super) struct IntegerForms<'a> {
    pub function: &'a Function,
    pub ranges: &'a ValueRanges,
    pub definitions: IndexVec<Value, Option<&'a InstKind>>,
    pub homes: IndexVec<Value, BlockId>,
}

/// Whether integers would do this much faster than floats do.
pub(super) fn wants_integers(inst: &InstKind) -> bool {
    matches!(
        inst,
        InstKind::Unary { op: UnaryOp::FToI | UnaryOp::ToIndex, .. }
            | InstKind::Binary { op: BinaryOp::FMod, .. }
    )
}

impl<'a> IntegerForms<'a> {
    pub fn of(function: &'a Function, ranges: &'a ValueRanges) -> Self {
        Self { function, ranges, definitions: function.definitions(), homes: function.homes() }
    }

    /// The form of the result of an instruction that [`wants_integers`].
    pub fn instead_of(&self, inst: &InstKind) -> Option<Form> {
        match *inst {
            InstKind::Unary { arg, .. } => {
                self.form(arg.as_reg()?).map(|_| Form::Same(arg)).or(self.quotient(arg))
            }
            _ => self.form(inst.sole_dst()?),
        }
    }

    pub fn form(&self, value: Value) -> Option<Form> {
        use {BinaryOp::*, UnaryOp::*};
        let home = self.homes[value];
        if self.function.values[value].ty != Type::F64 || !self.ranges.everywhere(value).is_exact() {
            return None;
        }
        let Some(inst) = self.definitions[value] else {
            return self.function.blocks[home]
                .params
                .iter()
                .position(|&param| param == value)
                .map(Form::Param);
        };
        let range = |operand| self.ranges.at(operand, home);
        let form = match *inst {
            InstKind::Unary { op: IToF, arg, .. } => return Some(Form::Integer(arg)),
            InstKind::Unary { op: FNeg, arg, .. } => Form::Binary(Sub, Operand::float(0.0), arg),
            InstKind::Unary { op: Floor | Ceil | Trunc | Round | Nearest, arg, .. }
                if range(arg).is_whole =>
            {
                Form::Same(arg)
            }
            InstKind::Unary { op: Trunc, arg, .. } => return self.quotient(arg),
            InstKind::Unary { op: Floor, arg, .. } if range(arg).low >= 0 => return self.quotient(arg),
            InstKind::Binary { op: FAdd, lhs, rhs, .. } => Form::Binary(Add, lhs, rhs),
            InstKind::Binary { op: FSub, lhs, rhs, .. } => Form::Binary(Sub, lhs, rhs),
            InstKind::Binary { op: FMul, lhs, rhs, .. } => Form::Binary(Mul, lhs, rhs),
            InstKind::Binary { op: FMod, lhs, rhs, .. } => match self.shift_for(lhs, rhs, home) {
                Some(count) => Form::Binary(And, lhs, Operand::float(((1_i64 << count) - 1) as f64)),
                None => Form::Binary(Rem, lhs, rhs),
            },
            InstKind::Select(ref select) => Form::Select(select.cond, select.then, select.otherwise),
            _ => return None,
        };
        self.operands(value, form).iter().all(|&operand| range(operand).is_exact()).then_some(form)
    }

    /// The floats whose integers the form of `value` needs.
    pub fn operands(&self, value: Value, form: Form) -> Vec<Operand> {
        match form {
            Form::Integer(_) => Vec::new(),
            Form::Same(operand) => vec![operand],
            Form::Binary(_, lhs, rhs) | Form::Select(_, lhs, rhs) => vec![lhs, rhs],
            Form::Param(index) => self
                .ranges
                .arrivals
                .args(self.function, self.homes[value], index)
                .map(|(_, arg)| arg)
                .collect(),
        }
    }

    /// The form of a quotient once it is truncated. While the operands add up to an exact number, a quotient
    /// that is not whole is too far from the next whole number to be rounded to it.
    fn quotient(&self, operand: Operand) -> Option<Form> {
        let value = operand.as_reg()?;
        let (dividend, divisor) = match *self.definitions[value]? {
            InstKind::Binary { op: BinaryOp::FDiv, lhs, rhs, .. } => (lhs, rhs),
            InstKind::Binary { op: BinaryOp::FMul, lhs, rhs, .. } => {
                (lhs, Operand::float(rhs.as_float().filter(|factor| factor.to_bits() << 12 == 0)?.recip()))
            }
            _ => return None,
        };
        let [above, below] = [dividend, divisor].map(|operand| self.ranges.at(operand, self.homes[value]));
        let is_exact =
            above.is_exact() && below.is_exact() && above.high.max(-above.low) + below.high < EXACT;
        (is_exact && below.low >= 1).then(|| match self.shift_for(dividend, divisor, self.homes[value]) {
            Some(count) => Form::Binary(BinaryOp::Shr, dividend, Operand::float(count.into())),
            None => Form::Binary(BinaryOp::Div, dividend, divisor),
        })
    }

    /// The shift that does a division, if one does.
    fn shift_for(&self, dividend: Operand, divisor: Operand, block: BlockId) -> Option<u32> {
        let divisor = divisor.as_float().filter(|divisor| divisor.fract() == 0.0)? as u64;
        (divisor.is_power_of_two() && self.ranges.at(dividend, block).low >= 0).then(|| divisor.ilog2())
    }
}
