//! Our own x86-64 backend, for Linux: what `machine` needs to know of this processor.
//! `docs/lecture.md` takes a function through the steps.
//!
//! | Part | Modules |
//! | --- | --- |
//! | Operations, and the tiles that choose them | `op`, `tiles`, `sequences` |
//! | Registers, the ABI and latencies | `registers`, `processor` |
//! | Encoding | `emit`, `assemble` |

mod assemble;
mod emit;
mod op;
mod processor;
mod registers;
mod sequences;
mod target;
mod tiles;

pub use processor::Processor;
