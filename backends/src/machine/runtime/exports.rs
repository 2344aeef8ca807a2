//! The ways into a library.

use kir::ir::{Element, FuncId, Function, Type};
use kir::ops::BinaryOp::And;

use super::writing::Runtime;
use crate::machine::abi::{Convention, Passed};
use crate::machine::emit::{Assembler, Encoding, Memory};
use crate::machine::object::Linkage;
use crate::machine::registers::{Class, RegSet};

impl<M: Encoding> Runtime<'_, M> {
    /// Saves what C expects to find unchanged, of the registers that the function `clobbers`, and passes the
    /// arguments on.
    pub fn export(&mut self, id: FuncId, name: &str, mut clobbers: RegSet) {
        let (function, label) = (&self.facts.module.functions[id], self.asm.symbol(name, Linkage::Weak));
        self.asm.begin_function(label, None, || format!("@{} for callers in C", function.name));
        self.asm.locate(function.loc);
        if !self.facts.module.arrays.is_empty() || self.facts.layout.is_some() {
            clobbers |= RegSet::one(M::ARRAYS);
        }
        let (saved, copied) = (clobbers - M::ABI.clobbered_by_c, self.clear_upper_halves(function));
        let words = copied.max(self.facts.tail_words(Some(id), &function.results));
        if saved.is_empty() && words == copied {
            self.asm.jump(self.symbols.functions[id]);
            return self.asm.end_function(label);
        }
        self.enter_saving(words, saved);
        (0..copied).for_each(|word| self.asm.store(self.local(word as i32), self.incoming(word, 0)));
        match self.facts.layout {
            Some(layout) => {
                let call = self.symbols.of_glue(self.asm, layout, "call");
                self.point_at_arrays(Memory::PerThread(call, 0).into());
            }
            None => self.ready_arrays(),
        }
        self.asm.call(self.symbols.functions[id]);
        self.ret();
        self.asm.end_function(label);
    }

    /// A byte of a word of the arguments that are on the stack.
    fn incoming(&self, word: u32, byte: i32) -> Memory {
        let first = self.asm.stack().depth + M::Assembler::ARCHITECTURE.pushed_bytes();
        Memory::At(Self::STACK_POINTER, first + 8 * word as i32 + byte)
    }

    /// C may leave anything above an argument of 32 bits. Gives how many words of arguments are on the stack.
    fn clear_upper_halves(&mut self, function: &Function) -> u32 {
        let mut convention = Convention::new(M::ABI.arguments);
        for ty in function.params().map(|param| function.regs[param].ty) {
            match (convention.pass(Class::of(ty)), ty) {
                (Passed::In(reg), Type::I32) => self.asm.apply(And, reg, 0xffff_ffff),
                (Passed::OnStack(word), Type::I32) => {
                    let zero = self.asm.in_register(0.into());
                    self.asm.store_part(Element::I32, self.incoming(word, 4), zero);
                }
                _ => {}
            }
        }
        convention.stack_words
    }
}
