//! Guesses how often each block runs: a loop eight times, and each way of a branch as often as the other.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{Dominators, Loops};

use crate::x64::mir::{BlockId, Function};

const TRIPS: f32 = 8.0;
const MAX_DEPTH: u32 = 8;

/// A block behind many branches may still be the one that matters.
const MIN_SHARE: f32 = 1.0 / 32.0;

pub fn estimate(function: &mut Function) {
    let cfg = function.cfg();
    let loops = cfg.has_cycle().then(|| Loops::new(&cfg, &Dominators::new(&cfg)));
    let depth = |block| loops.as_ref().map_or(0, |loops| loops.depth(block));
    // The chance that one trip through the loops around a block reaches it.
    let mut shares: IndexVec<BlockId, f32> = index_vec![0.0; function.blocks.len()];
    shares[0] = 1.0;
    for &block in cfg.rpo() {
        let share = shares[block].clamp(MIN_SHARE, 1.0);
        function.blocks[block].weight = share * TRIPS.powi(depth(block).min(MAX_DEPTH) as i32);
        // A loop is left in the end, but rarely on any one trip.
        let stays = |succ: BlockId| depth(succ) >= depth(block);
        let ways = cfg.succs(block).iter().filter(|&&succ| stays(succ)).count();
        for &succ in cfg.succs(block) {
            shares[succ] += if stays(succ) { share / ways as f32 } else { share };
        }
    }
}
