//! Where registers need block parameters: on the iterated dominance frontier of their assignments, but
//! not where they are dead.
//!
//! To find out where a register with a long life is dead would take too long, so such a register may
//! get parameters that nothing uses.

use std::cmp::Reverse;
use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use crate::analysis::{Accesses, Cfg, Dominators, Frontiers, Lists};
use crate::ir::{self, BlockId, Reg};

/// How many blocks, for each that mentions a register, may be searched to learn where it is live.
const SEARCH_PER_MENTION: usize = 16;
const ARGS_PER_INSTRUCTION: usize = 32;
const ARGS_IN_ANY_FUNCTION: usize = 1 << 17;

/// A register that may need parameters.
struct Variable {
    reg: Reg,
    life: Life,
    /// It is live into no block that is nearer than this to the root of the dominator tree.
    floor: u32,
}

/// The blocks that a register may be live into.
enum Life {
    /// A run of the blocks that the searches have found.
    Known(Range<usize>),
    /// Those that this block, which assigns it, strictly dominates.
    Below(BlockId),
    Anywhere,
}

/// For each block, the registers that need a parameter there, in increasing order. Gives `None` if the
/// edges would need more arguments than the limits above allow.
pub(super) fn of(source: &ir::Function, cfg: &Cfg, dominators: &Dominators) -> Option<Lists<BlockId, Reg>> {
    let mut merges = Vec::new();
    if cfg.rpo().iter().all(|&block| cfg.preds(block).len() <= usize::from(block != BlockId::ENTRY)) {
        return Some(Lists::group(cfg.node_count(), &merges));
    }
    let mut frontiers = Frontiers::new(cfg, dominators);
    let (reads, writes) =
        Accesses::gather(cfg, source.regs.len(), |id, accesses| accesses.scan(&source.blocks[id]));
    let within = |scope, block| scope != block && dominators.dominates(scope, block);

    let (mut search, mut variables) = (Search::new(cfg), Vec::new());
    for reg in source.regs.indices().filter(|&reg| !reads[reg].is_empty() && !writes[reg].is_empty()) {
        let (reads, writes) = (&reads[reg], &writes[reg]);
        // Outside what its first assignment dominates, a properly scoped variable is dead.
        let scope = Some(writes[0]).filter(|&first| reads.iter().all(|&block| within(first, block)));
        if scope.is_some() && writes.len() == 1 {
            continue;
        }
        let (life, floor) = match (search.life(reg, reads, writes), scope) {
            (Some(run), _) => {
                let depths = search.found[run.clone()].iter().map(|&block| frontiers.depth(block));
                (Life::Known(run), depths.fold(u32::MAX, u32::min))
            }
            (None, Some(scope)) => (Life::Below(scope), frontiers.depth(scope) + 1),
            (None, None) => (Life::Anywhere, 0),
        };
        variables.push(Variable { reg, life, floor });
    }

    variables.sort_unstable_by_key(|variable| Reverse(variable.floor));
    let Search { mut live, found, mut pending, .. } = search;
    // The last register that each block was found to merge.
    let mut merged: IndexVec<BlockId, Option<Reg>> = index_vec![None; cfg.node_count()];
    let (mut args, max_args) = (0, ARGS_IN_ANY_FUNCTION + ARGS_PER_INSTRUCTION * source.size());
    for Variable { reg, life, floor } in variables {
        if let Life::Known(run) = &life {
            found[run.clone()].iter().for_each(|&block| live[block] = Some(reg));
        }
        pending.clear();
        pending.extend_from_slice(&writes[reg]);
        frontiers.iterate(&mut pending, floor, |join| {
            let may_be_live = match life {
                Life::Known(_) => live[join] == Some(reg),
                Life::Below(scope) => within(scope, join),
                Life::Anywhere => true,
            };
            let is_new = may_be_live && merged[join].replace(reg) != Some(reg);
            // A join where the register is dead counts too, so that the limit bounds all of the work.
            args += if is_new { cfg.preds(join).len() } else { usize::from(!may_be_live) };
            merges.extend(is_new.then_some((join, reg)));
            is_new
        });
        if args > max_args {
            return None;
        }
    }
    merges.sort_unstable();
    Some(Lists::group(cfg.node_count(), &merges))
}

/// Walks backwards from the reads of one register after another.
struct Search<'c> {
    cfg: &'c Cfg,
    /// Each holds the last register that the block was found to write, or to need.
    written: IndexVec<BlockId, Option<Reg>>,
    live: IndexVec<BlockId, Option<Reg>>,
    found: Vec<BlockId>,
    pending: Vec<BlockId>,
}

impl<'c> Search<'c> {
    fn new(cfg: &'c Cfg) -> Self {
        let written = index_vec![None; cfg.node_count()];
        Self { cfg, live: written.clone(), written, found: Vec::new(), pending: Vec::new() }
    }

    /// The run of `found` that holds the blocks into which `reg` is live, unless they are too many.
    fn life(&mut self, reg: Reg, reads: &[BlockId], writes: &[BlockId]) -> Option<Range<usize>> {
        let Self { cfg, written, live, found, pending } = self;
        let (start, mut steps_left) = (found.len(), SEARCH_PER_MENTION * (reads.len() + writes.len()));
        writes.iter().for_each(|&block| written[block] = Some(reg));
        pending.clear();
        pending.extend_from_slice(reads);
        while let Some(block) = pending.pop_if(|&mut block| cfg.preds(block).len() < steps_left) {
            if live[block].replace(reg) != Some(reg) {
                found.push(block);
                steps_left -= cfg.preds(block).len();
                pending.extend(cfg.preds(block).iter().filter(|&&pred| written[pred] != Some(reg)));
            }
        }
        pending.is_empty().then_some(start..found.len())
    }
}
