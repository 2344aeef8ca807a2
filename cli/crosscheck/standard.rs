//! What the runs of a case are held to. `docs/commands.md` gives the rules and their reasons.
//!
//! The files beside the program come first, and then the reference. Where the reference runs out of time
//! or of stack, the runs must agree with it as far as it got, and confirm each other from there.

use std::collections::btree_map::{BTreeMap, Entry};
use std::time::Duration;

use anyhow::Result;
use kir_backends::host::Limits;
use kir_backends::registry;

use super::{Case, End, Expectation, Outcome, Setting, Verdict};
use crate::args::Machine;

/// The reference is slow, so it gets longer than this only where the other runs leave a doubt.
const FIRST_TRY: Duration = Duration::from_secs(5);

pub type Run = (Setting, Outcome);

/// A case, and how the runs that judge it are made.
#[derive(Clone, Copy)]
pub struct Examiner<'a> {
    pub case: &'a Case,
    pub machine: &'a Machine,
    pub limits: Limits,
}

pub struct Standard<'a> {
    examiner: Examiner<'a>,
    expected: Expectation,
    reference: Outcome,
    /// Whether the other runs went on past the place where the reference stopped, and are believed.
    outruns_reference: bool,
    /// Whether no second run and no file backs the run that the others are held to.
    is_unconfirmed: bool,
    /// If so, an overflow of the stand-in counts as one of the reference.
    is_modelled_on_stand_in: bool,
    /// What the reference gives with calls limited to each depth.
    shallow_runs: BTreeMap<u32, Outcome>,
}

impl<'a> Examiner<'a> {
    /// The reference's first try, which may go on beside the other runs.
    pub fn try_reference(&self) -> Result<Outcome> {
        self.case.run(
            &Setting::reference(),
            self.machine,
            self.limits.with_time(self.limits.time.min(FIRST_TRY)),
        )
    }

    pub fn standard(self, mut reference: Outcome, runs: &[Run]) -> Result<Standard<'a>> {
        let stand_in_run;
        let mut witnesses: Vec<&Run> = runs.iter().filter(|(_, outcome)| outcome.end.is_proper()).collect();
        let is_open = |witnesses: &[&Run], reference: &Outcome| {
            reference.end.is_timeout()
                && !witnesses.is_empty()
                && self.confirmed(witnesses, reference).is_none()
        };
        if is_open(&witnesses, &reference) && !runs.iter().any(|(setting, _)| is_stand_in(setting)) {
            stand_in_run = (stand_in(), self.case.run(&stand_in(), self.machine, self.limits)?);
            witnesses.extend(stand_in_run.1.end.is_proper().then_some(&stand_in_run));
        }
        if is_open(&witnesses, &reference) && self.limits.time > FIRST_TRY {
            reference = self.case.run(&Setting::reference(), self.machine, self.limits)?;
        }
        witnesses.sort_by_key(|(setting, outcome)| {
            (outcome.end.is_overflow(), !is_stand_in(setting), !setting.is_unoptimised())
        });

        let model = match &reference.end {
            end if end.is_overflow() => self.confirmed(&witnesses, &reference),
            End::Exit(_) | End::Trap(_) => None,
            _ => self.confirmed(&witnesses, &reference).or(witnesses.first().copied()),
        };
        let expected = match model {
            Some((setting, outcome)) => Expectation::like(setting.to_string(), outcome.clone()),
            None => {
                Expectation::like(Setting::reference().to_string(), furthest(&reference, &witnesses).clone())
            }
        };
        // An outside backend is what is being tested, so its levels cannot vouch for each other.
        let is_backed = |(setting, outcome): &Run| {
            witnesses.iter().any(|(other, same)| {
                let is_independent = other.target != setting.target || registry::is_built_in(&other.target);
                other != setting && same == outcome && is_independent
            })
        };
        let is_contested = |(_, outcome): &Run| {
            witnesses.iter().any(|(_, other)| other != outcome && !other.end.is_overflow())
        };
        Ok(Standard {
            examiner: self,
            expected: self.overruled_by_files(expected),
            outruns_reference: model.is_some() && (reference.end.is_proper() || reference.end.is_timeout()),
            is_unconfirmed: model.is_some_and(|model| {
                !self.is_stated(&model.1, &reference) && !is_backed(model) && !is_contested(model)
            }),
            is_modelled_on_stand_in: model.is_some_and(|(setting, _)| is_stand_in(setting)),
            reference,
            shallow_runs: BTreeMap::new(),
        })
    }

    /// A run that came to its end, with a result that can be believed without the reference: the files
    /// state it, or two targets give it. One of the two must be unoptimised, as all share the optimiser.
    fn confirmed<'r>(&self, witnesses: &[&'r Run], reference: &Outcome) -> Option<&'r Run> {
        let is_seconded = |setting: &Setting, outcome: &Outcome| {
            setting.is_unoptimised()
                && witnesses.iter().any(|(other, same)| other.target != setting.target && same == outcome)
        };
        witnesses.iter().copied().find(|(setting, outcome)| {
            !outcome.end.is_overflow()
                && (self.is_stated(outcome, reference) || is_seconded(setting, outcome))
        })
    }

    /// Whether the files state this outcome. Without NAME.end they are taken to mean `exit 0`, unless the
    /// reference printed all of NAME.out and then overflowed.
    fn is_stated(&self, outcome: &Outcome, reference: &Outcome) -> bool {
        let overflows_after_it = reference.end.is_overflow() && reference.stdout == outcome.stdout;
        let ends_as_stated = match &self.case.end {
            Some(end) => outcome.end == *end,
            None => outcome.end == End::Exit(0) && !overflows_after_it,
        };
        ends_as_stated && self.case.stdout.as_ref() == Some(&outcome.stdout)
    }

    fn overruled_by_files(&self, mut expected: Expectation) -> Expectation {
        let file = |suffix| self.case.files.name_of(suffix);
        if let Some(stdout) = &self.case.stdout {
            (expected.outcome.stdout, expected.stdout_from) = (stdout.clone(), file("out"));
        }
        if let Some(end) = &self.case.end {
            (expected.outcome.end, expected.end_from) = (end.clone(), file("end"));
        } else if self.case.stdout.is_some() && matches!(expected.outcome.end, End::Trap(_)) {
            // Whoever states an output does not mean a program that crashes after printing it.
            (expected.outcome.end, expected.end_from) = (End::Exit(0), "a case with no .end file".into());
        }
        expected
    }
}

/// The fast interpreter on unoptimised KIR, which is the next best thing to the reference.
pub fn stand_in() -> Setting {
    Setting { target: "interp".into(), level: 0, debug: false }
}

fn is_stand_in(setting: &Setting) -> bool {
    setting.target == stand_in().target && setting.is_unoptimised()
}

/// The reference's outcome, or if that is an overflow, the one that printed most before it overflowed too.
fn furthest<'o>(reference: &'o Outcome, witnesses: &[&'o Run]) -> &'o Outcome {
    let goes_on = |outcome: &&Outcome| {
        reference.end.is_overflow()
            && outcome.end.is_overflow()
            && outcome.stdout.starts_with(&reference.stdout)
    };
    let outcomes = witnesses.iter().map(|(_, outcome)| outcome);
    outcomes.filter(goes_on).max_by_key(|outcome| outcome.stdout.len()).unwrap_or(reference)
}

impl Standard<'_> {
    /// The file or the run whose output is expected.
    pub fn author(&self) -> &str {
        &self.expected.stdout_from
    }

    /// How the reference's last try went.
    pub fn reference(&self) -> &Outcome {
        &self.reference
    }

    pub fn judge_reference(&self) -> Verdict {
        let (reference, expected) = (&self.reference, &self.expected.outcome);
        let is_prefix = expected.stdout.starts_with(&reference.stdout);
        match &reference.end {
            end if end.is_timeout() && self.outruns_reference && is_prefix => Verdict::TooSlow,
            end if end.is_timeout() && self.outruns_reference => {
                self.expected.judge(&Outcome { stdout: reference.stdout.clone(), end: expected.end.clone() })
            }
            end if end.is_overflow()
                && is_prefix
                && (self.outruns_reference || self.files_allow(reference) && expected.end.is_overflow()) =>
            {
                self.agreeing_overflow()
            }
            _ => self.expected.judge(reference),
        }
    }

    /// `call_depth` is what the run's target promises.
    pub fn judge(&mut self, call_depth: u32, found: &Outcome) -> Result<Verdict> {
        let verdict = self.expected.judge(found);
        if self.is_unconfirmed && verdict == Verdict::Agrees {
            return Ok(Verdict::EndsOtherwise(UNCONFIRMED.into()));
        }
        if !found.end.is_overflow() {
            let outlives_reference = self.reference.end.is_overflow() && !self.outruns_reference;
            return Ok(match verdict.complaint() {
                Some(complaint) if outlives_reference && found.end.is_proper() => {
                    Verdict::EndsOtherwise(format!("{complaint}\n{UNSECONDED}"))
                }
                _ => verdict,
            });
        }
        if !self.files_allow(found) || !self.expected.outcome.stdout.starts_with(&found.stdout) {
            return Ok(verdict);
        }
        let is_as_model = verdict == Verdict::Agrees && self.is_modelled_on_stand_in;
        if is_as_model || *found == self.reference {
            return Ok(self.agreeing_overflow());
        }
        self.judge_overflow(call_depth, found)
    }

    /// Whether NAME.out and NAME.end leave room for this run to overflow.
    fn files_allow(&self, found: &Outcome) -> bool {
        let case = self.examiner.case;
        case.stdout.as_ref().is_none_or(|stdout| *stdout == found.stdout)
            && case.end.as_ref().is_none_or(End::is_overflow)
    }

    /// An overflow is worth a mention unless NAME.end asks for it.
    fn agreeing_overflow(&self) -> Verdict {
        if self.examiner.case.end.as_ref().is_some_and(End::is_overflow) {
            Verdict::Agrees
        } else {
            Verdict::Overflows
        }
    }

    /// For a run that overflows at another place than the reference does.
    fn judge_overflow(&mut self, depth: u32, found: &Outcome) -> Result<Verdict> {
        let Examiner { case, machine, limits } = self.examiner;
        let shallow = match self.shallow_runs.entry(depth) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(case.run_shallow(depth, machine, limits)?),
        };
        // More stack than the reference has explains more output only if the program prints as it descends.
        let prints_unseen = self.reference.end.is_overflow()
            && !self.outruns_reference
            && case.stdout.is_none()
            && found.stdout.len() > self.reference.stdout.len()
            && *shallow == self.reference;
        Ok(if !shallow.end.is_proper() {
            let end = &shallow.end;
            Verdict::EndsOtherwise(format!("overflows its stack, and measuring the program's depth {end}"))
        } else if !shallow.excuses_overflow(found) {
            Verdict::EndsOtherwise(format!(
                "overflows its stack within the {depth} nested calls that it promises"
            ))
        } else if prints_unseen {
            Expectation::like(Setting::reference().to_string(), self.reference.clone()).judge(found)
        } else {
            self.agreeing_overflow()
        })
    }
}

const UNCONFIRMED: &str = "was compared with nothing, as the reference did not finish; \
    raise --timeout, add a target or write NAME.out and NAME.end";
const UNSECONDED: &str = "a run may go on past the reference's overflow only if NAME.out has its output, \
    or if two targets agree and one of them is at -O0";
