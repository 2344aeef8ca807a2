//! Analyses. Each returns a side table, walks graphs without recursion, and takes about linear time.
//!
//! Those of control flow start from a [`Cfg`], which knows only numbered nodes and their edges. So
//! they serve register form, SSA and a backend's machine blocks alike.

mod bits;
mod bounds;
mod calls;
mod cfg;
mod dominators;
mod flow;
mod frontiers;
mod interval;
mod lists;
mod liveness;
mod loops;
mod moves;
mod ranges;
mod references;
mod sparse_set;
#[cfg(test)]
mod tests;

pub use bits::{ANY_BITS, const_bits, element_bits};
pub(crate) use bits::{binary_bits, unary_bits};
pub use calls::{CallGraph, Components};
pub use cfg::Cfg;
pub(crate) use cfg::walk;
pub use dominators::Dominators;
pub use flow::Flow;
pub use frontiers::Frontiers;
pub(crate) use interval::Interval;
pub use lists::Lists;
pub use liveness::{Accesses, Liveness};
pub use loops::{Loop, LoopId, Loops};
pub use moves::sequence_moves;
pub use ranges::Ranges;
pub(crate) use references::referenced_among;
pub use references::{References, referenced};
pub use sparse_set::SparseSet;
