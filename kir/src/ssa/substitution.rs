//! Replacements of values, gathered during a pass and applied in one walk, so that no use lists are kept.

use super::{Function, Operand, Value, ValueInfo};
use crate::ir::IndexVec;

#[derive(Default)]
pub struct Substitution {
    /// Grows on demand, since most runs of a pass replace nothing.
    replacements: IndexVec<Value, Option<Operand>>,
}

impl Substitution {
    /// `by` must be available wherever `value` is used. It may be replaced in turn.
    pub fn replace(&mut self, value: Value, by: Operand) {
        if value.index() >= self.replacements.len() {
            self.replacements.resize(value.index() + 1, None);
        }
        self.replacements[value] = Some(by);
    }

    pub fn is_replaced(&self, value: Value) -> bool {
        self.next(value.into()).is_some()
    }

    #[inline]
    fn next(&self, operand: Operand) -> Option<Operand> {
        *self.replacements.get(operand.as_reg()?)?
    }

    /// What stands for `operand` in the end.
    #[inline]
    pub fn resolve(&mut self, mut operand: Operand) -> Operand {
        // Each step halves the path, so long chains are not walked twice.
        while let (Operand::Reg(value), Some(next)) = (operand, self.next(operand)) {
            operand = self.next(next).unwrap_or(next);
            self.replacements[value] = Some(operand);
        }
        operand
    }

    /// Rewrites every use, and gives whether anything was to be replaced. Definitions are left alone, but a
    /// temporary that takes the place of a variable takes its name too.
    pub fn apply(&mut self, function: &mut Function) -> bool {
        if self.replacements.is_empty() {
            return false;
        }
        let Function { blocks, values, .. } = function;
        for block in blocks {
            block.for_each_operand_mut(|operand| {
                if let Operand::Reg(value) = *operand
                    && self.next(*operand).is_some()
                {
                    *operand = self.hand_over(value, values);
                }
            });
        }
        true
    }

    /// Most operands stay, and the walk over them is fastest without this in it.
    #[inline(never)]
    fn hand_over(&mut self, value: Value, values: &mut IndexVec<Value, ValueInfo>) -> Operand {
        let replacement = self.resolve(value.into());
        if let Operand::Reg(heir) = replacement
            && values[heir].name.is_empty()
            && !values[value].name.is_empty()
        {
            values[heir].name = values[value].name.clone();
        }
        replacement
    }
}
