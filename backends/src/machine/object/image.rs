//! Code and data with their symbols, as an object file or a loader needs them.

use index_vec::{IndexVec, define_index_type};
use kir::ir::{Loc, Name};

use super::architecture::Field;
use super::unwind::Unwind;

define_index_type! { pub struct Label = u32; }

/// Starts the symbols of a module's functions and globals, to keep them apart from C's.
pub const PREFIX: &str = "k.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Text,
    ReadOnly,
    Data,
    /// Zeros, which take no room in a file.
    Zeroed,
}

impl Section {
    pub const ALL: [Self; 4] = [Self::Text, Self::ReadOnly, Self::Data, Self::Zeroed];
    pub const ALIGNMENT: usize = 64;

    pub fn name(self) -> &'static str {
        match self {
            Section::Text => ".text",
            Section::ReadOnly => ".rodata",
            Section::Data => ".data",
            Section::Zeroed => ".bss",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Not in the symbol table. Its name is only a hint for the text.
    Private,
    Local,
    Global,
    /// Global, but it gives way to another of its name, so that any two libraries link together.
    Weak,
    /// Defined elsewhere. As an operand, it means the word that holds its address.
    Imported(Import),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Import {
    /// What the runtime needs of the C library.
    C,
    Extern,
    /// Only dead code calls it, so it need not exist.
    UnreachableExtern,
    /// A variable that each thread has. Its word holds its distance from the thread's own data.
    PerThread,
}

pub struct Symbol {
    pub name: Name,
    pub linkage: Linkage,
    pub place: Option<(Section, usize)>,
    /// Where a function ends.
    pub end: Option<Label>,
    /// How many jumps and paddings come before it in the text.
    pub(super) stretches_before: u32,
}

/// Bytes that are to hold `target + addend`.
#[derive(Clone, Copy)]
pub struct Relocation {
    pub section: Section,
    pub offset: usize,
    /// None for a word of data, which holds the distance from itself.
    pub field: Option<&'static Field>,
    pub target: Label,
    pub addend: i32,
}

/// What unwinders and debuggers are told. It holds from its place in the text on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    Function(Label),
    Unwind(Unwind),
    Line(Loc),
}

#[derive(Default)]
pub struct Image {
    /// By [`Section`]. The zeros have only a size.
    pub(super) bytes: [Vec<u8>; Section::ALL.len()],
    pub(super) zeros: usize,
    pub(super) symbols: IndexVec<Label, Symbol>,
    /// Those of one section are in the order of their places, and so are the notes.
    pub(super) relocations: Vec<Relocation>,
    pub(super) notes: Vec<(usize, Note)>,
}

impl Image {
    pub(super) fn size(&self, section: Section) -> usize {
        if section == Section::Zeroed { self.zeros } else { self.bytes[section as usize].len() }
    }

    /// The bytes in a function, and 0 for any other symbol.
    pub(super) fn size_of(&self, label: Label) -> usize {
        let offset = |label: Label| self.symbols[label].place.map_or(0, |(_, offset)| offset);
        self.symbols[label].end.map_or(0, |end| offset(end) - offset(label))
    }
}
