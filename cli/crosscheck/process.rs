//! Runs one command within limits, and records what it wrote, how it ended and what it used.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use kir_backends::host::{self, Captured, Cost, Limits, Role, Scratch};

use super::{Author, End, Outcome};
use crate::exit::FAILURE_MARK;

/// Runs `command` with the file `input`, or nothing, as its stdin.
pub fn observe(command: &mut Command, input: Option<&Path>, limits: Limits) -> Result<(Outcome, Cost)> {
    observe_by(command, input, limits, Author::Toolchain)
}

/// As [`observe`], where what is on stderr may be the program's.
pub(super) fn observe_by(
    command: &mut Command,
    input: Option<&Path>,
    limits: Limits,
    author: Author,
) -> Result<(Outcome, Cost)> {
    let (Captured { stdout, stderr, end, cost }, is_marked) = confined(command, input, limits)?;
    let author = if is_marked { Author::Toolchain } else { author };
    let end =
        end.map_or_else(End::Stopped, |status| End::of(status, &String::from_utf8_lossy(&stderr), author));
    Ok((Outcome { stdout: stdout.into(), end }, cost))
}

/// Also gives whether one of our commands has marked a failure of its own.
pub(super) fn confined(
    command: &mut Command,
    input: Option<&Path>,
    limits: Limits,
) -> Result<(Captured, bool)> {
    let stdin = match input {
        Some(path) => File::open(path).with_context(|| format!("cannot read {}", path.display()))?.into(),
        None => Stdio::null(),
    };
    // Whatever a killed command leaves behind goes with this folder.
    let scratch = Scratch::new()?;
    let mark = scratch.join("failed");
    command.stdin(stdin).env("TMPDIR", scratch.path()).env("NO_COLOR", "1").env(FAILURE_MARK, &mark);
    Ok((host::capture(command, Role::Trial, limits)?, mark.exists()))
}
