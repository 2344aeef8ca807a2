//! Scratch folders and child processes, of which nothing is left after an error or Ctrl-C.

mod capture;
mod cleanup;
mod cross;
mod family;
mod limits;
mod orphans;
mod process;
mod scratch;
mod spool;
mod stream;

pub use capture::{Captured, Cost, capture};
pub(crate) use cleanup::sweeping_orphans;
pub use cleanup::{Role, survive_interrupts, was_interrupted};
pub use limits::{Cut, Limits, MAX_OUTPUT_BYTES};
pub use orphans::own_all_children;
pub use process::{c_compiler, run_attached};
pub use process::{find_tool, run_tool_within};
pub(crate) use process::{run_tool, write_executable};
pub use scratch::{Scratch, cannot_write};
pub use stream::Blocking;
