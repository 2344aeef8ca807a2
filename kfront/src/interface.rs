//! What every front end takes and gives.

use std::path::{Path, PathBuf};
use std::sync::Arc;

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
    /// Without one, an import is an error.
    pub loader: Option<Loader>,
}

impl Options {
    pub(crate) fn empty_module(&self) -> Builder {
        let mut module = Builder::new();
        self.path.iter().for_each(|path| module.source(path, 1));
        module
    }
}

/// How a front end gets at the files that a program imports. An error is the cause, in words.
#[derive(Clone, Copy, Debug)]
pub struct Loader {
    /// Gives the same for every path of one file.
    pub identify: fn(&Path) -> Result<PathBuf, String>,
    pub read: fn(&Path) -> Result<String, String>,
}

pub struct Compiled {
    /// There is none if a diagnostic is an error, also one of an import.
    pub program: Option<Program>,
    /// Of the text that was given, in order of position.
    pub diagnostics: Vec<Diagnostic>,
    pub imports: Vec<Import>,
}

impl Compiled {
    pub fn of_one_file(program: Option<Program>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { program, diagnostics, imports: Vec::new() }
    }

    pub fn all_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.imports.iter().flat_map(|import| &import.diagnostics).chain(&self.diagnostics)
    }
}

pub struct Import {
    pub file: File,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone)]
pub struct File {
    /// Its path, by way of the file that imports it.
    pub name: String,
    pub text: Arc<str>,
    /// What the program's locations call its line 1.
    pub first_line: u32,
}
