//! The assembler: x86's encodings, on top of the machine layer's writer.

mod assembler;
mod basics;
mod format;
mod operand;

pub use assembler::Assembler;
pub(super) use assembler::x86;
pub use format::When;
pub use operand::{Memory, Operand, byte, dword, word};
