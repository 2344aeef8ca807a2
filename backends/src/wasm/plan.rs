//! The numbers and addresses that code refers to.
//!
//! Functions come in this order: imports, the program's, and the runtime's. Globals come in this: the program's,
//! the runtime's, the length of each array that grows, and the pointer of any stack of frames.

use index_vec::{IndexVec, index_vec};
use indexmap::IndexSet;
use kir::analysis::{CallGraph, Ranges, References};
use kir::ir::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use wasm_encoder::Instruction;

use super::layout::{Growth, Layout, Region};
use super::runtime::{self, SYSTEM_PREFIX};
use super::spelling;

/// What the stack has beyond one frame of each function. Pages that are never touched cost nothing.
const RECURSION_BYTES: u64 = 128 << 20;

/// The program or the runtime.
pub struct Unit<'m> {
    pub module: &'m Module,
    /// None for the runtime, in which no index is checked.
    pub ranges: Option<Ranges>,
    /// None for a routine that is left out.
    pub functions: IndexVec<FuncId, Option<u32>>,
    /// What a call of each becomes.
    pub externs: IndexVec<ExternId, Instruction<'static>>,
    pub first_global: u32,
    pub regions: IndexVec<ArrayId, Region>,
}

/// A function of WASI's, or of a library's caller.
#[derive(PartialEq, Eq, Hash)]
pub struct Import<'m> {
    pub module: &'m str,
    pub name: &'m str,
    pub signature: Signature,
}

#[derive(Clone, Copy)]
pub struct FrameStack {
    /// The global that says where the innermost frame starts.
    pub pointer: u32,
    pub floor: u64,
    pub top: u64,
}

/// What a module in a page needs to give the page its turn, as `runtime/wasm/page/beat.kir` describes.
pub struct Heartbeat {
    pub beats_left: u32,
    pub calls: CallGraph,
}

pub struct Plan<'m> {
    pub program: Unit<'m>,
    pub runtime: Unit<'m>,
    pub imports: IndexSet<Import<'m>, FxBuildHasher>,
    pub signatures: IndexSet<Signature, FxBuildHasher>,
    pub references: References,
    pub layout: Layout,
    /// None if every function has room for its registers in locals.
    pub stack: Option<FrameStack>,
    pub heartbeat: Option<Heartbeat>,
    routines: FxHashMap<&'m str, u32>,
    /// Where the line that reports each trap's reason is.
    lines: FxHashMap<String, u64>,
}

impl<'m> Unit<'m> {
    fn new(module: &'m Module, ranges: Option<Ranges>, first_global: usize) -> Self {
        Self {
            module,
            ranges,
            functions: index_vec![None; module.functions.len()],
            // A foreign extern, which only a function that nothing reaches can call.
            externs: index_vec![Instruction::Unreachable; module.externs.len()],
            first_global: first_global as u32,
            regions: index_vec![Region::default(); module.arrays.len()],
        }
    }

    pub fn is_runtime(&self) -> bool {
        self.ranges.is_none()
    }

    /// The functions that go into the module, in order.
    pub fn included(&self) -> impl Iterator<Item = (FuncId, &'m Function)> {
        self.module.functions.iter_enumerated().filter(|&(id, _)| self.functions[id].is_some())
    }

    pub fn function(&self, id: FuncId) -> u32 {
        self.functions[id].expect("a function's callees are included with it")
    }

    /// The routine that reports a trap, and the line that it writes.
    pub fn report(&self, reason: &str) -> (&'static str, String) {
        let is_failure = self.is_runtime() && reason.starts_with("error: ");
        if is_failure { ("fail", format!("{reason}\n")) } else { ("trap", format!("trap: {reason}\n")) }
    }
}

impl<'m> Plan<'m> {
    /// `frame_bytes` is the sum over all functions.
    pub fn new(program: &'m Module, runtime: &'m Module, frame_bytes: u64) -> Self {
        let mut plan = Self {
            program: Unit::new(program, Some(Ranges::of(program)), 0),
            runtime: Unit::new(runtime, None, program.globals.len()),
            imports: IndexSet::default(),
            signatures: IndexSet::default(),
            references: References::of(program),
            layout: Layout::new(),
            stack: None,
            heartbeat: runtime.globals.position(|global| global.name == "beats_left").map(|id| Heartbeat {
                beats_left: program.globals.len() as u32 + id.raw(),
                calls: CallGraph::of(program),
            }),
            routines: FxHashMap::default(),
            lines: FxHashMap::default(),
        };
        plan.number_functions();
        plan.lay_out(frame_bytes);
        plan
    }

    pub fn routine(&self, name: &str) -> u32 {
        self.routines[name]
    }

    pub fn line(&self, line: &str) -> u64 {
        self.lines[line]
    }

    pub fn type_number(&self, signature: &Signature) -> u32 {
        self.signatures.get_index_of(signature).expect("every function's signature has a type") as u32
    }

    /// The global that holds the length of an array that grows.
    pub fn length(&self, growth: Growth) -> u32 {
        self.first_length() + growth.rank
    }

    fn first_length(&self) -> u32 {
        self.runtime.first_global + self.runtime.module.globals.len() as u32
    }

    fn number_functions(&mut self) {
        let (program, runtime) = (self.program.module, self.runtime.module);
        let is_needed = runtime::needed(runtime, program);
        let routines = || runtime.functions.iter_enumerated().filter(|&(id, _)| is_needed[id]);
        for callee in routines().flat_map(|(_, routine)| routine.callees()) {
            if let Callee::Extern(id) = callee {
                let item = &runtime.externs[id];
                let instruction = || spelling::named(item.name.strip_prefix("wasm.")?);
                self.runtime.externs[id] =
                    self.import(item).or_else(instruction).expect("the runtime's externs exist");
            }
        }
        let called = program.reachable_externs();
        for &id in &called {
            self.program.externs[id] = self.import(&program.externs[id]).unwrap_or(Instruction::Unreachable);
        }

        let mut numbers = self.imports.len() as u32..;
        self.program.functions.iter_mut().for_each(|number| *number = numbers.next());
        for ((id, routine), number) in routines().zip(numbers) {
            self.runtime.functions[id] = Some(number);
            self.routines.insert(&routine.name, number);
        }
        for id in called.into_iter().filter(|&id| program.externs[id].name.starts_with(SYSTEM_PREFIX)) {
            self.program.externs[id] = Instruction::Call(self.routine(&program.externs[id].name));
        }

        let functions = self.program.included().chain(self.runtime.included());
        self.signatures.extend(self.imports.iter().map(|import| import.signature.clone()));
        self.signatures.extend(functions.map(|(_, function)| function.signature()));
    }

    fn import(&mut self, item: &'m Extern) -> Option<Instruction<'static>> {
        let (module, name) = match &item.import {
            Some(import) => (import.module.as_str(), import.name.as_str()),
            None => ("wasi_snapshot_preview1", item.name.strip_prefix("wasi.")?),
        };
        Some(Instruction::Call(
            self.imports.insert_full(Import { module, name, signature: item.signature() }).0 as u32,
        ))
    }

    fn lay_out(&mut self, frame_bytes: u64) {
        let mut texts = Vec::new();
        for unit in [&mut self.program, &mut self.runtime] {
            for (id, array) in unit.module.arrays.iter_enumerated() {
                let is_all_memory = unit.is_runtime() && array.name == "memory";
                if !array.can_grow() && !is_all_memory {
                    unit.regions[id].base = self.layout.place_array(array, &self.references);
                }
            }
            for block in unit.included().flat_map(|(_, function)| &function.blocks) {
                if let Terminator::Trap(trap) = &block.terminator {
                    self.lines.entry(unit.report(&trap.reason).1).or_insert_with_key(|line| {
                        texts.extend(line.bytes());
                        (texts.len() - line.len()) as u64
                    });
                }
            }
        }
        let texts = self.layout.place(texts.len() as u64, &texts);
        self.lines.values_mut().for_each(|address| *address += texts);

        if frame_bytes > 0 {
            let size = frame_bytes + RECURSION_BYTES;
            let lengths = self.program.module.arrays.iter().filter(|array| array.can_grow()).count();
            let (pointer, floor) = (self.first_length() + lengths as u32, self.layout.place(size, &[]));
            self.stack = Some(FrameStack { pointer, floor, top: floor + size });
        }
        self.layout.place_growing_arrays(self.program.module, &self.references, &mut self.program.regions);
    }
}
