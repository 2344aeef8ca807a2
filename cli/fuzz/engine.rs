//! Runs generated WebAssembly as it is, on Node's engine, which shares nothing with our front end.

use std::process::Command;

use anyhow::{Context, Result, anyhow};
use kir_backends::host::{self, Scratch};

use crate::crosscheck::{End, Outcome};

const SCRIPT: &str = include_str!("engine.js");

/// What each text gives. An engine has its own words for a trap, so one takes those of the outcome that it comes
/// with, if that is a trap too.
pub fn outcomes(modules: &[(&str, &Outcome)]) -> Result<Vec<Outcome>> {
    let scratch = Scratch::new()?;
    let mut command = Command::new(host::find_tool("node", "nodejs")?);
    command.arg(scratch.write("engine.cjs", SCRIPT)?);
    for (number, (text, _)) in modules.iter().enumerate() {
        let binary = kfront::wasm::encode(text).map_err(|error| anyhow!(error))?;
        command.arg(scratch.write(&format!("{number}.wasm"), binary)?);
    }
    let answer = host::run_tool_within(&mut command, None)?;
    let runs: Vec<(Vec<u8>, Option<String>)> =
        serde_json::from_slice(&answer).context("cannot read what Node printed")?;
    let outcome = |((stdout, trap), (_, ours)): (_, &(_, &Outcome))| {
        let end = match (trap, &ours.end) {
            (None, _) => End::Exit(0),
            (Some(_), End::Trap(_)) => ours.end.clone(),
            (Some(words), _) => End::Trap(words),
        };
        Outcome { stdout: Vec::into(stdout), end }
    };
    Ok(runs.into_iter().zip(modules).map(outcome).collect())
}
