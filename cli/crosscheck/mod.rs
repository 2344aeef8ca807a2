//! Runs a program in several ways, each in a process of its own, and says whether they agree.

mod case;
mod outcome;
mod process;
mod verdict;

pub use case::{Case, Setting, own_command, select_targets};
pub use outcome::{End, Outcome};
pub use process::{Usage, observe, parse_seconds};
pub use verdict::{Expectation, Verdict};
