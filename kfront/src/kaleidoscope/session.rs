//! A program that is read a piece at a time, for the REPL.
//!
//! Definitions are only parsed and checked when they are read. A piece with expressions becomes a module
//! of just what they reach, so an answer costs little however much has been defined.

use kir::Program;

use super::ast::{Ast, Item};
use super::check::Checker;
use super::parser::{Syntax, parse};
use super::piece::Piece;
use super::report::{Report, quoted};
use super::{bind, program};
use crate::{Compiled, Options};

const KEYWORDS: [&str; 10] = ["binary", "def", "else", "extern", "for", "if", "in", "then", "unary", "var"];

#[derive(Default)]
pub struct Session {
    ast: Ast,
    syntax: Syntax,
    checker: Checker,
}

impl Session {
    /// Reads whole items, and gives the program that runs their expressions if there are any. A piece
    /// with an error changes nothing.
    pub fn read(&mut self, piece: Piece, options: &Options) -> Compiled {
        let (first_new, syntax, mut report) = (self.ast.items.len(), self.syntax.clone(), Report::default());
        parse(piece, &mut self.syntax, &mut self.ast, &mut report);
        self.checker.check(&self.ast, first_new..self.ast.items.len(), &mut report);
        let mut program = None;
        if self.ast.items[first_new..].iter().any(|item| matches!(item, Item::Expression(..))) {
            let bound = bind::reached(&self.ast, first_new, None, &mut report);
            program = program::build(&self.ast, &bound, options, &mut report);
        }
        if report.has_errors() {
            self.ast.items.truncate(first_new);
            self.checker.rewind(&self.ast);
            self.syntax = syntax;
        }
        Compiled { program, diagnostics: report.into_diagnostics(piece) }
    }

    /// A module of the function, which comes first, and of all that it reaches. An operator is named as
    /// in its definition: `binary|`.
    pub fn function(&self, name: &str) -> Result<Program, String> {
        let mut report = Report::default();
        let bound = bind::reached(&self.ast, self.ast.items.len(), self.ast.symbols.find(name), &mut report);
        if bound.functions.is_empty() {
            let meant = kir::closest_name(name, self.checker.functions(&self.ast));
            let hint = meant.map_or(String::new(), |meant| format!("; did you mean `{meant}`?"));
            return Err(format!("{} has no definition{hint}", quoted(name)));
        }
        program::build(&self.ast, &bound, &Options::default(), &mut report)
            .ok_or_else(|| report.first_message())
    }

    /// The keywords and the functions that may be called. Some come twice.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.checker.functions(&self.ast).chain(KEYWORDS.map(|keyword| -> &str { keyword }))
    }
}

/// Gathers lines until they hold whole items. An item ends at `;`, at an empty line, and before a line
/// that starts with `def` or `extern`.
#[derive(Default)]
pub struct Pending {
    /// Whole lines, from the one on which the unfinished item starts.
    text: String,
    start: usize,
    first_line: u32,
}

/// No operator is `#` or `;`, so these two can be found without knowing the program.
fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or(line)
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn clear(&mut self) {
        self.text.clear();
    }

    /// Adds line `number`, and hands on each piece that it finishes, with the whole lines that hold it.
    pub fn push_line(&mut self, line: &str, number: u32, mut each: impl FnMut(Piece, &str)) {
        let first_word = line.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
        if line.trim().is_empty() || matches!(first_word, Some("def" | "extern")) {
            self.flush(&mut each);
        }
        if self.is_empty() {
            (self.start, self.first_line) = (0, number);
        }
        let mut line_start = self.text.len();
        self.text.extend([line, "\n"]);
        let code = without_comment(line);
        for (at, _) in code.match_indices(';') {
            each(self.piece(line_start + at + 1), &self.text);
            self.text.drain(..line_start);
            (line_start, self.start, self.first_line) = (0, at + 1, number);
        }
        if line_start == 0 && code[self.start..].trim().is_empty() {
            self.clear();
        }
    }

    /// Hands on the unfinished item as it is.
    pub fn flush(&mut self, mut each: impl FnMut(Piece, &str)) {
        if !self.is_empty() {
            each(self.piece(self.text.len()), &self.text);
            self.clear();
        }
    }

    fn piece(&self, end: usize) -> Piece<'_> {
        Piece { text: &self.text[..end], start: self.start, first_line: self.first_line }
    }
}
