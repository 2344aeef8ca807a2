//! What `kir fuzz` and `kir reduce` share: running generated programs, and shrinking one that fails.

mod batch;
mod bundles;
mod engine;
mod origin;
mod reduced;
mod shrink;
mod specimen;
mod trial;

pub use batch::{Agreement, Batch, Finding, Verdict};
pub use origin::{Kind, Originals};
pub use reduced::{Reduced, save_reduced};
pub use shrink::{Filter, shrink};
pub use specimen::Specimen;
pub use trial::{Failure, Trial, Way};
