//! Scratch folders and child processes, of which nothing is left after an error or Ctrl-C.

mod cleanup;
mod process;
mod scratch;

pub use cleanup::{Supervised, survive_interrupts, was_interrupted};
pub use process::{c_compiler, find_tool, link_arguments, run_attached, run_tool, write_script};
pub use scratch::Scratch;
