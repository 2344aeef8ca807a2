//! Writes an allocated function as x86 instructions.

mod control;
mod emitter;
mod floats;
mod ints;
mod lanes;
mod moves;

pub use control::emit;
pub use emitter::Context;
pub use lanes::emit_kernel;
