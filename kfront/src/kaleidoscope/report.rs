//! Gathers diagnostics. The front end knows places as lines and columns, which become offsets at the end.

use kir::builder::Loc;
use kir::{Diagnostic, Severity, abridge};

use super::operators;
use super::piece::Piece;

#[derive(Default)]
pub struct Report {
    /// Each span counts from its location.
    found: Vec<(Loc, Diagnostic)>,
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

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    #[cold]
    pub fn add(&mut self, loc: Loc, diagnostic: Diagnostic) {
        self.found.push((loc, diagnostic));
    }

    pub fn has_errors(&self) -> bool {
        self.found.iter().any(|(_, diagnostic)| diagnostic.is_error())
    }

    pub fn first_message(&self) -> String {
        self.found.first().map(|(_, diagnostic)| diagnostic.message.clone()).unwrap_or_default()
    }

    /// In order of position. Of several errors at one place, the later ones follow from the first.
    pub fn into_diagnostics(mut self, Piece { text, first_line, .. }: Piece) -> Vec<Diagnostic> {
        self.found.sort_by_key(|(loc, diagnostic)| (*loc, !diagnostic.is_error()));
        self.found.dedup_by(|later, first| later.0 == first.0 && later.1.severity == first.1.severity);
        let (mut line, mut line_start) = (first_line, 0);
        let place = |(loc, mut diagnostic): (Loc, Diagnostic)| {
            while line < loc.line {
                line_start += text[line_start..].find('\n').map_or(0, |length| length + 1);
                line += 1;
            }
            let start = line_start + loc.column as usize - 1;
            diagnostic.span = start..start + diagnostic.span.end;
            diagnostic
        };
        self.found.into_iter().map(place).collect()
    }
}
