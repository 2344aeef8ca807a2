//! The commands' allocator. Compiling makes many small, short-lived blocks, and mimalloc takes a fifth off its
//! time. Large blocks, such as a running program's arrays, stay with the C library, which grows them without a
//! copy and gives them back at once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;

use mimalloc::{Arena, MiMalloc, ReserveOptions, sys};

const ARENA_BYTES: usize = 1 << 30;
/// Huge pages spare a large job a tenth of its time. They start only after this, since they would add megabytes
/// to a small job, and so to what `kir compare` reports of every program that it starts.
const SMALL_JOB_BYTES: usize = 4 << 20;

/// It is settled at the first allocation, which comes before `main`.
static MAX_SMALL_BYTES: LazyLock<usize> =
    LazyLock::new(|| if set_up_mimalloc().is_some() { 8 << 10 } else { 0 });

/// Gives `None` under `ulimit -v`, which would count all the addresses that mimalloc reserves.
fn set_up_mimalloc() -> Option<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    (limit.rlim_cur == libc::RLIM_INFINITY).then_some(())?;
    mimalloc::option_set_enabled(sys::mi_option_allow_thp, false);
    // Free blocks are used again, and giving their pages back would slow down the end of every run.
    mimalloc::option_set(sys::mi_option_purge_delay, -1);
    let area =
        Arena::reserve_from_os(ARENA_BYTES, ReserveOptions { commit: true, ..Default::default() })?.area();
    let rest = area.as_ptr().cast::<libc::c_void>().wrapping_byte_add(SMALL_JOB_BYTES);
    // SAFETY: the range is part of the arena, and this advice changes none of its contents.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::madvise(rest, area.len() - SMALL_JOB_BYTES, libc::MADV_HUGEPAGE)
    };
    Some(())
}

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
