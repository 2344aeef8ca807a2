//! Scratch folders and child processes, of which nothing is left after an error or Ctrl-C.

mod capture;
mod cleanup;
mod cross;
mod orphans;
mod process;
mod scratch;
mod stream;

pub use capture::{Captured, Cost, Cut, MAX_OUTPUT_MIB, capture};
pub(crate) use cleanup::sweeping_orphans;
pub use cleanup::{Role, survive_interrupts, was_interrupted};
pub use orphans::own_all_children;
pub use process::{c_compiler, run_attached};
pub use process::{find_tool, run_tool_within};
pub(crate) use process::{run_tool, write_executable};
pub use scratch::{Scratch, cannot_write};
pub use stream::Blocking;
