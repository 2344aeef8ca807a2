//! A module in SSA form, and the ways to it and from it.
//!
//! What [`Ranges`] proves of the program on its way in stays true, since passes keep what a program
//! does. Each such fact is a field of the global, array or value that it is about. So it goes wherever
//! a pass moves its subject, and no pass has a second table to keep in step.

use super::{Function, construct, destruct};
use crate::analysis::{ANY_BITS, CallGraph, Ranges, referenced_among};
use crate::ir::{self, ArrayId, Extern, ExternId, FuncId, GlobalId, IndexVec, InstKind, Item, Mentions};

#[derive(Clone)]
pub struct Module {
    pub sources: Vec<ir::Source>,
    pub externs: IndexVec<ExternId, Extern>,
    pub globals: IndexVec<GlobalId, Global>,
    pub arrays: IndexVec<ArrayId, Array>,
    pub functions: IndexVec<FuncId, Function>,
    pub entry: Option<FuncId>,
}

#[derive(Clone)]
pub struct Global {
    pub declared: ir::Global,
    pub bits: u8,
    /// Whether nothing stores to it.
    pub is_constant: bool,
}

#[derive(Clone)]
pub struct Array {
    pub declared: ir::Array,
    pub element_bits: u8,
    /// Whether every plain load and store is in bounds. That may rest on a branch, so none may move ahead of one.
    pub never_traps: bool,
    /// Whether it is only ever loaded, at indices with too few bits to be out of range. Then a load is as
    /// pure as arithmetic, also ahead of the branches that led to it.
    pub is_table: bool,
}

impl Module {
    pub fn new(module: ir::Module) -> Self {
        Self::convert(module, false)
    }

    /// For a reader, who looks for each assignment of the source. No pass expects a copy.
    pub fn with_copies(module: ir::Module) -> Self {
        Self::convert(module, true)
    }

    fn convert(module: ir::Module, keeps_copies: bool) -> Self {
        // Ranges serve to tell the elements of arrays apart, so other modules are spared the time.
        let ranges = (!module.arrays.is_empty()).then(|| Ranges::of(&module));
        let uses = ranges.as_ref().map_or(IndexVec::new(), |ranges| uses_of_arrays(&module, ranges));
        let mut is_constant: IndexVec<GlobalId, bool> = module.globals.iter().map(|_| true).collect();
        for inst in module.functions.iter().flat_map(ir::Function::insts) {
            if let InstKind::StoreGlobal { global, .. } = inst.kind {
                is_constant[global] = false;
            }
        }
        let keeps_frames = CallGraph::of(&module).nesting_cycles(&module);

        let ir::Module { sources, externs, globals, arrays, functions, entry } = module;
        let global = |(id, declared)| Global {
            declared,
            is_constant: is_constant[id],
            bits: ranges.as_ref().map_or(ANY_BITS, |ranges| ranges.global_bits(id)),
        };
        let array = |(id, declared)| Array {
            declared,
            element_bits: ranges.as_ref().map_or(ANY_BITS, |ranges| ranges.element_bits(id)),
            never_traps: uses[id].never_traps,
            is_table: uses[id].is_table,
        };
        let globals = globals.into_iter_enumerated().map(global).collect();
        let arrays = arrays.into_iter_enumerated().map(array).collect();
        let function = |(id, source): (FuncId, ir::Function)| {
            let params = source.params();
            let mut function = construct::run(source, keeps_frames[id], keeps_copies);
            if let Some(ranges) = &ranges {
                for (reg, &param) in params.zip(&function.blocks[0].params) {
                    function.values[param].bits = ranges.bits(id, reg.into());
                }
            }
            function.mentions();
            function
        };
        let functions = functions.into_iter_enumerated().map(function).collect();
        Self { sources, externs, globals, arrays, functions, entry }
    }

    pub fn into_registers(self) -> ir::Module {
        let Self { sources, externs, globals, arrays, functions, entry } = self;
        ir::Module {
            sources,
            externs,
            globals: globals.into_iter().map(|global| global.declared).collect(),
            arrays: arrays.into_iter().map(|array| array.declared).collect(),
            functions: functions.into_iter().map(destruct::run).collect(),
            entry,
        }
    }

    /// All but the code, in register form: its functions have no registers and no blocks.
    pub fn outline(&self) -> ir::Module {
        ir::Module {
            sources: self.sources.clone(),
            externs: self.externs.clone(),
            globals: self.globals.iter().map(|global| global.declared.clone()).collect(),
            arrays: self.arrays.iter().map(|array| array.declared.clone()).collect(),
            functions: self.functions.iter().map(|function| function.header.in_register_form()).collect(),
            entry: self.entry,
        }
    }

    /// As [`ir::Module::roots`].
    pub fn roots(&self) -> Vec<FuncId> {
        ir::roots(&self.functions, self.entry, |function| function.header.export.is_some())
    }

    pub fn call_graph(&self) -> CallGraph {
        CallGraph::new(self.functions.len(), |id| self.functions[id].callees(), || self.referenced())
    }

    fn referenced(&self) -> Vec<FuncId> {
        let globals = self.globals.iter().map(|global| &global.declared);
        let in_code =
            self.functions.iter().flat_map(|function| function.mentions().references.iter().copied());
        referenced_among(globals, self.arrays.iter().map(|array| &array.declared), in_code.collect())
    }
}

struct Uses {
    never_traps: bool,
    is_table: bool,
}

fn uses_of_arrays(module: &ir::Module, ranges: &Ranges) -> IndexVec<ArrayId, Uses> {
    let unused = |array: &ir::Array| Uses { never_traps: true, is_table: array.export.is_none() };
    let mut uses: IndexVec<ArrayId, _> = module.arrays.iter().map(unused).collect();
    for (id, function) in module.functions.iter_enumerated() {
        for inst in function.insts() {
            if let InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } = inst.kind {
                uses[array].never_traps &= ranges.in_bounds(id, array, index);
            }
            match inst.kind {
                InstKind::Load { array, index, .. } => {
                    uses[array].is_table &= ranges.reaches_within(id, array, index, 1)
                }
                ref other => other.for_each_item(&mut |item| {
                    if let Item::Array(array) = item {
                        uses[array].is_table = false;
                    }
                }),
            }
        }
    }
    uses
}
