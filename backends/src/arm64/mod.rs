//! Our own ARM64 backend, for Linux: what `machine` needs to know of this processor. It needs no more than ARMv8.0.
//!
//! | Part | Modules |
//! | --- | --- |
//! | Operations, and the tiles that choose them | `op`, `tiles`, `sequences` |
//! | Registers, the ABI and latencies | `registers`, `processor` |
//! | Encoding | `emit`, `operations`, `routines`, `assemble` |

mod assemble;
mod emit;
mod op;
mod operations;
mod processor;
mod registers;
mod routines;
mod sequences;
mod target;
mod tiles;

pub use processor::Processor;
