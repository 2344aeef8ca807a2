//! Runs one command under a time limit, and records what it wrote, how it ended and what it used.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use kir_backends::host::{self, Captured, Cost, Cut, Role, Scratch};

use super::{End, Outcome};

/// Runs `command` with the file `input`, or nothing, as its stdin.
pub fn observe(command: &mut Command, input: Option<&Path>, timeout: Duration) -> Result<(Outcome, Cost)> {
    let stdin = match input {
        Some(path) => File::open(path).with_context(|| format!("cannot read {}", path.display()))?.into(),
        None => Stdio::null(),
    };
    // Whatever a killed command leaves behind goes with this folder.
    let scratch = Scratch::new()?;
    command.stdin(stdin).env("TMPDIR", scratch.path()).env("NO_COLOR", "1");
    let Captured { stdout, stderr, end, cost } = host::capture(command, Role::Trial, Some(timeout))?;
    let end = match end {
        Ok(status) => End::of(status, &String::from_utf8_lossy(&stderr)),
        Err(Cut::TimedOut) => End::TimedOut,
        Err(Cut::TooMuchOutput) => End::TooMuchOutput,
    };
    Ok((Outcome { stdout, end }, cost))
}
