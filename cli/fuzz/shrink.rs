//! Reduces a program that fails, keeping the way and the kind of its failure.

use std::time::{Duration, Instant};

use anyhow::Result;
use kir::ir::{Callee, Function, HostCall};

use super::specimen::{calls_foreign_extern, interpret};
use super::trial::Symptom;
use super::{Failure, Specimen, Trial, Way};
use crate::crosscheck::{End, Outcome, Setting};
use crate::progress;
use crate::source::Language;

const LEAST_FUEL: u64 = 20_000;
/// A candidate may take this many times as long as a run that ends, and then `SLACK` more.
const PATIENCE: u32 = 4;
const SLACK: Duration = Duration::from_millis(500);
/// A pass may be slow or hang on every candidate, and the other cases of a check wait for this one.
const TIME_FOR_A_PASS: Duration = Duration::from_secs(120);

/// What a candidate must have in common with the original before it is tried. The test is made in this
/// process where it can be, since most candidates fail it.
#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    /// The front end refuses the original, or crashes on it.
    Nothing,
    Compiles,
    EndsWithin {
        fuel: u64,
    },
    /// For foreign externs, which may do anything to the process that calls them, and for the host calls that
    /// a run in this process lacks.
    EndsOnReference {
        timeout: Duration,
    },
}

impl Filter {
    /// The strictest that `specimen` passes.
    pub fn fitting(specimen: &Specimen, trial: &Trial) -> Result<Self> {
        let start = Instant::now();
        let end = trial.run(&Way::Run(Setting::reference()), specimen)?.end;
        let timeout = start.elapsed() * PATIENCE + SLACK;
        let compiled = if matches!(end, End::Failed(_)) { None } else { specimen.compile() };
        let Some(program) = compiled else { return Ok(Filter::Nothing) };
        let needs_system = |callee| matches!(callee, Callee::Host(HostCall::Clock | HostCall::Random));
        if calls_foreign_extern(&program)
            || !specimen.grants.is_empty()
            || program.functions.iter().flat_map(Function::callees).any(needs_system)
        {
            return Ok(if end.is_proper() { Filter::EndsOnReference { timeout } } else { Filter::Compiles });
        }
        let deadline = Instant::now() + if end.is_proper() { trial.limits.time } else { SLACK };
        let fuels = std::iter::successors(Some(LEAST_FUEL), |fuel| fuel.checked_mul(2));
        let fuel =
            fuels.take_while(|_| Instant::now() < deadline).find(|&fuel| specimen.expected(fuel).is_some());
        Ok(fuel.map_or(Filter::Compiles, |fuel| Filter::EndsWithin { fuel: 2 * fuel }))
    }

    /// What `specimen` must give, if this filter can tell.
    pub fn expected(self, specimen: &Specimen, trial: &Trial) -> Result<Option<Outcome>> {
        Ok(match self {
            Filter::Nothing | Filter::Compiles => None,
            Filter::EndsWithin { fuel } => specimen.expected(fuel),
            Filter::EndsOnReference { timeout } if specimen.compile().is_some() => {
                let run = || trial.within(timeout).run(&Way::Run(Setting::reference()), specimen);
                let outcome = run()?;
                // One that shows the clock disagrees with every other run.
                (outcome.end.is_proper() && outcome == run()?).then_some(outcome)
            }
            Filter::EndsOnReference { .. } => None,
        })
    }

    /// How `candidate` fails, if it passes the filter and fails as the original did.
    fn fails_alike(self, candidate: &Specimen, original: &Failure, trial: &Trial) -> Result<Option<Failure>> {
        let expected = self.expected(candidate, trial)?;
        let passes = match self {
            Filter::Nothing => true,
            Filter::Compiles => candidate.compile().is_some(),
            Filter::EndsWithin { fuel } if original.symptom == Symptom::WrongResult => {
                expected.is_some() && !candidate.shows_nan_bits(fuel)
            }
            Filter::EndsWithin { .. } | Filter::EndsOnReference { .. } => expected.is_some(),
        };
        let failure = if passes { trial.check(&original.way, candidate, expected.as_ref())? } else { None };
        Ok(failure.filter(|failure| failure.symptom == original.symptom))
    }
}

/// Gives the smallest program found and how it fails, which may be what was given.
pub fn shrink(
    original: Specimen,
    failure: Failure,
    filter: Filter,
    trial: &Trial,
) -> Result<(Specimen, Failure)> {
    let spinner =
        progress::spinner().with_message(format!("reducing: {} lines", original.text.lines().count()));
    let hasty = trial.within(candidate_timeout(&original, &failure, trial)?);
    let (mut kept, mut error) = (Vec::new(), None);
    let start = Instant::now();
    reduce(&original, filter, &mut |candidate| {
        if error.is_some() || matches!(failure.way, Way::Pass(_)) && start.elapsed() > TIME_FOR_A_PASS {
            return false;
        }
        match filter.fails_alike(candidate, &failure, &hasty) {
            Ok(Some(_)) => {
                spinner.set_message(format!("reducing: {} lines", candidate.text.lines().count()));
                kept.push(candidate.clone());
                return true;
            }
            Ok(None) => {}
            Err(found) => error = Some(found),
        }
        false
    });
    error.map_or(Ok(()), Err)?;

    // With the full time limit, since on a busy machine a candidate may only have seemed to hang.
    for candidate in kept.into_iter().rev() {
        if let Some(confirmed) = filter.fails_alike(&candidate, &failure, trial)? {
            return Ok((candidate, confirmed));
        }
    }
    Ok((original, failure))
}

/// Offers `keeps` ever smaller programs, and then less input.
fn reduce(original: &Specimen, filter: Filter, keeps: &mut dyn FnMut(&Specimen) -> bool) {
    let mut keeps_text = |text: &str| keeps(&Specimen { text: text.into(), ..original.clone() });
    let program = |specimen: &Specimen| if filter == Filter::Nothing { None } else { specimen.compile() };
    let text = match (original.language, program(original)) {
        (Language::Kal, _) => kfuzz::reduce::kaleidoscope(&original.text, &mut keeps_text),
        (Language::Kir, Some(program)) => kfuzz::reduce::kir(&program, kir::text::print, &mut keeps_text),
        (Language::Json, Some(program)) => kfuzz::reduce::kir(&program, kir::json::print, &mut keeps_text),
        (Language::Wat, Some(_)) => kfuzz::reduce::wasm(&original.text, &mut keeps_text),
        (Language::Kir | Language::Json | Language::Eir | Language::Wasm | Language::Wat, _) => {
            kfuzz::reduce::lines(&original.text, &mut keeps_text)
        }
    };
    let best = Specimen { text, ..original.clone() };
    let reads = match (filter, program(&best)) {
        (Filter::EndsWithin { fuel }, Some(program)) => {
            interpret(&program, &best.input, fuel).map(|(_, conduct)| conduct.reads)
        }
        _ => None,
    };
    for length in [0].into_iter().chain(reads).filter(|&length| length < best.input.len()) {
        if keeps(&Specimen { input: best.input[..length].into(), ..best.clone() }) {
            break;
        }
    }
}

/// Waiting out the full time limit for every candidate that hangs would take hours.
fn candidate_timeout(original: &Specimen, failure: &Failure, trial: &Trial) -> Result<Duration> {
    let text = "kir 1\nentry @main\nfunc @main() {\n  return\n}\n".into();
    let trivial = Specimen::new(Language::Kir, text, Vec::new());
    let one_that_ends = match (&failure.symptom, &failure.way) {
        (Symptom::Endless, Way::Command(_)) => return Ok(trial.limits.time),
        (Symptom::Endless, _) => &trivial,
        _ => original,
    };
    let start = Instant::now();
    trial.check(&failure.way, one_that_ends, None)?;
    Ok((start.elapsed() * PATIENCE + SLACK).min(trial.limits.time))
}
