//! The labels that a module's functions share, and the data behind them.

use index_vec::IndexVec;
use kir::eval::Trap;
use kir::ir::{FuncId, GlobalId, Module};
use rustc_hash::FxHashMap;

use super::assemble::{Assembler, Label, Linkage, Section};

/// A piece of the runtime. Only those that are asked for are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    GetC,
    PutF,
    FMod,
    Exit,
    Trap,
    Raise(Trap),
    Flush,
    OutputFailed,
    OutOfMemory,
    Leave,
}

pub struct Symbols {
    pub functions: IndexVec<FuncId, Label>,
    pub globals: IndexVec<GlobalId, Label>,
    pub arrays: Label,
    /// A recursive function traps when the stack pointer is below the address that this holds.
    pub stack_limit: Label,
    pub routines: Vec<(Routine, Label)>,
    pub imports: FxHashMap<Box<str>, Label>,
    constants: FxHashMap<u64, Label>,
}

impl Symbols {
    /// A prefix keeps the module's names apart from C's.
    pub fn new(module: &Module, asm: &mut Assembler) -> Self {
        let mut local = |name: &str| asm.symbol(["k.", name].concat(), Linkage::Local);
        let functions = module.functions.iter().map(|function| local(&function.name)).collect();
        let globals: IndexVec<_, _> = module.globals.iter().map(|global| local(&global.name)).collect();
        for (&label, global) in globals.iter().zip(&module.globals) {
            asm.begin_data(Section::Data, label, 8);
            asm.numbers(Section::Data, 8, &[global.initial.bits()]);
        }
        let [arrays, stack_limit] =
            ["kir.arrays", "kir.stack_limit"].map(|name| asm.symbol(name, Linkage::Local));
        let (routines, imports, constants) = Default::default();
        Self { functions, globals, arrays, stack_limit, routines, imports, constants }
    }

    pub fn routine(&mut self, asm: &mut Assembler, routine: Routine) -> Label {
        if let Some(&(_, label)) = self.routines.iter().find(|(known, _)| *known == routine) {
            return label;
        }
        let name = match routine {
            Routine::Raise(trap) => trap.reason().replace(' ', "_"),
            Routine::OutOfMemory => "out_of_memory".into(),
            Routine::OutputFailed => "output_failed".into(),
            _ => format!("{routine:?}").to_lowercase(),
        };
        let label = asm.symbol(format!("kir.{name}"), Linkage::Local);
        self.routines.push((routine, label));
        label
    }

    pub fn import(&mut self, asm: &mut Assembler, name: &str) -> Label {
        *self.imports.entry(name.into()).or_insert_with(|| asm.symbol(name, Linkage::Imported))
    }

    /// It takes 16 aligned bytes, as the operand of `andpd` must.
    pub fn constant(&mut self, asm: &mut Assembler, bits: u64) -> Label {
        // Round floats differ only in their high bits, which a multiplicative hash would lose.
        *self.constants.entry(bits ^ (bits >> 32)).or_insert_with(|| {
            let label = asm.label("constant");
            asm.begin_data(Section::ReadOnly, label, 16);
            asm.numbers(Section::ReadOnly, 8, &[bits, 0]);
            label
        })
    }
}
