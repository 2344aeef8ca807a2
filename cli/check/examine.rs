//! Takes one case from its files to its report.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::exam::{Checker, Exam};
use super::prepare::{Preparation, Prepared, prepare};
use super::report::CaseReport;
use crate::crosscheck::{Case, Fault, Files, Reason};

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
        let Prepared { path, facts, applied, .. } = match prepared {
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
        } else if let Some((pass, applied)) = self.pass.zip(applied.as_ref()) {
            let mut exam = Exam { checker: self, case, report };
            let is_to_blame = exam.check_pass(applied)?;
            save_as
                .filter(|_| is_to_blame)
                .into_iter()
                .for_each(|path| exam.reduce(pass, &applied.given, path));
        } else {
            Exam { checker: self, case, report }.cross_check(facts)?;
        }
        Ok(())
    }
}

fn unusable(error: &anyhow::Error) -> Fault {
    Fault::new(Reason::BadFiles, "it cannot be run", &format!("error: {error:#}"))
}
