//! What Rust programs outside this workspace may use.

use std::fmt;

use kir::Program;

use crate::{Options, registry};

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
#[cfg(unix)]
pub fn run(program: Program, target: &str) -> Result<u8, Error> {
    registry::find(target).and_then(|target| target.run(program, &Options::default())).map_err(Error)
}

/// Optimises `program` and gives `target`'s code for it, of a `kind` that `kbackend --emit` takes.
///
/// # Errors
/// If the target is unknown, lacks a tool, cannot take the program or has no such kind.
pub fn emit(program: Program, target: &str, kind: &str) -> Result<Vec<u8>, Error> {
    registry::find(target).and_then(|target| target.emit(program, &Options::default(), kind)).map_err(Error)
}
