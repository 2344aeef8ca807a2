//! Gathers diagnostics. The front end knows places as lines and columns, which become offsets at the end.

use kir::builder::Loc;
use kir::{Diagnostic, Program, Severity, abridge};
use rustc_hash::FxHashSet;

use super::ast::MAX_RANK;
use super::files::Files;
use super::operators;
use super::piece::Piece;
use crate::{Compiled, Import};

#[derive(Default)]
pub struct Report {
    /// Each span counts from its location.
    found: Vec<(Loc, Diagnostic)>,
    /// Warnings that are shown only if there is no error, since one can make correct code look suspect.
    suspicions: Vec<(Loc, Diagnostic)>,
    hinted: FxHashSet<String>,
    /// An import has failed, so an unknown name is likely one of that file's.
    pub lacks_a_file: bool,
}

pub fn error(len: usize, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(0..len, message)
}

/// A diagnostic that underlines a name, or the character of an operator.
pub fn about(severity: Severity, name: &str, message: String) -> Diagnostic {
    let len = if operators::split_name(name).is_some() { 1 } else { name.len() };
    Diagnostic::new(severity, 0..len, message)
}

/// The user's text, fit to stand in a message.
pub fn quoted(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    format!("`{}`", abridge(text).chars().map(shown).collect::<String>())
}

pub fn too_many_indices() -> Diagnostic {
    error(1, format!("index limit: an array may have at most {MAX_RANK} indices"))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    #[cold]
    pub fn add(&mut self, loc: Loc, diagnostic: Diagnostic) {
        self.found.push((loc, diagnostic));
    }

    #[cold]
    pub fn suspect(&mut self, loc: Loc, len: usize, message: impl Into<String>, help: impl Into<String>) {
        self.suspicions.push((loc, Diagnostic::new(Severity::Warning, 0..len, message).with_help(help)));
    }

    /// Adds an error about a word from another language, unless that word has had one.
    #[cold]
    pub fn add_once(&mut self, word: &str, loc: Loc, mistake: Diagnostic) {
        if self.hinted.insert(word.into()) {
            self.add(loc, mistake);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.found.iter().any(|(_, diagnostic)| diagnostic.is_error())
    }

    pub fn first_message(&self) -> String {
        self.found.first().map(|(_, diagnostic)| diagnostic.message.clone()).unwrap_or_default()
    }

    /// `files` has those that were imported while `piece` was read, from the one numbered `first_new` on.
    /// Of several errors at one place, the later ones follow from the first.
    pub fn finish(
        mut self,
        program: Option<Program>,
        piece: Piece,
        files: &Files,
        first_new: usize,
    ) -> Compiled {
        if !self.has_errors() {
            self.found.append(&mut self.suspicions);
        }
        self.found.sort_by_key(|(loc, diagnostic)| (*loc, !diagnostic.is_error()));
        self.found.dedup_by(|later, first| later.0 == first.0 && later.1.severity == first.1.severity);
        let mut imports = Vec::new();
        for file in files.all()[first_new..].iter().rev() {
            let own = self.found.split_off(self.found.partition_point(|(loc, _)| loc.line < file.first_line));
            imports.push(Import { diagnostics: placed(own, file.piece()), file: file.clone() });
        }
        imports.reverse();
        Compiled { program, diagnostics: placed(self.found, piece), imports }
    }
}

/// `found` is in order of position.
fn placed(found: Vec<(Loc, Diagnostic)>, Piece { text, first_line, .. }: Piece) -> Vec<Diagnostic> {
    let (mut at, mut offset) = (Loc { line: first_line, column: 1 }, 0);
    let place = |(loc, mut diagnostic): (Loc, Diagnostic)| {
        while at < loc
            && let Some(character) = text[offset..].chars().next()
        {
            offset += character.len_utf8();
            at = match character {
                '\n' => Loc { line: at.line + 1, column: 1 },
                _ => Loc { column: at.column + 1, ..at },
            };
        }
        diagnostic.span = offset..offset + diagnostic.span.end;
        diagnostic
    };
    found.into_iter().map(place).collect()
}
