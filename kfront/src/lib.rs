//! Front ends: source text in, verified KIR out.

#[doc(hidden)]
pub mod eir;
#[doc(hidden)]
pub mod kaleidoscope;

use kir::{Diagnostic, Program};

#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name under which locations refer to the text.
    pub path: Option<String>,
    /// Leaves out the `Evaluated to` lines.
    pub quiet: bool,
    /// Exports the functions and leaves out the entry point.
    pub library: bool,
}

#[doc(hidden)]
pub struct Compiled {
    /// There is none if a diagnostic is an error.
    pub program: Option<Program>,
    /// In order of position.
    pub diagnostics: Vec<Diagnostic>,
}
