//! Linux's system calls. A program makes them itself, so no library can stand in for one.

use kir::ir::Element;
use kir::ops::BinaryOp::{Add, Shl, Sub};

use super::writing::{Runtime, with};
use crate::machine::emit::{Assembler, Encoding, Is, Memory, Routine, SystemCall, Value, Variable};
use crate::machine::object::Label;

pub const STDIN: i64 = 0;
pub const STDOUT: i64 = 1;
pub const STDERR: i64 = 2;

pub const PROT_READ_WRITE: i64 = 3;

const EINTR: i64 = 4;
const EAGAIN: i64 = 11;
const POLLIN: i64 = 1;
const POLLOUT: i64 = 4;

impl<M: Encoding> Runtime<'_, M> {
    pub(super) fn any_system_call(&mut self) {
        let registers = self.arguments::<6>();
        self.asm.set(M::Assembler::SCRATCH, registers[0]);
        registers.windows(2).for_each(|pair| self.asm.set(pair[0], pair[1]));
        self.asm.system_call(M::Assembler::SCRATCH.into());
        self.ret();
    }

    pub(super) fn argument(&mut self) {
        let ([index, at], [none]) = (self.arguments(), self.labels(["none"]));
        let [count, arguments] = self.variables([Variable::ArgumentCount, Variable::Arguments]);
        self.asm.apply(Add, index, 1);
        self.asm.jump_if(index, Is::NotBelow, count, none);
        self.asm.apply(Shl, index, 3);
        self.asm.apply(Add, index, arguments);
        self.asm.apply(Add, at, Memory::At(index, 0));
        self.give(Value::Load(Element::U8, Memory::At(at, 0)));
        self.asm.bind(none);
        self.give(-1);
    }

    /// A `pollfd` is one word: the descriptor, and above that the events.
    pub(super) fn wait(&mut self) {
        let ([descriptor, wanted], [ask]) = (self.arguments(), self.labels(["ask"]));
        let [] = self.enter(1);
        self.asm.set(wanted, POLLIN << 32);
        self.asm.jump_if(descriptor, Is::Equal, STDIN, ask);
        self.asm.set(wanted, POLLOUT << 32);
        self.asm.bind(ask);
        self.asm.apply(Add, wanted, descriptor);
        self.asm.store(self.local(0), wanted);
        self.system_call(SystemCall::Ppoll, with![Value::Address(self.local(0)), 1, 0, 0]);
        self.ret();
    }

    /// After a transfer on `descriptor` has failed with minus the `errno` as its result: goes to `fatal`, or else
    /// waits until another try makes sense.
    pub(super) fn wait_unless(&mut self, descriptor: Value, fatal: Label) {
        let [wait] = self.labels(["wait"]);
        self.asm.jump_if(Self::RESULT, Is::Equal, -EINTR, wait);
        self.asm.jump_if(Self::RESULT, Is::Unequal, -EAGAIN, fatal);
        self.asm.bind(wait);
        self.call(Routine::Wait, &[descriptor]);
    }

    pub(super) fn write_all(&mut self) {
        let [more, failed, done] = self.labels(["more", "failed", "done"]);
        let [descriptor, bytes, count] = self.keep_arguments(0);
        self.asm.bind(more);
        self.asm.set(Self::RESULT, 0);
        self.asm.jump_if(count, Is::Equal, 0, done);
        self.system_call(SystemCall::Write, with![descriptor, bytes, count]);
        self.asm.jump_if(Self::RESULT, Is::Less, 0, failed);
        self.asm.apply(Add, bytes, Self::RESULT);
        self.asm.apply(Sub, count, Self::RESULT);
        self.asm.jump(more);
        self.asm.bind(failed);
        self.wait_unless(descriptor.into(), done);
        self.asm.jump(more);
        self.asm.bind(done);
        self.ret();
    }
}
