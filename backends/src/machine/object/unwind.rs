//! How the caller's frame is found from any instruction.

use super::architecture::Architecture;
use crate::machine::registers::{Phys, RegSet};

/// What a function has on the stack at one place in its code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stack {
    /// In bytes, without a return address that the call pushed.
    pub depth: i32,
    /// The registers whose values at the call it holds, a word each, from `saved_at` above the stack pointer.
    pub saved: RegSet,
    pub saved_at: i32,
}

/// A change in the unwind table. The frame's *base* is the stack pointer before the call, and registers have
/// DWARF's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// The base is this far above the register.
    Base(u16, i32),
    /// The caller's value of a register is this far below the base.
    Saved(u16, i32),
    Restored(u16),
    /// The caller's value is gone. For the return address, that means that there is no caller.
    Lost(u16),
}

impl Stack {
    /// Each saved register, and how far above the stack pointer it is.
    pub fn places(self) -> impl Iterator<Item = (Phys, i32)> {
        self.saved.iter().zip((self.saved_at..).step_by(8))
    }

    pub(super) fn changes_from(self, old: Self, machine: &Architecture) -> impl Iterator<Item = Unwind> {
        let (number, base) = (machine.dwarf_number, self.depth + machine.pushed_bytes());
        let moved = (self.depth != old.depth).then(|| Unwind::Base(number(machine.stack_pointer), base));
        let restored = (old.saved - self.saved).iter().map(move |reg| Unwind::Restored(number(reg)));
        let saved = self.places().map(move |(reg, place)| Unwind::Saved(number(reg), base - place));
        moved.into_iter().chain(restored).chain(saved)
    }
}

impl Unwind {
    /// What holds at the first instruction of every function.
    pub(super) fn on_entry(machine: &Architecture) -> impl Iterator<Item = Self> {
        let pushed = machine.pushed_bytes();
        let return_address = (pushed > 0).then_some(Self::Saved(machine.return_address, pushed));
        [Self::Base((machine.dwarf_number)(machine.stack_pointer), pushed)].into_iter().chain(return_address)
    }
}
