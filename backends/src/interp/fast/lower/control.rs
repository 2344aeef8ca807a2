//! Blocks and their terminators. A comparison becomes part of its branch, and a jump to a short test or
//! return becomes a copy of it.
//!
//! ```text
//!   %more = fult %i, %n
//!   branch %more, next, done        CountFULt  i <- i, n, i, 1.0  -> body
//! next:
//!   %i = fadd %i, 1.0
//!   jump body
//! ```

use kir::ir::*;
use kir::ops::BinaryOp;

use super::arithmetic::{Masked, mask_of, served_by};
use super::state::Lowering;
use crate::interp::fast::action::{Action, Work};
use crate::interp::fast::code::{Draft, Rare, SPARE};

/// The most instructions in a block that is copied to the jumps that lead to it.
const MAX_COPIED_INSTS: usize = 3;

/// A conditional branch.
#[derive(Clone, Copy)]
struct Test {
    op: BinaryOp,
    ty: Type,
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

    fn action(self) -> Option<Action> {
        Action::find(match self.increment {
            Some(_) => Work::Count(self.op, self.ty),
            None => Work::Branch(self.op, served_by(self.op, self.ty)),
        })
    }

    /// Itself, if it has an action whichever way round it is taken.
    fn if_possible(self) -> Option<Self> {
        self.action().and(self.negated().action()).map(|_| self)
    }

    /// If it compares an integer with a constant: that integer, and the first and the last of the cell's
    /// contents for which it holds, counting up and from the greatest round to 0.
    fn as_range(self) -> Option<(Operand, u64, u64)> {
        let [lhs, rhs] = self.operands;
        let (value, bound) =
            rhs.as_const().map(|bound| (lhs, bound)).or(lhs.as_const().map(|bound| (rhs, bound)))?;
        let (mask, bound) = (mask_of(self.ty), bound.as_int().map(|_| bound.bits())?);
        let is_strict = matches!(self.op, BinaryOp::Lt | BinaryOp::ULt);
        let (least, greatest) = match self.op {
            BinaryOp::Eq => return Some((value, bound, bound)),
            BinaryOp::Ne => return Some((value, bound.wrapping_add(1), bound.wrapping_sub(1))),
            BinaryOp::Lt | BinaryOp::Le => (mask / 2 + 1, mask / 2),
            BinaryOp::ULt | BinaryOp::ULe => (0, mask),
            _ => return None,
        };
        // A range cannot be empty.
        if rhs.as_const().is_some() {
            (!is_strict || bound != least)
                .then(|| (value, least, bound.wrapping_sub(is_strict.into()) & mask))
        } else {
            (!is_strict || bound != greatest)
                .then(|| (value, bound.wrapping_add(is_strict.into()) & mask, greatest))
        }
    }
}

impl<'p> Lowering<'_, '_, 'p> {
    pub(super) fn function(&mut self) {
        self.prologue();
        let order: Vec<_> = self.function.blocks.indices().filter(|&block| self.has_code(block)).collect();
        for (index, &block) in order.iter().enumerate() {
            self.out.place(self.label(block));
            self.block(block, order.get(index + 1).copied());
        }
    }

    /// `next` is the block that will follow in the code.
    fn block(&mut self, id: BlockId, next: Option<BlockId>) {
        let block = &self.function.blocks[id];
        let (insts, test) = self.split_off_test(block);
        self.insts(id, insts);
        self.out.loc = block.terminator_loc;
        match block.terminator {
            Terminator::Jump(target) if Some(target) != next && self.is_short(target) => {
                self.block(target, next)
            }
            Terminator::Jump(target) => self.jump(target, next),
            Terminator::Branch { .. } => self.branch(test.expect("a branch has a test"), next),
            Terminator::Switch(ref switch) => {
                self.switch(switch);
                self.jump(switch.default, next);
            }
            Terminator::Return(ref results) => self.give_back(results),
            Terminator::TailCall(ref call) => self.tail_call(call),
            Terminator::Exit(status) => {
                let status = self.cell(status);
                self.end(Rare::Exit { status });
            }
            Terminator::Trap(ref trap) => {
                let values = trap.values.iter().map(|&value| self.cell(value)).collect();
                self.end(Rare::Trap { trap, values });
            }
        }
    }

    /// The checker cannot know that a rare op never goes on, so another follows it.
    fn end(&mut self, ending: Rare<'p>) {
        self.out.emit_rare(ending);
        self.out.emit(Action::Stop, SPARE, &[]);
    }

    /// Such a block ends in no jump, so one copy leads to no further ones.
    fn is_short(&self, block: BlockId) -> bool {
        let Block { insts, terminator, .. } = &self.function.blocks[block];
        matches!(terminator, Terminator::Branch { .. } | Terminator::Return(_))
            && insts.len() + terminator.operands().len().saturating_sub(1) <= MAX_COPIED_INSTS
            && insts.iter().all(|inst| inst.kind.as_call().is_none())
    }

    /// Whether anything jumps to the block. An increment that its only branch has taken over has no code.
    fn has_code(&self, block: BlockId) -> bool {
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
        let test = |op, operands: [Operand; 2]| Test {
            op,
            ty: self.function.type_of(operands[0]),
            operands,
            increment: None,
            then,
            otherwise,
        };
        if let Some((last, before)) = block.insts.split_last()
            && let InstKind::Binary { op, dst, lhs, rhs } = last.kind
            && op.is_comparison()
            && self.is_only_reader(cond, dst)
            && let Some(test) = test(op, [lhs, rhs]).if_possible()
        {
            (before, self.with_increment(test).or_else(|| self.with_increment(test.negated())).or(Some(test)))
        } else {
            (&block.insts, Some(test(BinaryOp::Ne, [cond, self.function.type_of(cond).zero().into()])))
        }
    }

    /// Takes over the block `then`, if all that it does is an addition that is harmless the other way.
    fn with_increment(&self, test: Test) -> Option<Test> {
        let Block { insts, terminator: Terminator::Jump(then), .. } = &self.function.blocks[test.then] else {
            return None;
        };
        let [Inst { kind: InstKind::Binary { op, dst, lhs, rhs }, .. }] = insts[..] else { return None };
        let fits = matches!(op, BinaryOp::FAdd | BinaryOp::Add)
            && self.function.type_of(lhs) == test.ty
            && !self.liveness.is_live_in(test.otherwise, dst);
        fits.then_some(Test { increment: Some((dst, [lhs, rhs])), then: *then, ..test })?.if_possible()
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        if Some(target) != next {
            self.out.jump(self.label(target));
        }
    }

    fn branch(&mut self, test: Test, next: Option<BlockId>) {
        // Where neither block follows, the earlier is the likelier to be in a loop.
        let negates = Some(test.then) == next || (Some(test.otherwise) != next && test.otherwise < test.then);
        let test = if negates { test.negated() } else { test };
        let action = test.action().expect("only a test that has an action is made");
        let draft = if let Some((dst, [c, d])) = test.increment {
            Draft::new(action, self.reg(dst), &self.cells([test.operands[0], test.operands[1], c, d]))
        } else if let Some((value, first, last)) = test.as_range() {
            let args = self.cells([value, Operand::int(last.wrapping_sub(first) as i64)]);
            Draft { wide: first, ..Draft::new(Action::IfWithin, SPARE, &args) }
        } else {
            Draft::new(action, SPARE, &self.cells(test.operands))
        };
        self.out.emit_jump(draft, self.label(test.then));
        self.jump(test.otherwise, next);
    }

    /// The legaliser has left only keys that are sorted and close together. Outside them it falls through.
    fn switch(&mut self, &Switch { value, ref cases, default }: &Switch) {
        let (Some(&(least, _)), Some(&(greatest, _))) = (cases.first(), cases.last()) else { return };
        let mut targets = vec![self.label(default); greatest.abs_diff(least) as usize + 1];
        cases.iter().for_each(|&(key, block)| targets[key.abs_diff(least) as usize] = self.label(block));
        let args = if self.function.type_of(value) == Type::I32 && least < 0 {
            // In a cell, the negative keys of 32 bits are far from the others.
            self.emit_masked(SPARE, Masked::add(value, Operand::int(-least), mask_of(Type::I32)));
            [SPARE, self.out.constant(0)]
        } else {
            self.cells([value, Operand::int(least)])
        };
        let table = self.out.table(targets);
        self.out.push(Draft { wide: table, ..Draft::new(Action::Switch, SPARE, &args) });
    }
}
