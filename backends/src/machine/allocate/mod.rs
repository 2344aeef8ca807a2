//! Register allocation by graph colouring.
//!
//! ```text
//! prune -> save around calls -> renumber -> build -> coalesce -> simplify -> select -> done
//!                                             ^------------- spill <-----------'
//! ```
//!
//! Afterwards every register has a colour, and a coalesced copy is one between equal colours. Pruning
//! bounds how many values are live at once, so the graph grows linearly with the function.

mod allocator;
mod calls;
mod colour;
mod graph;
mod liveness;
mod spill;
mod webs;

pub use allocator::{Allocator, Observer, Round};
#[cfg(test)]
pub use colour::{Colouring, colour};
pub use graph::Fate;
#[cfg(test)]
pub use graph::Graph;
pub use liveness::LiveSet;
