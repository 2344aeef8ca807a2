//! The verifier. Of a [`Program`] it has proved that:
//!
//! - every register, block, function, extern, global and array referred to exists;
//! - every operand, result, argument and initial value has the type that its place asks for;
//! - every function has a block, and the entry point takes and returns nothing;
//! - names are spelt in `[A-Za-z0-9_.]`, those of the module are distinct, and those that C sees
//!   are C identifiers, and no export takes a name that C has taken;
//! - a switch has distinct keys, and a trap's reason has no control characters;
//! - the limits of `docs/kir.md` hold.

mod check;
mod code;
mod items;

use std::ops::Deref;

use self::check::Check;
use self::code::Code;
use self::items::Items;
pub use self::items::{MAX_ARRAY_BYTES, MAX_EXTERN_PARAMS, MAX_INITIAL_BYTES, MAX_PARAMS, MAX_RESULTS};
use crate::ir::*;

/// A module that has passed the verifier. It prints as KIR text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program(Module);

#[doc(hidden)]
impl Program {
    pub fn new(module: Module) -> Result<Program, Vec<Violation>> {
        Program::or_else(module, |_, violations| violations)
    }

    pub(crate) fn or_else<E>(
        module: Module,
        fail: impl FnOnce(&Module, Vec<Violation>) -> E,
    ) -> Result<Program, E> {
        let violations = verify(&module);
        if violations.is_empty() { Ok(Program(module)) } else { Err(fail(&module, violations)) }
    }

    /// For a module that our own code made, where a violation is our bug and `maker` is to blame.
    pub fn made_by(maker: &str, module: Module) -> Program {
        Program::new(module)
            .unwrap_or_else(|violations| panic!("{maker} made invalid KIR: {:?}", violations[0]))
    }

    pub fn into_module(self) -> Module {
        self.0
    }

    /// The same program with no word of where in a source anything came from.
    pub fn without_locations(mut self) -> Program {
        self.0.sources.clear();
        self.0.externs.iter_mut().for_each(|item| item.loc = Loc::NONE);
        for function in &mut self.0.functions {
            function.loc = Loc::NONE;
            for block in &mut function.blocks {
                block.insts.iter_mut().for_each(|inst| inst.loc = Loc::NONE);
                block.terminator_loc = Loc::NONE;
            }
        }
        self
    }
}

#[doc(hidden)]
impl Deref for Program {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Entry,
    Source(usize),
    Extern(ExternId),
    Global(GlobalId),
    Array(ArrayId),
    Function(FuncId),
    /// The terminator has the index after the last instruction.
    Inst(FuncId, BlockId, usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub place: Place,
    pub message: String,
}

/// The first violation of each item and each instruction.
pub fn verify(module: &Module) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut record = |place, check: Check| {
        if let Err(message) = check {
            violations.push(Violation { place, message });
        }
    };
    let mut items = Items::of(module);
    (0..module.sources.len()).for_each(|index| record(Place::Source(index), items.source(index)));
    for (id, item) in module.externs.iter_enumerated() {
        record(Place::Extern(id), items.external(item));
    }
    for (id, global) in module.globals.iter_enumerated() {
        record(Place::Global(id), items.global(global));
    }
    for (id, array) in module.arrays.iter_enumerated() {
        record(Place::Array(id), items.array(array));
    }
    for (id, function) in module.functions.iter_enumerated() {
        record(Place::Function(id), items.function(function));
        let code = Code { module, function };
        for (block_id, block) in function.blocks.iter_enumerated() {
            for (index, inst) in block.insts.iter().enumerate() {
                record(Place::Inst(id, block_id, index), code.inst(&inst.kind));
            }
            record(Place::Inst(id, block_id, block.insts.len()), code.terminator(&block.terminator));
        }
    }
    record(Place::Entry, module.entry.map_or(Ok(()), |entry| items.entry_point(entry)));
    violations
}
