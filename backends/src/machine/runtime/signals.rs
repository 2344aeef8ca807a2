//! A program that a signal ends first writes out its buffer, as `kir_runtime` does for the interpreters.

use kir_runtime::GRACE_SECONDS;

use super::writing::{Runtime, with};
use crate::machine::emit::{
    ACTION_BYTES, Assembler, Encoding, Is, Memory, Routine, SystemCall, Value, Variable,
};

const SIGHUP: i64 = 1;
const SIGINT: i64 = 2;
const SIGPIPE: i64 = 13;
const SIGALRM: i64 = 14;
const SIGTERM: i64 = 15;
const SIGXFSZ: i64 = 25;

const SIG_DFL: i64 = 0;
const SIG_IGN: i64 = 1;
const SA_RESTORER_RESTART_NODEFER_SIGINFO: i64 = 0x5400_0004;
const ITIMER_REAL: i64 = 0;

pub(super) const MASK_BYTES: i64 = 8;

impl<M: Encoding> Runtime<'_, M> {
    pub(super) fn handle_signals(&mut self) {
        self.asm.comment(|| "a write that fails is to return, not to kill".into());
        for signal in [SIGPIPE, SIGXFSZ] {
            self.call(Routine::SetAction, with![signal, SIG_IGN]);
        }
        let ours = self.routine(Routine::OnSignal);
        self.replace_actions(ours.into(), SIG_DFL.into());
        if self.facts.fence.is_some() {
            self.save_fault_action();
        }
    }

    /// Code that was compiled into memory is gone once `main` has returned.
    pub(super) fn stop_handling_signals(&mut self) {
        let ours = self.routine(Routine::OnSignal);
        self.replace_actions(SIG_DFL.into(), ours.into());
        if self.facts.fence.is_some() {
            self.restore_fault_action();
        }
    }

    fn replace_actions(&mut self, new: Value, old: Value) {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            self.call(Routine::ReplaceAction, with![signal, new, old]);
        }
    }

    pub(super) fn replace_action(&mut self) {
        let ([done], [signal, new, old]) = (self.labels(["done"]), self.keep_arguments(ACTION_BYTES / 8));
        self.system_call(SystemCall::Sigaction, with![signal, 0, Value::Address(self.local(0)), MASK_BYTES]);
        self.asm.jump_if(old, Is::Unequal, self.local(0), done);
        self.call(Routine::SetAction, with![signal, new]);
        self.asm.bind(done);
        self.ret();
    }

    /// Makes the frame's first words these, and gives their address.
    fn record(&mut self, words: &[Value]) -> Value {
        (0..).zip(words).for_each(|(nth, &word)| self.asm.store(self.local(nth), word));
        Value::Address(self.local(0))
    }

    pub(super) fn set_action(&mut self) {
        let ([signal, handler], resume) = (self.arguments(), self.routine(Routine::Resume));
        let [] = self.enter(ACTION_BYTES / 8);
        let action = self.record(with![handler, SA_RESTORER_RESTART_NODEFER_SIGINFO, resume, 0]);
        self.system_call(SystemCall::Sigaction, with![signal, action, 0, MASK_BYTES]);
        self.ret();
    }

    pub(super) fn resume(&mut self) {
        self.asm.end_backtraces();
        self.system_call(SystemCall::Sigreturn, &[]);
    }

    pub(super) fn on_signal(&mut self) {
        let ([signal], [number], [done]) =
            (self.variables([Variable::Signal]), self.arguments(), self.labels(["done"]));
        let (die, []) = (self.routine(Routine::Die), self.enter(4));
        self.asm.comment(|| "a second signal must not cut the output short".into());
        self.asm.jump_if(signal, Is::Unequal, 0, done);
        self.asm.store(signal, Value::Int(number));
        self.call(Routine::SetAction, with![SIGALRM, die]);
        let once = self.record(with![0, 0, i64::from(GRACE_SECONDS), 0]);
        self.system_call(SystemCall::Setitimer, with![ITIMER_REAL, once, 0]);
        self.call(Routine::DrainAndDie, &[]);
        self.asm.bind(done);
        self.ret();
    }

    pub(super) fn drain_and_die(&mut self) {
        let ([later], []) = (self.labels(["later"]), self.enter(0));
        let was_writing = self.mark_writing(true);
        self.asm.jump_if(was_writing, Is::Unequal, 0, later);
        self.call(Routine::Drain, &[]);
        self.call(Routine::Die, &[]);
        self.asm.bind(later);
        self.ret();
    }

    pub(super) fn die(&mut self) {
        let ([variable], [signal]) = (self.variables([Variable::Signal]), self.enter(0));
        self.asm.set(signal, variable);
        self.call(Routine::SetAction, with![signal, SIG_DFL]);
        self.system_call(SystemCall::Getpid, &[]);
        self.system_call(SystemCall::Kill, with![Self::RESULT, signal]);
        self.asm.comment(|| "the first process of a container outlives its own signal".into());
        self.system_call(SystemCall::Exit, with![Value::Address(Memory::At(signal, 128))]);
    }
}
