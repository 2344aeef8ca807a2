//! A method for each instruction and terminator.
//!
//! A handle from another module may name nothing here. It then gets some type, and the verifier refuses it.

use super::body::Body;
use super::handles::{Array, Element, Function, Global, Label, Register, Type, Value};
use crate::ir::{self, Call, Callee, CopyRange, Fill, InstKind, StoreBytes, Terminator};
use crate::ops::{Binary, BinaryOp, Unary, UnaryOp};

/// Computing.
impl Body<'_> {
    /// The arithmetic, comparison or conversion that KIR's text calls `op`, such as `"fadd"` or `"itof"`.
    pub fn compute(&mut self, op: &str, operands: &[Value]) -> Register {
        match (UnaryOp::from_name(op), BinaryOp::from_name(op), operands) {
            (Some(op), _, &[arg]) => self.unary(Unary(op), arg),
            (_, Some(op), &[lhs, rhs]) => self.binary(Binary(op), lhs, rhs),
            _ => {
                self.mistake(&format!("there is no op `{op}` of {} operand(s)", operands.len()));
                self.register("", Type::I64)
            }
        }
    }

    /// As [`Body::compute`], with an op that Rust checks and that takes no time to look up.
    #[inline]
    pub fn unary(&mut self, Unary(op): Unary, arg: impl Into<Value>) -> Register {
        let arg = arg.into();
        self.produce(op.result_type(self.type_of(arg).0), |dst| InstKind::Unary { op, dst, arg: arg.0 })
    }

    /// As [`Body::unary`], for two operands.
    #[inline]
    pub fn binary(&mut self, Binary(op): Binary, lhs: impl Into<Value>, rhs: impl Into<Value>) -> Register {
        let (lhs, rhs) = (lhs.into(), rhs.into().0);
        self.produce(op.result_type(self.type_of(lhs).0), |dst| InstKind::Binary { op, dst, lhs: lhs.0, rhs })
    }

    /// Copies `value` into `register`.
    #[inline]
    pub fn mov(&mut self, register: Register, value: impl Into<Value>) {
        self.push(InstKind::Mov { dst: register.0, src: value.into().0 });
    }

    /// `then` unless `condition` is 0.
    pub fn select(
        &mut self,
        condition: impl Into<Value>,
        then: impl Into<Value>,
        otherwise: impl Into<Value>,
    ) -> Register {
        let (condition, then, otherwise) = (condition.into(), then.into(), otherwise.into());
        self.produce(self.type_of(then).0, |dst| InstKind::select(dst, condition.0, then.0, otherwise.0))
    }
}

/// Arrays and globals.
impl Body<'_> {
    /// Reads an element. A narrow one gets the type of `index`.
    pub fn load(&mut self, Array(array): Array, index: impl Into<Value>) -> Register {
        let index = index.into();
        let element = self.builder.module.arrays.get(array).map_or(ir::Element::I64, |array| array.element);
        let ty = element.loaded_type(self.type_of(index).0);
        self.produce(ty, |dst| InstKind::load(dst, array, index.0))
    }

    /// Writes an element.
    pub fn store(&mut self, Array(array): Array, index: impl Into<Value>, value: impl Into<Value>) {
        self.push(InstKind::store(array, index.into().0, value.into().0));
    }

    /// Reads the little-endian bytes of a `view` at `index + offset`, in an array of [`Element::U8`].
    pub fn load_bytes(
        &mut self,
        view: impl Into<Element>,
        Array(array): Array,
        index: impl Into<Value>,
        offset: u32,
    ) -> Register {
        let (view, index) = (view.into().0, index.into());
        let ty = view.loaded_type(self.type_of(index).0);
        self.produce(ty, |dst| InstKind::LoadBytes { view, dst, array, index: index.0, offset })
    }

    /// Writes what [`Body::load_bytes`] reads.
    pub fn store_bytes(
        &mut self,
        view: impl Into<Element>,
        Array(array): Array,
        index: impl Into<Value>,
        offset: u32,
        value: impl Into<Value>,
    ) {
        let store =
            StoreBytes { view: view.into().0, array, index: index.into().0, offset, value: value.into().0 };
        self.push(InstKind::StoreBytes(Box::new(store)));
    }

    /// The number of elements, as an `i64`.
    pub fn len(&mut self, Array(array): Array) -> Register {
        self.produce(ir::Type::I64, |dst| InstKind::Len { dst, array })
    }

    /// Adds `count` zero elements, and gives the old length, or -1 if there is no room.
    pub fn grow(&mut self, Array(array): Array, count: impl Into<Value>) -> Register {
        self.produce(ir::Type::I64, |dst| InstKind::Grow { dst, array, count: count.into().0 })
    }

    /// Copies `count` elements, which may overlap.
    pub fn copy(
        &mut self,
        Array(to): Array,
        to_index: impl Into<Value>,
        Array(from): Array,
        from_index: impl Into<Value>,
        count: impl Into<Value>,
    ) {
        let (to_index, from_index, count) = (to_index.into().0, from_index.into().0, count.into().0);
        self.push(InstKind::Copy(Box::new(CopyRange { to, to_index, from, from_index, count })));
    }

    /// Stores `value` in `count` elements.
    pub fn fill(
        &mut self,
        Array(array): Array,
        index: impl Into<Value>,
        value: impl Into<Value>,
        count: impl Into<Value>,
    ) {
        let fill = Fill { array, index: index.into().0, value: value.into().0, count: count.into().0 };
        self.push(InstKind::Fill(Box::new(fill)));
    }

    /// Reads a global.
    pub fn load_global(&mut self, Global(global): Global) -> Register {
        let ty = self.builder.module.globals.get(global).map_or(ir::Type::I64, |global| global.initial.ty());
        self.produce(ty, |dst| InstKind::LoadGlobal { dst, global })
    }

    /// Writes a global.
    pub fn store_global(&mut self, Global(global): Global, value: impl Into<Value>) {
        self.push(InstKind::StoreGlobal { global, value: value.into().0 });
    }
}

/// Calls, input and output.
impl Body<'_> {
    /// Calls `function`, and gives its result if it has one. [`Body::call_into`] takes several.
    pub fn call(&mut self, function: Function, args: &[Value]) -> Option<Register> {
        let module = &self.builder.module;
        let result = match function.0 {
            Callee::Func(id) => {
                module.functions.get(id).and_then(|function| function.results.first().copied())
            }
            Callee::Extern(id) => module.externs.get(id).and_then(|item| item.result),
            Callee::Host(_) | Callee::Indirect => Some(ir::Type::I64),
        };
        let result = result.map(|ty| Register(self.destination(ty)));
        self.call_into(result.as_slice(), function, args);
        result
    }

    /// Calls `function`, with a register for each of its results, or with none to drop them.
    pub fn call_into(&mut self, results: &[Register], function: Function, args: &[Value]) {
        self.push(InstKind::Call(call(results, function.0, args)));
    }

    /// As [`Body::call_into`], for an extern or a host call that takes addresses. The argument for each of
    /// those is an index into the next of `arrays`.
    pub fn call_with_arrays(
        &mut self,
        results: &[Register],
        function: Function,
        args: &[Value],
        arrays: &[Array],
    ) {
        let mut call = call(results, function.0, args);
        call.arrays.extend(arrays.iter().map(|array| array.0));
        self.push(InstKind::Call(call));
    }

    /// Calls the function that `reference` refers to. That traps unless it has just the types of `args` and
    /// `results`.
    pub fn call_indirect(&mut self, results: &[Register], reference: impl Into<Value>, args: &[Value]) {
        self.push(InstKind::Call(indirect_call(results, reference.into(), args)));
    }

    /// Reads a byte, or -1 at the end of the input.
    pub fn getc(&mut self) -> Register {
        self.produce(ir::Type::I64, |dst| InstKind::GetC { dst })
    }

    /// Writes the low byte of an integer.
    pub fn putc(&mut self, value: impl Into<Value>) {
        self.push(InstKind::PutC { value: value.into().0 });
    }

    /// Writes a float with six decimals.
    pub fn putf(&mut self, value: impl Into<Value>) {
        self.push(InstKind::PutF { value: value.into().0 });
    }
}

/// Terminators.
impl Body<'_> {
    /// Ends the block by going to `target`.
    pub fn jump(&mut self, target: Label) {
        self.end(Terminator::Jump(target.0));
    }

    /// Ends the block by going to `then` unless `condition` is 0.
    pub fn branch(&mut self, condition: impl Into<Value>, then: Label, otherwise: Label) {
        self.end(Terminator::Branch { cond: condition.into().0, then: then.0, otherwise: otherwise.0 });
    }

    /// Ends the block by going to the label whose key is `value`, or else to `default`.
    pub fn switch(&mut self, value: impl Into<Value>, default: Label, cases: &[(i64, Label)]) {
        let cases = cases.iter().map(|&(key, label)| (key, label.0)).collect();
        self.end(Terminator::Switch(ir::Switch { value: value.into().0, cases, default: default.0 }));
    }

    /// Ends the block by returning the function's results.
    pub fn ret(&mut self, results: &[Value]) {
        self.end(Terminator::ret(results.iter().map(|result| result.0)));
    }

    /// Ends the block by leaving for `function`, which has the same results. It uses no stack.
    pub fn tailcall(&mut self, function: Function, args: &[Value]) {
        self.end(Terminator::TailCall(call(&[], function.0, args)));
    }

    /// As [`Body::tailcall`], for the function that `reference` refers to.
    pub fn tailcall_indirect(&mut self, reference: impl Into<Value>, args: &[Value]) {
        self.end(Terminator::TailCall(indirect_call(&[], reference.into(), args)));
    }

    /// Ends the block, and the program, with the low byte of `status`.
    pub fn exit(&mut self, status: impl Into<Value>) {
        self.end(Terminator::Exit(status.into().0));
    }

    /// Ends the block, and the program, with a trap.
    pub fn trap(&mut self, reason: &str) {
        self.trap_with(reason, &[]);
    }

    /// As [`Body::trap`], and tells the user the place and up to two numbers of the type `f64`, each by a name.
    pub fn trap_with(&mut self, reason: &str, values: &[(&str, Value)]) {
        let (names, values) = values.iter().map(|&(name, value)| (ir::Name::from(name), value.0)).unzip();
        self.end(Terminator::Trap(Box::new(ir::Trapping { reason: reason.into(), names, values })));
    }
}

fn call(results: &[Register], callee: Callee, args: &[Value]) -> Box<Call> {
    Call::new(callee, results.iter().map(|result| result.0), args.iter().map(|arg| arg.0))
}

fn indirect_call(results: &[Register], reference: Value, args: &[Value]) -> Box<Call> {
    let mut call = call(results, Callee::Indirect, args);
    call.operands.push(reference.0);
    call
}
