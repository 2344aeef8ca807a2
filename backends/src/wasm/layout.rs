//! Linear memory, from low addresses to high: the runtime's page, the arrays that cannot grow, the texts of
//! traps, any stack of frames, and the arrays that can grow. `runtime/wasm/arrays.kir` says how those do.

use std::cmp::Reverse;

use index_vec::{IndexVec, index_vec};
use kir::analysis::References;
use kir::ir::{Array, ArrayId, Element, Item, Mentions, Module};
use wasm_encoder::{ConstExpr, DataSection, MemorySection, MemoryType};

use super::spelling::element_size;

const PAGE_BYTES: u64 = 65_536;
/// One fewer than 32 bits can reach, so that the end of every array has an address.
const MAX_PAGES: u64 = 65_535;

/// Where the runtime's page has the addresses of the first extent and the last.
const EXTENTS_AT: u64 = 52;
const EXTENT_BYTES: u64 = 24;

#[derive(Clone, Copy, Default)]
pub struct Region {
    /// Where the array starts out.
    pub base: u64,
    pub growth: Option<Growth>,
}

#[derive(Clone, Copy)]
pub struct Growth {
    /// The address of the array's extent, which starts with where it is now.
    pub extent: u64,
    /// Its place among the arrays that grow. The first never moves.
    pub rank: u32,
}

pub struct Layout {
    end: u64,
    can_grow: bool,
    pub data: DataSection,
}

impl Layout {
    pub fn new() -> Self {
        Self { end: PAGE_BYTES, can_grow: false, data: DataSection::new() }
    }

    /// Gives the address of `size` bytes, which start as `initial` and then zeros.
    pub fn place(&mut self, size: u64, initial: &[u8]) -> u64 {
        let base = self.end;
        self.end += size.next_multiple_of(8);
        self.write(base, initial);
        base
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            self.data.active(0, &ConstExpr::i32_const(address as i32), bytes[..=last].iter().copied());
        }
    }

    pub fn place_array(&mut self, array: &Array, references: &References) -> u64 {
        let size = array.len * element_size(array.element);
        if array.element != Element::Func {
            return self.place(size, &array.initial);
        }
        let numbers = array.initial_values().flat_map(|value| references.number(value).to_le_bytes());
        self.place(size, &numbers.collect::<Vec<_>>())
    }

    /// Nothing may be placed after these.
    pub fn place_growing_arrays(
        &mut self,
        module: &Module,
        references: &References,
        regions: &mut IndexVec<ArrayId, Region>,
    ) {
        let growing = by_use(module);
        if growing.is_empty() {
            return;
        }
        self.can_grow = true;
        let first = self.place(EXTENT_BYTES * (growing.len() as u64 + 1), &[]);
        let (mut extent, mut table) = (first, Vec::new());
        for (rank, id) in (0..).zip(growing) {
            let array = &module.arrays[id];
            let (base, size) = (self.place_array(array, references), element_size(array.element));
            regions[id] = Region { base, growth: Some(Growth { extent, rank }) };
            table.extend([base, array.len * size, array.max_len * size].map(u64::to_le_bytes));
            extent += EXTENT_BYTES;
        }
        table.push(self.end.to_le_bytes());
        self.write(first, table.as_flattened());
        self.write(EXTENTS_AT, [first, extent].map(|address| (address as u32).to_le_bytes()).as_flattened());
    }

    pub fn memory(&self, is_shared: bool) -> MemorySection {
        let minimum = self.end.div_ceil(PAGE_BYTES);
        let maximum = Some(if self.can_grow { MAX_PAGES } else { minimum });
        let mut section = MemorySection::new();
        section.memory(MemoryType {
            minimum,
            maximum,
            memory64: false,
            shared: is_shared,
            page_size_log2: None,
        });
        section
    }
}

/// The arrays that can grow. The one that the code mentions most comes first, and so has a constant address.
fn by_use(module: &Module) -> Vec<ArrayId> {
    let mut growing: Vec<_> = module.arrays.indices().filter(|&id| module.arrays[id].can_grow()).collect();
    if growing.len() > 1 {
        let mut mentions: IndexVec<ArrayId, usize> = index_vec![0; module.arrays.len()];
        for function in &module.functions {
            function.for_each_item(&mut |item| {
                if let Item::Array(id) = item {
                    mentions[id] += 1;
                }
            });
        }
        growing.sort_by_key(|&id| Reverse(mentions[id]));
    }
    growing
}
