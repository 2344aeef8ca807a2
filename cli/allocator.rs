//! The commands' allocator. Compiling makes many small, short-lived blocks, and mimalloc takes a fifth off its
//! time. Large blocks, such as a running program's arrays, stay with the C library: it grows them without a
//! copy, gives them back at once, and reserves no spare addresses for `ulimit -v` to count.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const MAX_SMALL_BYTES: usize = 8 << 10;
/// How many addresses mimalloc takes at a time. Its default is a gibibyte, all of which `ulimit -v` counts.
const ARENA_KIB: libc::c_long = 32 << 10;

struct BySize;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

/// Rust's start-up code allocates before `main` runs, so the setting is made by a constructor.
#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing of Rust's runtime.
#[unsafe(link_section = ".init_array")]
static CONFIGURE: extern "C" fn() = {
    extern "C" fn configure() {
        mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, ARENA_KIB);
    }
    configure
};

fn is_small(size: usize) -> bool {
    size <= MAX_SMALL_BYTES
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
