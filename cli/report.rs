//! Messages on stderr. They have colour only on a terminal, and never under `NO_COLOR`.

use std::fmt::{self, Display};
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use kir::{Diagnostic, Severity};
use kir_backends::host::Blocking;

/// Past this many, a file is most likely not in the language at all.
const MAX_SHOWN: usize = 1000;
/// Of a long line, this many bytes are quoted on either side of the place.
const CONTEXT_BYTES: usize = 60;

/// A failure that the user has been told about already.
#[derive(Debug)]
pub struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the input has errors")
    }
}

impl std::error::Error for Reported {}

fn show(groups: &[Group]) {
    plain(styled_for(&io::stderr(), &Renderer::styled().render(groups)) + "\n");
}

/// The text with its colours if `stream` is to have them, and else without.
pub fn styled_for(stream: &impl RawStream, text: &str) -> String {
    match AutoStream::choice(stream) {
        ColorChoice::Never => anstream::adapter::strip_str(text).to_string(),
        _ => text.into(),
    }
}

/// Writes `text` as it is.
pub fn plain(text: impl AsRef<[u8]>) {
    // A closed stderr is no reason to stop.
    _ = Blocking(io::stderr().lock()).write_all(text.as_ref());
}

/// Each line of `text` that is not empty, two spaces further in.
pub fn indented(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") }).collect()
}

pub fn error(message: impl Display) {
    show(&[Group::with_title(Level::ERROR.primary_title(message.to_string()))]);
}

pub fn note(message: impl Display) {
    show(&[Group::with_title(Level::NOTE.primary_title(message.to_string()))]);
}

/// Shows each diagnostic with its place, its line of `text` and a caret.
pub fn diagnostics(name: &str, text: &str, diagnostics: &[Diagnostic]) {
    diagnostics_from_line(name, text, 1, diagnostics);
}

/// Shows each diagnostic with its offset, which is all that a binary has for a place.
pub fn in_binary(name: &str, diagnostics: &[Diagnostic]) {
    for Diagnostic { severity, span, message, .. } in diagnostics.iter().take(MAX_SHOWN) {
        show(&[Group::with_title(
            level(*severity).primary_title(format!("{name}: at byte {:#x}: {message}", span.start)),
        )]);
    }
}

fn level(severity: Severity) -> Level<'static> {
    match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    }
}

/// As [`diagnostics`], for a text that starts at `first_line` of its input.
pub fn diagnostics_from_line(name: &str, text: &str, first_line: usize, diagnostics: &[Diagnostic]) {
    let (mut line, mut counted_to) = (first_line, 0);
    for diagnostic in diagnostics.iter().take(MAX_SHOWN) {
        let start = text.floor_char_boundary(diagnostic.span.start);
        if start < counted_to {
            (line, counted_to) = (first_line, 0);
        }
        line += text[counted_to..start].matches('\n').count();
        counted_to = start;
        show_at(name, text, line, start, diagnostic);
    }
    if diagnostics.len() > MAX_SHOWN {
        note(format_args!("{} more messages are not shown", diagnostics.len() - MAX_SHOWN));
    }
}

fn show_at(name: &str, text: &str, line: usize, start: usize, diagnostic: &Diagnostic) {
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at);
    let column = text[line_start..start].chars().count() + 1;

    let end = text.floor_char_boundary(diagnostic.span.end.clamp(start, line_end.min(start + CONTEXT_BYTES)));
    let from = text.floor_char_boundary(line_start.max(start.saturating_sub(CONTEXT_BYTES)));
    let to = text.floor_char_boundary(line_end.min(end + CONTEXT_BYTES));
    let dots = |is_cut: bool| if is_cut { "..." } else { "" };
    let before = format!("{}{}", dots(from > line_start), &text[from..start]);
    let quoted = format!("{before}{}{}\n", &text[start..to], dots(to < line_end));
    let caret = AnnotationKind::Primary.span(before.len()..before.len() + end - start);

    let title =
        level(diagnostic.severity).primary_title(format!("{name}:{line}:{column}: {}", diagnostic.message));
    let group = title.element(Snippet::source(quoted).line_start(line).annotation(caret));
    show(&[group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(help)))]);
}
