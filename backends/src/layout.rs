//! What the code of a library and its glue agree on.

use kir::ir::{ArrayId, Function, GlobalId, IndexVec, Module};

use crate::storage::Storage;

const WORD: u32 = 8;

/// A block starts with a word for each global, and two for each array that can grow. The arrays follow.
pub struct Layout {
    /// Starts each symbol that the code and the glue share, and differs between libraries.
    pub prefix: String,
    pub(crate) storage: Storage,
    headers: IndexVec<ArrayId, u32>,
}

impl Layout {
    /// The thread-local `call` has the block's address, and after it the least that the stack pointer may be.
    pub const STACK_LIMIT: u32 = WORD;

    pub(crate) fn new(module: &Module, prefix: String) -> Self {
        let mut end = WORD * module.globals.len() as u32;
        let headers = module.arrays.iter().map(|array| {
            let header = end;
            end += if array.can_grow() { 2 * WORD } else { 0 };
            header
        });
        let headers = headers.collect();
        Self { prefix, storage: Storage::new(module, end, None), headers }
    }

    /// One that is `per_thread` does not lie there, but in the code's own storage.
    pub fn global(&self, id: GlobalId) -> u32 {
        WORD * id.raw()
    }

    /// Of an array that can grow.
    pub fn length(&self, id: ArrayId) -> u32 {
        self.headers[id]
    }

    /// Where the elements are, unless they lie apart from the block.
    pub fn elements(&self, id: ArrayId) -> Option<u32> {
        self.storage.offset(id).map(i32::cast_unsigned)
    }

    /// Where the address of the elements is, if they do.
    pub fn start(&self, id: ArrayId) -> u32 {
        self.headers[id] + WORD
    }

    pub fn symbol(&self, name: &str) -> String {
        [&self.prefix, name].concat()
    }
}

/// Whether the function has to trap if the stack is past its limit. There is room below that for one that calls
/// nothing.
pub fn checks_stack(function: &Function) -> bool {
    function.calls().next().is_some()
}
