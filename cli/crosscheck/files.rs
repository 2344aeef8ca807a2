//! Which files beside a program make up each of its cases.
//!
//! ```text
//! sum.kal   sum.args   sum.1.in  sum.1.out   sum.2.in  sum.2.out  sum.2.args
//!           shared     `---- case 1 ----'    `---------- case 2 -----------'
//! ```

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::source::Language;

pub(super) const COMPANION_SUFFIXES: [&str; 5] = ["in", "out", "end", "env", "args"];

#[derive(Clone)]
pub struct Files {
    pub program: PathBuf,
    /// The digits of `NAME.1.in` and the like.
    pub number: Option<String>,
    by_suffix: Vec<(&'static str, PathBuf)>,
}

impl Files {
    /// A program with nothing beside it.
    pub fn alone(program: &Path) -> Self {
        Self { program: program.into(), number: None, by_suffix: Vec::new() }
    }

    fn beside(program: &Path, number: Option<&str>) -> Self {
        let file = |suffix| {
            let ending = number.map_or(String::from(suffix), |number| format!("{number}.{suffix}"));
            // A link that leads nowhere is an error, and not the absence of a file.
            Some((suffix, program.with_extension(ending))).filter(|(_, path)| path.symlink_metadata().is_ok())
        };
        let by_suffix = COMPANION_SUFFIXES.into_iter().chain(["dir"]).filter_map(file).collect();
        Self { program: program.into(), number: number.map(String::from), by_suffix }
    }

    pub fn get(&self, suffix: &str) -> Option<&Path> {
        self.by_suffix.iter().find(|(known, _)| *known == suffix).map(|(_, path)| &**path)
    }

    /// What reports call the file with this suffix.
    pub(super) fn name_of(&self, suffix: &str) -> String {
        self.get(suffix).and_then(Path::file_name).unwrap_or_default().display().to_string()
    }

    /// All that it has, but for the folder.
    pub(super) fn companions(&self) -> impl Iterator<Item = &Path> {
        COMPANION_SUFFIXES.into_iter().filter_map(|suffix| self.get(suffix))
    }

    /// Those, and the unnumbered files, which are no strays even if every number has its own.
    pub(super) fn claimed(&self) -> impl Iterator<Item = PathBuf> {
        let unnumbered = COMPANION_SUFFIXES.map(|suffix| self.program.with_extension(suffix));
        self.companions().map(PathBuf::from).chain(unnumbered)
    }

    /// What reports call the case.
    pub fn name(&self) -> String {
        let number = self.number.as_ref().map(|number| format!(" (input {number})"));
        format!("{}{}", self.program.display(), number.unwrap_or_default())
    }
}

/// The `NAME` and the digits of `NAME.1.SUFFIX`.
pub(super) fn split_number(path: &Path) -> Option<(&OsStr, &str)> {
    let numbered = Path::new(path.file_stem()?);
    let digits = numbered.extension()?.to_str()?;
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then_some((numbered.file_stem()?, digits))
}

/// The digits and the path of each numbered file, by its `NAME`.
type Numbered = HashMap<OsString, Vec<(String, PathBuf)>>;

/// Lists each folder once, however many programs it holds.
#[derive(Default)]
pub struct Folders(HashMap<PathBuf, Numbered>);

impl Folders {
    /// There is at least one. The unnumbered case comes first, and the others in the order of their numbers.
    pub fn cases_of(&mut self, program: &Path) -> Vec<Files> {
        let unnumbered = Files::beside(program, None);
        let numbers = self.numbers_of(program);
        let is_a_case = numbers.is_empty() || unnumbered.get("in").or(unnumbered.get("out")).is_some();
        // What a program is given can serve all its cases. What it must do goes with one input.
        let is_shared = |suffix: &str| !(suffix == "out" || suffix == "end" && is_a_case);
        let mut cases = Vec::from_iter(is_a_case.then(|| unnumbered.clone()));
        for number in numbers {
            let mut files = Files::beside(program, Some(number));
            // The case's own come first, so they are the ones that are found.
            files
                .by_suffix
                .extend(unnumbered.by_suffix.iter().filter(|(suffix, _)| is_shared(suffix)).cloned());
            cases.push(files);
        }
        cases
    }

    fn numbers_of(&mut self, program: &Path) -> Vec<&str> {
        let folder = program.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let numbered = self.0.entry(folder.into()).or_insert_with(|| list(folder));
        let files = program.file_stem().and_then(|name| numbered.get(name)).map_or(&[][..], Vec::as_slice);
        let with = |is_wanted: &dyn Fn(&Path) -> bool| -> BTreeSet<&str> {
            files.iter().filter(|(_, path)| is_wanted(path)).map(|(number, _)| &**number).collect()
        };
        let of_cases = with(&|path| {
            COMPANION_SUFFIXES.iter().chain(&["dir"]).any(|suffix| path.extension() == Some(suffix.as_ref()))
        });
        // `NAME.1.in` goes with `NAME.1.kal` if there is one.
        let of_programs = with(&|path| {
            path.extension() == program.extension()
                || Language::of(path).is_some_and(|it| it != Language::Json)
        });
        let mut numbers: Vec<&str> = of_cases.difference(&of_programs).copied().collect();
        numbers.sort_by_key(|number| {
            let digits = number.trim_start_matches('0');
            (digits.len(), digits)
        });
        numbers
    }
}

fn list(folder: &Path) -> Numbered {
    let mut numbered = Numbered::new();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if let Some((name, number)) = split_number(&path) {
            numbered.entry(name.into()).or_default().push((number.into(), path.clone()));
        }
    }
    numbered
}
