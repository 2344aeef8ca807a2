//! The ways into a library.

use iced_x86::Code::*;
use iced_x86::Register::RSP;
use kir::ir::{FuncId, Function, Type};

use super::writing::Runtime;
use crate::machine::abi::{Convention, Passed};
use crate::machine::object::Linkage;
use crate::machine::registers::{Class, RegSet};
use crate::x64::assemble::{Memory, dword, x86};
use crate::x64::registers::{ABI, ARRAYS, PRESERVED_BY_C, SCRATCH};

impl Runtime<'_> {
    /// Saves what C expects to find unchanged, of the registers that the function `clobbers`, and passes the
    /// arguments on.
    pub fn export(&mut self, id: FuncId, name: &str, mut clobbers: RegSet) {
        let (function, label) = (&self.facts.module.functions[id], self.asm.symbol(name, Linkage::Weak));
        self.asm.begin_function(label, None, || format!("@{} for callers in C", function.name));
        self.asm.locate(function.loc);
        if !self.facts.module.arrays.is_empty() || self.facts.layout.is_some() {
            clobbers |= RegSet::one(ARRAYS);
        }
        let saved: Vec<_> = PRESERVED_BY_C.into_iter().filter(|&reg| clobbers.contains(reg)).collect();
        let copied = self.clear_upper_halves(function);
        let words = copied.max(self.facts.tail_words(Some(id), &function.results) as i32);
        if saved.is_empty() && words == copied {
            self.asm.jump(self.symbols.functions[id]);
            return self.asm.end_function(label);
        }
        let pushed = words + (saved.len() as i32 + words + 1) % 2;
        saved.iter().for_each(|&reg| self.asm.push(reg));
        (copied..pushed).for_each(|_| self.asm.push(SCRATCH));
        for _ in 0..copied {
            x86!(self.asm, Push_rm64, Memory::at(RSP, 8 * (saved.len() as i32 + pushed)));
            self.asm.set_depth(self.asm.depth() + 8);
        }
        match self.facts.layout {
            Some(layout) => {
                let call = self.symbols.of_glue(self.asm, layout, "call");
                self.asm.with_per_thread(Mov_r64_rm64, ARRAYS.into(), call, 0, SCRATCH);
            }
            None => self.ready_arrays(),
        }
        self.asm.call(self.symbols.functions[id]);
        self.asm.grow_stack(-8 * pushed);
        saved.iter().rev().for_each(|&reg| self.asm.pop(reg));
        x86!(self.asm, Retnq);
        self.asm.end_function(label);
    }

    /// C may leave anything above an argument of 32 bits. Gives how many words of arguments are on the stack.
    fn clear_upper_halves(&mut self, function: &Function) -> i32 {
        let mut convention = Convention::new(ABI.arguments);
        for ty in function.params().map(|param| function.regs[param].ty) {
            match (convention.pass(Class::of(ty)), ty) {
                (Passed::In(reg), Type::I32) => {
                    x86!(self.asm, Mov_r32_rm32, dword(reg.into()), dword(reg.into()))
                }
                (Passed::OnStack(word), Type::I32) => {
                    x86!(self.asm, Mov_rm32_imm32, Memory::at(RSP, 12 + 8 * word as i32), 0)
                }
                _ => {}
            }
        }
        convention.stack_words as i32
    }
}
