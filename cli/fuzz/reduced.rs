//! A failure, reduced and saved as a case for `kir check`.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::trial::Passage;
use super::{Failure, Filter, Specimen, Trial, Way, shrink};
use crate::crosscheck::{Case, Setting};

/// A reduced program is also shown if it has no more lines.
const SHOWN_LINES: usize = 40;

#[derive(Serialize)]
pub struct Reduced {
    path: String,
    #[serde(skip)]
    lines_before: usize,
    text: String,
    /// What the user's pass makes of it, if that is valid KIR.
    after_pass: Option<String>,
    complaint: String,
    repeat: Option<String>,
}

/// `place` is the path of the case's files, without their suffixes.
pub fn save_reduced(specimen: Specimen, failure: Failure, place: &Path, trial: &Trial) -> Result<Reduced> {
    let (folder, name) =
        (place.parent().unwrap_or(place), place.file_name().unwrap_or_default().to_string_lossy());
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    // Reducing can take minutes, and Ctrl-C must not lose the finding.
    let filter = Filter::fitting(&specimen, trial)?;
    specimen.save(folder, &name, filter.expected(&specimen, trial)?.as_ref())?;
    let lines_before = specimen.text.lines().count();
    let (specimen, Failure { way, complaint, .. }) = shrink(specimen, failure, filter, trial)?;
    let path = specimen.save(folder, &name, filter.expected(&specimen, trial)?.as_ref())?;

    let case = Case { grants: specimen.grants.clone(), ..Case::at(&path)? };
    let (repeat, after_pass) = match &way {
        Way::Run(setting) => (Some(case.repeat_command(setting, &[], trial.machine)), None),
        Way::Pass(pass) => {
            let after = match trial.through(pass, &specimen)? {
                Passage::Made { after, .. } => Some(after.to_string()),
                Passage::Refused | Passage::Fails(_) => None,
            };
            (Some(case.repeat_command(&Setting::reference(), &pass.options(), trial.machine)), after)
        }
        Way::Built(_) | Way::Command(_) => (None, None),
    };
    Ok(Reduced {
        path: path.display().to_string(),
        lines_before,
        text: specimen.text,
        after_pass,
        complaint,
        repeat,
    })
}

impl fmt::Display for Reduced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, lines_before, text, after_pass, complaint, repeat } = self;
        let is_short = |text: &&String| text.lines().count() <= SHOWN_LINES;
        writeln!(
            f,
            "saved:    {path}, reduced from {lines_before} lines to {}\n{complaint}",
            text.lines().count()
        )?;
        repeat.iter().try_for_each(|repeat| writeln!(f, "repeat:   {repeat}"))?;
        if is_short(&text) {
            write!(f, "\n{text}")?;
            after_pass
                .iter()
                .filter(is_short)
                .try_for_each(|after| write!(f, "\n# after the pass\n{after}"))?;
        }
        Ok(())
    }
}
