//! The grammar of expressions and statements, as nom parsers over tokens. `docs/language.md` has it whole, and each
//! file here its part.
//!
//! A token or two decide each choice, so nothing is parsed twice. The input always ends in a token that no rule takes.
//! Chains of operators and of `else if` are loops, and so do not count as nesting.

mod blocks;
mod control;
mod expressions;
mod layout;
mod mistakes;
mod state;
mod tokens;

pub use blocks::Statement;
pub use layout::{suspect_indentation, suspect_missing_operator};
pub use mistakes::explain;
pub use state::{Grammar, Vocabulary};
pub use tokens::{Cause, Parsed, Tokens, name, stuck, token};
