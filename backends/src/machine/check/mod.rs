//! Checks each schedule and allocation against the function as it was before. Nothing here uses the
//! scheduler's or the allocator's analyses. `Options::verify` turns the checks on.

mod allocation;
mod schedule;
mod verdict;

pub use allocation::check_allocation;
pub use schedule::check_schedule;
pub use verdict::Verdict;
