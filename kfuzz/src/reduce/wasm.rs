//! Reduces WebAssembly text that has one instruction on each line, and a name for everything.
//!
//! Most edits leave a module that is not valid, which `keeps` must refuse.

use std::ops::Range;

use super::search::{Keeps, Pass, Subject, chunks, shrink};
use crate::generate::wasm::{types, zero};

/// The longest run of instructions that is tried at every place.
const MAX_RUN: usize = 6;

pub fn wasm(text: &str, keeps: Keeps) -> String {
    let passes: &[Pass<Text>] =
        &[Text::without_fields, Text::without_bodies, Text::without_blocks, Text::without_runs];
    shrink(Text(text.lines().map(String::from).collect()), passes, keeps).text()
}

struct Text(Vec<String>);

/// Lines, and what takes their place.
type Edit = (Range<usize>, Vec<String>);

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

impl Text {
    /// From the line at `start` to the one that closes it, which is itself unless it opens a function or a block.
    fn extent(&self, start: usize) -> Range<usize> {
        let depth = indent(&self.0[start]);
        let inner = self.0[start + 1..]
            .iter()
            .take_while(|line| indent(line) > depth || (indent(line) == depth && line.trim() == "else"));
        let after = start + 1 + inner.count();
        let is_closed = self
            .0
            .get(after)
            .is_some_and(|line| indent(line) == depth && [")", "end"].contains(&line.trim()));
        start..after + usize::from(is_closed)
    }

    fn starting_with(&self, words: &[&str]) -> impl Iterator<Item = Range<usize>> {
        let starts = |line: &str| words.iter().any(|word| line.trim_start().starts_with(word));
        (0..self.0.len()).filter(move |&index| starts(&self.0[index])).map(|index| self.extent(index))
    }

    fn zeros(&self, head: usize) -> Vec<String> {
        let margin = " ".repeat(indent(&self.0[head]).max(4));
        types(&self.0[head], "result").into_iter().map(|ty| format!("{margin}{}", zero(ty))).collect()
    }

    fn without_fields(&self) -> Vec<Edit> {
        let fields: Vec<_> =
            self.starting_with(&["("]).filter(|field| indent(&self.0[field.start]) == 2).collect();
        chunks(fields.len())
            .map(|run| (fields[run.start].start..fields[run.end - 1].end, Vec::new()))
            .collect()
    }

    fn without_bodies(&self) -> Vec<Edit> {
        let functions = self.starting_with(&["(func"]).filter(|function| function.len() > 2);
        functions.map(|function| (function.start + 1..function.end - 1, self.zeros(function.start))).collect()
    }

    /// A block becomes zeros, or what is in it.
    fn without_blocks(&self) -> Vec<Edit> {
        let edits = |block: Range<usize>| {
            let inside = self.0[block.start + 1..block.end - 1]
                .iter()
                .map(|line| line.replacen("  ", "", 1))
                .collect();
            let condition =
                self.0[block.start].split_once("if").filter(|(margin, _)| margin.trim().is_empty());
            let dropped = condition.map(|(margin, _)| format!("{margin}drop"));
            [(block.clone(), dropped.into_iter().chain(self.zeros(block.start)).collect()), (block, inside)]
        };
        self.starting_with(&["block", "loop", "if"]).filter(|block| block.len() > 1).flat_map(edits).collect()
    }

    /// A run of instructions goes, or becomes one constant or a `drop`.
    fn without_runs(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for function in self.starting_with(&["(func"]).filter(|function| function.len() > 2) {
            let (first, end) = (function.start + 1, function.end - 1);
            edits.extend(chunks(end - first).map(|run| (first + run.start..first + run.end, Vec::new())));
            for run in (first..end)
                .flat_map(|start| (start + 2..=end.min(start + MAX_RUN)).map(move |stop| start..stop))
            {
                let margin = " ".repeat(indent(&self.0[run.start]));
                let singles = ["i32", "i64", "f32", "f64"].map(zero).into_iter().chain(["drop".into()]);
                edits.push((run.clone(), Vec::new()));
                edits.extend(singles.map(|single| (run.clone(), vec![format!("{margin}{single}")])));
            }
        }
        edits
    }
}

impl Subject for Text {
    type Edit = Edit;

    fn edited(&self, (gone, new): &Edit) -> Option<Self> {
        Some(Self([&self.0[..gone.start], new, &self.0[gone.end..]].concat()))
    }

    fn weight(&self) -> usize {
        self.0.len()
    }

    fn text(&self) -> String {
        self.0.iter().flat_map(|line| [line, "\n"]).collect()
    }
}
