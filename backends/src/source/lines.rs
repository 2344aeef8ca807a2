//! Printed lines, each with the place and the function that it came from.

use kir::ir::{FuncId, Loc};

use crate::{ListedLine, Listing};

#[derive(Default)]
pub struct Lines {
    pub all: Vec<ListedLine>,
}

impl Lines {
    /// Adds text that is part of no function. It may have several lines.
    pub fn add(&mut self, text: impl AsRef<str>) {
        self.add_from(None, "", text.as_ref(), Loc::NONE);
    }

    pub(super) fn add_from(&mut self, function: Option<FuncId>, margin: &str, text: &str, loc: Loc) {
        for line in text.split('\n') {
            self.all.push(ListedLine { text: [margin, line].concat(), loc, function });
        }
    }

    /// Adds an empty line, unless there is no line or the last is empty.
    pub fn end_paragraph(&mut self) {
        if self.all.last().is_some_and(|last| !last.text.is_empty()) {
            self.add("");
        }
    }

    /// Adds the lines of `others`, with their places.
    pub fn append(&mut self, others: Lines) {
        self.all.extend(others.all);
    }

    pub fn indented(mut self, margin: &str) -> Self {
        self.all
            .iter_mut()
            .filter(|line| !line.text.is_empty())
            .for_each(|line| line.text.insert_str(0, margin));
        self
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|line| line.text.as_str())
    }

    pub fn text(&self) -> String {
        self.texts().flat_map(|text| [text, "\n"]).collect()
    }

    pub fn listing(self, kind: &'static str) -> Listing {
        Listing { kind, lines: self.all }
    }
}
