//! A function while it is being written. One draft serves for many functions, so that each vector of the
//! module is allocated once, at its exact size.

use crate::ir::{Block, BlockId, Function, IndexVec, Inst, Loc, Reg, RegInfo, Terminator};

/// A block jumps here until it is given a terminator, so the verifier refuses one that never is.
const NOWHERE: BlockId = BlockId::from_raw_unchecked(u32::MAX);

pub const ENTRY_LABEL: &str = "entry";

#[inline]
pub fn is_open(block: &Block) -> bool {
    matches!(block.terminator, Terminator::Jump(NOWHERE))
}

#[derive(Debug, Default)]
pub struct Draft {
    pub regs: IndexVec<Reg, RegInfo>,
    pub blocks: IndexVec<BlockId, Block>,
    /// What has been added to the current block since it was entered.
    pub insts: Vec<Inst>,
    /// The blocks that are to come last, in order.
    pub moved: Vec<BlockId>,
    /// Where each block is to go.
    places: IndexVec<BlockId, BlockId>,
}

impl Draft {
    pub fn take_from(&mut self, function: &mut Function) {
        self.regs.append(&mut function.regs);
        self.blocks.append(&mut function.blocks);
        if self.blocks.is_empty() {
            self.add_block(ENTRY_LABEL);
        }
    }

    #[inline]
    pub fn add_block(&mut self, label: &str) -> BlockId {
        let terminator = Terminator::Jump(NOWHERE);
        self.blocks.push(Block {
            label: label.into(),
            insts: Vec::new(),
            terminator,
            terminator_loc: Loc::NONE,
        })
    }

    #[inline]
    pub fn flush_into(&mut self, block: BlockId) {
        let insts = &mut self.blocks[block].insts;
        // A block that is entered again and again must grow by doubling.
        if insts.is_empty() {
            *insts = take_exact(&mut self.insts);
        } else {
            insts.append(&mut self.insts);
        }
    }

    pub fn give_to(&mut self, function: &mut Function) {
        if !self.moved.is_empty() {
            self.reorder();
        }
        function.regs = take_exact(&mut self.regs.raw).into();
        function.blocks = take_exact(&mut self.blocks.raw).into();
    }

    fn reorder(&mut self) {
        let Self { blocks, moved, places, .. } = self;
        places.clear();
        places.resize(blocks.len(), NOWHERE);
        // From the back, so that a block which was moved twice goes by the second time.
        let mut free = blocks.next_idx();
        for block in moved.drain(..).rev().chain(blocks.indices().rev()) {
            if places[block] == NOWHERE {
                free -= 1;
                places[block] = free;
            }
        }
        for block in blocks.iter_mut() {
            block.terminator.for_each_successor_mut(|to| *to = places.get(*to).copied().unwrap_or(*to));
        }
        for block in blocks.indices() {
            while places[block] != block {
                let place = places[block];
                blocks.swap(block, place);
                places.swap(block, place);
            }
        }
    }
}

/// Empties `buffer`, which keeps its memory.
#[inline]
fn take_exact<T>(buffer: &mut Vec<T>) -> Vec<T> {
    let mut taken = Vec::with_capacity(buffer.len());
    taken.append(buffer);
    taken
}
