//! Guesses how often each block runs: a loop eight times, and each way of a branch as often as the other.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{Cfg, Dominators, Loops};

use kir::ir::{self, Terminator};

use crate::machine::mir::{Block, BlockId, Function};

const TRIPS: u32 = 8;
const MAX_DEPTH: u32 = 8;

/// A block behind many branches may still be the one that matters.
const MIN_SHARE: f32 = 1.0 / 32.0;

/// How much less often than it seems to a block runs that is labelled as rare.
const RARITY: f32 = 512.0;

pub fn estimate<O>(function: &mut Function<O>, source: &ir::Function, cfg: &Cfg<BlockId>) {
    let loops = cfg.has_cycle().then(|| Loops::new(cfg, &Dominators::new(cfg)));
    let inner_loop = |block| {
        let loops = loops.as_ref()?;
        loops.innermost(block).filter(|&id| loops.all[id].is_innermost())
    };
    let depth = |block| loops.as_ref().map_or(0, |loops| loops.depth(block));
    let is_rare = |block: &Block<O>| {
        let origin = block.source.map(|id| &source.blocks[id]);
        origin
            .is_some_and(|block| ir::is_rare(&block.label) || matches!(block.terminator, Terminator::Trap(_)))
    };
    let is_rare: IndexVec<BlockId, bool> = function.blocks.iter().map(is_rare).collect();
    // The chance that one trip through the loops around a block reaches it.
    let mut shares: IndexVec<BlockId, f32> = index_vec![0.0; function.blocks.len()];
    shares[0] = 1.0;
    for &block in cfg.rpo() {
        let share = shares[block].clamp(MIN_SHARE, 1.0);
        let own_depth = depth(block);
        function.blocks[block].weight =
            share * TRIPS.pow(own_depth.min(MAX_DEPTH)) as f32 / if is_rare[block] { RARITY } else { 1.0 };
        function.blocks[block].inner_loop = inner_loop(block);
        // A loop is left in the end, but rarely on any one trip.
        let stays = |succ: BlockId| depth(succ) >= own_depth;
        let is_usual = |&&succ: &&BlockId| is_rare[succ] <= is_rare[block];
        let ways = cfg.succs(block).iter().filter(is_usual).filter(|&&succ| stays(succ)).count();
        for &succ in cfg.succs(block) {
            shares[succ] += if stays(succ) { share / ways.max(1) as f32 } else { share };
        }
    }
}
