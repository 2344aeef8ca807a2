//! What the parts of the runtime are written with.

use iced_x86::Code::*;
use iced_x86::Register::{self, RAX};

use crate::machine::facts::Facts;
use crate::machine::object::Label;
use crate::x64::assemble::{Assembler, Memory, x86};
use crate::x64::symbols::{Routine, Symbols, Variable};

pub struct Runtime<'a> {
    pub facts: &'a Facts<'a>,
    pub asm: &'a mut Assembler,
    pub symbols: &'a mut Symbols,
}

impl Runtime<'_> {
    pub(super) fn routine(&mut self, routine: Routine) -> Label {
        self.symbols.routine(self.asm, routine)
    }

    pub(super) fn variables<const N: usize>(&mut self, variables: [Variable; N]) -> [Label; N] {
        variables.map(|variable| self.symbols.variable(self.asm, variable))
    }

    pub(super) fn call(&mut self, routine: Routine) {
        let label = self.routine(routine);
        self.asm.call(label);
    }

    pub(super) fn jump_to(&mut self, routine: Routine) {
        let label = self.routine(routine);
        self.asm.jump(label);
    }

    pub(super) fn set(&mut self, constants: &[(Register, i32)]) {
        constants.iter().for_each(|&(reg, value)| x86!(self.asm, Mov_r32_imm32, reg, value));
    }

    pub(super) fn load_string(&mut self, reg: Register, text: &str) {
        let string = self.asm.string(text);
        x86!(self.asm, Lea_r64_m, reg, string);
    }

    pub(super) fn call_c(&mut self, name: &'static str) {
        let function = self.symbols.import(self.asm, name);
        self.asm.call_aligned(function);
    }

    /// Loads C's `stdin` or `stdout`.
    pub(super) fn load_stream(&mut self, reg: Register, name: &'static str) {
        let stream = self.symbols.import(self.asm, name);
        x86!(self.asm, Mov_r64_rm64, reg, stream);
        x86!(self.asm, Mov_r64_rm64, reg, Memory::at(reg, 0));
    }

    /// Puts in `rax` what a system call would have given for C's last failure.
    pub(super) fn load_minus_errno(&mut self) {
        self.call_c("__errno_location");
        x86!(self.asm, Movsxd_r64_rm32, RAX, Memory::at(RAX, 0));
        x86!(self.asm, Neg_rm64, RAX);
    }
}
