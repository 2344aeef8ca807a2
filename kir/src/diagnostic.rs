//! What the KIR parser and the front ends say about their input. The commands render it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// No program can be made.
    Error,
    /// The program may not do what was meant.
    Warning,
    /// Nothing is wrong.
    Note,
}

/// A message about a place in a source text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The parser of KIR gives only errors.
    pub severity: Severity,
    /// Byte offsets into the text.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A message with no help.
    pub fn new(severity: Severity, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { severity, span, message: message.into(), help: None }
    }

    /// As [`Diagnostic::new`], for an error.
    pub fn error(span: Range<usize>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, span, message)
    }

    /// Adds how to mend it.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests the candidate that `name` is most likely a misspelling of, if there is one.
    pub fn suggesting<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest_name(name, candidates) {
            Some(found) => self.with_help(format!("did you mean `{found}`?")),
            None => self,
        }
    }

    /// Whether its severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// Messages quote no more of the user's text than this.
const MAX_QUOTED: usize = 64;

/// The start of `text`, short enough to quote in a message.
pub fn abridge(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("{}...", &text[..end]).into(),
        None => text.into(),
    }
}

/// The candidate nearest to `name`, if it is near enough to be what was meant.
pub fn closest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > MAX_QUOTED {
        return None;
    }
    let allowed = name.len().div_ceil(3).min(3);
    let lowered = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lowered, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed && distance < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}
