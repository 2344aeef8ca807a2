//! What a running KIR program needs. This crate serves `kir-backends` and offers nothing of its own.

#![doc(hidden)]

mod buffering;
#[cfg(unix)]
mod descriptors;
mod ending;
pub mod foreign;
pub mod go;
pub mod host;
mod io;
pub mod java;
pub mod js;
pub mod lua;
pub mod preludes;
pub mod python;
#[cfg(unix)]
mod stdout;
pub mod wasm;

pub use buffering::{BUFFER_BYTES, GRACE_SECONDS, MAX_HANDED_OVER};
pub use ending::{Ending, FAILURE_STATUS, TRAP_STATUS};
pub use io::{Io, MAX_NUMBER_BYTES};
