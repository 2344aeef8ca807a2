//! What the user is told when a program has nothing to run, or an extern that is found nowhere.

use std::borrow::Cow;
use std::ffi::CString;
use std::path::Path;

use anyhow::{Error, Result, bail};
use kir::ir::{self, Extern, Loc};
use kir::{Diagnostic, Program};
use kir_driver::{Options, Target};
use kir_runtime::foreign::{self, LinkError};

use crate::report::{self, Reported};
use crate::source::{self, Source};

/// Runs the program on our own stdin and stdout, and gives its exit status.
pub fn run(source: &Source, program: Program, target: &Target, options: &Options) -> Result<u8> {
    target.ensure_runs()?;
    if program.entry.is_none() {
        ensure_no_imports(source, &program)?;
        report::note(format!("{}, so there is nothing to run", source.lacks_entry()));
        return Ok(0);
    }
    let origin = origin(source, &program);
    let has_main = program.sources.is_empty() || program.main_source().is_some();
    let main_text = origin.as_ref().filter(|_| has_main).map(|origin| origin.text.clone());
    let others = program.sources.iter().skip(usize::from(program.main_source().is_some()));
    let other_texts = others.map(|other| Some(read_named(&other.path)?.text));
    let source_texts = [main_text].into_iter().chain(other_texts).collect();
    let options = Options { source_texts, ..options.clone() };
    let sources = program.sources.clone();
    target.run(program, &options).map_err(|error| place_missing_externs(origin.as_deref(), &sources, error))
}

fn ensure_no_imports(source: &Source, program: &Program) -> Result<()> {
    let Some((_, import)) = program.imports().next() else { return Ok(()) };
    bail!(
        "{}, and nothing supplies its import {import}; `kir build --lib` leaves that to the caller",
        source.lacks_entry()
    )
}

/// The source that the program's locations refer to, if it can be found. For KIR from a pipe or a file,
/// that is the source that it was made from.
pub fn origin<'s>(source: &'s Source, program: &Program) -> Option<Cow<'s, Source>> {
    match program.main_source().filter(|&path| path != source.name) {
        Some(path) => read_named(path).map(Cow::Owned),
        None => Some(Cow::Borrowed(source)),
    }
}

/// A file that a program names as one of its sources. It may be gone, or be a pipe that must not be read.
fn read_named(path: &str) -> Option<Source> {
    let path = Path::new(path);
    path.is_file().then(|| source::read_file(path, None).ok())?
}

/// Reports each extern that the program can reach and that is found nowhere, as a run would.
pub fn check_externs(source: &Source, program: &Program, options: &Options) -> Result<()> {
    let found = foreign::resolve(program, &options.links).map(drop);
    found.map_err(|error| {
        place_missing_externs(origin(source, program).as_deref(), &program.sources, error.into())
    })
}

/// As [`check_externs`], for code that the user links. An extern that is found nowhere is theirs to supply,
/// unless the linker would quietly take a function of other types from the C library.
pub fn check_externs_to_emit(
    source: &Source,
    program: &Program,
    target: &Target,
    options: &Options,
) -> Result<()> {
    let mut missing = match target.find_externs(program, &options.links) {
        Err(LinkError::NotFound(missing)) => missing,
        other => return Ok(other?),
    };
    missing.retain(is_in_c_library);
    if missing.is_empty() {
        return Ok(());
    }
    Err(place_missing_externs(
        origin(source, program).as_deref(),
        &program.sources,
        LinkError::NotFound(missing).into(),
    ))
}

/// If the error is that externs are missing, shows each where it is declared. `sources` are the program's.
pub fn place_missing_externs(origin: Option<&Source>, sources: &[ir::Source], error: Error) -> Error {
    let Some(LinkError::NotFound(missing)) = error.downcast_ref() else { return error };
    for item in missing {
        match sources.iter().rfind(|source| (2..=item.loc.line).contains(&source.first_line)) {
            Some(import) => {
                let loc = Loc { line: item.loc.line + 1 - import.first_line, ..item.loc };
                report_missing(read_named(&import.path).as_ref(), Extern { loc, ..item.clone() });
            }
            None => report_missing(origin, item.clone()),
        }
    }
    Reported.into()
}

/// The maths library counts, since [`foreign::resolve`] has loaded it.
fn is_in_c_library(item: &Extern) -> bool {
    let name = CString::new(item.name.as_bytes()).expect("a name has no NUL");
    // SAFETY: the name ends in a NUL, and the address is only compared.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.is_null()
}

fn report_missing(origin: Option<&Source>, item: Extern) {
    let (name, loc) = (item.name.clone(), item.loc);
    let help = match kfront::kaleidoscope::gives_way_to_extern(&name) {
        true => "Kaleidoscope has its own function of this name, which needs no `extern`; remove this one",
        false => "define it, or name its library with --link",
    };
    let message = if item.is_of_doubles() && is_in_c_library(&item) && !kir::c_names::is_maths(&name) {
        format!(
            "`{name}` in the C or maths library is no maths function of doubles, and no --link library has another"
        )
    } else {
        LinkError::NotFound(vec![item]).to_string()
    };
    match origin.and_then(|origin| Some((origin, origin.offset_of(loc)?))) {
        Some((origin, start)) => {
            let error = Diagnostic::error(start..start + name.len(), message).with_help(help);
            source::show(
                origin,
                &[error.suggesting(&name, kir::ops::PORTABLE_EXTERNS.iter().map(|(name, _)| *name))],
            );
        }
        None => report::error(message),
    }
}
