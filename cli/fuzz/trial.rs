//! The ways to try a program, and the kinds of failure that can come of it.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use kir::Program;
use kir_backends::host::{Limits, Scratch};
use kir_backends::registry;

use super::Specimen;
use crate::args::Machine;
use crate::crosscheck::{
    Case, Change, End, Expectation, Fault, Inspector, Outcome, Pass, Setting, observe, own_command,
};
use crate::source;

#[derive(Clone, PartialEq)]
pub enum Way {
    /// `kir run`.
    Run(Setting),
    /// `kir build`, and then what it made.
    Built(Setting),
    /// The user's command, which fails unless it exits with 0. `{}` stands for the program's path.
    Command(Vec<OsString>),
    /// The user's pass, and then the reference.
    Pass(Pass),
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Way::Run(setting) => write!(f, "{setting}"),
            Way::Built(setting) => write!(f, "{setting}, built"),
            Way::Command(words) => write!(f, "{}", words[0].display()),
            Way::Pass(_) => f.write_str("the pass"),
        }
    }
}

/// What must stay the same while a program is reduced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    WrongResult,
    Endless,
    /// With what tells it from other errors.
    Error(String),
}

pub struct Failure {
    pub way: Way,
    pub symptom: Symptom,
    /// For the user.
    pub complaint: String,
}

impl Failure {
    /// Whether the toolchain ended with an error message of its own, and not by a crash.
    pub fn is_refusal(&self) -> bool {
        matches!(&self.symptom, Symptom::Error(gist) if gist.starts_with("error:") || gist.starts_with("warning:"))
    }
}

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub machine: &'a Machine,
    pub limits: Limits,
}

/// What comes of giving a program to the user's pass.
pub enum Passage {
    /// The program is not for this pass.
    Refused,
    Fails(Fault),
    Made {
        after: Box<Program>,
        /// The reference's runs before and after the pass, if the first came to an end with no overflow.
        outcomes: Option<[Outcome; 2]>,
        counts: Option<Change>,
    },
}

impl Trial<'_> {
    pub fn within(&self, time: Duration) -> Self {
        Self { limits: self.limits.with_time(time), ..*self }
    }

    pub fn run(&self, way: &Way, specimen: &Specimen) -> Result<Outcome> {
        let scratch = Scratch::new()?;
        let case = specimen.stage(&scratch)?;
        let mut command = match way {
            Way::Run(setting) => return case.run(setting, self.machine, self.limits),
            Way::Built(setting) => {
                let executable = scratch.join("program");
                if let Some(failed) = self.build(setting, &case, &executable)? {
                    return Ok(failed);
                }
                registry::find(&setting.target)?.command_for(&executable)?
            }
            Way::Command(words) => command_on(words, &case.path),
            Way::Pass(_) => unreachable!("a pass is tried by `through`"),
        };
        Ok(observe(&mut command, case.input.as_deref(), self.limits)?.0)
    }

    /// Gives how `kir build` failed, if it did.
    pub fn build(&self, setting: &Setting, case: &Case, executable: &Path) -> Result<Option<Outcome>> {
        let mut command = own_command()?;
        command.args(setting.arguments("build", &case.path, self.machine)).arg("-o").arg(executable);
        let (outcome, _) = observe(command.env("KIR_VERIFY", "1"), None, self.limits)?;
        Ok((outcome.end != End::Exit(0)).then_some(outcome))
    }

    /// With nothing expected, only an error or a hang is a failure.
    pub fn judge(&self, way: &Way, found: &Outcome, expected: Option<&Outcome>) -> Option<Failure> {
        let failure = |symptom, complaint| Some(Failure { way: way.clone(), symptom, complaint });
        let symptom = match &found.end {
            End::Failed(message) => Symptom::Error(gist(message)),
            End::Stopped(_) | End::Runaway { .. } => Symptom::Endless,
            End::Exit(0) if matches!(way, Way::Command(_)) => return None,
            end if matches!(way, Way::Command(_)) => {
                return failure(Symptom::Error(end.to_string()), end.to_string());
            }
            End::Exit(_) | End::Trap(_) => Symptom::WrongResult,
        };
        let expected = expected.unwrap_or(found);
        let gets_further = expected.end.is_overflow() && found.stdout.starts_with(&expected.stdout);
        if gets_further && found.end.is_proper() {
            return None;
        }
        let verdict = Expectation::like("the reference".into(), expected.clone()).judge(found);
        failure(symptom, verdict.complaint()?.into())
    }

    pub fn check(
        &self,
        way: &Way,
        specimen: &Specimen,
        expected: Option<&Outcome>,
    ) -> Result<Option<Failure>> {
        if let Way::Pass(pass) = way {
            return Ok(self.judge_passage(way, &self.through(pass, specimen)?));
        }
        let found = self.run(way, specimen)?;
        let failure = self.judge(way, &found, expected);
        let stops_early =
            found.end.is_overflow() && expected.is_some_and(|it| it.stdout.starts_with(&found.stdout));
        let is_excused =
            failure.is_some() && stops_early && self.is_past_promised_depth(way, specimen, &found)?;
        Ok(failure.filter(|_| !is_excused))
    }

    pub fn through(&self, pass: &Pass, specimen: &Specimen) -> Result<Passage> {
        let Some(program) = specimen.compile() else { return Ok(Passage::Refused) };
        let feature = program.feature_beyond_kir_1();
        if program.entry.is_none() || pass.refusal(feature.as_deref()).is_some() {
            return Ok(Passage::Refused);
        }
        let (scratch, Self { machine, limits }) = (Scratch::new()?, *self);
        let given = scratch.write("given", pass.form.print(&program))?;
        let made =
            match pass.apply(&given, feature.as_deref(), Inspector { targets: &[], machine, limits })? {
                Ok(made) => made,
                Err(fault) => return Ok(Passage::Fails(fault)),
            };
        let source = source::read_file(&made.path, None)?;
        let after = Box::new(source::shown(&source, source.compile_verbatim(source::options()))?);
        let case = specimen.stage(&scratch)?;
        let (expected, before) = case.count(None, machine, limits)?;
        let Some(before) = before.filter(|_| !expected.end.is_overflow()) else {
            return Ok(Passage::Made { after, outcomes: None, counts: None });
        };
        let passed = Case { path: made.path.clone(), author: made.facts.author, ..case };
        let (found, counts) = passed.count(Some(&before), machine, limits)?;
        let counts = counts.map(|after| Change { before, after });
        Ok(Passage::Made { after, outcomes: Some([expected, found]), counts })
    }

    pub fn judge_passage(&self, way: &Way, passage: &Passage) -> Option<Failure> {
        match passage {
            Passage::Refused | Passage::Made { outcomes: None, .. } => None,
            Passage::Made { outcomes: Some([expected, found]), .. } => self.judge(way, found, Some(expected)),
            Passage::Fails(fault) => {
                let symptom = if fault.reason.is_limit() {
                    Symptom::Endless
                } else {
                    Symptom::Error(fault.message.clone())
                };
                Some(Failure { way: way.clone(), symptom, complaint: fault.complaint() })
            }
        }
    }

    /// Whether the program's calls had nested deeper than the target promises when it overflowed.
    fn is_past_promised_depth(&self, way: &Way, specimen: &Specimen, found: &Outcome) -> Result<bool> {
        let (Way::Run(setting) | Way::Built(setting)) = way else { return Ok(false) };
        let (depth, scratch) = (registry::find(&setting.target)?.description.call_depth, Scratch::new()?);
        let shallow = specimen.stage(&scratch)?.run_shallow(depth, self.machine, self.limits)?;
        Ok(shallow.excuses_overflow(found))
    }
}

fn command_on(words: &[OsString], path: &Path) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(words[1..].iter().map(|word| if word == "{}" { path.as_os_str() } else { word }));
    if words.iter().all(|word| word != "{}") {
        command.arg(path);
    }
    command
}

/// The place of a panic, or else the first line without the paths and numbers that vary between runs.
fn gist(message: &str) -> String {
    if let Some(place) = message.lines().find_map(|line| Some(line.split_once("panicked at ")?.1)) {
        return place.into();
    }
    let words = message.lines().next().unwrap_or_default().split(' ').filter(|word| !word.contains('/'));
    words.flat_map(str::chars).filter(|c| !c.is_ascii_digit()).collect()
}
