//! Writes an allocated function. Blocks, frames, calls and traps are the same on every machine, and are written
//! with the few instructions of an [`Assembler`]. A machine's [`Encoding`] writes its own operations.

mod absent;
mod assembler;
mod calls;
mod control;
mod emitter;
mod lanes;
mod symbols;

pub use assembler::{Assembler, Is, Memory, SystemCall, Value};
pub use control::emit;
pub use emitter::{Context, Emitter, Encoding};
pub use lanes::emit_kernel;
pub use symbols::{ACTION_BYTES, Header, Routine, Symbols, Variable, is_foreign, trap_line};
