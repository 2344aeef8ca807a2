//! Checks each schedule and allocation against the function as it was selected. Nothing here uses
//! the scheduler's or the allocator's analyses. `Options::verify` turns the checks on.

mod allocation;
mod schedule;
#[cfg(test)]
mod tests;

pub use allocation::check_allocation;
pub use schedule::check_schedule;

/// What is wrong.
pub type Verdict = Result<(), String>;
