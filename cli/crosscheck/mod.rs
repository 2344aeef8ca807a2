//! Runs a program in several ways, each in a process of its own, and says whether they agree.

mod case;
mod change;
mod depth;
mod facts;
mod fault;
mod files;
mod outcome;
mod process;
mod search;
mod stages;
mod standard;
mod verdict;

pub use case::{Case, Setting, own_command, select_targets, shell_words};
pub use change::Change;
pub use depth::ShallowReference;
pub use facts::{Facts, Form, Inspector};
pub use fault::{Fault, Reason};
pub use files::{Files, Folders};
pub use outcome::{Author, End, Outcome};
pub use process::observe;
pub use search::{Found, find_cases};
pub use stages::{FrontEnd, Made, Pass};
pub use standard::{Examiner, Run, Standard, stand_in};
pub use verdict::{Expectation, Verdict};
