//! The commands: arguments, files, processes and reports. This library serves the executables alone.

#![doc(hidden)]

mod allocator;
mod args;
mod check;
pub mod commands;
mod compare;
mod crosscheck;
mod destination;
mod exit;
mod fuzz;
mod grants;
mod output;
mod parallel;
mod progress;
mod repl;
mod report;
mod source;
mod toolchain;

pub use args::Code;
pub use exit::main_with;
