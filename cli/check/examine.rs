//! Runs one case in every way, and judges the runs.
//!
//! The reference goes first and alone, so a program that floods or eats memory does so once and not on every
//! target. With a pass, the standard is the original program's, and the runs of what the pass made have no say in it.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use kir_backends::{Description, Target};

use super::prepare::{Passage, Preparation, Prepared, prepare};
use super::report::{CaseReport, RunReport, RunStatus, Status};
use super::slots::Slots;
use crate::crosscheck::{
    Case, Change, Examiner, Facts, Fault, Files, FrontEnd, Inspector, Outcome, Pass, Reason, Run, Setting,
    Standard, Verdict, stand_in,
};
use crate::fuzz::{Specimen, Trial, Way, save_reduced};
use crate::{parallel, source};

const OWN_MATHS: &str = "under protocol 1 it has maths of its own, which may differ in the last place";

pub struct Checker<'a> {
    pub inspector: Inspector<'a>,
    pub levels: Vec<u8>,
    pub debug: bool,
    pub front_end: Option<&'a FrontEnd>,
    pub pass: Option<&'a Pass>,
    pub slots: Slots,
}

/// One case that is under way.
struct Exam<'a> {
    checker: &'a Checker<'a>,
    /// That of the original program.
    case: &'a Case,
    report: &'a mut CaseReport,
}

/// A run that a target takes.
type Entry<'t> = (&'t Target, Setting);

impl Checker<'_> {
    /// Whatever goes wrong is this case's failure. A fault of the pass is reduced if there is a place to save it.
    pub fn examine(&self, files: &Files, preparation: &Preparation, save_as: Option<&Path>) -> CaseReport {
        let (start, mut report) = (Instant::now(), CaseReport::new(files));
        if let Err(error) = self.fill_in(&mut report, files, preparation, save_as) {
            report.fail(unusable(&error));
        }
        CaseReport { seconds: start.elapsed().as_millis() as f64 / 1000.0, ..report }
    }

    fn fill_in(
        &self,
        report: &mut CaseReport,
        files: &Files,
        preparation: &Preparation,
        save_as: Option<&Path>,
    ) -> Result<()> {
        let case = Case::of(files)?;
        let prepared = preparation.get_or_init(|| {
            let work = || prepare(&files.program, self.front_end, self.pass, self.inspector);
            self.slots
                .with(format!("compiling {}", report.program), work)
                .unwrap_or_else(|error| Err(unusable(&error)))
        });
        let Prepared { path, facts, passage, .. } = match prepared {
            Ok(prepared) => prepared,
            Err(fault) => {
                report.fail(fault.clone());
                return Ok(());
            }
        };
        let case = &Case { path: path.clone(), author: facts.author, ..case };
        if self.front_end.is_some() && case.stdout.is_none() {
            let message = "it has no NAME.out, and nothing else can tell whether a front end is right";
            report.fail(Fault::new(Reason::BadFiles, message, ""));
        } else if !facts.has_entry && case.stdout.is_none() && case.end.is_none() {
            report.skip("it has no top-level expression or entry point".into());
        } else if let Some(refusal) = self.pass.and_then(|pass| pass.refusal(facts.beyond_kir_1.as_deref())) {
            report.skip(refusal);
        } else if let Some((pass, passage)) = self.pass.zip(passage.as_ref()) {
            let mut exam = Exam { checker: self, case, report };
            let is_to_blame = exam.check_pass(passage)?;
            save_as
                .filter(|_| is_to_blame)
                .into_iter()
                .for_each(|path| exam.reduce(pass, &passage.given, path));
        } else {
            Exam { checker: self, case, report }.cross_check(facts)?;
        }
        Ok(())
    }
}

fn unusable(error: &anyhow::Error) -> Fault {
    Fault::new(Reason::BadFiles, "it cannot be run", &format!("error: {error:#}"))
}

impl<'a> Exam<'a> {
    fn cross_check(&mut self, facts: &Facts) -> Result<()> {
        let (entries, examiner, setting) = (self.entries(facts), self.examiner(), Setting::reference());
        if entries.is_empty() {
            self.report.status = Status::Skipped;
            self.report.message = self.report.notes.first().map(|note| note.text.clone());
            return Ok(());
        }
        let reference = self.in_slot(&setting, || examiner.try_reference())?;
        let is_hopeless = reference.end.is_limit() && !reference.end.is_timeout();
        let outcomes = self.run_all(self.case, &entries, &reference, is_hopeless)?;
        let runs = runs_of(&entries, &outcomes);
        // Its short first try says nothing that a run with the whole time does not.
        let is_outdone = reference.end.is_timeout() && runs.iter().any(|(_, run)| run.end.is_limit());
        let mut standard = self.in_slot(&setting, || examiner.standard(reference, &runs))?;
        let verdict = if is_outdone { Verdict::TooSlow } else { standard.judge_reference() };
        if verdict == Verdict::TooSlow && !is_outdone {
            let author = standard.author();
            self.report
                .note("slow", format!("the reference was stopped early; the runs were held to {author}"));
        }
        self.report.add_run(judged(self.run_report(&setting, &[]), verdict, standard.reference()));
        self.judge_all(&mut standard, &entries, &outcomes, facts)
    }

    /// Gives whether the pass is at fault, and not the program or a target.
    fn check_pass(&mut self, passage: &Passage) -> Result<bool> {
        let (case, examiner, reference) = (self.case, self.examiner(), Setting::reference());
        let Examiner { machine, limits, .. } = examiner;
        let made = match &passage.result {
            Ok(made) => made,
            Err(fault) => {
                self.report.fail(fault.clone());
                return Ok(true);
            }
        };
        let (mut original, before) = self.in_slot(&reference, || case.count(None, machine, limits))?;
        let model = if original.end.is_timeout() { stand_in() } else { reference.clone() };
        if model != reference {
            original = self.in_slot(&model, || case.run(&model, machine, limits))?;
        }
        let verdict = examiner.standard(original.clone(), &[]).map(|standard| standard.judge_reference());
        let first = RunReport { name: format!("{model} before the pass"), ..self.run_report(&model, &[]) };
        self.report.add_run(judged(first, verdict?, &original));
        if self.report.status == Status::Failed {
            return Ok(false);
        }

        let passed = &Case { path: made.path.clone(), author: made.facts.author, ..case.clone() };
        let (found, after) = self.in_slot(&model, || match &before {
            Some(before) => passed.count(Some(before), machine, limits),
            None => Ok((passed.run(&model, machine, limits)?, None)),
        })?;
        let entries = self.entries(&made.facts);
        let is_slow = model == reference && found.end.is_timeout() && !entries.is_empty();
        // Only where overflows are concerned can a run after the pass add to the standard.
        let standard_with = |mut runs: Vec<Run>| {
            runs.push((model.clone(), found.clone()));
            runs.retain(|(_, run)| run.end.is_overflow());
            examiner.standard(original.clone(), &runs)
        };
        let verdict = match is_slow {
            true => Verdict::TooSlow,
            false => self.in_slot(&model, || {
                standard_with(Vec::new())?.judge(Description::NATIVE_CALL_DEPTH, &found)
            })?,
        };
        let second = RunReport {
            name: format!("{model} after the pass"),
            ..self.run_report(&model, &self.pass_options())
        };
        self.report.add_run(judged(second, verdict, &found));
        self.report.counts = before.zip(after).map(|(before, after)| Change { before, after });

        let is_wrong = self.report.status == Status::Failed;
        if self.report.counts.is_none() && !is_wrong {
            self.report
                .note("slow", "it has no counts, as the reference did not finish (see --timeout)".into());
        }
        let outcomes = self.run_all(passed, &entries, &found, is_wrong)?;
        let mut standard = standard_with(runs_of(&entries, &outcomes))?;
        self.judge_all(&mut standard, &entries, &outcomes, &made.facts)?;
        Ok(is_wrong)
    }

    /// The case has failed already, so a reduction that does not work out is only noted.
    fn reduce(&mut self, pass: &Pass, given: &Path, save_as: &Path) {
        let (case, Inspector { machine, limits, .. }) = (self.case, self.checker.inspector);
        let reduced = self.in_slot(&"the reducer", || {
            let program = source::compile_without_warnings(&source::read_file(given, None)?)?;
            let (specimen, trial) = (Specimen::of_kir(&program, case)?, Trial { machine, limits });
            let failure = trial.check(&Way::Pass(pass.clone()), &specimen, None)?;
            failure.map(|failure| save_reduced(specimen, failure, save_as, &trial)).transpose()
        });
        match reduced {
            Ok(Some(reduced)) => self.report.reduced = Some(reduced),
            Ok(None) => self.report.note("unreduced", "the reducer does not see the fault".into()),
            Err(error) => self.report.note("unreduced", format!("{error:#}")),
        }
    }

    /// Notes each target that cannot take the program.
    fn entries(&mut self, facts: &Facts) -> Vec<Entry<'a>> {
        let (Checker { inspector, levels, debug, .. }, mut entries) = (self.checker, Vec::new());
        for (target, refusal) in inspector.targets.iter().zip(&facts.refusals) {
            let settings = Setting::all_of(target, levels).into_iter();
            match refusal {
                None => {
                    entries.extend(settings.map(|setting| (target, Setting { debug: *debug, ..setting })))
                }
                Some(refusal) => self.report.note("skipped", refusal.clone()),
            }
        }
        entries
    }

    /// No run starts once the case is hopeless, as it is when one passes a limit and `reference` did not end either.
    fn run_all(
        &self,
        case: &Case,
        entries: &[Entry],
        reference: &Outcome,
        is_hopeless: bool,
    ) -> Result<Vec<Option<Outcome>>> {
        let Inspector { machine, limits, .. } = self.checker.inspector;
        let (is_hopeless, outputs) =
            (AtomicBool::new(is_hopeless), Mutex::new(vec![reference.stdout.clone()]));
        let run = |setting: &Setting| {
            if is_hopeless.load(Ordering::Relaxed) {
                return anyhow::Ok(None);
            }
            let mut outcome = case.run(setting, machine, limits)?;
            is_hopeless.fetch_or(outcome.end.is_limit() && reference.end.is_limit(), Ordering::Relaxed);
            // An output can be large, so the runs that agree hold it once.
            let mut outputs = outputs.lock().expect("nothing panics under this lock");
            match outputs.iter().find(|&known| *known == outcome.stdout) {
                Some(known) => outcome.stdout = known.clone(),
                None => outputs.push(outcome.stdout.clone()),
            }
            Ok(Some(outcome))
        };
        let mut outcomes = Vec::new();
        parallel::for_each(
            entries,
            |(_, setting)| self.in_slot(setting, || run(setting)),
            |_, outcome| outcome.map(|outcome| outcomes.push(outcome)),
        )?;
        Ok(outcomes)
    }

    fn judge_all(
        &mut self,
        standard: &mut Standard,
        entries: &[Entry],
        outcomes: &[Option<Outcome>],
        facts: &Facts,
    ) -> Result<()> {
        for ((target, setting), outcome) in entries.iter().zip(outcomes) {
            let mut run = self.run_report(setting, &self.pass_options());
            if let Some(outcome) = outcome {
                let mut judge = || standard.judge(target.description.call_depth, outcome);
                // Only an overflow takes another run to judge.
                let verdict =
                    match if outcome.end.is_overflow() { self.in_slot(setting, judge) } else { judge() }? {
                        Verdict::PrintsOtherwise(complaint)
                            if facts.uses_maths && target.has_own_maths()? =>
                        {
                            Verdict::PrintsOtherwise(format!("{complaint}\n{OWN_MATHS}"))
                        }
                        verdict => verdict,
                    };
                run = judged(run, verdict, outcome);
            }
            self.report.add_run(run);
        }
        let who = self.report.names_of(|run| run.status == RunStatus::Overflow);
        if !who.is_empty() {
            self.report.note("overflow", format!("stack overflow on {who}; the output agrees up to there"));
        }
        Ok(())
    }

    fn run_report(&self, setting: &Setting, options: &[OsString]) -> RunReport {
        let machine = self.checker.inspector.machine;
        let repeat = match self.checker.front_end {
            None => self.case.repeat_command(setting, options, machine),
            // The KIR comes on a descriptor of its own, since stdin is the program's.
            Some(front_end) => {
                let piped = Case { path: "/dev/fd/3".into(), ..self.case.clone() };
                let run = piped.repeat_command(setting, &[&["--from=kir".into()], options].concat(), machine);
                format!("{} | ({run}) 3<&0", front_end.command_on(&self.case.files.program))
            }
        };
        RunReport::not_run(setting, repeat)
    }

    fn pass_options(&self) -> Vec<OsString> {
        self.checker.pass.map(Pass::options).unwrap_or_default()
    }

    fn examiner(&self) -> Examiner<'a> {
        let Inspector { machine, limits, .. } = self.checker.inspector;
        Examiner { case: self.case, machine, limits }
    }

    fn in_slot<T>(&self, place: &dyn std::fmt::Display, work: impl FnOnce() -> T) -> T {
        self.checker.slots.with(format!("{} on {place}", self.report.name), work)
    }
}

fn runs_of(entries: &[Entry], outcomes: &[Option<Outcome>]) -> Vec<Run> {
    entries
        .iter()
        .zip(outcomes)
        .filter_map(|((_, setting), outcome)| Some((setting.clone(), outcome.clone()?)))
        .collect()
}

fn judged(run: RunReport, verdict: Verdict, outcome: &Outcome) -> RunReport {
    let status = match verdict {
        Verdict::Agrees => RunStatus::Passed,
        Verdict::Overflows => RunStatus::Overflow,
        Verdict::TooSlow => RunStatus::Slow,
        Verdict::PrintsOtherwise(_) | Verdict::EndsOtherwise(_) => RunStatus::Failed,
    };
    let complaint = verdict.complaint().map(String::from);
    RunReport { status, reason: complaint.as_ref().map(|_| Reason::of(&outcome.end)), complaint, ..run }
}
