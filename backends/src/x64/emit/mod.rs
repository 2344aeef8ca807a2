//! Writes an allocated function as x86 instructions.

mod control;
mod emitter;
mod floats;
mod ints;
mod moves;

pub use control::emit;
pub use emitter::Context;
