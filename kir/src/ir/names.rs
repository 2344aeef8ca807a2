//! Names, and how to make them unique. The verifier keeps every name within `[A-Za-z0-9_.]`, so
//! generated code can hold one without quoting.

use compact_str::{CompactString, format_compact};
use rustc_hash::FxHashMap;

pub type Name = CompactString;

/// Starts the name of each item that the library or the legaliser adds to a module.
pub const ADDED_PREFIX: &str = "kir.";

pub const fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

/// Hands out distinct names: `x`, then `x.1`, `x.2` and so on.
#[derive(Debug)]
pub struct Uniquer {
    separator: char,
    last_suffix: FxHashMap<Name, u32>,
}

impl Uniquer {
    pub fn new(separator: char) -> Self {
        Self { separator, last_suffix: FxHashMap::default() }
    }

    pub fn claim(&mut self, wanted: &str) -> Name {
        let mut name = Name::new(wanted);
        if let Some(&(mut suffix)) = self.last_suffix.get(wanted) {
            while self.last_suffix.contains_key(&name) {
                suffix += 1;
                name = format_compact!("{wanted}{}{suffix}", self.separator);
            }
            self.last_suffix.insert(wanted.into(), suffix);
        }
        self.last_suffix.insert(name.clone(), 0);
        name
    }

    /// Forgets every name. A large table is dropped, since clearing it would tax each later use.
    pub(super) fn reset(&mut self) {
        self.last_suffix.clear();
        self.last_suffix.shrink_to(64);
    }
}
