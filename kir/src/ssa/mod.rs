//! Static single assignment form, which exists only inside the optimiser.
//!
//! Each value has one definition, which dominates its uses. Where control flow merges, a block has
//! parameters and each edge into it has arguments. Instructions are those of register form.
//!
//! Between passes every block is reachable and the blocks are in reverse postorder, so a walk by
//! index meets each definition before its uses. [`Function::reorder`] restores that.

mod coalesce;
mod construct;
mod destruct;
mod function;
mod print;
mod substitution;
mod verify;

pub use function::{Block, Edge, Function, Inst, InstKind, Operand, Terminator, Value};
pub use substitution::Substitution;

use crate::analysis::{ANY_BITS, CallGraph, Ranges};
use crate::ir::{self, ArrayId, FuncId, GlobalId, IndexVec};

#[derive(Clone)]
pub struct Module {
    /// All but the code: its functions have their parameters and no blocks.
    pub outline: ir::Module,
    pub bodies: IndexVec<FuncId, Function>,
    pub memory: MemoryBounds,
}

/// What [`Ranges`] proved of the program before it entered SSA. Passes keep what a program does, so
/// this stays true.
#[derive(Clone, Default)]
pub struct MemoryBounds {
    pub global_bits: IndexVec<GlobalId, u8>,
    pub element_bits: IndexVec<ArrayId, u8>,
    /// Whether every access of the array is in bounds.
    pub never_traps: IndexVec<ArrayId, bool>,
}

impl MemoryBounds {
    fn of(module: &ir::Module, ranges: Option<&Ranges>) -> Self {
        let Some(ranges) = ranges else {
            return Self {
                global_bits: module.globals.iter().map(|_| ANY_BITS).collect(),
                ..Self::default()
            };
        };
        let mut never_traps: IndexVec<ArrayId, bool> = module.arrays.iter().map(|_| true).collect();
        for (id, function) in module.functions.iter_enumerated() {
            for inst in function.insts() {
                if let ir::InstKind::Load { array, index, .. } | ir::InstKind::Store { array, index, .. } =
                    inst.kind
                {
                    never_traps[array] &= ranges.in_bounds(id, array, index);
                }
            }
        }
        Self {
            global_bits: module.globals.indices().map(|id| ranges.global_bits(id)).collect(),
            element_bits: module.arrays.indices().map(|id| ranges.element_bits(id)).collect(),
            never_traps,
        }
    }
}

impl Module {
    /// Gives the module back if its SSA form would be out of all proportion to it, as when hundreds
    /// of variables each merge at hundreds of places.
    pub fn new(mut module: ir::Module) -> Result<Self, Box<ir::Module>> {
        let ranges = (!module.arrays.is_empty()).then(|| Ranges::of(&module));
        let memory = MemoryBounds::of(&module, ranges.as_ref());
        let mut bodies = IndexVec::with_capacity(module.functions.len());
        for id in module.functions.indices() {
            let function = &mut module.functions[id];
            let Some(mut body) = construct::run(function) else {
                return Err(Box::new(Self { outline: module, bodies, memory }.into_registers()));
            };
            if let Some(ranges) = &ranges {
                body.param_bits = function.params().map(|param| ranges.bits(id, param.into())).collect();
            }
            bodies.push(body);
            function.blocks = IndexVec::new();
            function.regs.truncate(function.param_count);
            function.regs.shrink_to_fit();
        }
        Ok(Self { outline: module, bodies, memory })
    }

    pub fn into_registers(mut self) -> ir::Module {
        for (function, body) in self.outline.functions.iter_mut().zip(self.bodies) {
            destruct::run(body, function);
        }
        self.outline
    }

    pub fn call_graph(&self) -> CallGraph {
        CallGraph::new(self.bodies.len(), |id| self.bodies[id].callees())
    }
}
