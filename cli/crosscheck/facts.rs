//! What a check must know of a program before it runs it. A process of its own finds that out, since a
//! submission can make a front end hang or run out of memory too.

use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use kir::Program;
use kir_backends::Target;
use kir_backends::host::{Limits, MAX_OUTPUT_BYTES};
use serde::{Deserialize, Serialize};

use super::case::as_operand;
use super::{Author, End, Fault, Reason, observe, own_command};
use crate::args::Machine;

#[derive(Serialize, Deserialize)]
pub struct Facts {
    pub has_entry: bool,
    pub author: Author,
    /// Whether it can reach a portable extern.
    pub uses_maths: bool,
    /// The first thing in it that `kir 1` lacks.
    pub beyond_kir_1: Option<String>,
    /// For each target, why it cannot take the program.
    pub refusals: Vec<Option<String>>,
}

impl Facts {
    pub fn of(program: &Program, targets: &[Target]) -> Self {
        let refusal = |target: &Target| target.accepts(program).err().map(|reason| reason.to_string());
        Self {
            has_entry: program.entry.is_some(),
            author: Author::for_runs_of(program),
            uses_maths: program.reachable_externs().into_iter().any(|id| program.externs[id].is_portable()),
            beyond_kir_1: program.feature_beyond_kir_1(),
            refusals: targets.iter().map(refusal).collect(),
        }
    }
}

/// A way to write KIR.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Form {
    #[value(alias = "kir")]
    Text,
    Json,
}

impl Form {
    pub fn print(self, program: &Program) -> String {
        match self {
            Form::Text => program.to_string(),
            Form::Json => kir::json::print(program),
        }
    }

    pub fn suffix(self) -> &'static str {
        match self {
            Form::Text => "kir",
            Form::Json => "json",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Inspector<'a> {
    pub targets: &'a [Target],
    pub machine: &'a Machine,
    pub limits: Limits,
}

impl Inspector<'_> {
    /// Compiles the program at `path`, and writes its KIR to `save`, as JSON if the suffix says so.
    pub fn inspect(&self, path: &Path, save: Option<&Path>) -> Result<Result<Facts, Fault>> {
        let mut command = own_command()?;
        command.arg("inspect").arg(as_operand(path));
        command.args(self.targets.iter().map(|target| format!("--target={}", target.name)));
        command.args(self.machine.links.iter().map(|library| format!("--link={library}")));
        command.args(save.into_iter().flat_map(|save| ["--save".as_ref(), save]));
        // What it writes is ours, and not the program's output.
        let (outcome, _) =
            observe(&mut command, None, Limits { output_bytes: MAX_OUTPUT_BYTES, ..self.limits })?;
        Ok(match &outcome.end {
            End::Exit(0) => {
                Ok(serde_json::from_slice(&outcome.stdout)
                    .context("cannot read what `kir inspect` printed")?)
            }
            End::Failed(said) => Err(Fault::new(Reason::CompileError, "it does not compile", said)),
            end if end.is_limit() => Err(Fault::new(Reason::of(end), format!("compiling it {end}"), "")),
            end => Err(Fault::new(Reason::Crash, format!("compiling it ended with `{end}`"), "")),
        })
    }
}
