//! Blocks and their terminators. A comparison becomes part of its branch, a jump to a short test or
//! return becomes a copy of it, and a switch becomes a binary search down to dense tables.
//!
//! ```text
//!   %more = fult %i, %n
//!   branch %more, next, done        Count(FULt)  i <- i, n, i, 1.0  -> body
//! next:
//!   %i = fadd %i, 1.0
//!   jump body
//! ```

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

/// A conditional branch.
#[derive(Clone, Copy)]
struct Test {
    op: BinaryOp,
    operands: [Operand; 2],
    /// An addition that is done whichever way it goes: its result and its operands.
    increment: Option<(Reg, [Operand; 2])>,
    then: BlockId,
    otherwise: BlockId,
}

impl Test {
    /// The same branch, with the opposite comparison.
    fn negated(self) -> Self {
        let (op, is_swapped) = self.op.negated().expect("a test is a comparison");
        let [a, b] = self.operands;
        let operands = if is_swapped { [b, a] } else { [a, b] };
        Self { op, operands, then: self.otherwise, otherwise: self.then, ..self }
    }
}

impl<'p> Lowering<'_, 'p> {
    /// `next` is the block that will follow in the code.
    pub(super) fn block(&mut self, id: BlockId, next: Option<BlockId>) {
        let block = &self.function.blocks[id];
        let (insts, test) = self.split_off_test(block);
        self.insts(id, insts);
        self.out.site.loc = block.terminator_loc;
        match block.terminator {
            Terminator::Jump(target) if Some(target) != next && self.is_short(target) => {
                self.block(target, next)
            }
            Terminator::Jump(target) => self.jump(target, next),
            Terminator::Branch { .. } => self.branch(test.expect("a branch has a test"), next),
            Terminator::Switch(Switch { value, ref cases, default }) => {
                let mut cases: Vec<_> = cases.iter().map(|&(key, block)| (key, self.label(block))).collect();
                cases.sort_unstable();
                let value = self.cell(value);
                self.switch(value, &cases, self.label(default));
            }
            Terminator::Return(ref value) => {
                let value = value.first().copied().unwrap_or(Operand::int(0));
                self.consume(Action::Return(self.function.type_of(value)), value);
            }
            Terminator::Exit(status) => self.consume(Action::Exit, status),
            Terminator::Trap(ref reason) => self.out.emit_trap(reason),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    /// Such a block ends in no jump, so one copy leads to no further ones.
    fn is_short(&self, block: BlockId) -> bool {
        let Block { insts, terminator, .. } = &self.function.blocks[block];
        matches!(terminator, Terminator::Branch { .. } | Terminator::Return(_))
            && insts.len() <= SHORT_BLOCK
            && !insts.iter().any(|inst| matches!(inst.kind, InstKind::Call(_)))
    }

    /// Whether anything jumps to the block. An increment that its only branch has taken over has no code.
    pub(super) fn has_code(&self, block: BlockId) -> bool {
        match *self.cfg.preds(block) {
            _ if block == BlockId::ENTRY => true,
            [] => false,
            [only] => {
                let (_, test) = self.split_off_test(&self.function.blocks[only]);
                test.is_none_or(|test| test.then == block || test.otherwise == block)
            }
            _ => true,
        }
    }

    /// The instructions of the block that are no part of its branch, and the branch if it has one.
    fn split_off_test(&self, block: &'p Block) -> (&'p [Inst], Option<Test>) {
        let Terminator::Branch { cond, then, otherwise } = block.terminator else {
            return (&block.insts, None);
        };
        let test = |op, operands| Test { op, operands, increment: None, then, otherwise };
        if let Some((last, before)) = block.insts.split_last()
            && let InstKind::Binary { op, dst, lhs, rhs } = last.kind
            && op.is_comparison()
            && self.is_only_reader(cond, dst)
        {
            let test = test(op, [lhs, rhs]);
            (before, self.with_increment(test).or_else(|| self.with_increment(test.negated())).or(Some(test)))
        } else {
            (&block.insts, Some(test(BinaryOp::Ne, [cond, Operand::int(0)])))
        }
    }

    /// Takes over the block `then`, if all that it does is an addition that is harmless the other way.
    fn with_increment(&self, test: Test) -> Option<Test> {
        let Block { insts, terminator: Terminator::Jump(then), .. } = &self.function.blocks[test.then] else {
            return None;
        };
        let [Inst { kind: InstKind::Binary { op, dst, lhs, rhs }, .. }] = insts[..] else { return None };
        let fits = matches!(op, BinaryOp::FAdd | BinaryOp::Add)
            && op.operand_types()[0] == test.op.operand_types()[0]
            && !test.op.is_commutative()
            && !self.liveness.is_live_in(test.otherwise, dst);
        fits.then_some(Test { increment: Some((dst, [lhs, rhs])), then: *then, ..test })
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        if Some(target) != next {
            self.out.emit_jump(Action::Jump, 0, &[], self.label(target));
        }
    }

    fn branch(&mut self, test: Test, next: Option<BlockId>) {
        // Where neither block follows, the earlier is the likelier to be in a loop.
        let negates = Some(test.then) == next || (Some(test.otherwise) != next && test.otherwise < test.then);
        let test = if negates { test.negated() } else { test };
        let ([a, b], target) = (test.operands.map(|operand| self.cell(operand)), self.label(test.then));
        match test.increment {
            None => self.out.emit_jump(Action::Branch(test.op), 0, &[a, b], target),
            Some((dst, addends)) => {
                let [c, d] = addends.map(|operand| self.cell(operand));
                self.out.emit_jump(Action::Count(test.op), self.reg(dst), &[a, b, c, d], target);
            }
        }
        self.jump(test.otherwise, next);
    }

    /// `cases` are sorted. The recursion is as deep as the logarithm of their number.
    fn switch(&mut self, value: Cell, cases: &[(i64, Label)], default: Label) {
        if cases.len() <= FEW_CASES {
            for &(key, target) in cases {
                let key = self.out.constant(Const::i64(key));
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
        let (pivot, upper_half) = (self.out.constant(Const::i64(high[0].0)), self.out.labels(1));
        self.out.emit_jump(Action::Branch(BinaryOp::Le), 0, &[pivot, value], upper_half);
        self.switch(value, low, default);
        self.out.place(upper_half);
        self.switch(value, high, default);
    }
}
