//! Runs one command under a time limit, and records what it wrote, how it ended and what it used.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use kir_backends::host::{self, Captured, Cost, Cut, Role, Scratch};

use super::{Author, End, Outcome};
use crate::exit::FAILURE_MARK;

/// Runs `command` with the file `input`, or nothing, as its stdin.
pub fn observe(command: &mut Command, input: Option<&Path>, timeout: Duration) -> Result<(Outcome, Cost)> {
    observe_by(command, input, timeout, Author::Toolchain)
}

/// As [`observe`], where what is on stderr may be the program's.
pub(super) fn observe_by(
    command: &mut Command,
    input: Option<&Path>,
    timeout: Duration,
    author: Author,
) -> Result<(Outcome, Cost)> {
    let stdin = match input {
        Some(path) => File::open(path).with_context(|| format!("cannot read {}", path.display()))?.into(),
        None => Stdio::null(),
    };
    // Whatever a killed command leaves behind goes with this folder.
    let scratch = Scratch::new()?;
    let mark = scratch.join("failed");
    command.stdin(stdin).env("TMPDIR", scratch.path()).env("NO_COLOR", "1").env(FAILURE_MARK, &mark);
    let Captured { stdout, stderr, end, cost } = host::capture(command, Role::Trial, Some(timeout))?;
    let author = if mark.exists() { Author::Toolchain } else { author };
    let end = match end {
        Ok(status) => End::of(status, &String::from_utf8_lossy(&stderr), author),
        Err(Cut::TimedOut) => End::TimedOut,
        Err(Cut::TooMuchOutput) => End::TooMuchOutput,
    };
    Ok((Outcome { stdout, end }, cost))
}
