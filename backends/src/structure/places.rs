//! Decides where each block is written: at the one edge that leads to it, or after some other code.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{Cfg, Dominators, Lists, Loops};
use kir::ir::{BlockId, Function, Terminator};

/// A way out of a loop with no more instructions than this stays where it is tested for, as in
/// `if (done) return x;`.
const MAX_SHORT_EXIT: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    AtEdge,
    /// After the code of this block, which is its immediate dominator.
    AfterCode(BlockId),
    /// After the loop with this header.
    AfterLoop(BlockId),
}

pub struct Places {
    places: IndexVec<BlockId, Place>,
    /// The blocks that follow each block's own code, and those that follow its loop, in reverse postorder.
    pub after_code: Lists<BlockId, BlockId>,
    pub after_loop: Lists<BlockId, BlockId>,
    /// How many blocks each one dominates.
    pub sizes: IndexVec<BlockId, usize>,
}

impl Places {
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        loops: &Loops,
        has_case_bodies: bool,
    ) -> Self {
        let is_switch = |block: BlockId| matches!(function.blocks[block].terminator, Terminator::Switch(_));
        let has_one_way_in = |block: BlockId, idom: BlockId| {
            let mut entries = cfg.preds(block).iter().filter(|&&pred| !dominators.dominates(block, pred));
            if is_switch(idom) {
                has_case_bodies && entries.all(|&pred| pred == idom)
            } else {
                entries.count() == 1
            }
        };
        let left_loops = left_loops(cfg, dominators, loops);
        let mut places = index_vec![Place::AtEdge; cfg.node_count()];
        let mut sizes: IndexVec<BlockId, usize> = index_vec![1; cfg.node_count()];
        for &block in cfg.rpo().iter().rev() {
            let Some(idom) = dominators.idom(block) else { continue };
            sizes[idom] += sizes[block];
            let is_short_exit = |header| {
                function.blocks[block].insts.len() <= MAX_SHORT_EXIT
                    && matches!(*cfg.succs(block), [] | [_])
                    && cfg.succs(block).iter().all(|&next| next != block && left_loops[next] == Some(header))
            };
            places[block] = match left_loops[block] {
                None if has_one_way_in(block, idom) => Place::AtEdge,
                None => Place::AfterCode(idom),
                Some(header) if has_one_way_in(block, idom) && is_short_exit(header) => Place::AtEdge,
                Some(header) => Place::AfterLoop(header),
            };
        }

        let (mut after_code, mut after_loop) = (Vec::new(), Vec::new());
        for &block in cfg.rpo() {
            match places[block] {
                Place::AtEdge => {}
                Place::AfterCode(idom) => after_code.push((idom, block)),
                Place::AfterLoop(header) => after_loop.push((header, block)),
            }
        }
        let [after_code, after_loop] =
            [after_code, after_loop].map(|pairs| Lists::group(cfg.node_count(), &pairs));
        Self { places, after_code, after_loop, sizes }
    }

    pub fn is_at_edge(&self, block: BlockId) -> bool {
        self.places[block] == Place::AtEdge
    }
}

/// For each block, the header of the outermost loop that holds its immediate dominator but not the block.
fn left_loops(cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> IndexVec<BlockId, Option<BlockId>> {
    let mut left = index_vec![None; cfg.node_count()];
    // The headers met so far, by the number of loops around theirs. Climbing the nest for each block instead
    // would take time for the square of its depth.
    let mut headers: Vec<Vec<BlockId>> = Vec::new();
    for &block in dominators.preorder() {
        let depth = (loops.depth(block) - u32::from(loops.is_header(block))) as usize;
        if dominators.idom(block).is_some_and(|idom| loops.depth(idom) as usize > depth) {
            while headers[depth].pop_if(|header| !dominators.dominates(*header, block)).is_some() {}
            left[block] = headers[depth].last().copied();
        }
        if loops.is_header(block) {
            headers.resize_with(headers.len().max(depth + 1), Vec::new);
            headers[depth].push(block);
        }
    }
    left
}
