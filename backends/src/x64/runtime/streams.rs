//! A program's input and output, through buffers of its own. It does what `kir_runtime` does for the
//! interpreters, where the reasons are given.

use iced_x86::Code::*;
use iced_x86::Register::*;
use kir_runtime::{BUFFER_BYTES, MAX_HANDED_OVER};

use super::system::{Call, STDIN, STDOUT};
use super::writing::Runtime;
use crate::machine::object::Label;
use crate::x64::assemble::{Memory, When, x86};
use crate::x64::registers::ABI;
use crate::x64::symbols::{Routine, Variable, is_foreign};

const TCGETS: i32 = 0x5401;
const NEWLINE: i32 = b'\n' as i32;

impl Runtime<'_> {
    /// A terminal gets each line at once. The answer about it goes into the buffer, which is still unused.
    pub(super) fn choose_buffering(&mut self) {
        let [buffer, flush_at] = self.variables([Variable::Output, Variable::FlushAt]);
        x86!(self.asm, Lea_r64_m, RDX, buffer);
        self.system_call(Call::Ioctl, &[(EDI, STDOUT), (ESI, TCGETS)]);
        self.set(&[(ECX, NEWLINE)]);
        x86!(self.asm, Test_rm32_r32, EAX, EAX);
        x86!(self.asm, Cmove_r32_rm32, EAX, ECX);
        x86!(self.asm, Mov_rm32_r32, flush_at, EAX);
    }

    pub(super) fn put_byte(&mut self) {
        let [buffer, length, flush_at] =
            self.variables([Variable::Output, Variable::Length, Variable::FlushAt]);
        let flush = self.routine(Routine::Flush);
        x86!(self.asm, Mov_r64_rm64, RAX, length);
        x86!(self.asm, Lea_r64_m, RCX, buffer);
        x86!(self.asm, Movzx_r32_rm8, EDI, DIL);
        x86!(self.asm, Mov_rm8_r8, Memory::indexed(RCX, RAX, 1, 0), DIL);
        x86!(self.asm, Inc_rm32, EAX);
        x86!(self.asm, Mov_rm64_r64, length, RAX);
        x86!(self.asm, Cmp_rm32_imm32, EAX, BUFFER_BYTES as i32);
        self.asm.jump_if(When::E, flush);
        x86!(self.asm, Cmp_r32_rm32, EDI, flush_at);
        self.asm.jump_if(When::E, flush);
        x86!(self.asm, Retnq);
    }

    /// Sets the zero flag if the buffer is now ours to write out.
    pub(super) fn claim_buffer(&mut self) {
        let [is_writing] = self.variables([Variable::IsWriting]);
        self.set(&[(ECX, 1)]);
        x86!(self.asm, Xchg_rm32_r32, is_writing, ECX);
        x86!(self.asm, Test_rm32_r32, ECX, ECX);
    }

    /// Empties the buffer by `write`, which leaves a negative `rax` if it fails. A signal that comes
    /// meanwhile takes effect afterwards.
    fn undisturbed(&mut self, write: impl FnOnce(&mut Self)) {
        let [length, is_writing, signal] =
            self.variables([Variable::Length, Variable::IsWriting, Variable::Signal]);
        let [claim, lives] = ["claim", "lives"].map(|name| self.asm.label(name));
        self.asm.bind(claim);
        self.claim_buffer();
        self.asm.jump_if(When::Ne, claim);
        write(self);
        x86!(self.asm, Xor_r32_rm32, ECX, ECX);
        x86!(self.asm, Mov_rm64_r64, length, RCX);
        x86!(self.asm, Xchg_rm32_r32, is_writing, ECX);
        x86!(self.asm, Cmp_rm32_imm8, signal, 0);
        self.asm.jump_if(When::E, lives);
        self.call(Routine::DrainAndDie);
        self.asm.bind(lives);
        self.check_output();
    }

    pub(super) fn flush(&mut self) {
        self.undisturbed(|this| this.call(Routine::Drain));
        x86!(self.asm, Retnq);
    }

    /// Gives in `rax` how many bytes C's `stdout` holds.
    fn held_by_c(&mut self) {
        self.load_stream(RDI, "stdout");
        self.call_c("__fpending");
    }

    pub(super) fn drain(&mut self) {
        let [buffer, length] = self.variables([Variable::Output, Variable::Length]);
        if self.facts.module.externs.iter().any(is_foreign) {
            let ours = self.asm.label("ours");
            self.held_by_c();
            x86!(self.asm, Test_rm64_r64, RAX, RAX);
            self.asm.jump_if(When::E, ours);
            self.set(&[(EDI, STDOUT)]);
            self.call(Routine::Wait);
            self.load_stream(RDI, "stdout");
            self.call_c("fflush");
            x86!(self.asm, Test_rm32_r32, EAX, EAX);
            self.asm.jump_if(When::E, ours);
            self.load_minus_errno();
            x86!(self.asm, Retnq);
            self.asm.bind(ours);
        }
        self.set(&[(EDI, STDOUT)]);
        x86!(self.asm, Lea_r64_m, RSI, buffer);
        x86!(self.asm, Mov_r64_rm64, RDX, length);
        self.jump_to(Routine::WriteAll);
    }

    pub(super) fn hand_over(&mut self) {
        let [buffer, length, flush_at] =
            self.variables([Variable::Output, Variable::Length, Variable::FlushAt]);
        let [flush, done] = ["flush", "done"].map(|name| self.asm.label(name));
        let count = self.facts.module.externs.iter().map(|item| item.params.len()).max().unwrap_or(0);
        let [ints, floats] = ABI.arguments.map(|registers| &registers[..count.min(registers.len())]);
        let arguments = || floats.iter().zip(0..).map(|(&reg, index)| (reg, Memory::at(RSP, 8 * index)));
        ints.iter().for_each(|&reg| self.asm.push(reg));
        self.asm.grow_stack(8 * floats.len() as i32);
        arguments().for_each(|(reg, place)| x86!(self.asm, Movsd_xmmm64_xmm, place, reg));
        x86!(self.asm, Cmp_rm32_imm8, flush_at, NEWLINE);
        self.asm.jump_if(When::E, flush);
        self.held_by_c();
        x86!(self.asm, Add_r64_rm64, RAX, length);
        x86!(self.asm, Cmp_rm64_imm32, RAX, MAX_HANDED_OVER as i32);
        self.asm.jump_if(When::A, flush);
        self.undisturbed(|this| {
            let written = this.asm.label("written");
            x86!(this.asm, Lea_r64_m, RDI, buffer);
            this.set(&[(ESI, 1)]);
            x86!(this.asm, Mov_r64_rm64, RDX, length);
            this.load_stream(RCX, "stdout");
            this.call_c("fwrite_unlocked");
            x86!(this.asm, Cmp_r64_rm64, RAX, length);
            this.asm.jump_if(When::E, written);
            this.load_minus_errno();
            this.asm.bind(written);
        });
        self.asm.jump(done);
        self.asm.bind(flush);
        self.call(Routine::Flush);
        self.asm.bind(done);
        arguments().for_each(|(reg, place)| x86!(self.asm, Movsd_xmm_xmmm64, reg, place));
        self.asm.grow_stack(-8 * floats.len() as i32);
        ints.iter().rev().for_each(|&reg| self.asm.pop(reg));
        x86!(self.asm, Retnq);
    }

    /// A library reads C's `stdin`, which does not tell.
    pub(super) fn holds_input(&mut self, is_library: bool) {
        if is_library {
            self.set(&[(EAX, 1)]);
        } else {
            let [next, end] = self.variables([Variable::Next, Variable::End]);
            x86!(self.asm, Mov_r64_rm64, RAX, end);
            x86!(self.asm, Sub_r64_rm64, RAX, next);
        }
        x86!(self.asm, Retnq);
    }

    pub(super) fn get_byte(&mut self, start: Label) {
        let [buffer, next, end, has_ended] =
            self.variables([Variable::Input, Variable::Next, Variable::End, Variable::HasEnded]);
        let [refill, read, failed, ended] =
            ["refill", "read", "failed", "ended"].map(|name| self.asm.label(name));
        x86!(self.asm, Mov_r64_rm64, RCX, next);
        x86!(self.asm, Cmp_r64_rm64, RCX, end);
        self.asm.jump_if(When::E, refill);
        x86!(self.asm, Movzx_r32_rm8, EAX, Memory::at(RCX, 0));
        x86!(self.asm, Inc_rm64, RCX);
        x86!(self.asm, Mov_rm64_r64, next, RCX);
        x86!(self.asm, Retnq);

        self.asm.bind(refill);
        x86!(self.asm, Cmp_rm64_imm8, has_ended, 0);
        self.asm.jump_if(When::Ne, ended);
        self.asm.comment(|| "whoever types the input should first see the question".into());
        self.call(Routine::Flush);
        self.asm.bind(read);
        x86!(self.asm, Lea_r64_m, RSI, buffer);
        self.system_call(Call::Read, &[(EDI, STDIN), (EDX, BUFFER_BYTES as i32)]);
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::E, ended);
        self.asm.jump_if(When::S, failed);
        x86!(self.asm, Mov_rm64_r64, next, RSI);
        x86!(self.asm, Add_r64_rm64, RSI, RAX);
        x86!(self.asm, Mov_rm64_r64, end, RSI);
        self.asm.jump(start);

        self.asm.bind(failed);
        let fatal = self.routine(Routine::InputFailed);
        self.wait_unless(fatal);
        self.asm.jump(read);

        self.asm.bind(ended);
        x86!(self.asm, Mov_rm64_imm32, RAX, -1);
        x86!(self.asm, Mov_rm64_r64, has_ended, RAX);
        x86!(self.asm, Retnq);
    }
}
