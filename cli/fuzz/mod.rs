//! What `kir fuzz` and `kir reduce` share: running generated programs, and shrinking one that fails.

mod batch;
mod shrink;
mod specimen;
mod trial;

pub use batch::{Batch, Finding, Kind};
pub use shrink::{Filter, shrink};
pub use specimen::Specimen;
pub use trial::{Failure, Trial, Way};
