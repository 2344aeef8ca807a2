//! Where the arrays lie, in our own machine code and in the instances of a library. None ever moves.
//!
//! One register or variable points at a *block* of memory. It has the arrays of fixed length, one after the other, and
//! those that can grow only a little, with all the room that they can need. Each of the rest needs a mapping
//! that can be extended. The most used of them comes last in the block, so its elements cost no more to
//! reach. Any other lies *apart*, and its address is loaded when it is needed.

use index_vec::{IndexVec, index_vec};
use kir::ir::{ArrayId, InstKind, Module};

use crate::fence::{Fence, PAGE_BYTES};

const CACHE_LINE: u32 = 64;

/// The most room that one array that can grow gets in the block, and that all of them get.
const MAX_ROOM: u64 = 1 << 20;
const MAX_TOTAL_ROOM: u64 = 16 << 20;

#[derive(Clone)]
pub struct Storage {
    /// From the start of the block. An array that lies apart has none.
    offsets: IndexVec<ArrayId, Option<u32>>,
    /// The array that grows at the end of the block.
    pub last: Option<ArrayId>,
    /// The bytes before that array. They are little over 1 GiB at most, so an offset fits in 31 bits.
    pub fixed_bytes: u32,
}

impl Storage {
    /// The first `lead` bytes of the block are for other things.
    pub fn new(module: &Module, lead: u32, fence: Option<Fence>) -> Self {
        let (mut end, mut room) = (lead, MAX_TOTAL_ROOM);
        let offsets = module.arrays.iter_enumerated().map(|(id, array)| {
            let bytes = array.max_len * array.element.size() as u64;
            if array.can_grow() {
                room = room
                    .checked_sub(bytes)
                    .filter(|_| bytes <= MAX_ROOM && fence.is_none_or(|fence| fence.array != id))?;
            }
            let offset = end.next_multiple_of(8);
            end = offset + bytes as u32;
            Some(offset)
        });
        let mut offsets: IndexVec<ArrayId, _> = offsets.collect();
        let rest: Vec<ArrayId> = offsets.indices().filter(|&id| offsets[id].is_none()).collect();
        let (last, fixed_bytes) = match fence {
            Some(fence) => (Some(fence.array), end.next_multiple_of(PAGE_BYTES as u32)),
            None => (max_used(module, &rest), end.next_multiple_of(CACHE_LINE)),
        };
        last.into_iter().for_each(|array| offsets[array] = Some(fixed_bytes));
        Self { offsets, last, fixed_bytes }
    }

    pub fn offset(&self, array: ArrayId) -> Option<i32> {
        self.offsets[array].map(|offset| offset as i32)
    }

    /// Whether the array ends a mapping that is extended as it grows.
    pub fn has_mapping(&self, array: ArrayId) -> bool {
        self.last == Some(array) || self.offsets[array].is_none()
    }
}

fn max_used(module: &Module, arrays: &[ArrayId]) -> Option<ArrayId> {
    if arrays.len() < 2 {
        return arrays.first().copied();
    }
    let mut uses: IndexVec<ArrayId, usize> = index_vec![0; module.arrays.len()];
    for inst in module.functions.iter().flat_map(|function| function.insts()) {
        match inst.kind {
            InstKind::Load { array, .. }
            | InstKind::Store { array, .. }
            | InstKind::LoadBytes { array, .. } => uses[array] += 1,
            InstKind::StoreBytes(ref store) => uses[store.array] += 1,
            _ => {}
        }
    }
    arrays.iter().copied().rev().max_by_key(|&id| uses[id])
}
