//! Finds the programs under the paths of `kir check`, and the files that were meant for a program but have none.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::case::COMPANION_SUFFIXES;
use crate::source::Language;

pub struct Found {
    pub programs: Vec<PathBuf>,
    /// Each `NAME.in`, `NAME.out` and the like that none of the programs uses.
    pub strays: Vec<PathBuf>,
}

pub fn find_cases(paths: &[PathBuf]) -> Result<Found> {
    let (mut programs, mut strays) = (Vec::new(), Vec::new());
    for path in paths {
        let found_before = programs.len() + strays.len();
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        for entry in
            WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched)
        {
            let entry = entry?;
            if entry.file_type().is_dir() {
                continue;
            } else if is_companion(entry.path()) {
                strays.push(entry.into_path());
            } else if entry.depth() == 0 || is_program(entry.path()) {
                programs.push(entry.into_path());
            }
        }
        let has_any = programs.len() + strays.len() > found_before;
        ensure!(has_any, "{} holds no .kal, .wasm, .wat, .eir or .kir programs", path.display());
    }
    let used: HashSet<_> = programs
        .iter()
        .flat_map(|path| COMPANION_SUFFIXES.map(|suffix| path.with_extension(suffix)))
        .collect();
    strays.retain(|path| !used.contains(path));
    Ok(Found { programs, strays })
}

/// Hidden files are what editors and archivers leave beside the real ones.
fn is_searched(entry: &DirEntry) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    entry.depth() == 0 || !(is_hidden || is_folder_of_a_program(entry.path()))
}

/// `NAME.dir` holds a program's files, whatever they look like.
fn is_folder_of_a_program(path: &Path) -> bool {
    let is_its_program =
        |other: PathBuf| other.file_stem() == path.file_stem() && Language::of(&other).is_some();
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

/// JSON is a program only where the user names the file, since a folder may hold any other.
fn is_program(path: &Path) -> bool {
    Language::of(path).is_some_and(|language| language != Language::Json)
}
