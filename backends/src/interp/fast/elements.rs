//! The memory of an array. It comes from the allocator already zeroed, which costs nothing until it is
//! written, and nothing here writes a zero that the program has not.

use std::ops::Range;

use kir::eval::Trap;
use kir::ir::Array;

const PAGE_BYTES: usize = 4096;

pub struct Elements {
    /// Zero past the array's end.
    room: Box<[u8]>,
    /// How many whole pieces of 1, 2, 4 and 8 bytes the array has, so that no access need work that out.
    counts: [usize; 4],
    max_bytes: u64,
    element_size: usize,
}

impl Elements {
    /// `initial` stands for the array's own. There is none if memory is short.
    pub fn new(array: &Array, initial: &[u8]) -> Option<Self> {
        let element_size = array.element.size();
        let used = usize::try_from(array.len * element_size as u64).ok()?;
        let room = zeroed_but_for(initial, used)?;
        let counts = counts(&room[..used]);
        Some(Self { room, counts, max_bytes: array.max_len * element_size as u64, element_size })
    }

    /// The array in pieces of `SIZE` bytes.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn pieces<const SIZE: usize>(&mut self) -> &mut [[u8; SIZE]] {
        const { assert!(SIZE.is_power_of_two()) };
        // SAFETY: the counts are those of a part of `room`, and are set anew whenever that is replaced.
        unsafe { self.room.as_chunks_mut().0.get_unchecked_mut(..self.counts[SIZE.ilog2() as usize]) }
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> &mut [u8] {
        self.pieces::<1>().as_flattened_mut()
    }

    /// In bytes.
    fn used(&self) -> usize {
        self.counts[0]
    }

    pub fn len(&self) -> u64 {
        (self.used() / self.element_size) as u64
    }

    /// Adds `count` elements, or changes nothing.
    pub fn grow(&mut self, count: u64) -> Option<()> {
        let wanted = count.checked_mul(self.element_size as u64)?.checked_add(self.used() as u64)?;
        let used = usize::try_from(wanted).ok().filter(|_| wanted <= self.max_bytes)?;
        if used > self.room.len() {
            // Room to spare keeps the copying linear. Where memory is short, an eighth more still does.
            let sizes =
                [self.used(), self.used() / 8].map(|more| wanted.max(self.used() as u64 + more as u64));
            let sizes = sizes.into_iter().filter_map(|size| usize::try_from(size.min(self.max_bytes)).ok());
            self.room = sizes.into_iter().find_map(|size| zeroed_but_for(&self.room[..self.used()], size))?;
        }
        self.counts = counts(&self.room[..used]);
        Some(())
    }

    /// The bytes of `count` elements from `index` on.
    pub fn range(&self, index: u64, count: u64) -> Result<Range<usize>, Trap> {
        let end = index.checked_add(count).and_then(|end| end.checked_mul(self.element_size as u64));
        let end = end.filter(|&end| end <= self.used() as u64).ok_or(Trap::IndexOutOfRange)?;
        Ok(index as usize * self.element_size..end as usize)
    }

    pub fn fill(&mut self, index: u64, bits: u64, count: u64) -> Result<(), Trap> {
        fn fill_with<const N: usize>(bytes: &mut [u8], bits: u64) {
            bytes.as_chunks_mut::<N>().0.fill(std::array::from_fn(|index| bits.to_le_bytes()[index]));
        }
        let (range, size) = (self.range(index, count)?, self.element_size);
        let bytes = &mut self.bytes()[range];
        match size {
            1 => bytes.fill(bits as u8),
            2 => fill_with::<2>(bytes, bits),
            4 => fill_with::<4>(bytes, bits),
            _ => fill_with::<8>(bytes, bits),
        }
        Ok(())
    }
}

fn counts(bytes: &[u8]) -> [usize; 4] {
    std::array::from_fn(|power| bytes.len() >> power)
}

/// `size` bytes that start with `contents`.
fn zeroed_but_for(contents: &[u8], size: usize) -> Option<Box<[u8]>> {
    static ZEROS: [u8; PAGE_BYTES] = [0; PAGE_BYTES];
    let mut room = bytemuck::try_zeroed_slice_box(size).ok()?;
    for (to, from) in room[..contents.len()].chunks_mut(PAGE_BYTES).zip(contents.chunks(PAGE_BYTES)) {
        if *from != ZEROS[..from.len()] {
            to.copy_from_slice(from);
        }
    }
    Some(room)
}
