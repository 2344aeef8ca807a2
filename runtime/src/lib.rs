//! What a running KIR program needs. This crate serves `kir-backends` and offers nothing of its own.

#![doc(hidden)]

mod ending;
pub mod foreign;
mod io;
pub mod lua;
pub mod wasm;

pub use ending::{Ending, FAILURE_STATUS, TRAP_STATUS};
pub use io::Io;

pub const C_PRELUDE: &str = include_str!("../c/prelude.c");
pub const LLVM_PRELUDE: &str = include_str!("../llvm/prelude.ll");
