//! The idioms in which this front end writes KIR. All of its values are integers.

use kir::builder::{Binary, Body, Function, Label, Register, Type, Value};

pub fn int(value: u32) -> Value {
    Value::i64(value.into())
}

pub trait Idioms {
    fn variable(&mut self, name: &str) -> Register;

    fn op(&mut self, op: Binary, lhs: Value, rhs: Value) -> Value;

    /// Calls a function that gives a state.
    fn state_after(&mut self, callee: Function, args: &[Value]) -> Value;

    /// A switch, or a jump if there are no cases.
    fn choose(&mut self, value: Value, cases: &[(i64, Label)], default: Label);

    /// Goes on in a new block if `cond` holds, and else jumps to `otherwise`.
    fn require(&mut self, cond: Value, otherwise: Label);

    /// A new block, which `fill` writes before the current one goes on.
    fn aside(&mut self, name: &str, fill: impl FnOnce(&mut Self)) -> Label;
}

impl Idioms for Body<'_> {
    fn variable(&mut self, name: &str) -> Register {
        self.register(name, Type::I64)
    }

    fn op(&mut self, op: Binary, lhs: Value, rhs: Value) -> Value {
        self.binary(op, lhs, rhs).into()
    }

    fn state_after(&mut self, callee: Function, args: &[Value]) -> Value {
        self.call(callee, args).expect("routines and the dispatcher give a state").into()
    }

    fn choose(&mut self, value: Value, cases: &[(i64, Label)], default: Label) {
        if cases.is_empty() { self.jump(default) } else { self.switch(value, default, cases) }
    }

    fn require(&mut self, cond: Value, otherwise: Label) {
        let then = self.label("");
        self.branch(cond, then, otherwise);
        self.enter(then);
    }

    fn aside(&mut self, name: &str, fill: impl FnOnce(&mut Self)) -> Label {
        let (current, block) = (self.current(), self.label(name));
        self.enter(block);
        fill(self);
        self.enter(current);
        block
    }
}
