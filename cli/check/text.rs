//! A report for people. A case that passes and has nothing to tell takes no line.

use super::report::{CaseReport, RunReport, RunStatus, Status, Summary};
use crate::crosscheck::Reason;
use crate::report::indented;

/// What our own compiler or the file system said of the case, which belongs on stderr like any error.
pub fn error(case: &CaseReport) -> Option<&str> {
    case.diagnostic
        .as_deref()
        .filter(|_| matches!(case.reason, Some(Reason::CompileError | Reason::BadFiles)))
}

pub fn case(case: &CaseReport) -> String {
    let failure = match (case.status, error(case), &case.message) {
        (Status::Failed, Some(_), Some(message)) => format!("{message}; see the error above"),
        (Status::Failed, ..) => failure(case),
        _ => return remarks(case),
    };
    format!("FAIL {}\n{}{}", case.name, indented(&failure), remarks(case))
}

/// All that is known of why the case failed.
pub(super) fn failure(case: &CaseReport) -> String {
    let mut text = String::new();
    if case.runs.iter().all(|run| run.status != RunStatus::Failed) {
        text = format!("{}\n", case.message.as_deref().unwrap_or_default());
        text += &indented(case.diagnostic.as_deref().unwrap_or_default());
    }
    let are_alike = |a: &RunReport, b: &RunReport| (a.status, &a.complaint) == (b.status, &b.complaint);
    for (index, run) in case.runs.iter().enumerate() {
        let what = match (run.status, &run.complaint) {
            _ if case.runs[..index].iter().any(|earlier| are_alike(earlier, run)) => continue,
            (_, Some(complaint)) => format!("{complaint}\nrepeat:   {}", run.repeat).replace('\n', "\n  "),
            (RunStatus::Passed, _) => "as expected".into(),
            (RunStatus::NotRun, _) => "not run".into(),
            _ => continue,
        };
        text += &format!("{}: {what}\n", case.names_of(|other| are_alike(other, run)));
    }
    text + &case.reduced.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// The notes and the counts, which a case has whether or not it passed.
pub(super) fn remarks(case: &CaseReport) -> String {
    let notes = case.notes.iter().map(|note| (note.kind, note.text.clone()));
    let counts = case.counts.iter().map(|change| ("count", change.to_string()));
    notes.chain(counts).map(|(kind, text)| format!("{kind} {}: {text}\n", case.name)).collect()
}

/// `ways` names the targets and the levels.
pub fn summary(summary: &Summary, ways: &str) -> String {
    let Summary { passed, failed, skipped, runs, .. } = summary;
    let skipped = if *skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
    format!(
        "{}{runs} runs on {ways}, and on the reference\n{passed} passed, {failed} failed{skipped}\n",
        score(summary)
    )
}

pub(super) fn score(Summary { counts, counted, .. }: &Summary) -> String {
    let cases = if *counted == 1 { "case" } else { "cases" };
    counts.iter().map(|change| format!("in all, over {counted} {cases} that passed: {change}\n")).collect()
}
