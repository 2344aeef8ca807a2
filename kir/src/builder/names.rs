//! Names for a module's items, which must be distinct. Those of registers and labels may repeat.

use crate::ir::Uniquer;

/// Hands out distinct names: `x`, then `x.1`, `x.2` and so on.
pub struct Names(Uniquer);

impl Default for Names {
    fn default() -> Self {
        Self(Uniquer::new('.'))
    }
}

impl Names {
    /// `wanted`, with a number after it if it has been handed out before.
    pub fn claim(&mut self, wanted: &str) -> String {
        self.0.claim(wanted).into()
    }
}
