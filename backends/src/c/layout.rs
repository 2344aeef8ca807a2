//! Puts a function's reachable blocks in the order in which they are written: forwards, except for
//! the edges that close a cycle, and with each loop in one piece before what follows it.

use std::cmp::Reverse;

use kir::analysis::{Cfg, Dominators, Loops};
use kir::ir::*;

pub(super) struct Layout {
    pub order: Vec<BlockId>,
    /// The index in `order` of each reachable block.
    pub position: IndexVec<BlockId, usize>,
    /// For each position that is jumped back to, the position after its loop.
    pub loop_end: Vec<Option<usize>>,
}

impl Layout {
    pub(super) fn of(function: &Function, cfg: &Cfg) -> Self {
        let order = order(function, cfg);
        let mut position: IndexVec<BlockId, usize> = function.blocks.iter().map(|_| 0).collect();
        order.iter().enumerate().for_each(|(index, &block)| position[block] = index);

        let mut loop_end = vec![None; order.len()];
        for (start, &block) in order.iter().enumerate().rev() {
            let last =
                cfg.preds(block).iter().map(|&pred| position[pred]).max().filter(|&last| last >= start);
            // An inner loop may reach beyond the outer one's last edge back.
            loop_end[start] = last.map(|last| {
                let mut end = start + 1;
                while end <= last {
                    end = loop_end[end].unwrap_or(end + 1);
                }
                end
            });
        }
        Self { order, position, loop_end }
    }
}

/// A reverse postorder, in which the successor that the search takes last comes first.
fn order(function: &Function, cfg: &Cfg) -> Vec<BlockId> {
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    // It can stay where it is tested for, as `if (done) return x;`.
    let is_short_ending = |block: BlockId| {
        cfg.succs(block).is_empty() && cfg.preds(block).len() == 1 && function.blocks[block].insts.len() <= 2
    };
    let unvisited = |block: BlockId| {
        let mut succs = cfg.succs(block).to_vec();
        succs.sort_by_key(|&succ| {
            (!is_short_ending(succ), Reverse(loops.depth(succ).min(loops.depth(block))))
        });
        succs
    };
    let mut is_seen: IndexVec<BlockId, bool> =
        function.blocks.indices().map(|id| id == BlockId::ENTRY).collect();
    let mut path = vec![(BlockId::ENTRY, unvisited(BlockId::ENTRY))];
    let mut order = Vec::new();
    while let Some((block, succs)) = path.last_mut() {
        match succs.pop() {
            Some(succ) if std::mem::replace(&mut is_seen[succ], true) => {}
            Some(succ) => path.push((succ, unvisited(succ))),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
