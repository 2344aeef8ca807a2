//! Gives every cycle a single entry, since WebAssembly has no other loops.
//!
//! Count an edge out of a block as an edge out of each of its dominators. A cycle with several entries
//! then shows as a cycle among blocks that have the same immediate dominator. Each largest such *knot*
//! gets a dispatch block as its header. Edges into the knot, and those that go backwards in it, say
//! where they are going and jump there. All other edges stay, so natural loops are untouched.
//!
//! ```text
//! entry: branch %c, a, b          entry: branch %c, to_a, to_b
//! a:     jump b             ->    to_a:  %next = mov 1; jump dispatch     (to_b likewise)
//! b:     jump a                   dispatch: switch %next, a [2: b]
//!                                 a:     jump b
//!                                 b:     %next = mov 1; jump dispatch
//! ```

use index_vec::index_vec;
use kir::analysis::{Cfg, Components, Dominators, Lists};
use kir::ir::*;
use rustc_hash::FxHashMap;

/// An edge between two parts of the dominator tree that hang from the same block.
struct Crossing {
    from: BlockId,
    /// The sibling of `to` that dominates `from`.
    sibling: BlockId,
    to: BlockId,
}

pub fn make_reducible(function: &mut Function) {
    let cfg = Cfg::of(function);
    if !cfg.has_cycle() {
        return;
    }
    let dominators = Dominators::new(&cfg);
    let crossings = crossings(&cfg, &dominators);
    let edges: Vec<_> = crossings.iter().map(|edge| (edge.sibling, edge.to)).collect();
    let components = Components::new(&Lists::group(function.blocks.len(), &edges));

    // For each block in a knot, its dispatch block and its key there.
    let mut dispatch_of = FxHashMap::default();
    let mut next = None;
    for knot in components.bottom_up().filter(|knot| knot.len() > 1) {
        let value = (*next.get_or_insert_with(|| function.add_reg(Type::I64, "next"))).into();
        let dispatch = function.add_block("dispatch");
        function.blocks[dispatch].terminator =
            Terminator::Switch(Switch { value, cases: Vec::new(), default: knot[0] });
        dispatch_of.extend(knot.iter().zip(0..).map(|(&block, key)| (block, (dispatch, key))));
    }
    let Some(next) = next else { return };

    // Edges from inside and from outside get separate detours, or the detour would be a second entry.
    let mut detours = FxHashMap::default();
    for &from in cfg.rpo() {
        let mut terminator = std::mem::replace(&mut function.blocks[from].terminator, Terminator::ret(None));
        terminator.for_each_successor_mut(|to| {
            let Some(&(dispatch, key)) = dispatch_of.get(to) else { return };
            let sibling = crossings.binary_search_by_key(&(from, *to), |edge| (edge.from, edge.to));
            let is_inside = sibling.is_ok_and(|index| components.together(crossings[index].sibling, *to));
            if dominators.dominates(*to, from) || (is_inside && !cfg.is_retreating(from, *to)) {
                return;
            }
            let is_new_case = !detours.contains_key(&(*to, !is_inside));
            *to = *detours.entry((*to, is_inside)).or_insert_with(|| {
                if is_new_case {
                    add_case(function, dispatch, key, *to);
                }
                add_detour(function, next, key, dispatch)
            });
        });
        function.blocks[from].terminator = terminator;
    }
}

/// In order of `from` and `to`.
fn crossings(cfg: &Cfg, dominators: &Dominators) -> Vec<Crossing> {
    let mut depth: IndexVec<BlockId, usize> = index_vec![0; cfg.node_count()];
    for &block in cfg.rpo() {
        depth[block] = dominators.idom(block).map_or(0, |idom| depth[idom] + 1);
    }
    let mut crossings = Vec::new();
    let mut ancestors = Vec::new();
    for &from in dominators.preorder() {
        ancestors.truncate(depth[from]);
        ancestors.push(from);
        for &to in cfg.succs(from) {
            let sibling = ancestors.get(depth[to]).filter(|&&sibling| sibling != to);
            crossings.extend(sibling.map(|&sibling| Crossing { from, sibling, to }));
        }
    }
    crossings.sort_unstable_by_key(|edge| (edge.from, edge.to));
    crossings
}

fn add_case(function: &mut Function, dispatch: BlockId, key: i64, target: BlockId) {
    let Terminator::Switch(switch) = &mut function.blocks[dispatch].terminator else {
        unreachable!("a dispatch block ends in a switch")
    };
    // No other key is ever set, and a default that is already a target adds no edge.
    switch.default = target;
    switch.cases.push((key, target));
}

fn add_detour(function: &mut Function, next: Reg, key: i64, dispatch: BlockId) -> BlockId {
    let id = function.add_block("detour");
    let block = &mut function.blocks[id];
    block.insts.push(Inst { kind: InstKind::Mov { dst: next, src: Operand::int(key) }, loc: Loc::NONE });
    block.terminator = Terminator::Jump(dispatch);
    id
}
