//! Input, output, `fmod`, and the ways in which a program ends.
//!
//! Output goes through C's `stdout`, so it stays in order with what foreign functions print. The
//! endings are jumped to from anywhere, and align the stack themselves.

use iced_x86::Code::*;
use iced_x86::Register::*;
use kir_runtime::{FAILURE_STATUS, TRAP_STATUS};

use super::Runtime;
use crate::x64::assemble::{Label, Memory, When, x86};
use crate::x64::registers::{self, CLOBBERED_BY_C, RegSet, SCRATCH, xmm};
use crate::x64::symbols::Routine;

pub const FMOD_CLOBBERS: RegSet = RegSet::of(&[registers::RAX, registers::RDX, xmm(0), xmm(1)]);

const INPUT_BYTES: i32 = 8192;
const STDERR: i32 = 2;
const EPIPE: i32 = 32;

impl Runtime<'_> {
    /// Writes those that have been asked for, and those that these ask for.
    pub(super) fn routines(&mut self) {
        let mut written = 0;
        while let Some(&(routine, label)) = self.symbols.routines.get(written) {
            written += 1;
            self.asm.begin_function(label, || about(routine).into());
            match routine {
                Routine::GetC => self.get_byte(label),
                Routine::PutF => self.put_float(),
                Routine::FMod => self.fmod(),
                Routine::Exit => self.exit(),
                Routine::Trap => self.trap(),
                Routine::Raise(trap) => {
                    self.load_string(RDI, trap.reason());
                    self.jump_to(Routine::Trap);
                }
                Routine::Flush => self.flush(),
                Routine::OutputFailed => self.output_failed(),
                Routine::OutOfMemory => self.out_of_memory(),
                Routine::Leave => self.leave(),
            }
            self.asm.end_function(label);
        }
    }

    fn jump_to(&mut self, routine: Routine) {
        let label = self.routine(routine);
        self.asm.jump(label);
    }

    fn call_flush(&mut self) {
        let flush = self.routine(Routine::Flush);
        self.asm.call(flush);
    }

    fn load_string(&mut self, reg: iced_x86::Register, text: &str) {
        let string = self.asm.string(text);
        x86!(self.asm, Lea_r64_m, reg, string);
    }

    /// Calls a C function that gives a negative number if the output fails, and returns.
    fn finish_with_output(&mut self, name: &str) {
        let failed = self.routine(Routine::OutputFailed);
        x86!(self.asm, Push_r64, SCRATCH);
        self.call_c(name, &[]);
        x86!(self.asm, Pop_r64, SCRATCH);
        x86!(self.asm, Test_rm32_r32, EAX, EAX);
        self.asm.jump_if(When::S, failed);
        x86!(self.asm, Retnq);
    }

    fn flush(&mut self) {
        let stdout = self.symbols.import(self.asm, "stdout");
        x86!(self.asm, Mov_r64_rm64, RAX, stdout);
        x86!(self.asm, Mov_r64_rm64, RDI, Memory::at(RAX, 0));
        self.finish_with_output("fflush");
    }

    fn put_float(&mut self) {
        let print = self.asm.label("print");
        self.asm.comment(|| "a whole number is far quicker to print as an integer".into());
        self.load_string(RDI, "%lld.000000");
        x86!(self.asm, Cvttsd2si_r64_xmmm64, RSI, XMM0);
        x86!(self.asm, Xorps_xmm_xmmm128, XMM1, XMM1);
        x86!(self.asm, Cvtsi2sd_xmm_rm64, XMM1, RSI);
        x86!(self.asm, Movq_rm64_xmm, RAX, XMM0);
        x86!(self.asm, Movq_rm64_xmm, RDX, XMM1);
        x86!(self.asm, Cmp_r64_rm64, RAX, RDX);
        self.asm.jump_if(When::E, print);
        self.load_string(RDI, "%f");
        x86!(self.asm, Ucomisd_xmm_xmmm64, XMM0, XMM0);
        self.asm.jump_if(When::Np, print);
        self.load_string(RDI, "nan");
        self.asm.bind(print);
        x86!(self.asm, Mov_r32_imm32, EAX, 1);
        self.finish_with_output("printf");
    }

    /// A program has a buffer of its own, so that it knows when it will wait and can first show its
    /// question. A library shares its caller's.
    fn get_byte(&mut self, start: Label) {
        if self.stack.is_none() {
            x86!(self.asm, Push_r64, SCRATCH);
            self.call_c("getchar", &[]);
            x86!(self.asm, Pop_r64, SCRATCH);
            x86!(self.asm, Cdqe);
            return x86!(self.asm, Retnq);
        }
        let [next, end, has_ended] =
            ["next", "end", "has_ended"].map(|name| self.variable(&format!("kir.input.{name}"), 8));
        let buffer = self.variable("kir.input", INPUT_BYTES as usize);
        let [refill, ended] = ["refill", "ended"].map(|name| self.asm.label(name));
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
        x86!(self.asm, Push_r64, SCRATCH);
        self.call_flush();
        x86!(self.asm, Lea_r64_m, RSI, buffer);
        self.call_c("read", &[(EDI, 0), (EDX, INPUT_BYTES)]);
        x86!(self.asm, Pop_r64, SCRATCH);
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::Le, ended);
        x86!(self.asm, Lea_r64_m, RCX, buffer);
        x86!(self.asm, Mov_rm64_r64, next, RCX);
        x86!(self.asm, Add_r64_rm64, RCX, RAX);
        x86!(self.asm, Mov_rm64_r64, end, RCX);
        self.asm.jump(start);

        self.asm.bind(ended);
        x86!(self.asm, Mov_rm64_imm32, RAX, -1);
        x86!(self.asm, Mov_rm64_r64, has_ended, RAX);
        x86!(self.asm, Retnq);
    }

    /// Whole numbers take one integer division. Anything else goes to C, with the registers saved.
    fn fmod(&mut self) {
        let slow = self.asm.label("slow");
        for (whole, float) in [(RAX, XMM0), (R11, XMM1)] {
            x86!(self.asm, Cvttsd2si_r64_xmmm64, whole, float);
            x86!(self.asm, Xorps_xmm_xmmm128, XMM15, XMM15);
            x86!(self.asm, Cvtsi2sd_xmm_rm64, XMM15, whole);
            x86!(self.asm, Ucomisd_xmm_xmmm64, XMM15, float);
            self.asm.jump_if(When::Ne, slow);
            self.asm.jump_if(When::P, slow);
        }
        x86!(self.asm, Test_rm64_r64, R11, R11);
        self.asm.jump_if(When::Le, slow);
        x86!(self.asm, Cqo);
        x86!(self.asm, Idiv_rm64, R11);
        self.asm.comment(|| "a remainder of zero has the dividend's sign too".into());
        let sign = self.symbols.constant(self.asm, 1 << 63);
        x86!(self.asm, Andpd_xmm_xmmm128, XMM0, sign);
        x86!(self.asm, Cvtsi2sd_xmm_rm64, XMM15, RDX);
        x86!(self.asm, Orpd_xmm_xmmm128, XMM0, XMM15);
        x86!(self.asm, Retnq);

        self.asm.bind(slow);
        let kept = (CLOBBERED_BY_C & registers::by_preference().collect()) - FMOD_CLOBBERS;
        let saved = || kept.iter().zip(0..).map(|(reg, word)| (reg, Memory::at(RSP, 8 * word)));
        let size = 8 * (kept.len() as i32 | 1);
        x86!(self.asm, Sub_rm64_imm32, RSP, size);
        saved().for_each(|(reg, place)| {
            x86!(self.asm, if reg.is_float() { Movsd_xmmm64_xmm } else { Mov_rm64_r64 }, place, reg)
        });
        self.call_c("fmod", &[]);
        saved().for_each(|(reg, place)| {
            x86!(self.asm, if reg.is_float() { Movsd_xmm_xmmm64 } else { Mov_r64_rm64 }, reg, place)
        });
        x86!(self.asm, Add_rm64_imm32, RSP, size);
        x86!(self.asm, Retnq);
    }

    fn exit(&mut self) {
        x86!(self.asm, And_rm64_imm8, RSP, -16);
        x86!(self.asm, Movzx_r32_rm8, EBX, DIL);
        self.call_flush();
        self.jump_to(Routine::Leave);
    }

    fn trap(&mut self) {
        x86!(self.asm, And_rm64_imm8, RSP, -16);
        x86!(self.asm, Mov_r64_rm64, RBX, RDI);
        self.call_flush();
        x86!(self.asm, Mov_r64_rm64, RDX, RBX);
        self.fail("trap: %s\n", TRAP_STATUS);
    }

    fn output_failed(&mut self) {
        let leave = self.routine(Routine::Leave);
        x86!(self.asm, And_rm64_imm8, RSP, -16);
        self.call_c("__errno_location", &[]);
        x86!(self.asm, Mov_r32_rm32, EDX, Memory::at(RAX, 0));
        self.asm.comment(|| "a closed pipe is no error".into());
        x86!(self.asm, Xor_r32_rm32, EBX, EBX);
        x86!(self.asm, Cmp_rm32_imm8, EDX, EPIPE);
        self.asm.jump_if(When::E, leave);
        self.fail("error: cannot write the output: %m (os error %d)\n", FAILURE_STATUS);
    }

    fn out_of_memory(&mut self) {
        self.load_string(RDX, if self.context.module.arrays.is_empty() { "stack" } else { "arrays" });
        self.fail("error: not enough memory for the program's %s\n", FAILURE_STATUS);
    }

    /// Prints `format` with the argument in `rdx`, and ends with `status`.
    fn fail(&mut self, format: &str, status: u8) {
        self.load_string(RSI, format);
        self.call_c("dprintf", &[(EDI, STDERR), (EAX, 0)]);
        x86!(self.asm, Mov_r32_imm32, EBX, i32::from(status));
        self.jump_to(Routine::Leave);
    }
}

fn about(routine: Routine) -> &'static str {
    match routine {
        Routine::GetC => "gives the next byte of the input, or -1",
        Routine::PutF => "prints xmm0",
        Routine::FMod => "gives xmm0 modulo xmm1, and keeps most registers",
        Routine::Exit => "ends with the status in dil",
        Routine::Trap => "traps with the reason at rdi",
        Routine::Raise(_) => "traps",
        Routine::Flush => "flushes the output",
        Routine::OutputFailed => "ends after a failed write",
        Routine::OutOfMemory => "ends before anything has run",
        Routine::Leave => "ends with the status in ebx",
    }
}
