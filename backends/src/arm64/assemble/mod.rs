//! The assembler: A64's encodings, on top of the machine layer's writer. `tests` compares each with GNU as.

mod assembler;
mod basics;
mod encode;
mod format;
mod immediates;
mod jumps;
mod operand;
#[cfg(all(test, unix))]
mod tests;

pub(super) use assembler::a64;
pub use assembler::{Assembler, access};
pub use encode::Mnemonic;
pub use immediates::{bit_pattern, fits_sum, float_immediate};
pub use jumps::Jump;
pub use operand::{Address, Cond, Kind, Operand, Register, Shift, x};
