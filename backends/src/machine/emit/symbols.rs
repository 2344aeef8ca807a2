//! The labels that a module's functions share, and the data behind them.

use index_vec::{IndexVec, index_vec};
use kir::eval::Trap;
use kir::ir::{ArrayId, Extern, ExternId, FuncId, GlobalId};
use rustc_hash::FxHashMap;

use super::assembler::{Memory, Value};
use crate::layout::Layout;
use crate::machine::facts::Facts;
use crate::machine::object::{Import, Label, Linkage, PREFIX, Section, Writer};
use crate::machine::registers::Phys;

/// The line that tells of a trap.
pub fn trap_line(reason: &str) -> String {
    format!("trap: {reason}\n")
}

/// A piece of the runtime. Only those that are asked for are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    GetC,
    HoldsInput,
    PutC,
    PutF,
    Flush,
    Drain,
    HandOver,
    WriteAll,
    Wait,
    FMod,
    SetUpArrays,
    MapArray,
    Grow,
    /// For elements of so many bytes.
    Fill(u8),
    Exit,
    Trap,
    Raise(Trap),
    Complain,
    InputFailed,
    OutputFailed,
    OutOfMemory,
    Leave,
    SetAction,
    ReplaceAction,
    OnSignal,
    OnFault,
    Resume,
    DrainAndDie,
    Die,
    SystemCall,
    Argument,
    Identity,
}

impl Routine {
    /// The one that stands for an extern, if the library's host calls are written over that.
    pub fn of_extern(item: &Extern) -> Option<Self> {
        match item.name.as_str() {
            "system.flush" => Some(Self::Flush),
            "system.holds_input" => Some(Self::HoldsInput),
            "system.trap" => Some(Self::Trap),
            "system.call" => Some(Self::SystemCall),
            "system.argument" => Some(Self::Argument),
            "system.address" => Some(Self::Identity),
            _ => None,
        }
    }
}

/// Whether the extern is C's, and may print.
pub fn is_foreign(item: &Extern) -> bool {
    Routine::of_extern(item).is_none()
}

/// The kernel's `sigaction` is four words: the handler, flags, where the handler returns to, and a mask.
pub const ACTION_BYTES: u32 = 32;

/// The runtime's data, which starts as zeros. The two buffers and the action aside, each is a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Input,
    /// The unread part of [`Self::Input`] goes from here to [`Self::End`].
    Next,
    End,
    HasEnded,
    Output,
    /// How many bytes [`Self::Output`] holds.
    Length,
    /// The byte after which to flush: a newline on a terminal, and otherwise something negative.
    FlushAt,
    IsWriting,
    /// The signal to die of, or 0.
    Signal,
    FormerFaultAction,
    IsSetUpBegun,
    AreArraysReady,
    /// How many of the places for arrays that grow have been tried.
    PlacesTried,
    CallersStack,
    /// The two parameters of `main`.
    ArgumentCount,
    Arguments,
    /// A program's stack and arrays.
    Mapping,
    MappingSize,
    /// A recursive function traps when the stack pointer is below this.
    StackLimit,
}

/// The words that describe an array that can grow.
#[derive(Clone, Copy)]
pub enum Header {
    Length,
    MaxLength,
    ElementSize,
    /// The address of the first element, if the array has a mapping of its own or ends the block.
    Start,
    /// The bytes of its mapping that come before it.
    Lead,
    /// The size of its mapping. It is all ones if the array has all the room that it can need.
    Mapped,
}

impl Header {
    /// In the header at `label`.
    pub fn of(self, label: Label) -> Memory {
        Memory::Symbol(label, 8 * self as i32)
    }

    /// In the header that `reg` points at.
    pub fn at(self, reg: Phys) -> Memory {
        Memory::At(reg, 8 * self as i32)
    }
}

pub struct Symbols {
    pub functions: IndexVec<FuncId, Label>,
    pub globals: IndexVec<GlobalId, Label>,
    pub externs: IndexVec<ExternId, Label>,
    /// The block of arrays, or the word that has its address.
    pub arrays: Label,
    /// Only those of the arrays that can grow are bound.
    pub headers: IndexVec<ArrayId, Label>,
    references: Option<Label>,
    pub routines: Vec<(Routine, Label)>,
    variables: FxHashMap<Variable, Label>,
    imports: FxHashMap<&'static str, Label>,
    glue: FxHashMap<&'static str, Label>,
    constants: FxHashMap<u64, Label>,
}

/// `kir.out_of_memory` for `OutOfMemory`, and `kir.putc` for `PutC`.
fn runtime_name(variant: impl std::fmt::Debug) -> String {
    let (variant, mut name) = (format!("{variant:?}"), String::from("kir."));
    for (index, letter) in variant.char_indices() {
        if letter.is_ascii_uppercase() && (2..variant.len() - 1).contains(&index) {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

impl Symbols {
    pub fn new(facts: &Facts, asm: &mut Writer) -> Self {
        let module = facts.module;
        let mut local = |name: &str| asm.symbol([PREFIX, name].concat(), Linkage::Local);
        let functions = module.functions.iter().map(|function| local(&function.name)).collect();
        let globals: IndexVec<_, _> = module.globals.iter().map(|global| local(&global.name)).collect();
        let headers = module.arrays.iter().map(|array| local(&array.name)).collect();
        for (&label, global) in globals.iter().zip(&module.globals).filter(|_| facts.layout.is_none()) {
            asm.begin_data(Section::Data, label, 8);
            asm.words(Section::Data, [facts.held(global.initial).bits()]);
        }
        let mut kinds = index_vec![Import::UnreachableExtern; module.externs.len()];
        module.reachable_externs().into_iter().for_each(|id| kinds[id] = Import::Extern);
        let arrays = asm.symbol("kir.arrays", Linkage::Local);
        let (externs, references, routines, variables, imports, glue, constants) = Default::default();
        let mut symbols = Self {
            functions,
            globals,
            externs,
            arrays,
            headers,
            references,
            routines,
            variables,
            imports,
            glue,
            constants,
        };
        for (item, import) in module.externs.iter().zip(kinds) {
            let label = match Routine::of_extern(item) {
                Some(routine) => symbols.routine(asm, routine),
                None => asm.import(&item.name, import),
            };
            symbols.externs.push(label);
        }
        symbols
    }

    pub fn routine(&mut self, asm: &mut Writer, routine: Routine) -> Label {
        if let Some(&(_, label)) = self.routines.iter().find(|(known, _)| *known == routine) {
            return label;
        }
        let name = match routine {
            Routine::Raise(trap) => format!("kir.{}", trap.reason().replace(' ', "_")),
            Routine::Fill(size) => format!("kir.fill_{size}"),
            _ => runtime_name(routine),
        };
        let label = asm.symbol(name, Linkage::Local);
        self.routines.push((routine, label));
        label
    }

    pub fn variable(&mut self, asm: &mut Writer, variable: Variable) -> Label {
        *self.variables.entry(variable).or_insert_with(|| {
            let label = asm.symbol(runtime_name(variable), Linkage::Local);

            asm.begin_data(Section::Zeroed, label, 8);
            asm.zeros(match variable {
                Variable::Input | Variable::Output => kir_runtime::BUFFER_BYTES,
                Variable::FormerFaultAction => ACTION_BYTES as usize,
                _ => 8,
            });
            label
        })
    }

    /// The table of the functions that are referred to, by their numbers from 1.
    pub fn references(&mut self, asm: &mut Writer, facts: &Facts) -> Label {
        *self.references.get_or_insert_with(|| {
            let table = asm.label("references");
            asm.begin_data(Section::ReadOnly, table, 8);
            asm.distances_to(facts.references().table.iter().map(|&id| self.functions[id]));
            table
        })
    }

    /// Something of the C library's, which an extern of the same name is not.
    pub fn import(&mut self, asm: &mut Writer, name: &'static str) -> Label {
        *self.imports.entry(name).or_insert_with(|| asm.import(name, Import::C))
    }

    /// Something of a library's glue: its functions, and `call`, which each thread has.
    pub fn of_glue(&mut self, asm: &mut Writer, layout: &Layout, name: &'static str) -> Label {
        let import = if name == "call" { Import::PerThread } else { Import::Extern };
        *self.glue.entry(name).or_insert_with(|| asm.import(&layout.symbol(name), import))
    }

    /// The word with the address of an array that lies apart. `arrays` is the register that points at the others.
    pub fn start_of(&self, facts: &Facts, arrays: Phys, array: ArrayId) -> Memory {
        let in_block = |layout: &Layout| Memory::At(arrays, layout.start(array) as i32 - facts.origin());
        facts.layout.map_or(Header::Start.of(self.headers[array]), in_block)
    }

    /// The address of any array.
    pub fn address_of(&self, facts: &Facts, arrays: Phys, array: ArrayId) -> Value {
        match facts.distance(array) {
            Some(distance) => Value::Address(Memory::At(arrays, distance)),
            None => self.start_of(facts, arrays, array).into(),
        }
    }

    /// It takes 16 aligned bytes, so that it can be the operand of a vector instruction.
    pub fn constant(&mut self, asm: &mut Writer, bits: u64) -> Label {
        // Round floats differ only in their high bits, which a multiplicative hash would lose.
        *self.constants.entry(bits ^ (bits >> 32)).or_insert_with(|| {
            let label = asm.label("constant");
            asm.begin_data(Section::ReadOnly, label, 16);
            asm.words(Section::ReadOnly, [bits, 0]);
            label
        })
    }
}
