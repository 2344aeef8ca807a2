//! What a check has found. The fields are the keys of `--format json`, which `docs/commands.md` lists.

use serde::Serialize;

use crate::crosscheck::{Change, Fault, Files, Reason, Setting};
use crate::fuzz::Reduced;

#[derive(Serialize)]
pub struct Report {
    pub summary: Summary,
    pub cases: Vec<CaseReport>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub runs: usize,
    /// Over the cases that passed, since a wrong pass can save any number of instructions.
    pub counts: Option<Change>,
    /// How many cases those are of.
    pub counted: usize,
}

impl Summary {
    pub fn add(&mut self, case: &CaseReport) {
        *match case.status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
        } += 1;
        self.runs += case.runs.iter().filter(|run| run.status != RunStatus::NotRun).count();
        if let Some(change) = case.counts.as_ref().filter(|_| case.status == Status::Passed) {
            *self.counts.get_or_insert_default() += change;
            self.counted += 1;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Serialize)]
pub struct CaseReport {
    pub name: String,
    pub program: String,
    pub number: Option<String>,
    pub status: Status,
    pub reason: Option<Reason>,
    /// A line on why it failed or was skipped.
    pub message: Option<String>,
    pub diagnostic: Option<String>,
    pub runs: Vec<RunReport>,
    pub notes: Vec<Note>,
    pub counts: Option<Change>,
    pub reduced: Option<Reduced>,
    pub seconds: f64,
}

impl CaseReport {
    /// It has passed until something fails.
    pub fn new(files: &Files) -> Self {
        Self {
            name: files.name(),
            program: files.program.display().to_string(),
            number: files.number.clone(),
            status: Status::Passed,
            reason: None,
            message: None,
            diagnostic: None,
            runs: Vec::new(),
            notes: Vec::new(),
            counts: None,
            reduced: None,
            seconds: 0.0,
        }
    }

    pub fn fail(&mut self, Fault { reason, message, diagnostic }: Fault) {
        (self.status, self.reason, self.message) = (Status::Failed, Some(reason), Some(message));
        self.diagnostic = Some(diagnostic).filter(|text| !text.is_empty());
    }

    pub fn skip(&mut self, why: String) {
        (self.status, self.message) = (Status::Skipped, Some(why.clone()));
        self.note("skipped", why);
    }

    pub fn note(&mut self, kind: &'static str, text: String) {
        self.notes.push(Note { kind, text });
    }

    /// The first run that fails gives the case its reason.
    pub fn add_run(&mut self, run: RunReport) {
        if let (None, Some(reason), Some(complaint)) = (self.reason, run.reason, &run.complaint) {
            let message = format!("{}: {}", run.name, complaint.lines().next().unwrap_or_default());
            self.fail(Fault::new(reason, message, ""));
        }
        self.runs.push(run);
    }

    /// The names of the runs that `is_wanted`, between commas.
    pub fn names_of(&self, is_wanted: impl Fn(&RunReport) -> bool) -> String {
        self.runs.iter().filter(|run| is_wanted(run)).map(|run| &*run.name).collect::<Vec<_>>().join(", ")
    }
}

#[derive(Serialize)]
pub struct Note {
    pub kind: &'static str,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    Passed,
    Failed,
    /// It overflowed its stack where it may.
    Overflow,
    /// The reference was stopped, and the other runs decide.
    Slow,
    /// The case had failed already.
    NotRun,
}

#[derive(Serialize)]
pub struct RunReport {
    pub name: String,
    pub target: String,
    pub level: u8,
    pub status: RunStatus,
    pub reason: Option<Reason>,
    pub complaint: Option<String>,
    pub repeat: String,
}

impl RunReport {
    pub fn not_run(setting: &Setting, repeat: String) -> Self {
        let (name, target, level) = (setting.to_string(), setting.target.clone(), setting.level);
        Self { name, target, level, status: RunStatus::NotRun, reason: None, complaint: None, repeat }
    }
}
