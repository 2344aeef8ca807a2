//! Linux's system calls. A program makes them itself, so no library can stand in for one.

use iced_x86::Code::*;
use iced_x86::Register::{self, *};

use super::writing::Runtime;
use crate::machine::object::Label;
use crate::machine::registers::Phys;
use crate::x64::assemble::{Memory, When, x86};
use crate::x64::registers;
use crate::x64::symbols::{Routine, Variable};

/// The numbers are Linux's, whatever the host is. A call that fails gives minus its `errno`.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Read = 0,
    Write = 1,
    Poll = 7,
    Mmap = 9,
    Mprotect = 10,
    Munmap = 11,
    Sigaction = 13,
    Sigreturn = 15,
    Ioctl = 16,
    Mremap = 25,
    Alarm = 37,
    Getpid = 39,
    Kill = 62,
    Exit = 231,
}

pub const STDIN: i32 = 0;
pub const STDOUT: i32 = 1;
pub const STDERR: i32 = 2;

pub const PROT_READ_WRITE: i32 = 3;

const EINTR: i32 = 4;
const EAGAIN: i32 = 11;
const POLLIN: i32 = 1;
const POLLOUT: i32 = 4;

impl Runtime<'_> {
    /// The arguments go in `rdi`, `rsi`, `rdx`, `r10`, `r8` and `r9`. Only `rax`, `rcx` and `r11` change.
    pub(super) fn system_call(&mut self, call: Call, constants: &[(Register, i32)]) {
        self.set(constants);
        self.set(&[(EAX, call as i32)]);
        self.asm.comment(|| format!("{call:?}").to_lowercase());
        x86!(self.asm, Syscall);
    }

    pub(super) fn any_system_call(&mut self) {
        for (dst, src) in [(RAX, RDI), (RDI, RSI), (RSI, RDX), (RDX, RCX), (R10, R8), (R8, R9)] {
            x86!(self.asm, Mov_r64_rm64, dst, src);
        }
        x86!(self.asm, Syscall);
        x86!(self.asm, Retnq);
    }

    pub(super) fn argument(&mut self) {
        let ([count, arguments], none) =
            (self.variables([Variable::ArgumentCount, Variable::Arguments]), self.asm.label("none"));
        x86!(self.asm, Mov_rm64_imm32, RAX, -1);
        x86!(self.asm, Inc_rm64, RDI);
        x86!(self.asm, Cmp_r64_rm64, RDI, count);
        self.asm.jump_if(When::Ae, none);
        x86!(self.asm, Mov_r64_rm64, RAX, arguments);
        x86!(self.asm, Mov_r64_rm64, RAX, Memory::indexed(RAX, RDI, 8, 0));
        x86!(self.asm, Movzx_r32_rm8, EAX, Memory::indexed(RAX, RSI, 1, 0));
        self.asm.bind(none);
        x86!(self.asm, Retnq);
    }

    pub(super) fn identity(&mut self) {
        x86!(self.asm, Mov_r64_rm64, RAX, RDI);
        x86!(self.asm, Retnq);
    }

    pub(super) fn wait(&mut self) {
        const KEPT: [Phys; 3] = [registers::RDI, registers::RSI, registers::RDX];
        KEPT.into_iter().for_each(|reg| self.asm.push(reg));
        self.set(&[(EAX, POLLOUT), (ECX, POLLIN)]);
        x86!(self.asm, Cmp_rm32_imm8, EDI, STDIN);
        x86!(self.asm, Cmove_r32_rm32, EAX, ECX);
        self.asm.push(registers::RDI);
        x86!(self.asm, Mov_rm32_r32, Memory::at(RSP, 4), EAX);
        x86!(self.asm, Mov_r64_rm64, RDI, RSP);
        self.system_call(Call::Poll, &[(ESI, 1), (EDX, -1)]);
        self.asm.grow_stack(-8);
        KEPT.into_iter().rev().for_each(|reg| self.asm.pop(reg));
        x86!(self.asm, Retnq);
    }

    /// After a transfer on descriptor `edi` has failed with minus the `errno` in `rax`: goes to `fatal`,
    /// or else waits until another try makes sense.
    pub(super) fn wait_unless(&mut self, fatal: Label) {
        let wait = self.asm.label("wait");
        x86!(self.asm, Cmp_rm32_imm8, EAX, -EINTR);
        self.asm.jump_if(When::E, wait);
        x86!(self.asm, Cmp_rm32_imm8, EAX, -EAGAIN);
        self.asm.jump_if(When::Ne, fatal);
        self.asm.bind(wait);
        self.call(Routine::Wait);
    }

    pub(super) fn write_all(&mut self) {
        let [more, failed, done] = ["more", "failed", "done"].map(|name| self.asm.label(name));
        self.asm.bind(more);
        x86!(self.asm, Xor_r32_rm32, EAX, EAX);
        x86!(self.asm, Test_rm64_r64, RDX, RDX);
        self.asm.jump_if(When::E, done);
        self.system_call(Call::Write, &[]);
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::S, failed);
        x86!(self.asm, Add_r64_rm64, RSI, RAX);
        x86!(self.asm, Sub_r64_rm64, RDX, RAX);
        self.asm.jump(more);
        self.asm.bind(failed);
        self.wait_unless(done);
        self.asm.jump(more);
        self.asm.bind(done);
        x86!(self.asm, Retnq);
    }
}
