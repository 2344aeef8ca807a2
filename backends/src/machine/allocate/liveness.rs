//! Liveness, with a bound on how many registers are live into a block.
//!
//! Like [`kir::analysis::Liveness`], it walks back from each read of one register at a time. But with
//! thousands of values live through thousands of blocks, the full answer alone would be quadratic,
//! and nearly all of them must be spilled anyway. So the registers take their turn by spill cost, and
//! one that meets a full block is given up.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{Cfg, Lists, SparseSet};

use crate::machine::mir::{BlockId, Function, Operation, Reg};

const MAX_LIVE_IN: u8 = 96;

pub type LiveSet = SparseSet<Reg>;

pub struct Liveness {
    pub live_in: Lists<BlockId, Reg>,
}

impl Liveness {
    /// Fails with the registers that were given up.
    pub fn of<O: Operation>(
        function: &Function<O>,
        cfg: &Cfg<BlockId>,
        costs: &IndexVec<Reg, f32>,
    ) -> Result<Self, Vec<Reg>> {
        let (reads, writes) = exposed_reads_and_writes(function);
        let mut crossing: Vec<Reg> = function.regs.indices().filter(|&reg| !reads[reg].is_empty()).collect();
        crossing.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));

        // Each holds the last register that the block was found to write, or to take in.
        let mut written: IndexVec<BlockId, Option<Reg>> = index_vec![None; function.blocks.len()];
        let mut entered = written.clone();
        let mut counts: IndexVec<BlockId, u8> = index_vec![0; function.blocks.len()];
        let (mut live_in, mut given_up) = (Vec::with_capacity(8 * counts.len()), Vec::new());
        let mut pending = Vec::with_capacity(counts.len());
        for reg in crossing {
            writes[reg].iter().for_each(|&block| written[block] = Some(reg));
            pending.extend_from_slice(&reads[reg]);
            while let Some(block) = pending.pop() {
                if entered[block].replace(reg) == Some(reg) {
                    continue;
                }
                if counts[block] == MAX_LIVE_IN {
                    given_up.push(reg);
                    pending.clear();
                    break;
                }
                counts[block] += 1;
                live_in.push((block, reg));
                pending.extend(cfg.preds(block).iter().filter(|&&pred| written[pred] != Some(reg)));
            }
        }
        if !given_up.is_empty() {
            return Err(given_up);
        }
        Ok(Self { live_in: Lists::group(function.blocks.len(), &live_in) })
    }

    /// Makes `live` the registers that are live at the end of a block with these successors.
    pub fn load_live_out(&self, succs: &[BlockId], live: &mut LiveSet) {
        live.clear();
        succs.iter().flat_map(|&succ| &self.live_in[succ]).for_each(|&reg| live.insert(reg));
    }
}

/// For each register, the blocks that read it before they write it, and those that write it.
fn exposed_reads_and_writes<O: Operation>(
    function: &Function<O>,
) -> (Lists<Reg, BlockId>, Lists<Reg, BlockId>) {
    let mut read_in: IndexVec<Reg, Option<BlockId>> = index_vec![None; function.regs.len()];
    let mut written_in = read_in.clone();
    let [mut reads, mut writes] = [(); 2].map(|()| Vec::with_capacity(2 * function.regs.len()));
    for (id, block) in function.blocks.iter_enumerated() {
        for inst in &block.insts {
            for reg in inst.uses() {
                if written_in[reg] != Some(id) && read_in[reg].replace(id) != Some(id) {
                    reads.push((reg, id));
                }
            }
            if let Some(reg) = inst.def().filter(|&reg| written_in[reg].replace(id) != Some(id)) {
                writes.push((reg, id));
            }
        }
    }
    (Lists::group(function.regs.len(), &reads), Lists::group(function.regs.len(), &writes))
}
