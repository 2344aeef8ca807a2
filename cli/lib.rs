//! The commands: arguments, files, processes and reports. This library serves the executables alone.

#![doc(hidden)]

mod args;
pub mod commands;
mod exit;
mod output;
mod report;
mod source;
mod toolchain;

pub use exit::main_with;
