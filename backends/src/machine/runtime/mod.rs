//! The runtime: a little code in the instructions that every machine has, the same in memory and in object files.
//!
//! A *program* has `main`, which is in `start` and runs the entry point on a large stack of its own.
//! A *library* has only its `exports`, which run on their caller's stack. `routines` lists the rest.

mod arrays;
mod endings;
mod exports;
mod fence;
mod library;
mod putf;
mod routines;
mod signals;
mod start;
mod streams;
mod system;
mod writing;

#[cfg(unix)]
pub use putf::{FORMAT, format};
pub use start::StackNeeds;
pub use writing::Runtime;
