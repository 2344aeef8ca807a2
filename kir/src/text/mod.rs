//! The text format: `tokens` and `syntax` read statements, `scope`, `resolve` and `body` bind their names,
//! `infer` finds the types of registers, and `print` writes a module back.

mod body;
pub mod dot;
mod infer;
mod print;
mod resolve;
mod scope;
mod syntax;
mod tokens;

pub use print::{Printer, print, print_function, push_const, write, write_with_one_nan};
pub use syntax::VERSION;

use crate::diagnostic::Diagnostic;
use crate::verify::Program;

/// Reads and verifies KIR text.
///
/// # Errors
/// What is wrong with the text, in order of position.
pub fn parse(text: &str) -> Result<Program, Vec<Diagnostic>> {
    resolve::resolve(text, None)
}

/// As [`parse`], but a text that names no `source` becomes its own: each instruction gets its line in
/// the file at `path`, so that traps, traces and debuggers can point at hand-written KIR.
pub fn parse_file(text: &str, path: &str) -> Result<Program, Vec<Diagnostic>> {
    resolve::resolve(text, Some(path))
}
