//! A program as one target gets it, and its code as parts of a pane.

use std::collections::HashSet;

use anyhow::{Context, Error, Result};
use kir::Program;
use kir::ir::{FuncId, Function};
use kir_backends::{ListedLine, Listing, Options, Target};

use super::difference::{self, Snapshot};
use super::folded::folded_lines;
use super::line::{self, Line};
use super::llvm;
use super::selection::Selection;
use super::values::{Code, Pane, Part};

/// Above this many instructions, LLVM's own optimiser would keep the user waiting.
const MAX_SIZE_FOR_LLVM: usize = 20_000;

pub struct Prepared<'a> {
    pub target: &'a Target,
    pub program: Program,
    /// The functions that hold the code which is to be shown.
    pub shown: Vec<FuncId>,
    pub selection: &'a Selection,
    pub options: &'a Options,
}

pub fn note(error: &Error) -> Part {
    Part::Note(format!("{error:#}"))
}

fn snapshot(program: &Program, functions: impl Iterator<Item = FuncId>) -> Snapshot {
    functions.map(|id| (program.functions[id].name.clone(), line::of_function(program, id))).collect()
}

impl Prepared<'_> {
    pub fn legalised(&self, optimised: &Program) -> Vec<Part> {
        let Self { program, shown, selection, .. } = self;
        let before = snapshot(optimised, selection.functions(optimised));
        let lines = difference::changes(&before, &snapshot(program, shown.iter().copied()));
        if lines.is_empty() {
            return Vec::new();
        }
        let mut parts = vec![Part::Code(Code { language: "kir", lines })];
        if selection.is_whole() && shown.len() < program.functions.len() {
            let added = program.functions.indices().filter(|id| shown.binary_search(id).is_err());
            let lines = line::joined(added.map(|id| line::of_function(program, id)));
            let summary = format!("The routines that it adds: {} lines", lines.len());
            parts.push(Part::Folded { summary, code: Code { language: "kir", lines } });
        }
        parts
    }

    pub fn code(&self, title: &str) -> Result<Pane> {
        let Self { target, program, options, .. } = self;
        let (kind, parts) = if let Some(listing) = target.list_prepared(program, options)? {
            (listing.kind, self.split(listing))
        } else if target.kind(Some("ll")).is_ok() {
            ("ll", self.llvm_ir()?)
        } else {
            let kind = target.kind(None)?;
            let lines = self.text(options, kind)?.lines().map(|line| Line::new(line, 0)).collect();
            (kind, vec![Part::Code(Code { language: "", lines })])
        };
        Ok(Pane::new(&target.name, title, &format!("kbackend --target {} --emit {kind}", target.name), parts))
    }

    fn text(&self, options: &Options, kind: &str) -> Result<String> {
        let code = String::from_utf8(self.target.emit_prepared(&self.program, options, kind)?);
        code.ok().with_context(|| format!("the {} target emits {kind}, which is not text", self.target.name))
    }

    fn llvm_ir(&self) -> Result<Vec<Part>> {
        let is_slow = self.program.functions.iter().map(Function::size).sum::<usize>() > MAX_SIZE_FOR_LLVM;
        let level = if is_slow { 0 } else { self.options.level };
        let code = self.text(&Options { debug: true, level, ..self.options.clone() }, "ll")?;
        let note = is_slow
            .then(|| Part::Note("The program is large, so this is before LLVM's own optimiser.".into()));
        Ok(note.into_iter().chain(self.split(llvm::listing(&code, &self.program))).collect())
    }

    /// The functions that are shown, and all else folded away below them.
    fn split(&self, Listing { kind: language, lines }: Listing) -> Vec<Part> {
        let shown: HashSet<_> = self.shown.iter().collect();
        let (mut functions, mut rest) = (Vec::new(), Vec::new());
        for run in lines.chunk_by(|a, b| a.function == b.function) {
            let function = run[0].function.filter(|id| shown.contains(id));
            let side = if function.is_some() { &mut functions } else { &mut rest };
            let folded =
                function.map(|id| folded_lines(&self.program.functions[id], run)).unwrap_or_default();
            let linked = |line: &ListedLine| Line {
                folded: folded.get(&line.loc).into_iter().flatten().copied().collect(),
                ..Line::new(&line.text, line.loc.line)
            };
            side.extend(run.iter().map(linked).chain([Line::default()]));
        }
        for lines in [&mut functions, &mut rest] {
            lines.dedup_by(|a, b| a.text.is_empty() && b.text.is_empty());
        }
        let summary = format!("The runtime, data and declarations: {} lines", rest.len());
        let rest = self
            .selection
            .is_whole()
            .then_some(Part::Folded { summary, code: Code { language, lines: rest } });
        [Part::Code(Code { language, lines: functions })].into_iter().chain(rest).collect()
    }
}
