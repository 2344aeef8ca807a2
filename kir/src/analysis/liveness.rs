//! Liveness, one variable at a time: from each read, walk backwards until a write.
//!
//! Nothing is iterated to a fixed point, and a variable that stays within a block costs nothing more.
//! But with thousands of variables live through thousands of blocks, the answer alone would be
//! quadratic. So the walks have a budget in proportion to the graph, and a variable whose walk it does
//! not cover is *long-lived*: it counts as live everywhere, and is in no block's list.

use index_vec::{Idx, IndexVec, index_vec};

use super::{Cfg, Lists};
use crate::ir::{BlockId, Function, Reg};

/// The edges that the walks may take, for each edge and node of the graph. So where no more variables
/// than this are live at once, none is long-lived.
const STEPS_PER_EDGE: usize = 64;
/// Beyond that budget, the edges that a walk may take for each block that reads its variable.
const FREE_STEPS_PER_READ: usize = 8;

pub struct Liveness<N: Idx = BlockId, V: Idx = Reg> {
    live_in: Lists<N, V>,
    live_out: Lists<N, V>,
    long_lived: Vec<V>,
}

/// Takes down a block's reads and writes, in the order in which they happen.
pub struct Accesses<N: Idx, V: Idx> {
    block: N,
    last_read: IndexVec<V, Option<N>>,
    last_write: IndexVec<V, Option<N>>,
    /// Reads of a value that comes from another block.
    exposed_reads: Vec<(V, N)>,
    writes: Vec<(V, N)>,
}

impl<N: Idx, V: Idx> Accesses<N, V> {
    pub fn read(&mut self, var: V) {
        let here = Some(self.block);
        if self.last_write[var] != here && self.last_read[var].replace(self.block) != here {
            self.exposed_reads.push((var, self.block));
        }
    }

    pub fn write(&mut self, var: V) {
        if self.last_write[var].replace(self.block) != Some(self.block) {
            self.writes.push((var, self.block));
        }
    }

    /// For each variable, the reachable blocks that read it before writing it, and those that write it.
    pub(crate) fn gather(
        cfg: &Cfg<N>,
        var_count: usize,
        mut scan: impl FnMut(N, &mut Self),
    ) -> (Lists<V, N>, Lists<V, N>) {
        let mut accesses = Self {
            block: cfg.rpo()[0],
            last_read: index_vec![None; var_count],
            last_write: index_vec![None; var_count],
            exposed_reads: Vec::with_capacity(var_count),
            writes: Vec::with_capacity(var_count),
        };
        for &block in cfg.rpo() {
            accesses.block = block;
            scan(block, &mut accesses);
        }
        (Lists::group(var_count, &accesses.exposed_reads), Lists::group(var_count, &accesses.writes))
    }
}

impl Accesses<BlockId, Reg> {
    pub(crate) fn scan(&mut self, block: &crate::ir::Block) {
        for inst in &block.insts {
            inst.kind.for_each_use(|reg| self.read(reg));
            inst.kind.dsts().iter().for_each(|&reg| self.write(reg));
        }
        block.terminator.for_each_use(|reg| self.read(reg));
    }
}

impl Liveness {
    pub fn of(function: &Function, cfg: &Cfg) -> Self {
        Self::new(cfg, function.regs.len(), |block, accesses| accesses.scan(&function.blocks[block]))
    }

    /// The parameters that may be read, and the other registers whose initial zero may be.
    pub fn live_at_start(&self) -> impl Iterator<Item = Reg> {
        self.short_lived_in(BlockId::ENTRY).iter().chain(&self.long_lived).copied()
    }
}

impl<N: Idx, V: Idx> Liveness<N, V> {
    /// Calls `scan` once for each reachable block. Nothing is live in the others.
    pub fn new(cfg: &Cfg<N>, var_count: usize, scan: impl FnMut(N, &mut Accesses<N, V>)) -> Self {
        let (reads, writes) = Accesses::gather(cfg, var_count, scan);
        // Each holds the last variable that the block was found to write, take in, or hand on.
        let mut written: IndexVec<N, Option<V>> = index_vec![None; cfg.node_count()];
        let (mut entered, mut left) = (written.clone(), written.clone());
        let (mut live_in, mut live_out, mut pending) = (Vec::new(), Vec::new(), Vec::new());
        let mut long_lived = Vec::new();
        let edge_count: usize = cfg.rpo().iter().map(|&block| cfg.preds(block).len()).sum();
        let mut budget = STEPS_PER_EDGE * (cfg.node_count() + edge_count);
        for var in (0..var_count).map(V::from_usize).filter(|&var| !reads[var].is_empty()) {
            let (in_count, out_count) = (live_in.len(), live_out.len());
            let mut steps_left = budget + FREE_STEPS_PER_READ * reads[var].len();
            writes[var].iter().for_each(|&block| written[block] = Some(var));
            pending.extend_from_slice(&reads[var]);
            while let Some(block) = pending.pop() {
                if entered[block].replace(var) == Some(var) {
                    continue;
                }
                let Some(rest) = steps_left.checked_sub(cfg.preds(block).len()) else {
                    live_in.truncate(in_count);
                    live_out.truncate(out_count);
                    pending.clear();
                    long_lived.push(var);
                    break;
                };
                steps_left = rest;
                live_in.push((block, var));
                for &pred in cfg.preds(block) {
                    if left[pred].replace(var) != Some(var) {
                        live_out.push((pred, var));
                        if written[pred] != Some(var) {
                            pending.push(pred);
                        }
                    }
                }
            }
            budget = budget.min(steps_left);
        }
        let group = |pairs: Vec<_>| Lists::group(cfg.node_count(), &pairs);
        Self { live_in: group(live_in), live_out: group(live_out), long_lived }
    }

    pub fn is_live_in(&self, block: N, var: V) -> bool {
        self.live_in[block].binary_search(&var).is_ok() || self.is_long_lived(var)
    }

    pub fn is_live_out(&self, block: N, var: V) -> bool {
        self.live_out[block].binary_search(&var).is_ok() || self.is_long_lived(var)
    }

    pub fn is_long_lived(&self, var: V) -> bool {
        self.long_lived.binary_search(&var).is_ok()
    }

    /// In increasing order, as are the lists below.
    pub fn long_lived(&self) -> &[V] {
        &self.long_lived
    }

    /// What is live into `block` besides the long-lived variables.
    pub fn short_lived_in(&self, block: N) -> &[V] {
        &self.live_in[block]
    }

    /// What is live out of `block` besides the long-lived variables.
    pub fn short_lived_out(&self, block: N) -> &[V] {
        &self.live_out[block]
    }
}
