//! What the parts of the runtime are written with.
//!
//! A routine takes its arguments and gives its result as a C function does, and may change what that may. The result
//! may share its register with the first argument, so what has to outlast a call goes into a *kept* register.

use kir::ir::Element;
use kir::ops::BinaryOp::Mul;

use crate::machine::emit::{Assembler, Encoding, Memory, Routine, Symbols, SystemCall, Value, Variable};
use crate::machine::facts::Facts;
use crate::machine::layout::Frame;
use crate::machine::object::Label;
use crate::machine::registers::{Class, Phys, RegSet};

/// The arguments of a call.
macro_rules! with {
    ($($value:expr),*) => { &[$($crate::machine::emit::Value::from($value)),*] };
}
pub(super) use with;

pub struct Runtime<'a, M: Encoding> {
    pub facts: &'a Facts<'a>,
    pub asm: &'a mut M::Assembler,
    pub symbols: &'a mut Symbols,
}

impl<M: Encoding> Runtime<'_, M> {
    pub(super) const RESULT: Phys = M::ABI.results[Class::Int as usize][0];
    pub(super) const STACK_POINTER: Phys = M::Assembler::STACK_POINTER;

    /// The registers of the first arguments. Those that a routine does not take are free for it to use.
    pub(super) fn arguments<const N: usize>(&self) -> [Phys; N] {
        std::array::from_fn(|nth| M::ABI.arguments[Class::Int as usize][nth])
    }

    /// Some registers that calls leave alone. They have to be saved, unless the routine never returns.
    pub(super) fn kept<const N: usize>(&self) -> [Phys; N] {
        let mut kept = M::ABI.clobbered_by_c.complement().iter();
        std::array::from_fn(|_| kept.next().expect("C keeps so many registers"))
    }

    /// Makes a frame with so many words at the stack pointer, and gives registers that it has saved.
    pub(super) fn enter<const N: usize>(&mut self, words: u32) -> [Phys; N] {
        let kept = self.kept();
        self.enter_saving(words, RegSet::of(&kept));
        kept
    }

    /// The same, with the first arguments in those registers.
    pub(super) fn keep_arguments<const N: usize>(&mut self, words: u32) -> [Phys; N] {
        let kept = self.enter(words);
        kept.into_iter().zip(self.arguments::<N>()).for_each(|(kept, given)| self.asm.set(kept, given));
        kept
    }

    pub(super) fn enter_saving(&mut self, words: u32, saved: RegSet) {
        let stack = Frame::new(&M::ABI, words, saved, 0).stack(true);
        self.asm.probe(stack.depth);
        self.asm.enter(stack);
    }

    /// A word of those that the frame was made with.
    pub(super) fn local(&self, word: i32) -> Memory {
        Memory::At(Self::STACK_POINTER, 8 * word)
    }

    /// Drops the frame and returns. Code after this still has the frame.
    pub(super) fn ret(&mut self) {
        let stack = self.asm.stack();
        self.asm.leave();
        self.asm.ret();
        self.asm.set_stack(stack);
    }

    pub(super) fn give(&mut self, result: impl Into<Value>) {
        self.asm.set(Self::RESULT, result);
        self.ret();
    }

    pub(super) fn labels<const N: usize>(&mut self, hints: [&str; N]) -> [Label; N] {
        hints.map(|hint| self.asm.label(hint))
    }

    pub(super) fn routine(&mut self, routine: Routine) -> Label {
        self.symbols.routine(self.asm, routine)
    }

    pub(super) fn variables<const N: usize>(&mut self, variables: [Variable; N]) -> [Memory; N] {
        variables.map(|variable| self.symbols.variable(self.asm, variable).into())
    }

    fn pass(&mut self, arguments: &[Value]) {
        let mut overwritten = RegSet::EMPTY;
        for (&reg, &value) in M::ABI.arguments[Class::Int as usize].iter().zip(arguments) {
            if let Value::Reg(read)
            | Value::Int(read)
            | Value::Load(_, Memory::At(read, _))
            | Value::Address(Memory::At(read, _)) = value
            {
                assert!(!overwritten.contains(read), "no argument is read from the place of an earlier one");
            }
            if value != Value::Reg(reg) {
                self.asm.set(reg, value);
                overwritten |= RegSet::one(reg);
            }
        }
    }

    pub(super) fn call_label(&mut self, target: Label, arguments: &[Value]) {
        self.pass(arguments);
        self.asm.call(target);
    }

    pub(super) fn call(&mut self, routine: Routine, arguments: &[Value]) {
        let target = self.routine(routine);
        self.call_label(target, arguments);
    }

    /// For a routine with no frame.
    pub(super) fn go_on_to(&mut self, routine: Routine, arguments: &[Value]) {
        let target = self.routine(routine);
        self.pass(arguments);
        self.asm.jump(target);
    }

    pub(super) fn call_c(&mut self, name: &'static str, arguments: &[Value]) {
        let target = self.symbols.import(self.asm, name);
        self.call_label(target, arguments);
    }

    pub(super) fn system_call(&mut self, call: SystemCall, arguments: &[Value]) {
        self.pass(arguments);
        self.asm.comment(|| format!("{call:?}").to_lowercase());
        self.asm.system_call(M::Assembler::number_of(call).into());
    }

    /// C's `stdin` or `stdout`, by way of `reg`.
    pub(super) fn stream(&mut self, reg: Phys, name: &'static str) -> Memory {
        let stream = self.symbols.import(self.asm, name);
        self.asm.set(reg, Memory::from(stream));
        Memory::At(reg, 0)
    }

    /// Calls a C function that takes just a stream.
    pub(super) fn call_on_stream(&mut self, function: &'static str, name: &'static str) {
        let [first] = self.arguments();
        let stream = self.stream(first, name);
        self.call_c(function, with![stream]);
    }

    /// Makes the result what a system call would have given for C's last failure.
    pub(super) fn load_minus_errno(&mut self) {
        self.call_c("__errno_location", &[]);
        self.asm.set(Self::RESULT, Value::Load(Element::I32, Memory::At(Self::RESULT, 0)));
        self.asm.apply(Mul, Self::RESULT, -1);
    }
}
