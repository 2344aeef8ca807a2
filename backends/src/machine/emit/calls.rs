//! Calls, and the ways out of a function.

use kir::eval::Trap;
use kir::ir::{ExternId, Terminator};
use kir::ops::BinaryOp::Sub;

use super::assembler::{Assembler, Is, Memory};
use super::emitter::{Emitter, Encoding};
use super::symbols::{Routine, Variable, is_foreign, trap_line};
use crate::machine::mir::{Call, Helper, Inst, Target};
use crate::machine::moves::departures;
use crate::machine::object::{Label, Stack};
use crate::machine::registers::Class;

impl<M: Encoding> Emitter<'_, M> {
    fn pass(&mut self, call: &Call, inst: &Inst<M::Op>) {
        let moves = departures(&call.registers, &inst.args, self.colours, M::SPARES);
        moves.into_iter().for_each(|(dst, src)| M::copy(self, dst, src));
    }

    /// Traps unless the reference is one of `count` from `first`, and leaves in its register which it is.
    /// Gives the table of references.
    fn check_reference(&mut self, first: u32, count: u32) -> Label {
        let (null, wrong, failed) =
            (self.raise(Trap::NullFunction), self.raise(Trap::WrongSignature), self.asm.label("no_match"));
        self.asm.apply(Sub, M::ABI.reference, i64::from(first));
        self.asm.jump_if(M::ABI.reference, Is::NotBelow, i64::from(count), failed);
        self.aside(failed, move |this| {
            this.asm.jump_if(M::ABI.reference, Is::Equal, -i64::from(first), null);
            this.asm.jump(wrong);
        });
        self.symbols.references(self.asm, self.context.facts)
    }

    pub(super) fn call(&mut self, call: &Call, inst: &Inst<M::Op>) {
        self.pass(call, inst);
        let target = match call.target {
            Target::Func(id) => self.symbols.functions[id],
            Target::Extern(id) => self.prepare_for_c(id, call),
            Target::Reference { first, count } => {
                let table = self.check_reference(first, count);
                return self.asm.go_by_table(true, table, M::ABI.reference, first - 1);
            }
            Target::Helper(Helper::GetC) => self.routine(Routine::GetC),
            Target::Helper(Helper::PutC) => self.routine(Routine::PutC),
            Target::Helper(Helper::PutF) => self.routine(Routine::PutF),
            Target::Helper(Helper::Grow(array)) => {
                let second = M::ABI.arguments[Class::Int as usize][1];
                match self.context.facts.layout {
                    Some(_) => self.asm.set(second, array.index() as i64),
                    None => self.asm.set(second, self.symbols.headers[array]),
                }
                self.routine(Routine::Grow)
            }
            Target::Helper(Helper::Copy) => self.symbols.import(self.asm, "memmove"),
            Target::Helper(Helper::Fill(1)) => self.symbols.import(self.asm, "memset"),
            Target::Helper(Helper::Fill(size)) => self.routine(Routine::Fill(size)),
            Target::Helper(Helper::FMod) => self.routine(Routine::FMod),
            Target::Caller | Target::Exit | Target::Trap(_) => unreachable!("a call comes back"),
        };
        self.asm.call(target);
    }

    fn prepare_for_c(&mut self, id: ExternId, call: &Call) -> Label {
        let module = self.context.facts.module;
        if !is_foreign(&module.externs[id]) {
            return self.symbols.externs[id];
        }
        if module.entry.is_some() {
            // What a foreign function prints must follow what is in the program's buffer.
            let (length, routine) =
                (self.symbols.variable(self.asm, Variable::Length), self.routine(Routine::HandOver));
            let (rare, resume) = self.rare_case(move |this, _| this.asm.call(routine));
            self.asm.jump_if(Memory::from(length), Is::Unequal, 0, rare);
            self.asm.bind(resume);
        }
        self.asm.announce_floats(call.registers.iter().filter(|reg| reg.class() == Class::Float).count());
        self.symbols.externs[id]
    }

    pub(super) fn leave(&mut self, call: &Call, inst: &Inst<M::Op>) {
        self.pass(call, inst);
        match call.target {
            Target::Caller => {
                self.drop_frame();
                self.asm.ret();
            }
            Target::Func(id) => {
                self.drop_frame();
                self.asm.jump(self.symbols.functions[id]);
            }
            Target::Reference { first, count } => {
                let table = self.check_reference(first, count);
                self.drop_frame();
                self.asm.go_by_table(false, table, M::ABI.reference, first - 1);
            }
            Target::Exit => self.end_by(Routine::Exit),
            Target::Trap(block) => {
                let source = &self.context.facts.module.functions[self.id];
                let Terminator::Trap(trap) = &source.blocks[block].terminator else {
                    unreachable!("it traps")
                };
                let line = self.asm.string(&trap_line(&trap.reason));
                self.asm.set(M::ABI.arguments[Class::Int as usize][0], line);
                self.end_by(Routine::Trap);
            }
            Target::Extern(_) | Target::Helper(_) => {
                unreachable!("a tail call goes to a function of the module")
            }
        }
    }

    pub(super) fn drop_frame(&mut self) {
        if self.asm.stack() != Stack::default() {
            self.asm.comment(|| "drop the frame".into());
            self.asm.leave();
        }
    }
}
