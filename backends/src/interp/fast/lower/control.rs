//! Blocks and their terminators. A comparison becomes part of its branch, a jump to a short test or
//! return becomes a copy of it, and a switch becomes a binary search down to dense tables.

use kir::ir::*;
use kir::ops::BinaryOp;

use super::Lowering;
use crate::interp::fast::assemble::Label;
use crate::interp::fast::code::{Action, Cell};

/// The most instructions in a block that is copied to the jumps that lead to it.
const SHORT_BLOCK: usize = 3;
/// Up to this many cases are tried in turn.
const FEW_CASES: usize = 2;
/// A jump table has at most this many entries for each case.
const TABLE_SPREAD: u64 = 32;

/// The condition of a branch.
#[derive(Clone, Copy)]
struct Test {
    op: BinaryOp,
    operands: [Operand; 2],
    /// An addition that comes between the comparison and the branch: its result and its operands.
    increment: Option<(Reg, [Operand; 2])>,
}

impl Test {
    fn negated(self) -> Self {
        let (op, is_swapped) = self.op.negated().expect("a test is a comparison");
        let [a, b] = self.operands;
        Self { op, operands: if is_swapped { [b, a] } else { [a, b] }, ..self }
    }
}

impl<'p> Lowering<'_, 'p> {
    /// `next` is the block that will follow in the code.
    pub(super) fn block(&mut self, id: BlockId, next: Option<BlockId>) {
        let block = &self.function.blocks[id];
        let (insts, test) = match block.terminator {
            Terminator::Branch { cond, .. } => self.split_off_test(&block.insts, cond),
            _ => (&block.insts[..], None),
        };
        self.insts(id, insts);
        self.out.site.loc = block.terminator_loc;
        match block.terminator {
            Terminator::Jump(target) if Some(target) != next && self.is_short(target) => {
                self.block(target, next)
            }
            Terminator::Jump(target) => self.jump(target, next),
            Terminator::Branch { cond, then, otherwise } => {
                let nonzero = Test { op: BinaryOp::Ne, operands: [cond, Operand::int(0)], increment: None };
                let test = test.unwrap_or(nonzero);
                // Where neither follows, the earlier block is the likelier to be in a loop.
                if Some(then) == next || (Some(otherwise) != next && otherwise < then) {
                    self.branch(test.negated(), otherwise);
                    self.jump(then, next);
                } else {
                    self.branch(test, then);
                    self.jump(otherwise, next);
                }
            }
            Terminator::Switch(Switch { value, ref cases, default }) => {
                let mut cases: Vec<_> = cases.iter().map(|&(key, block)| (key, self.label(block))).collect();
                cases.sort_unstable();
                let value = self.cell(value);
                self.switch(value, &cases, self.label(default));
            }
            Terminator::Return(value) => {
                let value = value.unwrap_or(Operand::int(0));
                self.consume(Action::Return(self.function.type_of(value)), value);
            }
            Terminator::Exit(status) => self.consume(Action::Exit, status),
            Terminator::Trap(ref reason) => self.out.emit_trap(reason),
        }
    }

    /// Such a block ends in no jump, so one copy leads to no further ones.
    fn is_short(&self, block: BlockId) -> bool {
        let Block { insts, terminator, .. } = &self.function.blocks[block];
        matches!(terminator, Terminator::Branch { .. } | Terminator::Return(_))
            && insts.len() <= SHORT_BLOCK
            && !insts.iter().any(|inst| matches!(inst.kind, InstKind::Call { .. }))
    }

    /// The last instructions as a test, if they only serve to compute `cond`, and those before them.
    fn split_off_test(&self, insts: &'p [Inst], cond: Operand) -> (&'p [Inst], Option<Test>) {
        let comparison = |inst: &Inst| match inst.kind {
            InstKind::Binary { op, dst, lhs, rhs }
                if op.is_comparison() && self.is_only_reader(cond, dst) =>
            {
                Some(Test { op, operands: [lhs, rhs], increment: None })
            }
            _ => None,
        };
        let counted = |test: Test, inst: &Inst| match inst.kind {
            InstKind::Binary { op: op @ (BinaryOp::FAdd | BinaryOp::Add), dst, lhs, rhs }
                if op.operand_type() == test.op.operand_type()
                    && !test.op.is_commutative()
                    && cond != dst.into() =>
            {
                Some(Test { increment: Some((dst, [lhs, rhs])), ..test })
            }
            _ => None,
        };
        if let [before @ .., last] = insts
            && let Some(test) = comparison(last)
        {
            (before, Some(test))
        } else if let [before @ .., compare, add] = insts
            && let Some(test) = comparison(compare).and_then(|test| counted(test, add))
        {
            (before, Some(test))
        } else {
            (insts, None)
        }
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        if Some(target) != next {
            self.out.emit_jump(Action::Jump, 0, &[], self.label(target));
        }
    }

    fn branch(&mut self, test: Test, target: BlockId) {
        let [a, b] = test.operands.map(|operand| self.cell(operand));
        match test.increment {
            None => self.out.emit_jump(Action::Branch(test.op), 0, &[a, b], self.label(target)),
            Some((dst, addends)) => {
                let [c, d] = addends.map(|operand| self.cell(operand));
                self.out.emit_jump(Action::Count(test.op), self.reg(dst), &[a, b, c, d], self.label(target));
            }
        }
    }

    /// `cases` are sorted. The recursion is as deep as the logarithm of their number.
    fn switch(&mut self, value: Cell, cases: &[(i64, Label)], default: Label) {
        if cases.len() <= FEW_CASES {
            for &(key, target) in cases {
                let key = self.out.constant(Const::Int(key));
                self.out.emit_jump(Action::Branch(BinaryOp::Eq), 0, &[value, key], target);
            }
            return self.out.emit_jump(Action::Jump, 0, &[], default);
        }
        let least = cases[0].0;
        let span = cases[cases.len() - 1].0.abs_diff(least);
        if span < TABLE_SPREAD * cases.len() as u64 {
            let mut targets = vec![default; span as usize + 2];
            cases.iter().for_each(|&(key, target)| targets[key.abs_diff(least) as usize] = target);
            return self.out.emit_table(value, least, &targets);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (pivot, upper_half) = (self.out.constant(Const::Int(high[0].0)), self.out.labels(1));
        self.out.emit_jump(Action::Branch(BinaryOp::Le), 0, &[pivot, value], upper_half);
        self.switch(value, low, default);
        self.out.place(upper_half);
        self.switch(value, high, default);
    }
}
