//! The expressions that make blocks: conditions, `&&` and `||`, `if`, loops and the jumps out of them.

use kir::builder::{Binary, Label, Loc, Register, Type, Value};
use smallvec::SmallVec;

use super::expressions::comparison;
use super::state::{Dest, Exits, Lowering, ONE, ZERO};
use crate::kaleidoscope::ast::{Expr, ExprId, ExprKind, Infix, Loop};

impl Lowering<'_, '_, '_> {
    /// Ends the current block by going to `then` if `if` would, and else to `otherwise`.
    fn branch(&mut self, id: ExprId, then: Label, otherwise: Label) {
        let Expr { kind, loc } = self.ast[id];
        let cond = match kind {
            ExprKind::Not(operand) => return self.deeper(|this| this.branch(operand, otherwise, then)),
            ExprKind::Binary(Infix::And | Infix::Or, ..) => {
                return self.deeper(|this| this.short_circuit(id, then, otherwise));
            }
            ExprKind::Binary(infix, lhs, rhs) if let Some(comparison) = comparison(infix) => {
                let left = self.lower(lhs, Dest::Any);
                let operands = self.with_right(left, lhs, rhs);
                self.compare(loc, comparison, operands)
            }
            _ => {
                let value = self.lower(id, Dest::Any);
                self.at(loc).binary(Binary::FNe, value, ZERO)
            }
        };
        self.at(loc).branch(cond, then, otherwise);
    }

    /// As [`Self::branch`], for a chain of `&&` and `||`.
    fn short_circuit(&mut self, mut id: ExprId, mut then: Label, mut otherwise: Label) {
        let mut right_sides = SmallVec::<[_; 4]>::new();
        while let ExprKind::Binary(infix @ (Infix::And | Infix::Or), lhs, rhs) = self.ast[id].kind {
            let start = self.code.label(if infix == Infix::And { "and" } else { "or" });
            right_sides.push((start, rhs, then, otherwise));
            *(if infix == Infix::And { &mut then } else { &mut otherwise }) = start;
            id = lhs;
        }
        self.branch(id, then, otherwise);
        for (start, rhs, then, otherwise) in right_sides.into_iter().rev() {
            self.enter(start);
            self.branch(rhs, then, otherwise);
        }
    }

    /// The destination that the arms of a choice share.
    fn shared(&mut self, dest: Dest) -> Dest {
        if dest == Dest::Any { Dest::Reg(self.code.register("", Type::F64)) } else { dest }
    }

    /// The block in which the arms of a choice meet, unless each returns.
    fn join(&mut self, dest: Dest) -> Option<Label> {
        (dest != Dest::Return).then(|| self.code.label("join"))
    }

    /// Ends an arm that has delivered its value.
    fn leave_arm(&mut self, loc: Loc, join: Option<Label>) {
        join.into_iter().for_each(|join| self.jump(loc, join));
    }

    /// `&&` or `||` as a value.
    pub(super) fn logical(&mut self, id: ExprId, dest: Dest) -> Value {
        let (loc, dest) = (self.ast[id].loc, self.shared(dest));
        let ([yes, no], join) = (["true", "false"].map(|name| self.code.label(name)), self.join(dest));
        self.branch(id, yes, no);
        let [_, value] = [(yes, ONE), (no, ZERO)].map(|(label, value)| {
            self.enter(label);
            let value = self.deliver(loc, value, dest);
            self.leave_arm(loc, join);
            value
        });
        join.into_iter().for_each(|join| self.enter(join));
        value
    }

    pub(super) fn conditional(&mut self, id: ExprId, dest: Dest) -> Value {
        let (dest, join) = (self.shared(dest), self.join(dest));
        self.choose(id, join, |this, arm| _ = this.lower(arm, dest));
        if let Dest::Reg(register) = dest { register.into() } else { ZERO }
    }

    /// A whole chain of `else if` shares one join. `lower_arm` delivers the value of an arm.
    pub(super) fn choose(
        &mut self,
        mut id: ExprId,
        join: Option<Label>,
        lower_arm: impl Fn(&mut Self, ExprId),
    ) {
        while let ExprKind::If { cond, then, otherwise } = self.ast[id].kind {
            let (then_label, else_label) = (self.code.label("then"), self.code.label("else"));
            self.branch(cond, then_label, else_label);
            self.enter(then_label);
            lower_arm(self, then);
            self.leave_arm(self.end_of(then), join);
            self.enter(else_label);
            id = otherwise;
        }
        lower_arm(self, id);
        self.leave_arm(self.end_of(id), join);
        join.into_iter().for_each(|join| self.enter(join));
    }

    /// The place of what follows an arm. That of a block's `{` would make a debugger seem to go back.
    fn end_of(&self, arm: ExprId) -> Loc {
        if let ExprKind::Block { .. } = self.ast[arm].kind { self.code.loc() } else { self.ast[arm].loc }
    }

    /// Afterwards the current block is the one that `continue` goes to as well.
    fn loop_body(&mut self, loc: Loc, body: ExprId, done: Label) {
        let outer = self.exits.replace(Exits { next: None, done, marks: self.marks.len() });
        self.lower(body, Dest::Nowhere);
        if let Some(Exits { next: Some(next), .. }) = std::mem::replace(&mut self.exits, outer) {
            self.jump(loc, next);
            self.enter(next);
        }
    }

    pub(super) fn leave_loop(&mut self, loc: Loc, is_break: bool) -> Value {
        let exits = self.exits.as_mut().expect("the parser has seen the loop");
        let target = if is_break {
            exits.done
        } else {
            *exits.next.get_or_insert_with(|| self.code.label("continue"))
        };
        let marks = exits.marks;
        self.free_from(marks, loc);
        self.jump(loc, target);
        ZERO
    }

    pub(super) fn while_loop(&mut self, loc: Loc, cond: ExprId, body: ExprId, dest: Dest) -> Value {
        let [test, top, done] = ["while", "do", "done"].map(|name| self.code.label(name));
        self.jump(loc, test);
        self.enter(test);
        self.branch(cond, top, done);
        self.enter(top);
        self.loop_body(loc, body, done);
        self.jump(loc, test);
        self.enter(done);
        self.deliver(loc, ZERO, dest)
    }

    /// Adds the step to the counter and goes round again. What is lowered next follows the loop.
    fn advance(&mut self, loc: Loc, counter: Register, step: Value, [again, done]: [Label; 2]) {
        self.at(loc).assign(counter).binary(Binary::FAdd, counter, step);
        self.jump(loc, again);
        self.enter(done);
    }

    /// Body, step, test, increment. Nothing can see the last increment, so it is left out.
    pub(super) fn for_loop(
        &mut self,
        loc: Loc,
        Loop { binding, test, step, body }: Loop,
        dest: Dest,
    ) -> Value {
        let (scope, counter) = (self.scope(), self.new_number(binding));
        self.introduce_number(binding, counter);
        let [top, next, done] = ["loop", "next", "done"].map(|name| self.code.label(name));
        self.jump(loc, top);
        self.enter(top);
        self.loop_body(loc, body, done);
        let step = step.map_or(ONE, |step| self.lower(step, Dest::Any));
        let step = self.preserve(step, binding, test);
        self.branch(test, next, done);
        self.enter(next);
        self.advance(loc, counter, step, [top, done]);
        self.leave(scope, loc);
        self.deliver(loc, ZERO, dest)
    }

    /// A step whose sign is not known makes both sides of the test change theirs if it is negative.
    pub(super) fn counted_loop(
        &mut self,
        loc: Loc,
        Loop { binding, test, step, body }: Loop,
        dest: Dest,
    ) -> Value {
        let (scope, counter) = (self.scope(), self.new_number(binding));
        let (mut end, step) =
            (self.argument(test, body)[0], step.map_or(ONE, |step| self.argument(step, body)[0]));
        let sign = step.as_register().map(|step| {
            let code = self.at(loc);
            let counts_down = code.binary(Binary::FLt, step, ZERO);
            let sign = code.select(counts_down, -1.0, 1.0);
            end = code.binary(Binary::FMul, end, sign).into();
            sign
        });
        self.introduce_number(binding, counter);
        let [test, top, done] = ["for", "do", "done"].map(|name| self.code.label(name));
        self.jump(loc, test);
        self.enter(test);
        let tested = sign.map_or(counter, |sign| self.at(loc).binary(Binary::FMul, counter, sign));
        let is_within = self.compare(
            loc,
            (Binary::FLe, step.as_float().is_some_and(|step| step < 0.0)),
            [tested.into(), end],
        );
        self.code.branch(is_within, top, done);
        self.enter(top);
        self.loop_body(loc, body, done);
        self.advance(loc, counter, step, [test, done]);
        self.leave(scope, loc);
        self.deliver(loc, ZERO, dest)
    }
}
