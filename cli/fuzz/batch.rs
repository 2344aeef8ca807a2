//! Checks a run of seeds on every target.
//!
//! A C compiler, LLVM or Node takes far longer to start than a generated program takes to run. So a
//! target that can build gets the whole batch as one bundle, whose members run one after another in
//! as few processes as their endings allow.
//!
//! Some checks take one level, which changes from batch to batch or from program to program: the first
//! program goes alone through `kir run`, the batch is compiled with `-g`, and each program is audited.

use std::ops::RangeInclusive;
use std::process::Command;

use anyhow::{Context, Result};
use kfuzz::bundle::Bundle;
use kir_backends::Target;
use kir_backends::host::Scratch;
use kir_backends::registry::AUDIT;

use super::specimen::interpret;
use super::trial::Symptom;
use super::{Failure, Kind, Originals, Specimen, Trial, Way};
use crate::crosscheck::{End, Outcome, Setting, observe};
use crate::source::Language;

/// Far more steps than a generated program takes.
const FUEL: u64 = 20_000_000;
/// A bundle may take this many times the time limit of one program.
const BUNDLE_PATIENCE: u32 = 10;

pub struct Batch {
    pub kind: Kind,
    pub seeds: RangeInclusive<u64>,
}

pub struct Finding {
    /// The kind and the seed, or the seeds if the failure shows only in their bundle.
    pub name: String,
    pub specimen: Specimen,
    pub failure: Failure,
}

struct Member {
    name: String,
    specimen: Specimen,
    expected: Outcome,
}

/// The members that one process runs.
#[derive(Default)]
struct Stint<'a> {
    members: Vec<&'a Member>,
    input: Vec<u8>,
}

/// Returns the finding, if there is one.
macro_rules! stop_at {
    ($finding:expr) => {
        if let Some(finding) = $finding {
            return Ok(Some(finding));
        }
    };
}

impl Batch {
    /// Enough that starting a compiler is a small part of its work, and few enough for steady progress.
    pub const SIZE: u64 = 50;

    pub fn check(
        &self,
        originals: &Originals,
        targets: &[Target],
        levels: &[u8],
        trial: &Trial,
    ) -> Result<Option<Finding>> {
        let mut members = Vec::new();
        for seed in self.seeds.clone() {
            let (name, specimen) =
                (format!("{}-{seed}", self.kind.name()), originals.generate(self.kind, seed)?);
            // The front end has its first try in a process of its own, where a crash is a finding.
            let reference = Way::Run(Setting::reference());
            let lowered = (self.kind == Kind::Kal).then(|| trial.run(&reference, &specimen)).transpose()?;
            let has_failed = lowered.as_ref().is_some_and(|lowered| matches!(lowered.end, End::Failed(_)));
            let expected = if has_failed { None } else { specimen.expected(FUEL) };
            if lowered.is_some_and(|lowered| trial.judge(&reference, &lowered, expected.as_ref()).is_some()) {
                stop_at!(find(&name, &specimen, expected.as_ref(), &reference, trial)?);
            }
            let expected = expected.with_context(|| format!("the generated program {name} does not end"))?;
            members.push(Member { name, specimen, expected });
        }

        // Level 0 has no passes to audit, and where `audit` is among the targets it gets every level.
        let audited =
            levels.iter().filter(|&&level| level > 0 && targets.iter().all(|target| target.name != AUDIT));
        for (member, &level) in members.iter().zip(audited.cycle().skip(self.number() % levels.len())) {
            stop_at!(each_alone([member], &Setting { target: AUDIT.into(), level, debug: false }, trial)?);
        }

        let sampled_level = levels[self.number() % levels.len()];
        let settings_of = |target: &Target| {
            let debug = Setting { target: target.name.clone(), level: sampled_level, debug: true };
            let heeds_debug = target.description.options.iter().any(|option| option == "-g");
            Setting::all_of(target, levels).into_iter().chain(heeds_debug.then_some(debug))
        };
        let settings = |can_build| {
            targets.iter().filter(move |target| target.description.build == can_build).flat_map(settings_of)
        };
        for setting in settings(false) {
            stop_at!(each_alone(&members, &setting, trial)?);
        }
        let (bundle, stints, left_over) = bundle(&members)?;
        for setting in settings(true) {
            stop_at!(self.together(&bundle, &stints, &setting, trial)?);
            let sample = members.first().filter(|_| setting.level == sampled_level);
            stop_at!(each_alone(sample.into_iter().chain(left_over.iter().copied()), &setting, trial)?);
        }
        Ok(None)
    }

    fn number(&self) -> usize {
        (self.seeds.start() / Self::SIZE) as usize
    }

    fn together(
        &self,
        bundle: &Specimen,
        stints: &[Stint],
        setting: &Setting,
        trial: &Trial,
    ) -> Result<Option<Finding>> {
        let (scratch, way) = (Scratch::new()?, Way::Built(setting.clone()));
        let patient = Trial { timeout: trial.timeout * BUNDLE_PATIENCE, ..*trial };
        let name = format!("{}-{}-to-{}", self.kind.name(), self.seeds.start(), self.seeds.end());
        let executable = scratch.join("program");
        if patient.build(setting, &bundle.stage(&scratch)?, &executable)?.is_some() {
            stop_at!(each_alone(
                stints.iter().flat_map(|stint| stint.members.iter().copied()),
                setting,
                trial
            )?);
            stop_at!(find(&name, bundle, None, &way, &patient)?);
            // It was only slow, and its members have now run alone.
            return Ok(None);
        }
        for stint in stints {
            let input = scratch.write("program.in", &stint.input)?;
            let (found, _) = observe(&mut Command::new(&executable), Some(&input), trial.timeout)?;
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

/// Gives the bundle, how to run its members, and the programs for which it had no room.
fn bundle(members: &[Member]) -> Result<(Specimen, Vec<Stint<'_>>, Vec<&Member>)> {
    let (mut bundle, mut stints, mut left_over) = (Bundle::default(), vec![Stint::default()], Vec::new());
    for member in members {
        let (input, name) = (&member.specimen.input, &member.name);
        let program = member.specimen.compile().with_context(|| format!("{name} does not compile"))?;
        let (_, conduct) =
            interpret(&program, input, FUEL).with_context(|| format!("{name} does not end"))?;
        let Some(number) = bundle.add(&program) else {
            left_over.push(member);
            continue;
        };
        let stint = stints.last_mut().expect("there is always an open stint");
        stint.members.push(member);
        stint.input.push(number);
        stint.input.extend(input.iter().take(conduct.reads));
        // Nothing can follow a program that must see the end of its input, or that ends the process.
        if conduct.reads > input.len() || conduct.exits || member.expected.end != End::Exit(0) {
            stints.push(Stint::default());
        }
    }
    stints.retain(|stint| !stint.members.is_empty());
    let text = bundle.finish().to_string();
    Ok((Specimen { language: Language::Kir, text, input: Vec::new() }, stints, left_over))
}

impl<'a> Stint<'a> {
    fn expected(&self) -> Outcome {
        let stdout = self.members.iter().flat_map(|member| &member.expected.stdout).copied().collect();
        Outcome { stdout, end: self.members.last().map_or(End::Exit(0), |last| last.expected.end.clone()) }
    }

    /// The members from the one before the first whose output is not in its place.
    fn suspects(&self, found: &Outcome) -> impl Iterator<Item = &'a Member> {
        let mut rest = &found.stdout[..];
        let is_in_place = |member: &&&Member| {
            rest.strip_prefix(&member.expected.stdout[..]).map(|after| rest = after).is_some()
        };
        let in_place = self.members.iter().take_while(is_in_place).count();
        self.members[in_place.saturating_sub(1)..].iter().copied()
    }
}

fn each_alone<'a>(
    members: impl IntoIterator<Item = &'a Member>,
    setting: &Setting,
    trial: &Trial,
) -> Result<Option<Finding>> {
    for Member { name, specimen, expected } in members {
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
