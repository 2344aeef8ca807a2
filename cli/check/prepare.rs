//! What is done once for a program, however many cases it has: the front end, and the user's pass.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use kir_backends::host::Scratch;

use crate::crosscheck::{Facts, Fault, FrontEnd, Inspector, Made, Pass};

/// The first case of a program to be examined fills it in.
pub type Preparation = OnceLock<Result<Prepared, Fault>>;

pub struct Prepared {
    /// The program, or the KIR that the user's front end made of it.
    pub path: PathBuf,
    pub facts: Facts,
    /// There is none without a pass, or if the pass does not get the program.
    pub applied: Option<Applied>,
    _front_end_output: Option<Made>,
}

pub struct Applied {
    /// The file that the pass read.
    pub given: PathBuf,
    pub result: Result<Made, Fault>,
    _scratch: Scratch,
}

pub fn prepare(
    program: &Path,
    front_end: Option<&FrontEnd>,
    pass: Option<&Pass>,
    inspector: Inspector,
) -> Result<Result<Prepared, Fault>> {
    let made = match front_end.map(|front_end| front_end.compile(program, inspector)).transpose()?.transpose()
    {
        Ok(made) => made,
        Err(fault) => return Ok(Err(fault)),
    };
    let path = made.as_ref().map_or(program, |made| &made.path).to_owned();
    let scratch = pass.map(|_| Scratch::new()).transpose()?;
    let given = scratch
        .as_ref()
        .zip(pass)
        .map(|(scratch, pass)| scratch.join("given").with_extension(pass.form.suffix()));
    let facts = match inspector.inspect(&path, given.as_deref())? {
        Ok(facts) => facts,
        Err(fault) => return Ok(Err(fault)),
    };
    let feature = facts.beyond_kir_1.as_deref();
    let applied = match (pass, given, scratch) {
        (Some(pass), Some(given), Some(scratch)) if facts.has_entry && pass.refusal(feature).is_none() => {
            Some(Applied { result: pass.apply(&given, feature, inspector)?, given, _scratch: scratch })
        }
        _ => None,
    };
    Ok(Ok(Prepared { path, facts, applied, _front_end_output: made }))
}
