//! The ways in which a program ends. None returns, but all are called, so that a backtrace shows from where.

use iced_x86::Code::*;
use iced_x86::Register::*;
use kir_runtime::{FAILURE_STATUS, TRAP_STATUS};

use super::system::STDERR;
use super::writing::Runtime;
use crate::x64::assemble::{Memory, When, x86};
use crate::x64::registers;
use crate::x64::symbols::Routine;

const EPIPE: i32 = 32;
const ECONNRESET: i32 = 104;

impl Runtime<'_> {
    /// Ends if `rax` is negative, as it is after a write that failed.
    pub(super) fn check_output(&mut self) {
        let written = self.asm.label("written");
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::Ge, written);
        self.call(Routine::OutputFailed);
        self.asm.bind(written);
    }

    fn flush_keeping_argument(&mut self) {
        self.asm.push(registers::RDI);
        self.call(Routine::Flush);
        self.asm.pop(registers::RDI);
    }

    fn leave_with(&mut self, status: u8) {
        self.set(&[(EDI, status.into())]);
        self.jump_to(Routine::Leave);
    }

    fn complain_of(&mut self, text: &str) {
        self.load_string(RDI, text);
        self.call(Routine::Complain);
    }

    pub(super) fn exit(&mut self) {
        x86!(self.asm, Movzx_r32_rm8, EDI, DIL);
        self.flush_keeping_argument();
        self.jump_to(Routine::Leave);
    }

    pub(super) fn trap(&mut self) {
        self.flush_keeping_argument();
        self.call(Routine::Complain);
        self.leave_with(TRAP_STATUS);
    }

    pub(super) fn complain(&mut self) {
        let count = self.asm.label("count");
        x86!(self.asm, Mov_r64_rm64, RSI, RDI);
        x86!(self.asm, Mov_rm64_imm32, RDX, -1);
        self.asm.bind(count);
        x86!(self.asm, Inc_rm64, RDX);
        x86!(self.asm, Cmp_rm8_imm8, Memory::indexed(RSI, RDX, 1, 0), 0);
        self.asm.jump_if(When::Ne, count);
        self.set(&[(EDI, STDERR)]);
        self.jump_to(Routine::WriteAll);
    }

    pub(super) fn output_failed(&mut self) {
        let leave = self.routine(Routine::Leave);
        self.asm.comment(|| "it is no error that nobody reads the output".into());
        self.set(&[(EDI, 0)]);
        for errno in [EPIPE, ECONNRESET] {
            x86!(self.asm, Cmp_rm32_imm8, EAX, -errno);
            self.asm.jump_if(When::E, leave);
        }
        self.fail_to("write the output");
    }

    /// `rax` holds minus the `errno`.
    pub(super) fn fail_to(&mut self, action: &str) {
        self.asm.push(registers::RAX);
        self.complain_of(&format!("error: cannot {action}: "));
        self.asm.pop(registers::RDI);
        x86!(self.asm, Neg_rm32, EDI);
        self.call_c("strerror");
        x86!(self.asm, Mov_r64_rm64, RDI, RAX);
        self.call(Routine::Complain);
        self.complain_of("\n");
        self.leave_with(FAILURE_STATUS);
    }

    pub(super) fn out_of_memory(&mut self) {
        let what = if self.facts.module.arrays.is_empty() { "stack" } else { "arrays" };
        self.complain_of(&format!("error: not enough memory for the program's {what}\n"));
        self.leave_with(FAILURE_STATUS);
    }
}
