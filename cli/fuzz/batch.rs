//! Checks a run of seeds on every target.
//!
//! A C compiler, LLVM or Node is slow to start. So a target that can build gets the batch in bundles, whose
//! members run one after another in as few processes as their endings allow.
//!
//! Some checks take one level, which changes from batch to batch or from program to program: a sample of
//! the programs goes alone through `kir run`, the batch is compiled with `-g`, and each program is audited.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use kir_backends::Target;
use kir_backends::host::Scratch;
use kir_backends::registry::AUDIT;

use super::bundles::{Member, Packed, pack};
use super::specimen::interpret;
use super::trial::{Passage, Symptom};
use super::{Failure, Kind, Originals, Specimen, Trial, Way, engine};
use crate::crosscheck::{Change, End, Outcome, Pass, Setting, observe};
use crate::source::Language;

/// Far more steps than a generated program takes.
const FUEL: u64 = 20_000_000;
/// A bundle has the time limit of one program for so many members, and once more.
const MEMBERS_PER_LIMIT: usize = 5;
/// One program in so many also goes alone through `kir run`.
const SAMPLE_GAP: usize = 50;

pub struct Batch {
    pub kind: Kind,
    pub seeds: RangeInclusive<u64>,
    /// Counts the batches of its kind, and so chooses the level of the checks that take only one.
    pub number: usize,
}

pub enum Verdict {
    Agreed(Agreement),
    Found(Box<Finding>),
}

#[derive(Default)]
pub struct Agreement {
    /// How many programs each target could not take.
    pub skipped: Vec<usize>,
    /// How many the user's pass did not get.
    pub refused: usize,
    pub counts: Change,
}

pub struct Finding {
    /// The kind and the seed, or the seeds if the failure shows only in their bundle.
    pub name: String,
    pub specimen: Specimen,
    pub failure: Failure,
}

/// Returns the finding, if there is one.
macro_rules! stop_at {
    ($finding:expr) => {
        if let Some(finding) = $finding {
            return Ok(finding.into());
        }
    };
}

impl From<Finding> for Verdict {
    fn from(finding: Finding) -> Self {
        Self::Found(Box::new(finding))
    }
}

impl Batch {
    /// Large batches start fewer compilers, and small ones keep all cores busy and end soon.
    pub const SIZES: RangeInclusive<u64> = 50..=250;

    /// Once the search `is_over`, the verdict is of no use, and may be of fewer programs.
    pub fn check(
        &self,
        originals: &Originals,
        targets: &[Target],
        levels: &[u8],
        pass: Option<&Pass>,
        trial: &Trial,
        is_over: &AtomicBool,
    ) -> Result<Verdict> {
        let mut members = Vec::new();
        for seed in self.seeds.clone() {
            let (name, specimen) =
                (format!("{}-{seed}", self.kind.name()), originals.generate(self.kind, seed)?);
            let mut evaluated = None;
            if self.kind == Kind::Kal {
                // The front end has its first try in a process of its own, where a crash is a finding.
                let reference = Way::Run(Setting::reference());
                let lowered = trial.run(&reference, &specimen)?;
                evaluated =
                    if matches!(lowered.end, End::Failed(_)) { None } else { specimen.expected(FUEL) };
                if trial.judge(&reference, &lowered, evaluated.as_ref()).is_some() {
                    stop_at!(find(&name, &specimen, evaluated.as_ref(), &reference, trial)?);
                }
            }
            let program = specimen.compile().with_context(|| format!("{name} does not compile"))?;
            let (outcome, conduct) =
                interpret(&program, &specimen.input, FUEL).with_context(|| format!("{name} does not end"))?;
            members.push(Member { name, specimen, program, expected: evaluated.unwrap_or(outcome), conduct });
        }

        if self.kind == Kind::Wasm {
            let modules: Vec<_> =
                members.iter().map(|member| (&*member.specimen.text, &member.expected)).collect();
            for (Member { name, specimen, expected, .. }, outside) in
                members.iter().zip(engine::outcomes(&modules)?)
            {
                if outside != *expected {
                    stop_at!(find(name, specimen, Some(&outside), &Way::Run(Setting::reference()), trial)?);
                }
            }
        }

        let mut agreement = Agreement::default();
        if let Some(pass) = pass {
            stop_at!(replace_by_passed(&mut members, pass, &mut agreement, trial, is_over)?);
        }

        // Level 0 has no passes to audit, and where `audit` is among the targets it gets every level.
        let audited =
            levels.iter().filter(|&&level| level > 0 && targets.iter().all(|target| target.name != AUDIT));
        for (member, &level) in members.iter().zip(audited.cycle().skip(self.number % levels.len())) {
            stop_at!(each_alone([member], &Setting { target: AUDIT.into(), level, debug: false }, trial)?);
        }

        for target in targets {
            let taken: Vec<_> =
                members.iter().filter(|member| target.accepts(&member.program).is_ok()).collect();
            stop_at!(self.on(target, &taken, levels, trial)?);
            agreement.skipped.push(members.len() - taken.len());
        }
        Ok(Verdict::Agreed(agreement))
    }

    fn on(
        &self,
        target: &Target,
        members: &[&Member],
        levels: &[u8],
        trial: &Trial,
    ) -> Result<Option<Finding>> {
        let (description, sampled_level) = (&target.description, levels[self.number % levels.len()]);
        let debug = Setting { target: target.name.clone(), level: sampled_level, debug: true };
        let heeds_debug = description.heeds("-g");
        let bundles = if description.build { pack(members, description.native) } else { Vec::new() };
        for setting in Setting::all_of(target, levels).into_iter().chain(heeds_debug.then_some(debug)) {
            for bundle in &bundles {
                stop_at!(self.together(bundle, target, &setting, trial)?);
            }
            if !description.build {
                stop_at!(each_alone(members.iter().copied(), &setting, trial)?);
            } else if setting.level == sampled_level {
                stop_at!(each_alone(members.iter().copied().step_by(SAMPLE_GAP), &setting, trial)?);
            }
        }
        Ok(None)
    }

    fn together(
        &self,
        packed: &Packed,
        target: &Target,
        setting: &Setting,
        trial: &Trial,
    ) -> Result<Option<Finding>> {
        let Packed { specimen: bundle, stints } = packed;
        let members = || stints.iter().flat_map(|stint| stint.members.iter().copied());
        let (scratch, way) = (Scratch::new()?, Way::Built(setting.clone()));
        let patient = trial.within(trial.limits.time * (1 + members().count() / MEMBERS_PER_LIMIT) as u32);
        let name = format!("{}-{}-to-{}", self.kind.name(), self.seeds.start(), self.seeds.end());
        let executable = scratch.join("program");
        if patient.build(setting, &bundle.stage(&scratch)?, &executable)?.is_some() {
            stop_at!(each_alone(members(), setting, trial)?);
            stop_at!(find(&name, bundle, None, &way, &patient)?);
            // It was only slow, and its members have now run alone.
            return Ok(None);
        }
        for stint in stints {
            let input = scratch.write("program.in", &stint.input)?;
            let (found, _) = observe(&mut target.command_for(&executable)?, Some(&input), patient.limits)?;
            let expected = stint.expected();
            if trial.judge(&way, &found, Some(&expected)).is_some() {
                stop_at!(each_alone(stint.suspects(&found), setting, trial)?);
                let bundle = Specimen { input: stint.input.clone(), ..bundle.clone() };
                stop_at!(find(&name, &bundle, Some(&expected), &way, &patient)?);
            }
        }
        Ok(None)
    }
}

/// Checks the user's pass on each member, and leaves what it made of them for the targets.
fn replace_by_passed(
    members: &mut Vec<Member>,
    pass: &Pass,
    agreement: &mut Agreement,
    trial: &Trial,
    is_over: &AtomicBool,
) -> Result<Option<Finding>> {
    let way = Way::Pass(pass.clone());
    for Member { name, specimen: Specimen { input, .. }, program, expected, .. } in std::mem::take(members) {
        if is_over.load(Ordering::Relaxed) {
            members.clear();
            break;
        }
        // A finding is reduced as the KIR that the pass sees.
        let specimen = Specimen::new(Language::Kir, program.to_string(), input);
        let mut passage = trial.through(pass, &specimen)?;
        // A busy machine can make any run miss its time limit once.
        if trial.judge_passage(&way, &passage).is_some_and(|failure| failure.symptom == Symptom::Endless) {
            passage = trial.through(pass, &specimen)?;
        }
        if let Some(failure) = trial.judge_passage(&way, &passage) {
            return Ok(Some(Finding { name, specimen, failure }));
        }
        let Passage::Made { after, counts: Some(counts), .. } = passage else {
            agreement.refused += 1;
            continue;
        };
        agreement.counts += &counts;
        let program = *after;
        if let Some((_, conduct)) = interpret(&program, &specimen.input, FUEL) {
            let specimen = Specimen { text: program.to_string(), ..specimen };
            members.push(Member { name: format!("{name}-passed"), specimen, program, expected, conduct });
        }
    }
    Ok(None)
}

fn each_alone<'a>(
    members: impl IntoIterator<Item = &'a Member>,
    setting: &Setting,
    trial: &Trial,
) -> Result<Option<Finding>> {
    for Member { name, specimen, expected, .. } in members {
        stop_at!(find(name, specimen, Some(expected), &Way::Run(setting.clone()), trial)?);
    }
    Ok(None)
}

fn find(
    name: &str,
    specimen: &Specimen,
    expected: Option<&Outcome>,
    way: &Way,
    trial: &Trial,
) -> Result<Option<Finding>> {
    let mut failure = trial.check(way, specimen, expected)?;
    // A busy machine can make any run miss its time limit once.
    if failure.as_ref().is_some_and(|failure| failure.symptom == Symptom::Endless) {
        failure = trial.check(way, specimen, expected)?;
    }
    Ok(failure.map(|failure| Finding { name: name.into(), specimen: specimen.clone(), failure }))
}
