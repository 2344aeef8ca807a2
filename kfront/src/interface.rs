//! What every front end takes and gives.

use kir::builder::Builder;
use kir::{Diagnostic, Program};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name under which locations refer to the text.
    pub path: Option<String>,
    /// Leaves out the `Evaluated to` lines.
    pub quiet: bool,
    /// Exports the functions and leaves out the entry point.
    pub library: bool,
}

impl Options {
    pub(crate) fn empty_module(&self) -> Builder {
        let mut module = Builder::new();
        self.path.iter().for_each(|path| module.source(path, 1));
        module
    }
}

pub struct Compiled {
    /// There is none if a diagnostic is an error.
    pub program: Option<Program>,
    /// In order of position.
    pub diagnostics: Vec<Diagnostic>,
}
