//! What each step did, as data. `--emit` writes it as text, and `kir explain` draws it.
//!
//! A value has the same name in every view and in the comments of the assembly.

mod steps;
mod text;

pub use steps::*;
pub use text::{KINDS, line, of_own_functions, text};
