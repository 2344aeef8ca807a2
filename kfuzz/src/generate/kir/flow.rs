//! Blocks, branches and counted loops, for the statements to build with.

use kir::ir::*;
use kir::ops::BinaryOp;

use super::state::Generator;

impl Generator {
    pub fn new_block(&mut self, label: &str) -> BlockId {
        self.body.function.add_block(label)
    }

    pub fn end_block(&mut self, terminator: Terminator) {
        self.body.steps += self.body.repeats;
        self.body.function.blocks[self.body.block].terminator = terminator;
    }

    /// Ends the current block, and goes on in `next`.
    pub fn go_on(&mut self, terminator: Terminator, next: BlockId) {
        self.end_block(terminator);
        self.body.block = next;
    }

    pub fn jump_to(&mut self, next: BlockId) {
        self.go_on(Terminator::Jump(next), next);
    }

    /// Goes to `then` if `cond` holds, and else goes on in a new block.
    pub fn leave_if(&mut self, cond: Operand, then: BlockId) {
        let otherwise = self.new_block("next");
        self.go_on(Terminator::Branch { cond, then, otherwise }, otherwise);
    }

    /// Ends the function or the program with `terminator` if `cond` holds.
    pub fn end_if(&mut self, cond: Operand, terminator: impl FnOnce(&mut Self) -> Terminator) {
        let (then, otherwise) = (self.new_block("end"), self.new_block("next"));
        self.go_on(Terminator::Branch { cond, then, otherwise }, then);
        let terminator = self.scoped(terminator);
        self.go_on(terminator, otherwise);
    }

    pub fn only_if(&mut self, cond: Operand, fill: impl FnOnce(&mut Self)) {
        let (then, otherwise) = (self.new_block("then"), self.new_block("join"));
        self.go_on(Terminator::Branch { cond, then, otherwise }, then);
        self.scoped(fill);
        self.jump_to(otherwise);
    }

    /// Mostly forgets the results that `fill` computes. The rest are read where they may be unassigned.
    pub fn scoped<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.body.results.len();
        let filled = fill(self);
        if self.random.chance(85) {
            self.body.results.truncate(known);
        }
        filled
    }

    /// Makes code that may run `times` as often as the code around it.
    pub fn repeated(&mut self, times: i64, fill: impl FnOnce(&mut Self)) {
        self.body.repeats *= times;
        self.scoped(fill);
        self.body.repeats /= times;
    }

    /// A loop whose counter takes the values from `start` up to `end`, of which there are at most `most`.
    pub fn count(&mut self, start: Operand, end: Operand, most: i64, fill: impl FnOnce(&mut Self, Operand)) {
        let fits = |bound: Operand| bound.as_int().is_some_and(|bound| i32::try_from(bound).is_ok());
        let ty = if fits(start) && fits(end) { self.int_type() } else { self.common_type(start, end) };
        let start = self.convert(start, ty);
        let counter = self.named("i", start);
        let is_unsigned = start.as_int().is_some_and(|start| start >= 0) && self.in_kir_2(30);
        let (test, done) = (self.new_block("test"), self.new_block("done"));
        self.jump_to(test);
        self.repeated(most, |this| {
            let is_done =
                this.binary(if is_unsigned { BinaryOp::ULe } else { BinaryOp::Le }, end, counter.into());
            this.leave_if(is_done, done);
            this.body.results.push(counter);
            fill(this, counter.into());
            this.update(counter, BinaryOp::Add, Operand::int(1));
            this.go_on(Terminator::Jump(test), done);
        });
    }
}
