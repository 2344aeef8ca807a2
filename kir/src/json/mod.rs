//! KIR as JSON, for passes and backends in other languages. It holds all that the text format does.
//!
//! `shape` declares the objects, `print` writes a module, and `parse`, `body` and `scope` read one.
//! `docs/json.md` is the manual.

mod body;
mod parse;
mod print;
mod scope;
mod shape;

pub use parse::parse;
pub use print::print;
