//! Reads a source file, and shows the user what the front end says of it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use kir::{Diagnostic, Program};
use kir_backends::host::Blocking;
use kir_driver::{Compiled, FrontOptions, Loader, MAX_SOURCE_BYTES};
pub use kir_driver::{Language, Source};

use crate::report::{self, Reported};

pub fn read_file(path: &Path, language: Option<Language>) -> Result<Source> {
    let language = language.or(Language::of(path)).unwrap_or(Language::Kal);
    open_and_read(path, language).with_context(|| format!("cannot read {}", path.display()))
}

fn open_and_read(path: &Path, language: Language) -> Result<Source> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read(&path.display().to_string(), file, size, language)
}

/// Those of a program that imports from the file system.
pub fn options() -> FrontOptions {
    let loader = Loader {
        identify: |path| path.canonicalize().map_err(|error| error.to_string()),
        read: |path| match Language::of(path) {
            // A pipe or a terminal could keep the compiler waiting.
            _ if !path.is_file() => Err("it is not a regular file".into()),
            None | Some(Language::Kal) => open_and_read(path, Language::Kal)
                .map(|source| source.text)
                .map_err(|error| error.to_string()),
            Some(_) => Err("it is not Kaleidoscope".into()),
        },
    };
    FrontOptions { loader: Some(loader), ..FrontOptions::default() }
}

pub fn read_stdin(language: Language) -> Result<Source> {
    read("<stdin>", Blocking(io::stdin()), 0, language).context("cannot read stdin")
}

/// A stream may turn out longer than `size`.
fn read(name: &str, reader: impl Read, size: u64, language: Language) -> Result<Source> {
    Source::check_size(size)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    reader.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes)?;
    Source::decode(name, &bytes, language)
}

/// The program, after the user has been shown every diagnostic.
pub fn compile(source: &Source, options: FrontOptions) -> Result<Program> {
    shown(source, source.compile(options))
}

/// As [`compile`], for a command that goes through many programs and shows only errors.
pub fn compile_without_warnings(source: &Source) -> Result<Program> {
    let mut compiled = source.compile(options());
    compiled.program.take().map_or_else(|| shown(source, compiled), Ok)
}

pub fn shown(source: &Source, compiled: Compiled) -> Result<Program> {
    show_all(source, &compiled);
    Ok(compiled.program.ok_or(Reported)?)
}

pub fn show_all(source: &Source, compiled: &Compiled) {
    show_imports(compiled);
    show(source, &compiled.diagnostics);
}

pub fn show_imports(compiled: &Compiled) {
    for import in &compiled.imports {
        report::diagnostics(&import.file.name, &import.file.text, &import.diagnostics);
    }
}

pub fn show(source: &Source, diagnostics: &[Diagnostic]) {
    match source.language {
        Language::Wasm => report::in_binary(&source.name, diagnostics),
        _ => report::diagnostics(&source.name, &source.text, diagnostics),
    }
}
