//! The expressions that make blocks: conditions, `&&` and `||`, `if` and `for`.

use kir::ir::{InstKind, Loc, Operand, Type};
use kir::ops::BinaryOp;
use smallvec::SmallVec;

use super::builder::Label;
use super::{Dest, Lowering, ONE, ZERO, comparison};
use crate::kaleidoscope::ast::{Expr, ExprId, ExprKind, Infix, Loop};

impl Lowering<'_> {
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
                self.builder.binary(loc, BinaryOp::FNe, value, ZERO)
            }
        };
        self.builder.branch(loc, cond, then, otherwise);
    }

    /// As [`Self::branch`], for a chain of `&&` and `||`.
    fn short_circuit(&mut self, mut id: ExprId, mut then: Label, mut otherwise: Label) {
        let mut right_sides = SmallVec::<[_; 4]>::new();
        while let ExprKind::Binary(infix @ (Infix::And | Infix::Or), lhs, rhs) = self.ast[id].kind {
            let start = self.builder.label();
            right_sides.push((start, if infix == Infix::And { "and" } else { "or" }, rhs, then, otherwise));
            *(if infix == Infix::And { &mut then } else { &mut otherwise }) = start;
            id = lhs;
        }
        self.branch(id, then, otherwise);
        for (start, name, rhs, then, otherwise) in right_sides.into_iter().rev() {
            self.builder.start(start, name);
            self.branch(rhs, then, otherwise);
        }
    }

    /// The destination that the arms of a choice share.
    fn shared(&mut self, dest: Dest) -> Dest {
        if dest == Dest::Any { Dest::Reg(self.builder.temporary(Type::F64)) } else { dest }
    }

    /// Ends an arm that has delivered its value.
    fn leave_arm(&mut self, loc: Loc, dest: Dest, join: Label) {
        if dest != Dest::Return {
            self.builder.jump(loc, join);
        }
    }

    /// `&&` or `||` as a value.
    pub(super) fn logical(&mut self, id: ExprId, dest: Dest) -> Operand {
        let (loc, dest) = (self.ast[id].loc, self.shared(dest));
        let [yes, no, join] = [(); 3].map(|()| self.builder.label());
        self.branch(id, yes, no);
        let [_, value] = [(yes, "true", ONE), (no, "false", ZERO)].map(|(label, name, value)| {
            self.builder.start(label, name);
            let value = self.deliver(loc, value, dest);
            self.leave_arm(loc, dest, join);
            value
        });
        self.builder.start(join, "join");
        value
    }

    /// A whole chain of `else if` shares one join.
    pub(super) fn conditional(&mut self, mut id: ExprId, dest: Dest) -> Operand {
        let (dest, join) = (self.shared(dest), self.builder.label());
        while let ExprKind::If { cond, then, otherwise } = self.ast[id].kind {
            let (then_label, else_label) = (self.builder.label(), self.builder.label());
            self.branch(cond, then_label, else_label);
            self.builder.start(then_label, "then");
            self.lower(then, dest);
            self.leave_arm(self.ast[then].loc, dest, join);
            self.builder.start(else_label, "else");
            id = otherwise;
        }
        let value = self.lower(id, dest);
        self.leave_arm(self.ast[id].loc, dest, join);
        self.builder.start(join, "join");
        value
    }

    /// Body, step, test, increment. Nothing can see the last increment, so it is left out.
    pub(super) fn for_loop(
        &mut self,
        loc: Loc,
        Loop { binding, test, step, body }: Loop,
        dest: Dest,
    ) -> Operand {
        let outer = self.hidden.len();
        let variable = self.bind(binding);
        let [top, next, done] = [(); 3].map(|()| self.builder.label());
        self.builder.jump(loc, top);
        self.builder.start(top, "loop");
        self.lower(body, Dest::Nowhere);
        let step = step.map_or(ONE, |step| self.lower(step, Dest::Any));
        let step = self.preserve(step, binding, test);
        self.branch(test, next, done);
        self.builder.start(next, "next");
        self.builder.emit(
            loc,
            InstKind::Binary { op: BinaryOp::FAdd, dst: variable, lhs: variable.into(), rhs: step },
        );
        self.builder.jump(loc, top);
        self.builder.start(done, "done");
        self.leave_scope(outer);
        self.deliver(loc, ZERO, dest)
    }
}
