//! Loads an image into this process. No page is ever writable and executable at once.
//!
//! Loading is safe, whatever the image holds. Calling into it is not, and is left to whoever made it.

use std::ffi::CString;
use std::io;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use index_vec::IndexVec;
use memmap2::MmapMut;

use super::image::{Image, Import, Label, Linkage, Section, Symbol};

/// A multiple of the size of a page on every Linux.
const PAGE_SIZE: usize = 1 << 16;

/// The code stays as long as this does.
pub struct Loaded {
    /// Part of it is no longer writable, so it is never used as a slice again.
    memory: MmapMut,
    offsets: IndexVec<Label, usize>,
}

impl Loaded {
    /// `find_extern` gives the address of each extern that the program can reach.
    pub fn new(image: &Image, find_extern: impl Fn(&str) -> Option<usize>) -> Result<Self> {
        // One mapping keeps everything within reach of 32 bits: the text, the constants and after them
        // the addresses of the imports, and the variables.
        let is_import = |(_, symbol): &(Label, &Symbol)| matches!(symbol.linkage, Linkage::Imported(_));
        let imports: Vec<_> = image.symbols.iter_enumerated().filter(is_import).collect();
        let constants = image.size(Section::Text).next_multiple_of(PAGE_SIZE);
        let addresses = (constants + image.size(Section::ReadOnly)).next_multiple_of(8);
        let data = (addresses + 8 * imports.len()).next_multiple_of(PAGE_SIZE);
        let zeros = (data + image.size(Section::Data)).next_multiple_of(Section::ALIGNMENT);
        let start = |section: Section| [0, constants, data, zeros][section as usize];
        let mut memory = MmapMut::map_anon(zeros + image.zeros).context("no memory for the code")?;

        let mut write = |offset: usize, bytes: &[u8]| memory[offset..][..bytes.len()].copy_from_slice(bytes);
        for section in [Section::Text, Section::ReadOnly, Section::Data] {
            write(start(section), &image.bytes[section as usize]);
        }
        let offset = |symbol: &Symbol| symbol.place.map_or(0, |(section, offset)| start(section) + offset);
        let mut offsets: IndexVec<Label, usize> = image.symbols.iter().map(offset).collect();
        for ((label, Symbol { name, linkage, .. }), offset) in
            imports.into_iter().zip((addresses..).step_by(8))
        {
            let address = match linkage {
                Linkage::Imported(Import::C) => c_symbol(name),
                Linkage::Imported(Import::UnreachableExtern) => Some(0),
                _ => find_extern(name),
            };
            write(offset, &address.with_context(|| format!("cannot find `{name}`"))?.to_le_bytes());
            offsets[label] = offset;
        }
        for relocation in &image.relocations {
            let place = start(relocation.section) + relocation.offset;
            let target = offsets[relocation.target] as i64 + i64::from(relocation.addend);
            match relocation.field {
                Some(field) => field.fill_in(&mut memory, place, target).context("the code is too large")?,
                None => memory[place..][..8].copy_from_slice(&(target - place as i64).to_le_bytes()),
            }
        }
        forget_old_instructions(&mut memory[..image.size(Section::Text)]);
        let mut loaded = Self { memory, offsets };
        loaded.protect(0..constants, libc::PROT_READ | libc::PROT_EXEC)?;
        loaded.protect(constants..data, libc::PROT_READ)?;
        Ok(loaded)
    }

    pub fn address(&self, label: Label) -> *const u8 {
        self.memory.as_ptr().wrapping_add(self.offsets[label])
    }

    fn protect(&mut self, pages: Range<usize>, access: i32) -> Result<()> {
        let start = self.memory.as_mut_ptr().wrapping_add(pages.start);
        // SAFETY: these are whole pages of our own mapping, and no Rust code reads or writes them afterwards.
        let failed = unsafe { libc::mprotect(start.cast(), pages.len(), access) } != 0;
        ensure!(
            !failed,
            "cannot make the code executable: {}; try --target interp",
            io::Error::last_os_error()
        );
        Ok(())
    }
}

/// An ARM processor fetches instructions through a cache that does not see what is stored as data.
fn forget_old_instructions(_code: &mut [u8]) {
    #[cfg(all(target_arch = "aarch64", target_os = "linux"))]
    {
        unsafe extern "C" {
            fn __clear_cache(start: *mut u8, end: *mut u8);
        }
        let Range { start, end } = _code.as_mut_ptr_range();
        // SAFETY: the range is mapped, and the compiler's runtime changes none of its bytes.
        unsafe { __clear_cache(start, end) }
    }
}

/// The address of something in the C library, which was loaded before any library of the user's.
fn c_symbol(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends in a NUL, and the address is only handed on.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}
