//! The checking mode of the reference interpreter.
//!
//! It runs the program as written, and again after each step of the optimiser that changes it. Every
//! run must give the same result, and must bear out all that the analyses claim at that point. So a
//! fault is laid at the door of the first pass after which it shows, even if later passes hide it.

#[cfg(test)]
mod tests;
mod witness;

use anyhow::{Context, Result, bail};
use kir::Program;
use kir::eval::Trap;
use kir::legalise::Takes;
use kir::opt::claims::Claims;
use kir::opt::{Pipeline, Step};
use kir_runtime::{Ending, Io, foreign};

use self::witness::Witness;
use super::plain::{self, Fuel, Observer};
use crate::{Backend, Description, Options};

/// A run after a pass may take this many times the steps of the first, and `SPARE_STEPS` more. Each edge
/// of SSA form costs copies, so it takes more than the same code in register form.
const PATIENCE: u64 = 200;
const SPARE_STEPS: u64 = 100_000;

/// The checking mode as a backend. Like the reference, it takes KIR as it was written.
pub struct Audit;

impl Backend for Audit {
    /// It is not `native`, because the effects of a foreign extern must not happen again for each pass.
    fn describe(&self) -> Result<Description> {
        let summary = "the reference, which checks the program and its analyses after each pass".into();
        Ok(Description { summary, run: true, options: vec!["-O".into()], ..Description::default() })
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(Takes::all())
    }

    fn is_oracle(&self) -> bool {
        true
    }
}

/// Gives the output and the ending of a program with no foreign extern, or else the first fault.
pub fn check(program: &Program, mut pipeline: Pipeline, input: &[u8]) -> Result<(Vec<u8>, Ending)> {
    let mut fuel = Fuel(u64::MAX);
    let expected = capture(program, input, &mut fuel)?;
    let max_steps = (u64::MAX - fuel.0) * PATIENCE + SPARE_STEPS;

    let (mut checked, mut is_first) = (Ok(()), true);
    let observer = &mut |step: Step| {
        if checked.is_ok() && (std::mem::take(&mut is_first) || step.changed) {
            checked = check_claims(step.claims(), input, &expected, max_steps)
                .with_context(|| format!("after `{}`", step.name));
        }
    };
    pipeline.verify = true;
    pipeline.run(program.clone(), Some(observer));
    checked.map(|()| expected)
}

fn check_claims(
    mut claims: Claims,
    input: &[u8],
    expected: &(Vec<u8>, Ending),
    max_steps: u64,
) -> Result<()> {
    let program = Program::made_by("the optimiser", std::mem::take(&mut claims.module));
    let mut witness = Witness::new(&program, &claims, Fuel(max_steps));
    let (stdout, ending) = capture(&program, input, &mut witness)?;
    // How much stack there is, and so how far an endless recursion gets, is up to each run.
    let overflow = Ending::from(Trap::StackOverflow);
    if let Some(falsehood) = witness.falsehood(&ending) {
        bail!("{falsehood}")
    } else if expected.1 == overflow && (stdout.starts_with(&expected.0) || expected.0.starts_with(&stdout)) {
        Ok(())
    } else if stdout != expected.0 {
        bail!("the program prints something else")
    } else if ending != expected.1 {
        bail!("the program ends in another way\nIt ends with {ending:?}, not {:?}.", expected.1)
    } else {
        Ok(())
    }
}

fn capture(program: &Program, input: &[u8], observer: &mut impl Observer) -> Result<(Vec<u8>, Ending)> {
    let (externs, mut stdout) = (foreign::resolve(program, &[])?, Vec::new());
    let ending = plain::run(program, &externs, &mut Io::new(input, &mut stdout), observer);
    Ok((stdout, ending))
}
