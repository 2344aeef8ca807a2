//! What Rust programs outside this workspace may use.

use std::fmt;

use anyhow::ensure;
use kir::Program;

use crate::Options;
use crate::registry::{self, Target};

/// Why a program could not be run or translated. A trap is not one of these, but a status.
#[derive(Debug)]
pub struct Error(anyhow::Error);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}

/// Optimises `program` and runs it on `target`, such as `"interp"`, with this process's stdin, stdout
/// and stderr. Gives its exit status, which is 70 after a trap.
///
/// # Errors
/// If the target is unknown, lacks a tool or cannot take the program, or an extern is found nowhere.
pub fn run(program: Program, target: &str) -> Result<u8, Error> {
    with_target(program, target, |target, program, options| {
        ensure!(target.description.run, "the {} target cannot run programs", target.name);
        ensure!(program.entry.is_some(), "the program has no entry point");
        kir_runtime::foreign::resolve(program, &options.links)?;
        target.backend.run(program, options)
    })
}

/// Optimises `program` and gives `target`'s code for it, of a `kind` that `kbackend --emit` takes.
///
/// # Errors
/// If the target is unknown, lacks a tool, cannot take the program or has no such kind.
pub fn emit(program: Program, target: &str, kind: &str) -> Result<Vec<u8>, Error> {
    with_target(program, target, |target, program, options| {
        let has_kind = target.description.emit.iter().any(|known| known == kind);
        ensure!(has_kind, "the {} target cannot emit `{kind}`", target.name);
        target.backend.emit(program, options, kind)
    })
}

fn with_target<T>(
    program: Program,
    name: &str,
    act: impl FnOnce(&Target, &Program, &Options) -> anyhow::Result<T>,
) -> Result<T, Error> {
    let options = Options::default();
    let done =
        registry::find(name).and_then(|target| act(&target, &target.prepare(program, &options)?, &options));
    done.map_err(Error)
}
