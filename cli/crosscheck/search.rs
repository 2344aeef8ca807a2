//! Finds the programs under the paths of `kir check`, and the files that were meant for a program but have none.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::files::{COMPANION_SUFFIXES, Files, Folders, split_number};
use crate::source::Language;

#[derive(Default)]
pub struct Found {
    /// The cases of each program.
    pub programs: Vec<Vec<Files>>,
    /// Each `NAME.in`, `NAME.out` and the like that none of the programs uses.
    pub strays: Vec<PathBuf>,
    /// Each of the paths that holds nothing to check.
    pub empty: Vec<PathBuf>,
}

/// With a `suffix`, the programs are the files that have it, and not those in our own languages.
pub fn find_cases(paths: &[PathBuf], suffix: Option<&str>) -> Result<Found> {
    let (mut found, mut folders) = (Found::default(), Folders::default());
    let is_program = |path: &Path| match suffix {
        Some(suffix) => path.extension().is_some_and(|found| found == suffix),
        // JSON is a program only where the user names the file, since a folder may hold any other.
        None => Language::of(path).is_some_and(|language| language != Language::Json),
    };
    for path in paths {
        let found_before = found.programs.len() + found.strays.len();
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| is_searched(entry, suffix)) {
            // What cannot be read is a case that fails, and does not keep the others from being checked.
            let (path, is_case) = match &entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => (entry.path(), entry.depth() == 0 || is_program(entry.path())),
                Err(error) => (error.path().unwrap_or(path), true),
            };
            if is_companion(path) {
                found.strays.push(path.into());
            } else if is_case {
                found.programs.push(folders.cases_of(path));
            }
        }
        if found.programs.len() + found.strays.len() == found_before {
            found.empty.push(path.clone());
        }
    }
    let used: HashSet<_> = found.programs.iter().flatten().flat_map(Files::claimed).collect();
    found.strays.retain(|path| !used.contains(path));
    Ok(found)
}

/// Hidden files are what editors and archivers leave beside the real ones.
fn is_searched(entry: &DirEntry, suffix: Option<&str>) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    entry.depth() == 0 || !(is_hidden || is_folder_of_a_program(entry.path(), suffix))
}

/// `NAME.dir` and `NAME.1.dir` hold a program's files, whatever they look like.
fn is_folder_of_a_program(path: &Path, suffix: Option<&str>) -> bool {
    let is_its_program = |other: PathBuf| {
        let stems = [path.file_stem(), split_number(path).map(|(stem, _)| stem)];
        let has_suffix = suffix.is_some_and(|suffix| other.extension() == Some(suffix.as_ref()));
        stems.contains(&other.file_stem()) && (has_suffix || Language::of(&other).is_some())
    };
    let neighbours =
        || path.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
    path.extension().is_some_and(|suffix| suffix == "dir")
        && neighbours().any(|other| is_its_program(other.path()))
}

/// In any case of letters, so that a `NAME.OUT` is reported and not passed over.
fn is_companion(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| COMPANION_SUFFIXES.iter().any(|suffix| found.eq_ignore_ascii_case(suffix)))
}
