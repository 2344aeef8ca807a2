//! Where the arrays lie: one after the other in a block of zeros, which one register points at. An
//! array whose values are all small has narrow elements.

use index_vec::IndexVec;
use kir::analysis::Ranges;
use kir::ir::{ArrayId, Module};

#[derive(Clone, Copy)]
struct Placement {
    offset: usize,
    width: usize,
}

pub struct Arrays {
    placements: IndexVec<ArrayId, Placement>,
    /// At most 1 GiB and the padding, so an offset fits in 32 bits.
    pub size: usize,
}

impl Arrays {
    pub fn new(module: &Module, ranges: &Ranges) -> Self {
        let mut size = 0usize;
        let place = |(id, array): (ArrayId, &kir::ir::Array)| {
            let width = usize::from(ranges.element_bits(id)).div_ceil(8).next_power_of_two();
            let offset = size.next_multiple_of(8);
            size = offset + array.len as usize * width;
            Placement { offset, width }
        };
        let placements = module.arrays.iter_enumerated().map(place).collect();
        Self { placements, size }
    }

    pub fn offset(&self, array: ArrayId) -> i32 {
        self.placements[array].offset as i32
    }

    /// The bytes in an element: 1, 2, 4 or 8.
    pub fn width(&self, array: ArrayId) -> usize {
        self.placements[array].width
    }
}
