//! The commands' allocator. Compiling makes many small, short-lived blocks, and mimalloc takes a fifth off its
//! time. Large blocks, such as a running program's arrays, stay with the C library, which grows them without a
//! copy and gives them back at once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;

use mimalloc::MiMalloc;

/// It is settled at the first allocation, which comes before `main`.
static MAX_SMALL_BYTES: LazyLock<usize> = LazyLock::new(|| {
    // Huge pages would add megabytes to the least memory of a command, and so to what `kir compare` reports.
    mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    // `ulimit -v` would count all the addresses that mimalloc reserves.
    if limit.rlim_cur == libc::RLIM_INFINITY { 8 << 10 } else { 0 }
});

struct BySize;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

#[inline]
fn is_small(size: usize) -> bool {
    size <= *MAX_SMALL_BYTES
}

// SAFETY: callers give a block's size with it, and the size alone chooses the allocator. So each block goes
// back to the one that made it.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: both allocators ask no more than our caller promises.
        unsafe { if is_small(layout.size()) { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        unsafe {
            if is_small(layout.size()) { MiMalloc.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from the allocator that its size chooses.
        unsafe {
            if is_small(layout.size()) {
                MiMalloc.dealloc(block, layout)
            } else {
                System.dealloc(block, layout)
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the block came from the allocator that its size chooses, and our caller promises that the new
        // size makes a valid layout. A new block does not overlap the old, and both hold the bytes copied.
        unsafe {
            if !is_small(layout.size()) && !is_small(new_size) {
                return System.realloc(block, layout, new_size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
