//! Puts the blocks in the order in which backends should emit them.
//!
//! A block comes after its predecessors, back edges aside, and right after one of them if it can. A
//! loop is finished before anything outside it. Traps and exits come last.
//!
//! If a loop would end with a branch to a block that only leads back to the header, that block goes
//! before the header and falls into it. The loop is then entered by a jump, and a round needs none.

use index_vec::index_vec;

use crate::analysis::{Cfg, Dominators, LoopId, Loops};
use crate::ir::*;

pub(super) fn run(function: &mut Function) -> bool {
    if function.blocks.len() == 1 {
        return false;
    }
    let bypassed = bypass_empty_blocks(function);
    let mut order = order(function);
    if let [entry, second, ..] = order[..]
        && only_jumps(&function.blocks[entry]) == Some(second)
        && function.blocks.iter().all(|block| block.terminator.successors().all(|next| next != entry))
    {
        order.remove(0);
    }
    if order.iter().copied().eq(function.blocks.indices()) {
        return bypassed;
    }
    let mut places: IndexVec<BlockId, BlockId> = index_vec![BlockId::ENTRY; function.blocks.len()];
    order.iter().enumerate().for_each(|(place, &id)| places[id] = BlockId::new(place));
    let mut blocks: IndexVec<BlockId, _> =
        std::mem::take(&mut function.blocks).into_iter().map(Some).collect();
    function.blocks = order.iter().filter_map(|&id| blocks[id].take()).collect();
    for block in &mut function.blocks {
        block.terminator.for_each_successor_mut(|target| *target = places[*target]);
    }
    true
}

fn only_jumps(block: &Block) -> Option<BlockId> {
    match block.terminator {
        Terminator::Jump(target) if block.insts.is_empty() => Some(target),
        _ => None,
    }
}

/// Such blocks are left where all the copies of an edge were coalesced.
fn bypass_empty_blocks(function: &mut Function) -> bool {
    let mut destinations: IndexVec<BlockId, BlockId> = function.blocks.indices().collect();
    for (id, block) in function.blocks.iter_enumerated().rev() {
        destinations[id] = only_jumps(block).map_or(id, |target| destinations[target]);
    }
    let mut changed = false;
    for block in &mut function.blocks {
        block.terminator.for_each_successor_mut(|target| {
            changed |= *target != destinations[*target];
            *target = destinations[*target];
        });
    }
    changed
}

/// A loop, or the function, whose blocks are being placed.
struct Region {
    id: Option<LoopId>,
    /// The place kept before its header.
    gap: usize,
}

fn order(function: &Function) -> Vec<BlockId> {
    let cfg = Cfg::of(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let forward_preds = |id| cfg.preds(id).iter().filter(|&&pred| !cfg.is_retreating(pred, id)).count();
    let mut waiting: IndexVec<BlockId, usize> = function.blocks.indices().map(forward_preds).collect();
    // The blocks that can be placed next, for the function and then for each loop.
    let mut ready = vec![Vec::new(); loops.all.len() + 1];
    let list = |id: Option<LoopId>| id.map_or(0, |id| id.index() + 1);
    ready[0].push(BlockId::ENTRY);

    let (mut places, mut cold) = (Vec::new(), Vec::new());
    let mut regions = vec![Region { id: None, gap: 0 }];
    while let Some(region) = regions.last() {
        let Some(id) = ready[list(region.id)].pop() else {
            if region.id.is_some_and(|id| ends_in_latch(function, &places, loops.all[id].header)) {
                places.swap_remove(region.gap);
            }
            regions.pop();
            continue;
        };
        if id != BlockId::ENTRY
            && matches!(function.blocks[id].terminator, Terminator::Trap(_) | Terminator::Exit(_))
        {
            cold.push(id);
            continue;
        }
        if loops.is_header(id) {
            regions.push(Region { id: loops.innermost(id), gap: places.len() });
            places.push(None);
        }
        places.push(Some(id));
        for &next in cfg.succs(id).iter().rev().filter(|&&next| !cfg.is_retreating(id, next)) {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                let inner = loops.innermost(next);
                let around =
                    if loops.is_header(next) { inner.and_then(|id| loops.all[id].parent) } else { inner };
                ready[list(around)].push(next);
            }
        }
    }
    places.into_iter().flatten().chain(cold).collect()
}

/// Whether the last block placed jumps to `header`, and the one before branches to it.
fn ends_in_latch(function: &Function, places: &[Option<BlockId>], header: BlockId) -> bool {
    let [.., Some(before), Some(last)] = *places else { return false };
    header != BlockId::ENTRY
        && function.blocks[last].terminator == Terminator::Jump(header)
        && matches!(function.blocks[before].terminator, Terminator::Branch { then, otherwise, .. } if last == then || last == otherwise)
}
