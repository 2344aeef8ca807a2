//! List scheduling (Cooper and Torczon, *Engineering a Compiler*, chapter 12), before allocation.
//!
//! Calls cut a block into *regions*. In each, an instruction is *ready* once all that it depends on is
//! placed. The next one is the ready one that can start first, and of those the one with the longest
//! path of latencies ahead. While the registers are full, one that needs no more of them goes first.
//! The source's order stays unless the new one is faster or spills less, and causes no spills.

mod graph;
mod scheduler;
mod simulation;

pub use graph::Kind;
pub use scheduler::{Observer, Outcome, Region, Scheduler};
pub use simulation::Timeline;
