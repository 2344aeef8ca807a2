//! Lays out a function's blocks and its frame, after allocation.
//!
//! No register is callee-saved, so making a frame is one subtraction from `rsp`. It is
//! *shrink-wrapped*: only the blocks that need it have it, and those on the paths between them.

use index_vec::{IndexVec, index_vec};
use kir::analysis::Cfg;

use crate::x64::allocate::Colours;
use crate::x64::mir::{Arg, Block, BlockId, Function, Inst, Op};

/// How many empty blocks in a row a jump is sent past. They may form a cycle.
const MAX_HOPS: usize = 8;

/// Drops the copies that coalescing made needless, and then the blocks that only jump.
pub fn tidy(function: &mut Function, colours: &Colours) {
    let is_needless = |inst: &Inst| match inst.as_copy() {
        Some((dst, src)) => colours[dst] == colours[src],
        None => inst.op == Op::Mov && inst.dst == Some(inst.args[0]),
    };
    function.blocks.iter_mut().for_each(|block| block.insts.retain(|inst| !is_needless(inst)));
    let hop = |block: BlockId, _| match &function.blocks[block] {
        Block { insts, succs, .. } if insts[0].op == Op::Jump => succs[0],
        _ => block,
    };
    let targets: IndexVec<BlockId, BlockId> =
        function.blocks.indices().map(|block| (0..MAX_HOPS).fold(block, hop)).collect();
    function.blocks.iter_mut().flat_map(|block| &mut block.succs).for_each(|succ| *succ = targets[*succ]);
    function.reorder(targets.indices());
}

/// From `rsp` up: outgoing arguments, slots, padding, the return address, incoming arguments.
pub struct Frame {
    /// With the return address it is a multiple of 16, so that calls find the stack aligned.
    pub size: i32,
    first_slot: i32,
    pub is_present: IndexVec<BlockId, bool>,
}

fn needs_frame(inst: &Inst) -> bool {
    let is_in_frame = |arg: &Arg| matches!(arg, Arg::Slot(_) | Arg::Outgoing(_));
    matches!(inst.op, Op::Call(_)) || inst.args.iter().chain(&inst.dst).any(is_in_frame)
}

impl Frame {
    pub fn new(function: &Function, cfg: &Cfg<BlockId>) -> Self {
        let blocks = function.blocks.iter_enumerated();
        let needy: Vec<_> =
            blocks.filter(|(_, block)| block.insts.iter().any(needs_frame)).map(|(id, _)| id).collect();
        let [after, before] = [Cfg::succs, Cfg::preds].map(|next| {
            let mut reached: IndexVec<BlockId, bool> = index_vec![false; function.blocks.len()];
            let mut pending = needy.clone();
            while let Some(block) = pending.pop() {
                if !std::mem::replace(&mut reached[block], true) {
                    pending.extend(next(cfg, block));
                }
            }
            reached
        });
        let words = (function.outgoing_count + function.slot_count) | 1;
        Self {
            size: 8 * words as i32,
            first_slot: 8 * function.outgoing_count as i32,
            is_present: after.iter().zip(&before).map(|(after, before)| after & before).collect(),
        }
    }

    pub fn slot_offset(&self, slot: u32) -> i32 {
        self.first_slot + 8 * slot as i32
    }

    pub fn incoming_offset(&self, block: BlockId, word: u32) -> i32 {
        8 + 8 * word as i32 + if self.is_present[block] { self.size } else { 0 }
    }
}
