//! The error for a request that makes no sense, whatever the program.

use std::fmt;

/// The commands end with another status after this than after a fault in the program.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}
