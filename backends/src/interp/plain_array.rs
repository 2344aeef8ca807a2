//! An array of the plain interpreter: little-endian bytes, whatever its elements are.

use std::ops::Range;

use kir::eval::Trap;
use kir::ir::{Array, Const, Element, Type};

pub struct PlainArray {
    /// It may be longer than the array, and then the rest is zero. Zeroed memory costs nothing until used.
    bytes: Vec<u8>,
    pub element: Element,
    pub len: u64,
    max_len: u64,
}

impl PlainArray {
    /// Gives `None` if there is not enough memory.
    pub fn new(&Array { element, len, max_len, ref initial, .. }: &Array) -> Option<Self> {
        let mut bytes = zeroed(len, element)?;
        bytes[..initial.len()].copy_from_slice(initial);
        Some(Self { bytes, element, len, max_len })
    }

    /// The bytes of `count` elements, from `index + offset` on.
    pub fn span(&self, index: u64, offset: u32, count: u64) -> Result<Range<usize>, Trap> {
        let start = u128::from(index) + u128::from(offset);
        let end = start + u128::from(count);
        let in_bytes = |index: u128| index as usize * self.element.size();
        if end <= self.len.into() { Ok(in_bytes(start)..in_bytes(end)) } else { Err(Trap::IndexOutOfRange) }
    }

    /// The bytes of the whole array.
    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len as usize * self.element.size()]
    }

    fn span_of(&self, view: Element, index: Const, offset: u32) -> Result<Range<usize>, Trap> {
        self.span(index.bits(), offset, (view.size() / self.element.size()) as u64)
    }

    pub fn load(&self, view: Element, index: Const, offset: u32) -> Result<Const, Trap> {
        Ok(Const::read(view, view.loaded_type(index.ty()), &self.bytes[self.span_of(view, index, offset)?]))
    }

    pub fn store(&mut self, view: Element, index: Const, offset: u32, value: Const) -> Result<(), Trap> {
        let span = self.span_of(view, index, offset)?;
        value.write(&mut self.bytes[span]);
        Ok(())
    }

    pub fn fill(&mut self, index: Const, value: Const, count: Const) -> Result<(), Trap> {
        let span = self.span(index.bits(), 0, count.bits())?;
        self.bytes[span].chunks_exact_mut(self.element.size()).for_each(|element| value.write(element));
        Ok(())
    }

    /// Gives the old length, or -1.
    pub fn grow(&mut self, count: Const) -> Const {
        let new_len = self.len.checked_add(count.bits()).filter(|&len| len <= self.max_len);
        match new_len.filter(|&len| self.make_room(len).is_some()) {
            Some(len) => Const::from_bits(Type::I64, std::mem::replace(&mut self.len, len)),
            None => Const::i64(-1),
        }
    }

    /// Takes twice what is needed, or at least an eighth more than it has, so that many small steps cost linear time.
    fn make_room(&mut self, len: u64) -> Option<()> {
        if len * self.element.size() as u64 > self.bytes.len() as u64 {
            let rooms = [2 * len, len.max(self.len + self.len / 8)];
            let mut bytes =
                rooms.into_iter().find_map(|room| zeroed(room.min(self.max_len), self.element))?;
            // Writing only what is not zero leaves untouched the pages that the program has not touched.
            const PAGE: [u8; 4096] = [0; 4096];
            for (new, old) in bytes.chunks_mut(PAGE.len()).zip(self.bytes.chunks(PAGE.len())) {
                if old != PAGE {
                    new[..old.len()].copy_from_slice(old);
                }
            }
            self.bytes = bytes;
        }
        Some(())
    }
}

fn zeroed(len: u64, element: Element) -> Option<Vec<u8>> {
    bytemuck::try_zeroed_vec((len * element.size() as u64).try_into().ok()?).ok()
}
