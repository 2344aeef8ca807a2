//! Reads a source file, and shows the user what the front end says of it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use kir::{Diagnostic, Program};
use kir_backends::host::Blocking;
use kir_driver::{Compiled, FrontOptions, MAX_SOURCE_BYTES};
pub use kir_driver::{Language, Source};

use crate::report::{self, Reported};

pub fn read_file(path: &Path, language: Option<Language>) -> Result<Source> {
    let name = path.display().to_string();
    let language = language.or(Language::of(path)).unwrap_or(Language::Kal);
    let open_and_read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read(&name, file, size, language)
    };
    open_and_read().with_context(|| format!("cannot read {name}"))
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
    let compiled = source.compile(FrontOptions::default());
    or_show(source, compiled.program.ok_or(compiled.diagnostics))
}

pub fn shown(source: &Source, compiled: Compiled) -> Result<Program> {
    show(source, &compiled.diagnostics);
    Ok(compiled.program.ok_or(Reported)?)
}

pub fn show(source: &Source, diagnostics: &[Diagnostic]) {
    report::diagnostics(&source.name, &source.text, diagnostics);
}

pub fn or_show<T>(source: &Source, result: Result<T, Vec<Diagnostic>>) -> Result<T> {
    Ok(result.inspect_err(|diagnostics| show(source, diagnostics)).map_err(|_| Reported)?)
}
