//! Local names for the arrays that a function's loops use, where the language would look each up at every access.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{CallGraph, Cfg, Dominators, Loops};
use kir::ir::*;

/// More would not stay in registers.
const MAX_ALIASES: usize = 3;

#[derive(Default)]
pub(super) struct Aliases {
    /// Whether a call of each function may make an array grow, and so move it.
    moves_arrays: IndexVec<FuncId, bool>,
    arrays: IndexVec<FuncId, Vec<ArrayId>>,
}

impl Aliases {
    pub const NAMES: [&str; MAX_ALIASES] = ["_array", "_array1", "_array2"];

    pub fn of(module: &Module) -> Self {
        let arrays = module.functions.iter().map(in_loops).collect();
        let mut aliases = Self { moves_arrays: index_vec![false; module.functions.len()], arrays };
        for cycle in CallGraph::of(module).components.bottom_up() {
            let mut insts = cycle.iter().flat_map(|&id| module.functions[id].insts());
            let moves = insts.any(|inst| aliases.may_move_arrays(module, &inst.kind));
            cycle.iter().for_each(|&id| aliases.moves_arrays[id] = moves);
        }
        aliases
    }

    pub fn in_function(&self, id: FuncId) -> &[ArrayId] {
        self.arrays.get(id).map_or(&[], Vec::as_slice)
    }

    /// An import may call back. Tail calls are not looked at, since a language that wants aliases has none.
    pub fn may_move_arrays(&self, module: &Module, inst: &InstKind) -> bool {
        match inst.as_call().map(|call| call.callee) {
            Some(Callee::Func(id)) => self.moves_arrays[id],
            Some(Callee::Extern(id)) => module.externs[id].import.is_some(),
            Some(Callee::Host(_) | Callee::Indirect) => true,
            None => matches!(inst, InstKind::Grow { .. }),
        }
    }
}

/// The arrays that are loaded from or stored to in a loop, with that of the deepest first.
fn in_loops(function: &Function) -> Vec<ArrayId> {
    let cfg = Cfg::of(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut blocks: Vec<_> = cfg.rpo().iter().copied().filter(|&block| loops.depth(block) > 0).collect();
    blocks.sort_by_key(|&block| std::cmp::Reverse(loops.depth(block)));
    let mut arrays = Vec::new();
    for inst in blocks.into_iter().flat_map(|block| &function.blocks[block].insts) {
        let array = match inst.kind {
            InstKind::Load { array, .. }
            | InstKind::Store { array, .. }
            | InstKind::LoadBytes { array, .. } => array,
            InstKind::StoreBytes(ref store) => store.array,
            _ => continue,
        };
        arrays.extend((arrays.len() < MAX_ALIASES && !arrays.contains(&array)).then_some(array));
    }
    arrays
}
