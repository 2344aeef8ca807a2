//! The ways into a library, and the initial values of arrays.

use iced_x86::Code::*;
use iced_x86::Instruction;
use iced_x86::Register::*;
use kir::ir::{Array, FuncId};

use super::Runtime;
use crate::x64::assemble::{Linkage, Memory, Section, When, x86};
use crate::x64::registers::{self, ARRAYS, Convention, PRESERVED_BY_C, RegSet, SCRATCH};
use crate::x64::symbols::{Routine, Variable};

impl Runtime<'_> {
    /// Saves what C expects to find unchanged, and passes the arguments on.
    pub(super) fn export(&mut self, id: FuncId, name: &str) {
        let (function, label) = (&self.context.module.functions[id], self.asm.symbol(name, Linkage::Weak));
        self.asm.begin_function(label, || format!("@{} for callers in C", function.name));
        self.asm.locate(function.loc);
        let arrays =
            if self.context.module.arrays.is_empty() { RegSet::EMPTY } else { RegSet::of(&[ARRAYS]) };
        let saved = (self.context.clobbers[id] | arrays) & PRESERVED_BY_C;
        if saved.is_empty() {
            self.asm.jump(self.symbols.functions[id]);
            return self.asm.end_function(label);
        }
        let mut convention = Convention::default();
        function.params().for_each(|param| _ = convention.pass(function.regs[param].ty));
        let (saved_count, copied) = (saved.len() as i32, convention.stack_words as i32);
        let pushed = copied + (saved_count + copied + 1) % 2;
        saved.iter().for_each(|reg| self.asm.push(reg));
        (copied..pushed).for_each(|_| self.asm.push(SCRATCH));
        for _ in 0..copied {
            x86!(self.asm, Push_rm64, Memory::at(RSP, 8 * (saved_count + pushed)));
            self.asm.set_depth(self.asm.depth() + 8);
        }
        self.ready_arrays();
        self.asm.call(self.symbols.functions[id]);
        self.asm.grow_stack(-8 * pushed);
        saved.iter().rev().for_each(|reg| self.asm.pop(reg));
        x86!(self.asm, Retnq);
        self.asm.end_function(label);
    }

    /// Points [`ARRAYS`] at the arrays, and fills them on the first call. A constructor could not, since
    /// one of the caller's may run sooner.
    ///
    /// A library's arrays are its zeroed section. A program keeps only their address there and maps them
    /// itself, since the kernel would answer a lack of memory with a signal.
    pub(super) fn ready_arrays(&mut self) {
        let module = self.context.module;
        if !module.arrays.is_empty() {
            let code = if module.entry.is_some() { Mov_r64_rm64 } else { Lea_r64_m };
            x86!(self.asm, code, ARRAYS, self.symbols.arrays);
        }
        if module.arrays.iter().any(has_values) {
            let ([are_filled], filled) = (self.variables([Variable::AreFilled]), self.asm.label("filled"));
            x86!(self.asm, Cmp_rm32_imm8, are_filled, 0);
            self.asm.jump_if(When::Ne, filled);
            self.call(Routine::FillArrays);
            self.asm.bind(filled);
        }
    }

    /// Of the threads that come here at once, one fills and the others wait.
    pub(super) fn fill_arrays(&mut self) {
        const KEPT: [registers::Phys; 3] = [registers::RDI, registers::RSI, registers::RCX];
        let [is_begun, are_filled] = self.variables([Variable::IsFillBegun, Variable::AreFilled]);
        let wait = self.asm.label("wait");
        self.set(&[(EAX, 1)]);
        x86!(self.asm, Xchg_rm32_r32, is_begun, EAX);
        x86!(self.asm, Test_rm32_r32, EAX, EAX);
        self.asm.jump_if(When::Ne, wait);
        KEPT.into_iter().for_each(|reg| self.asm.push(reg));
        for (id, array) in self.context.module.arrays.iter_enumerated().filter(|(_, array)| has_values(array))
        {
            let (values, width) = (self.asm.label(&array.name), self.context.arrays.width(id));
            let bits: Vec<_> = array.initial_values().map(|value| value.bits()).collect();
            self.asm.begin_data(Section::ReadOnly, values, 8);
            self.asm.numbers(Section::ReadOnly, width, &bits);
            x86!(self.asm, Lea_r64_m, RDI, Memory::at(ARRAYS, self.context.arrays.offset(id)));
            x86!(self.asm, Lea_r64_m, RSI, values);
            self.set(&[(ECX, (width * bits.len()) as i32)]);
            self.asm.encode(&Instruction::with_rep_movsb(64).expect("64 is an address size"), Option::None);
        }
        KEPT.into_iter().rev().for_each(|reg| self.asm.pop(reg));
        x86!(self.asm, Mov_rm32_imm32, are_filled, 1);
        self.asm.bind(wait);
        x86!(self.asm, Pause);
        x86!(self.asm, Cmp_rm32_imm8, are_filled, 0);
        self.asm.jump_if(When::E, wait);
        x86!(self.asm, Retnq);
    }
}

fn has_values(array: &Array) -> bool {
    !array.initial.is_empty()
}
