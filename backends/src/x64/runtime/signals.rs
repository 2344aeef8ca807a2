//! A program that a signal ends first writes out its buffer, as `kir_runtime` does for the interpreters.

use iced_x86::Code::*;
use iced_x86::Register::{self, *};
use kir_runtime::GRACE_SECONDS;

use super::system::Call;
use super::writing::Runtime;
use crate::x64::assemble::{Memory, When, x86};
use crate::x64::symbols::{ACTION_BYTES, Routine, Variable};

const SIGHUP: i32 = 1;
const SIGINT: i32 = 2;
const SIGPIPE: i32 = 13;
const SIGALRM: i32 = 14;
const SIGTERM: i32 = 15;
const SIGXFSZ: i32 = 25;

const SIG_DFL: i32 = 0;
const SIG_IGN: i32 = 1;
const SA_RESTORER_RESTART_NODEFER_SIGINFO: i32 = 0x5400_0004;

pub(super) const MASK_BYTES: i32 = 8;

impl Runtime<'_> {
    pub(super) fn handle_signals(&mut self) {
        self.asm.comment(|| "a write that fails is to return, not to kill".into());
        for signal in [SIGPIPE, SIGXFSZ] {
            self.set(&[(EDI, signal), (ESI, SIG_IGN)]);
            self.call(Routine::SetAction);
        }
        self.replace_actions(EDX, RSI);
        if self.facts.fence.is_some() {
            self.save_fault_action();
        }
    }

    /// Code that was compiled into memory is gone once `main` has returned.
    pub(super) fn stop_handling_signals(&mut self) {
        self.replace_actions(ESI, RDX);
        if self.facts.fence.is_some() {
            self.restore_fault_action();
        }
    }

    fn replace_actions(&mut self, default: Register, ours: Register) {
        let handler = self.routine(Routine::OnSignal);
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            self.set(&[(EDI, signal), (default, SIG_DFL)]);
            x86!(self.asm, Lea_r64_m, ours, handler);
            self.call(Routine::ReplaceAction);
        }
    }

    pub(super) fn replace_action(&mut self) {
        let set = self.routine(Routine::SetAction);
        x86!(self.asm, Mov_r64_rm64, R8, RSI);
        x86!(self.asm, Mov_r64_rm64, R9, RDX);
        self.asm.grow_stack(ACTION_BYTES);
        x86!(self.asm, Mov_r64_rm64, RDX, RSP);
        self.system_call(Call::Sigaction, &[(ESI, 0), (R10D, MASK_BYTES)]);
        x86!(self.asm, Cmp_r64_rm64, R9, Memory::at(RSP, 0));
        self.asm.grow_stack(-ACTION_BYTES);
        x86!(self.asm, Mov_r64_rm64, RSI, R8);
        self.asm.jump_if(When::E, set);
        x86!(self.asm, Retnq);
    }

    pub(super) fn set_action(&mut self) {
        let resume = self.routine(Routine::Resume);
        self.asm.grow_stack(ACTION_BYTES);
        x86!(self.asm, Mov_rm64_r64, Memory::at(RSP, 0), RSI);
        x86!(self.asm, Mov_rm64_imm32, Memory::at(RSP, 8), SA_RESTORER_RESTART_NODEFER_SIGINFO);
        x86!(self.asm, Lea_r64_m, RAX, resume);
        x86!(self.asm, Mov_rm64_r64, Memory::at(RSP, 16), RAX);
        x86!(self.asm, Mov_rm64_imm32, Memory::at(RSP, 24), 0);
        x86!(self.asm, Mov_r64_rm64, RSI, RSP);
        self.system_call(Call::Sigaction, &[(EDX, 0), (R10D, MASK_BYTES)]);
        self.asm.grow_stack(-ACTION_BYTES);
        x86!(self.asm, Retnq);
    }

    pub(super) fn resume(&mut self) {
        self.asm.end_backtraces();
        self.system_call(Call::Sigreturn, &[]);
    }

    pub(super) fn on_signal(&mut self) {
        let ([signal], die, first) =
            (self.variables([Variable::Signal]), self.routine(Routine::Die), self.asm.label("first"));
        self.asm.comment(|| "a second signal must not cut the output short".into());
        x86!(self.asm, Cmp_rm32_imm8, signal, 0);
        self.asm.jump_if(When::E, first);
        x86!(self.asm, Retnq);
        self.asm.bind(first);
        x86!(self.asm, Mov_rm32_r32, signal, EDI);
        self.set(&[(EDI, SIGALRM)]);
        x86!(self.asm, Lea_r64_m, RSI, die);
        self.call(Routine::SetAction);
        self.system_call(Call::Alarm, &[(EDI, GRACE_SECONDS as i32)]);
        self.jump_to(Routine::DrainAndDie);
    }

    pub(super) fn drain_and_die(&mut self) {
        let ours = self.asm.label("ours");
        self.claim_buffer();
        self.asm.jump_if(When::E, ours);
        x86!(self.asm, Retnq);
        self.asm.bind(ours);
        self.call(Routine::Drain);
        self.jump_to(Routine::Die);
    }

    pub(super) fn die(&mut self) {
        let [signal] = self.variables([Variable::Signal]);
        x86!(self.asm, Mov_r32_rm32, EDI, signal);
        self.set(&[(ESI, SIG_DFL)]);
        self.call(Routine::SetAction);
        x86!(self.asm, Mov_r32_rm32, ESI, EDI);
        self.system_call(Call::Getpid, &[]);
        x86!(self.asm, Mov_r32_rm32, EDI, EAX);
        self.system_call(Call::Kill, &[]);
        self.asm.comment(|| "the first process of a container outlives its own signal".into());
        x86!(self.asm, Lea_r32_m, EDI, Memory::at(RSI, 128));
        self.system_call(Call::Exit, &[]);
    }
}
