//! A line of code, with the source line that it came from.

use kir::ir::{FuncId, Module};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    Plain,
    Added,
    Removed,
    /// Stands for lines that are left out.
    Gap,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    pub text: String,
    /// 0 if it is not known.
    pub source: u32,
    /// Other source lines that have a part in it.
    pub folded: Vec<u32>,
    pub mark: Mark,
}

impl Line {
    pub fn new(text: &str, source: u32) -> Self {
        Self { text: text.into(), source, ..Self::default() }
    }

    pub fn gap() -> Self {
        Self { mark: Mark::Gap, ..Self::new("⋯", 0) }
    }

    /// A line of KIR or of a syntax tree, without its `!LINE:COLUMN`.
    pub fn located(line: &str) -> Self {
        let split = || {
            let (before, place) = line.rsplit_once(" !").filter(|(_, place)| !place.contains('"'))?;
            let after = place.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
            Some(Self::new(&format!("{}{after}", before.trim_end()), leading_number(place)?))
        };
        split().unwrap_or_else(|| Self::new(line, 0))
    }
}

/// All the lines of such a text. Those of a long list belong where the list ends.
pub fn located(text: &str) -> Vec<Line> {
    let mut lines: Vec<_> = text.lines().map(Line::located).collect();
    for index in (1..lines.len()).rev() {
        if lines[index - 1].text.ends_with(',') {
            lines[index - 1].source = lines[index].source;
        }
    }
    lines
}

pub fn of_function(module: &Module, id: FuncId) -> Vec<Line> {
    located(&kir::text::print_function(module, &module.functions[id]))
}

pub fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// With an empty line between each two that have any lines.
pub fn joined(runs: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    runs.into_iter().filter(|lines| !lines.is_empty()).collect::<Vec<_>>().join(&Line::default())
}
