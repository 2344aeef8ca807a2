//! How calls pass values.
//!
//! Arguments go in registers as C's do, and the rest in words at the top of the caller's frame. Results
//! come back in the same way and in the same words. A tail call writes its arguments over those that its
//! function was called with, so whoever calls such a function leaves room for them.
//!
//! Between our own functions no register is callee-saved. A caller knows which ones its callee really
//! writes, and keeps its values in the rest. A call through a reference may write them all.

use super::registers::{Class, Phys, RegSet};

/// A list of registers for each [`Class`].
pub type ByClass = [&'static [Phys]; 2];

pub struct Abi {
    pub arguments: ByClass,
    /// The first of each class is where C leaves its result.
    pub results: ByClass,
    /// Takes the reference of an indirect call. It is none of the arguments.
    pub reference: Phys,
    pub clobbered_by_c: RegSet,
    /// Where a call leaves the return address, unless it pushes that.
    pub link: Option<Phys>,
}

pub enum Passed {
    In(Phys),
    /// Counted in words from the top of the caller's stack.
    OnStack(u32),
}

/// Places the arguments or the results of a call, one after the other.
pub struct Convention {
    unused: ByClass,
    pub stack_words: u32,
}

impl Convention {
    pub fn new(registers: ByClass) -> Self {
        Self { unused: registers, stack_words: 0 }
    }

    pub fn pass(&mut self, class: Class) -> Passed {
        self.unused[class as usize].split_off_first().map_or_else(
            || {
                self.stack_words += 1;
                Passed::OnStack(self.stack_words - 1)
            },
            |&reg| Passed::In(reg),
        )
    }

    /// The words that such values take on the stack.
    pub fn words(registers: ByClass, classes: impl IntoIterator<Item = Class>) -> u32 {
        let mut convention = Self::new(registers);
        classes.into_iter().for_each(|class| _ = convention.pass(class));
        convention.stack_words
    }
}
