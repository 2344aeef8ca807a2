//! Judges the user's pass on one case. The standard is the original program's, so runs of what the pass made
//! cannot vouch for each other.

use std::path::Path;

use anyhow::Result;
use kir_backends::Description;

use super::exam::{Exam, judged, runs_of};
use super::prepare::Applied;
use super::report::{RunReport, Status};
use crate::crosscheck::{Case, Change, Examiner, Inspector, Pass, Run, Setting, stand_in};
use crate::fuzz::{Specimen, Trial, Way, save_reduced};
use crate::source;

impl Exam<'_> {
    /// Gives whether the pass is at fault, and not the program or a target.
    pub fn check_pass(&mut self, applied: &Applied) -> Result<bool> {
        let (case, examiner, reference) = (self.case, self.examiner(), Setting::reference());
        let Examiner { machine, limits, .. } = examiner;
        let made = match &applied.result {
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
        // Only where overflows are concerned can a run after the pass add to the standard.
        let standard_with = |mut runs: Vec<Run>| {
            runs.push((model.clone(), found.clone()));
            runs.retain(|(_, run)| run.end.is_overflow());
            examiner.standard(original.clone(), &runs)
        };
        // Running out of time here fails the case, or a pass that slows a program down would drop it from the score.
        let verdict = self
            .in_slot(&model, || standard_with(Vec::new())?.judge(Description::NATIVE_CALL_DEPTH, &found))?;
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
    pub fn reduce(&mut self, pass: &Pass, given: &Path, save_as: &Path) {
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
}
