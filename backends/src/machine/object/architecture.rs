//! What an object file has to say differently for each kind of processor.

use object::elf::RelocationType;

use super::image::{FrameRegister, Unwind};

pub struct Architecture {
    pub elf: object::Architecture,
    pub relocations: RelocationTypes,
    pub return_address: &'static FrameRegister,
    /// How the caller's frame is found at the first instruction of a function.
    pub on_entry: &'static [Unwind],
}

pub struct RelocationTypes {
    pub relative32: RelocationType,
    pub relative64: RelocationType,
    /// Relative to the word that holds an import's address.
    pub import32: RelocationType,
    /// The same, for a variable that each thread has.
    pub per_thread32: RelocationType,
    pub absolute32: RelocationType,
    pub absolute64: RelocationType,
}

/// The encodings whose length depends on where the code lands. A condition is a number of the machine's, and
/// a distance counts from the end of the jump.
pub trait Jumps {
    fn len(condition: u8, is_long: bool) -> usize;

    /// Whether the short form reaches.
    fn is_near(distance: i64) -> bool;

    fn write(text: &mut Vec<u8>, condition: u8, is_long: bool, distance: i64);

    /// Adds `len` bytes of instructions that do nothing.
    fn pad(text: &mut Vec<u8>, len: usize);
}
