//! A program's input and output, through buffers of its own. It does what `kir_runtime` does for the
//! interpreters, where the reasons are given.

use kir::ir::Element;
use kir::ops::BinaryOp::{Add, And, Sub};
use kir_runtime::{BUFFER_BYTES, MAX_HANDED_OVER};

use super::system::{STDIN, STDOUT};
use super::writing::{Runtime, with};
use crate::machine::emit::{
    Assembler, Encoding, Is, Memory, Routine, SystemCall, Value, Variable, is_foreign,
};
use crate::machine::object::Label;
use crate::machine::registers::{Phys, RegSet};

const TCGETS: i64 = 0x5401;
const NEWLINE: i64 = b'\n' as i64;

impl<M: Encoding> Runtime<'_, M> {
    /// A terminal gets each line at once. The answer about it goes into the buffer, which is still unused.
    pub(super) fn choose_buffering(&mut self) {
        let [buffer, flush_at] = self.variables([Variable::Output, Variable::FlushAt]);
        let [chosen] = self.labels(["chosen"]);
        self.system_call(SystemCall::Ioctl, with![STDOUT, TCGETS, Value::Address(buffer)]);
        self.asm.jump_if(Self::RESULT, Is::Less, 0, chosen);
        self.asm.set(Self::RESULT, NEWLINE);
        self.asm.bind(chosen);
        self.asm.store(flush_at, Self::RESULT);
    }

    pub(super) fn put_byte(&mut self) {
        let [buffer, length, flush_at] =
            self.variables([Variable::Output, Variable::Length, Variable::FlushAt]);
        let ([byte, count, place], flush) = (self.arguments(), self.routine(Routine::Flush));
        self.asm.set(count, length);
        self.asm.set(place, Value::Address(buffer));
        self.asm.apply(Add, place, count);
        self.asm.store_part(Element::U8, Memory::At(place, 0), byte);
        self.asm.apply(Add, count, 1);
        self.asm.comment(|| "a signal's handler may run on another thread".into());
        self.asm.release(length, count);
        self.asm.jump_if(count, Is::Equal, BUFFER_BYTES as i64, flush);
        self.asm.apply(And, byte, 0xff);
        self.asm.jump_if(byte, Is::Equal, flush_at, flush);
        self.ret();
    }

    /// Says whether the buffer is being written out, and gives a register with whether it was before.
    pub(super) fn mark_writing(&mut self, is_writing: bool) -> Phys {
        let ([flag], [former]) = (self.variables([Variable::IsWriting]), self.arguments());
        self.asm.set(former, i64::from(is_writing));
        self.asm.exchange(former, flag);
        former
    }

    /// Empties the buffer by `write`, whose result is negative if it fails. A signal that comes meanwhile takes
    /// effect afterwards. `outcome` is a kept register.
    fn undisturbed(&mut self, outcome: Phys, write: impl FnOnce(&mut Self)) {
        let [length, signal] = self.variables([Variable::Length, Variable::Signal]);
        let [claim, lives] = self.labels(["claim", "lives"]);
        self.asm.bind(claim);
        let was_writing = self.mark_writing(true);
        self.asm.jump_if(was_writing, Is::Unequal, 0, claim);
        write(self);
        self.asm.set(outcome, Self::RESULT);
        self.asm.store(length, 0);
        self.mark_writing(false);
        self.asm.jump_if(signal, Is::Equal, 0, lives);
        self.call(Routine::DrainAndDie, &[]);
        self.asm.bind(lives);
        self.check_output(outcome);
    }

    pub(super) fn flush(&mut self) {
        let [outcome] = self.enter(0);
        self.undisturbed(outcome, |this| this.call(Routine::Drain, &[]));
        self.ret();
    }

    pub(super) fn drain(&mut self) {
        let [buffer, length] = self.variables([Variable::Output, Variable::Length]);
        if self.facts.module.externs.iter().any(is_foreign) {
            let ([ours], []) = (self.labels(["ours"]), self.enter(0));
            self.call_on_stream("__fpending", "stdout");
            self.asm.jump_if(Self::RESULT, Is::Equal, 0, ours);
            self.call(Routine::Wait, with![STDOUT]);
            self.call_on_stream("fflush", "stdout");
            self.asm.jump_if(Value::Int(Self::RESULT), Is::Equal, 0, ours);
            self.load_minus_errno();
            self.ret();
            self.asm.bind(ours);
            self.asm.leave();
        }
        let [_, _, count] = self.arguments();
        self.asm.acquire(count, length);
        self.go_on_to(Routine::WriteAll, with![STDOUT, Value::Address(buffer), count]);
    }

    pub(super) fn hand_over(&mut self) {
        let [buffer, length, flush_at] =
            self.variables([Variable::Output, Variable::Length, Variable::FlushAt]);
        let ([flush, written], [outcome]) = (self.labels(["flush", "written"]), self.kept());
        let count = self.facts.module.externs.iter().map(|item| item.params.len()).max().unwrap_or(0);
        let arguments = M::ABI.arguments.into_iter().flat_map(|registers| registers.iter().take(count));
        self.enter_saving(0, arguments.copied().collect::<RegSet>() | RegSet::one(outcome));
        self.asm.jump_if(flush_at, Is::Equal, NEWLINE, flush);
        self.call_on_stream("__fpending", "stdout");
        self.asm.apply(Add, Self::RESULT, length);
        self.asm.jump_if(Self::RESULT, Is::Above, MAX_HANDED_OVER as i64, flush);
        self.undisturbed(outcome, |this| {
            let stdout = this.stream(outcome, "stdout");
            this.call_c("fwrite_unlocked", with![Value::Address(buffer), 1, length, stdout]);
            this.asm.jump_if(Self::RESULT, Is::Equal, length, written);
            this.load_minus_errno();
            this.asm.bind(written);
        });
        self.ret();
        self.asm.bind(flush);
        self.call(Routine::Flush, &[]);
        self.ret();
    }

    pub(super) fn holds_input(&mut self) {
        let [next, end] = self.variables([Variable::Next, Variable::End]);
        self.asm.set(Self::RESULT, end);
        self.asm.apply(Sub, Self::RESULT, next);
        self.ret();
    }

    pub(super) fn get_byte(&mut self, start: Label) {
        let [buffer, next, end, has_ended] =
            self.variables([Variable::Input, Variable::Next, Variable::End, Variable::HasEnded]);
        let [refill, read, failed, fatal, ended] =
            self.labels(["refill", "read", "failed", "fatal", "ended"]);
        let [_, place] = self.arguments();
        self.asm.set(place, next);
        self.asm.jump_if(place, Is::Equal, end, refill);
        self.asm.store(next, Value::Address(Memory::At(place, 1)));
        self.give(Value::Load(Element::U8, Memory::At(place, 0)));

        self.asm.bind(refill);
        let [] = self.enter(0);
        self.asm.jump_if(has_ended, Is::Unequal, 0, ended);
        self.asm.comment(|| "whoever types the input should first see the question".into());
        self.call(Routine::Flush, &[]);
        self.asm.jump(read);

        self.asm.bind(fatal);
        self.call(Routine::InputFailed, with![Self::RESULT]);
        self.asm.bind(ended);
        self.asm.store(has_ended, 1);
        self.give(-1);

        self.asm.bind(failed);
        self.wait_unless(STDIN.into(), fatal);
        self.asm.bind(read);
        self.system_call(SystemCall::Read, with![STDIN, Value::Address(buffer), BUFFER_BYTES as i64]);
        self.asm.jump_if(Self::RESULT, Is::Equal, 0, ended);
        self.asm.jump_if(Self::RESULT, Is::Less, 0, failed);
        self.asm.set(place, Value::Address(buffer));
        self.asm.store(next, place);
        self.asm.apply(Add, place, Self::RESULT);
        self.asm.store(end, place);
        self.asm.leave();
        self.asm.jump(start);
    }
}
