//! Runs one case in every way, and judges the runs.
//!
//! The reference goes first and alone, so a program that floods or eats memory does so once and not on every
//! target.

use std::ffi::OsString;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use kir_backends::Target;

use super::report::{CaseReport, RunReport, RunStatus, Status};
use super::slots::Slots;
use crate::crosscheck::{
    Case, Examiner, Facts, FrontEnd, Inspector, Outcome, Pass, Reason, Run, Setting, Standard, Verdict,
};
use crate::parallel;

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
pub(super) struct Exam<'a> {
    pub checker: &'a Checker<'a>,
    /// That of the original program.
    pub case: &'a Case,
    pub report: &'a mut CaseReport,
}

/// A run that a target takes.
type Entry<'t> = (&'t Target, Setting);

impl<'a> Exam<'a> {
    pub fn cross_check(&mut self, facts: &Facts) -> Result<()> {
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

    /// Notes each target that cannot take the program.
    pub fn entries(&mut self, facts: &Facts) -> Vec<Entry<'a>> {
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
    pub fn run_all(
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

    pub fn judge_all(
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

    pub fn run_report(&self, setting: &Setting, options: &[OsString]) -> RunReport {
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

    pub fn pass_options(&self) -> Vec<OsString> {
        self.checker.pass.map(Pass::options).unwrap_or_default()
    }

    pub fn examiner(&self) -> Examiner<'a> {
        let Inspector { machine, limits, .. } = self.checker.inspector;
        Examiner { case: self.case, machine, limits }
    }

    pub fn in_slot<T>(&self, place: &dyn std::fmt::Display, work: impl FnOnce() -> T) -> T {
        self.checker.slots.with(format!("{} on {place}", self.report.name), work)
    }
}

pub(super) fn runs_of(entries: &[Entry], outcomes: &[Option<Outcome>]) -> Vec<Run> {
    entries
        .iter()
        .zip(outcomes)
        .filter_map(|((_, setting), outcome)| Some((setting.clone(), outcome.clone()?)))
        .collect()
}

pub(super) fn judged(run: RunReport, verdict: Verdict, outcome: &Outcome) -> RunReport {
    let status = match verdict {
        Verdict::Agrees => RunStatus::Passed,
        Verdict::Overflows => RunStatus::Overflow,
        Verdict::TooSlow => RunStatus::Slow,
        Verdict::PrintsOtherwise(_) | Verdict::EndsOtherwise(_) => RunStatus::Failed,
    };
    let complaint = verdict.complaint().map(String::from);
    RunReport { status, reason: complaint.as_ref().map(|_| Reason::of(&outcome.end)), complaint, ..run }
}
