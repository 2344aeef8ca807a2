//! Our own x86-64 backend, for Linux: what `machine` needs to know of this processor.
//! `docs/x64.md` takes a function through the steps.
//!
//! | Part | Modules |
//! | --- | --- |
//! | Operations, and the tiles that choose them | `op`, `tiles`, `sequences` |
//! | Registers, the ABI and latencies | `registers`, `processor` |
//! | Encoding | `emit`, `assemble` |
//! | The code around a module's functions | `runtime`, `symbols` |
//!
//! `compile` puts a module through all of that, for `backend` and `hosted`.

mod assemble;
mod backend;
mod compile;
mod emit;
#[cfg(unix)]
mod hosted;
mod op;
mod processor;
mod registers;
mod runtime;
mod sequences;
mod symbols;
mod tiles;

pub(crate) use backend::{IS_HOST, X64};
pub use compile::views;
