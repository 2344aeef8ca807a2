//! Front ends: source text in, verified KIR out. They use only what `kir` documents, as one from outside
//! would. This crate serves `kir-driver` and promises nothing to others.

#![doc(hidden)]

pub mod eir;
mod interface;
pub mod kaleidoscope;
pub mod wasm;

pub use interface::{Compiled, File, Import, Loader, Options};
