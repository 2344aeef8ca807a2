//! The typed indices that name a module's parts.

use index_vec::define_index_type;

/// An index type like those of `define_index_type`, but with an alignment of 1. An operand holds one of
/// these or a constant, and so takes 9 bytes instead of 16.
macro_rules! define_register_type {
    ($(#[$doc:meta])* $Name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(C, packed)]
        pub struct $Name(u32);

        impl $Name {
            #[inline(always)]
            pub const fn new(index: usize) -> Self {
                assert!(index <= u32::MAX as usize, "a function has fewer than 2^32 registers");
                Self(index as u32)
            }

            #[inline(always)]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            #[inline(always)]
            pub const fn raw(self) -> u32 {
                self.0
            }
        }

        impl index_vec::Idx for $Name {
            #[inline(always)]
            fn from_usize(index: usize) -> Self {
                Self::new(index)
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $Name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.raw())
            }
        }
    };
}
pub(crate) use define_register_type;

define_register_type! {
    /// A mutable register of one function.
    Reg, "r"
}

define_index_type! { pub struct BlockId = u32; DEBUG_FORMAT = "b{}"; }
define_index_type! { pub struct FuncId = u32; DEBUG_FORMAT = "f{}"; }
define_index_type! { pub struct ExternId = u32; DEBUG_FORMAT = "e{}"; }
define_index_type! { pub struct GlobalId = u32; DEBUG_FORMAT = "g{}"; }
define_index_type! { pub struct ArrayId = u32; DEBUG_FORMAT = "a{}"; }

impl BlockId {
    /// Where a call starts. It may be jumped to like any other block.
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);
}

/// Something that a module declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Func(FuncId),
    Extern(ExternId),
    Global(GlobalId),
    Array(ArrayId),
}

/// Where an instruction or an initial value names an [`Item`], so that it can be renumbered.
pub enum ItemMut<'a> {
    Func(&'a mut FuncId),
    Extern(&'a mut ExternId),
    Global(&'a mut GlobalId),
    Array(&'a mut ArrayId),
}
