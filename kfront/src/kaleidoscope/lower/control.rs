//! The expressions that make blocks: conditions, `&&` and `||`, `if` and `for`.

use kir::builder::{Binary, Label, Loc, Type, Value};
use smallvec::SmallVec;

use super::{Dest, Lowering, ONE, ZERO, comparison};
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
                self.code.at(loc).binary(Binary::FNe, value, ZERO)
            }
        };
        self.code.at(loc).branch(cond, then, otherwise);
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
            self.code.enter_last(start);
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
        join.into_iter().for_each(|join| self.code.at(loc).jump(join));
    }

    /// `&&` or `||` as a value.
    pub(super) fn logical(&mut self, id: ExprId, dest: Dest) -> Value {
        let (loc, dest) = (self.ast[id].loc, self.shared(dest));
        let ([yes, no], join) = (["true", "false"].map(|name| self.code.label(name)), self.join(dest));
        self.branch(id, yes, no);
        let [_, value] = [(yes, ONE), (no, ZERO)].map(|(label, value)| {
            self.code.enter_last(label);
            let value = self.deliver(loc, value, dest);
            self.leave_arm(loc, join);
            value
        });
        join.into_iter().for_each(|join| self.code.enter_last(join));
        value
    }

    /// A whole chain of `else if` shares one join.
    pub(super) fn conditional(&mut self, mut id: ExprId, dest: Dest) -> Value {
        let (dest, join) = (self.shared(dest), self.join(dest));
        while let ExprKind::If { cond, then, otherwise } = self.ast[id].kind {
            let (then_label, else_label) = (self.code.label("then"), self.code.label("else"));
            self.branch(cond, then_label, else_label);
            self.code.enter_last(then_label);
            self.lower(then, dest);
            self.leave_arm(self.ast[then].loc, join);
            self.code.enter_last(else_label);
            id = otherwise;
        }
        let value = self.lower(id, dest);
        self.leave_arm(self.ast[id].loc, join);
        join.into_iter().for_each(|join| self.code.enter_last(join));
        value
    }

    /// Body, step, test, increment. Nothing can see the last increment, so it is left out.
    pub(super) fn for_loop(
        &mut self,
        loc: Loc,
        Loop { binding, test, step, body }: Loop,
        dest: Dest,
    ) -> Value {
        let outer = self.work.hidden.len();
        let variable = self.bind(binding);
        let [top, next, done] = ["loop", "next", "done"].map(|name| self.code.label(name));
        self.code.at(loc).jump(top);
        self.code.enter_last(top);
        self.lower(body, Dest::Nowhere);
        let step = step.map_or(ONE, |step| self.lower(step, Dest::Any));
        let step = self.preserve(step, binding, test);
        self.branch(test, next, done);
        self.code.enter_last(next);
        self.code.at(loc).assign(variable).binary(Binary::FAdd, variable, step);
        self.code.at(loc).jump(top);
        self.code.enter_last(done);
        self.leave_scope(outer);
        self.deliver(loc, ZERO, dest)
    }
}
