//! The ways in which a program ends. None returns, but all are called, so that a backtrace shows from where.

use kir::ir::Element;
use kir::ops::BinaryOp::{Add, And, Mul, Sub};
use kir_runtime::{FAILURE_STATUS, TRAP_STATUS};

use super::system::STDERR;
use super::writing::{Runtime, with};
use crate::machine::emit::{Assembler, Encoding, Is, Memory, Routine, Value};
use crate::machine::registers::Phys;

const EPIPE: i64 = 32;
const ECONNRESET: i64 = 104;

impl<M: Encoding> Runtime<'_, M> {
    /// Ends if `outcome` is negative, as it is after a write that failed.
    pub(super) fn check_output(&mut self, outcome: Phys) {
        let [written] = self.labels(["written"]);
        self.asm.jump_if(outcome, Is::NotLess, 0, written);
        self.call(Routine::OutputFailed, with![outcome]);
        self.asm.bind(written);
    }

    fn leave_with(&mut self, status: u8) {
        self.call(Routine::Leave, with![i64::from(status)]);
    }

    fn complain_of(&mut self, text: &str) {
        let text = self.asm.string(text);
        self.call(Routine::Complain, with![text]);
    }

    pub(super) fn exit(&mut self) {
        let [status] = self.keep_arguments(0);
        self.asm.apply(And, status, 0xff);
        self.call(Routine::Flush, &[]);
        self.call(Routine::Leave, with![status]);
    }

    pub(super) fn trap(&mut self) {
        let [line] = self.keep_arguments(0);
        self.call(Routine::Flush, &[]);
        self.call(Routine::Complain, with![line]);
        self.leave_with(TRAP_STATUS);
    }

    pub(super) fn complain(&mut self) {
        let ([given, text, end], [measure]) = (self.arguments(), self.labels(["measure"]));
        self.asm.set(text, given);
        self.asm.set(end, Value::Address(Memory::At(text, -1)));
        self.asm.bind(measure);
        self.asm.apply(Add, end, 1);
        self.asm.jump_if(Value::Load(Element::U8, Memory::At(end, 0)), Is::Unequal, 0, measure);
        self.asm.apply(Sub, end, text);
        self.go_on_to(Routine::WriteAll, with![STDERR, text, end]);
    }

    pub(super) fn input_failed(&mut self) {
        let [error] = self.keep_arguments(0);
        self.fail_to("read the input", error);
    }

    pub(super) fn output_failed(&mut self) {
        let ([error], [unread]) = (self.keep_arguments(0), self.labels(["unread"]));
        for errno in [EPIPE, ECONNRESET] {
            self.asm.jump_if(error, Is::Equal, -errno, unread);
        }
        self.fail_to("write the output", error);
        self.asm.bind(unread);
        self.asm.comment(|| "it is no error that nobody reads the output".into());
        self.leave_with(0);
    }

    /// `error` holds minus the `errno`.
    fn fail_to(&mut self, action: &str, error: Phys) {
        self.complain_of(&format!("error: cannot {action}: "));
        self.asm.apply(Mul, error, -1);
        self.call_c("strerror", with![error]);
        self.call(Routine::Complain, with![Self::RESULT]);
        self.complain_of("\n");
        self.leave_with(FAILURE_STATUS);
    }

    pub(super) fn out_of_memory(&mut self) {
        let (what, []) =
            (if self.facts.module.arrays.is_empty() { "stack" } else { "arrays" }, self.enter(0));
        self.complain_of(&format!("error: not enough memory for the program's {what}\n"));
        self.leave_with(FAILURE_STATUS);
    }
}
