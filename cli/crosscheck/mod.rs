//! Runs a program in several ways, each in a process of its own, and says whether they agree.

mod case;
mod depth;
mod outcome;
mod process;
mod search;
mod standard;
mod verdict;

pub use case::{Case, Setting, own_command, select_targets};
pub use depth::ShallowReference;
pub use outcome::{Author, End, Outcome};
pub use process::observe;
pub use search::{Found, find_cases};
pub use standard::{Examiner, Run, Standard};
pub use verdict::{Expectation, Verdict};
