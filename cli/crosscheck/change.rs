//! The score of a pass.

use std::fmt;
use std::ops::AddAssign;

use kir_backends::interp::Counts;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Change {
    pub before: Counts,
    pub after: Counts,
}

impl AddAssign<&Change> for Change {
    fn add_assign(&mut self, other: &Change) {
        self.before += &other.before;
        self.after += &other.after;
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { before, after } = self;
        let percent = 100.0 * (after.total as f64 - before.total as f64) / before.total.max(1) as f64;
        write!(f, "{} instructions before the pass, {} after ({percent:+.1}%)", before.total, after.total)?;
        write!(f, "; copies {} and {}", before.copies, after.copies)
    }
}
