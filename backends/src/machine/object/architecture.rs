//! What an object file has to say differently for each kind of processor.

use object::elf::RelocationType;

use crate::machine::registers::Phys;
use crate::system::System;

pub struct Architecture {
    pub system: &'static System,
    pub relocations: RelocationTypes,
    /// The symbol by which tools tell where instructions start, if they need one.
    pub code_symbol: Option<&'static str>,
    /// What starts a comment for GNU `as`.
    pub comment: &'static str,
    /// Calls reach no further.
    pub max_code_bytes: usize,
    /// The number by which unwind tables know a register.
    pub dwarf_number: fn(Phys) -> u16,
    pub stack_pointer: Phys,
    /// Where a call leaves the return address, unless it pushes that.
    pub link: Option<Phys>,
    /// The number by which unwind tables know the return address.
    pub return_address: u16,
}

impl Architecture {
    /// What a call itself puts on the stack.
    pub const fn pushed_bytes(&self) -> i32 {
        if self.link.is_some() { 0 } else { 8 }
    }
}

/// Those of data.
pub struct RelocationTypes {
    pub relative32: RelocationType,
    pub relative64: RelocationType,
    pub absolute32: RelocationType,
    pub absolute64: RelocationType,
}

/// A way in which four bytes of code hold an address, or a part of one.
pub struct Field {
    pub defined: RelocationType,
    /// For the word that holds an import's address.
    pub imported: RelocationType,
    /// The same, for a variable that each thread has.
    pub per_thread: RelocationType,
    /// Whether it holds only the distance, which within the code is known before that is loaded.
    pub is_distance: bool,
    /// The bytes at `place` with `target` filled in, if that is within reach.
    pub fill: fn(bytes: u32, place: i64, target: i64) -> Option<u32>,
}

impl Field {
    pub(super) fn fill_in(&self, bytes: &mut [u8], place: usize, target: i64) -> Option<()> {
        let field = bytes[place..].first_chunk_mut()?;
        *field = (self.fill)(u32::from_le_bytes(*field), place as i64, target)?.to_le_bytes();
        Some(())
    }
}

/// The encodings whose length depends on where the code lands. A condition is a number of the machine's, and
/// a distance counts from the end of the jump.
pub trait Jumps {
    fn len(condition: u32, is_long: bool) -> usize;

    /// Whether the short form reaches.
    fn is_near(condition: u32, distance: i64) -> bool;

    fn write(text: &mut Vec<u8>, condition: u32, is_long: bool, distance: i64);

    /// For GNU `as`, on one line.
    fn text(condition: u32, is_long: bool, target: &str) -> String;

    /// Adds `len` bytes of instructions that do nothing.
    fn pad(text: &mut Vec<u8>, len: usize);
}
