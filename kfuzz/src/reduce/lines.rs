//! Reduces any text, by leaving out lines.

use std::ops::Range;

use super::search::{Keeps, Subject, chunks, shrink};

pub fn lines(text: &str, keeps: Keeps) -> String {
    shrink(Lines(text.lines().collect()), &[|lines| chunks(lines.0.len()).collect()], keeps).text()
}

struct Lines<'a>(Vec<&'a str>);

impl Subject for Lines<'_> {
    type Edit = Range<usize>;

    fn edited(&self, removed: &Range<usize>) -> Option<Self> {
        Some(Self([&self.0[..removed.start], &self.0[removed.end..]].concat()))
    }

    fn weight(&self) -> usize {
        self.0.len()
    }

    fn text(&self) -> String {
        self.0.iter().flat_map(|line| [line, "\n"]).collect()
    }
}
