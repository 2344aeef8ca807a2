//! Text as HTML: notes, and lines of code that are linked to the source.

use std::fmt::Write;

use crate::explain::{Code, Line, MAX_LINES, Mark};
use html_escape::encode_text;

const MAX_LINE_CHARS: usize = 400;
const BLOCK_LINES: usize = 32;

/// At most `limit` characters, the last of which says so if there were more.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

/// The attribute that links an element to a source line.
pub fn link(source: u32) -> String {
    if source == 0 { String::new() } else { format!(" data-line=\"{source}\"") }
}

pub fn note(message: impl AsRef<str>) -> String {
    format!("<p class=\"note\">{}</p>", encode_text(message.as_ref()))
}

pub fn render(code: &Code) -> String {
    blocks(code).concat()
}

/// Each knows its size, so that a browser need lay out only those in sight.
pub fn blocks(Code { language, lines }: &Code) -> Vec<String> {
    let (shown, rest) = lines.split_at(lines.len().min(MAX_LINES));
    let columns = shown.iter().map(|line| line.text.len()).max().unwrap_or(0).min(MAX_LINE_CHARS);
    let block = |lines: &[Line]| {
        let size = format!("--lines: {}; --columns: {columns}", lines.len());
        let mut html = format!(r#"<div class="code" data-language="{language}" style="{size}">"#);
        lines.iter().for_each(|line| write_line(&mut html, line));
        html + "</div>"
    };
    let omission = (!rest.is_empty()).then(|| note(format!("{} more lines are left out.", rest.len())));
    shown.chunks(BLOCK_LINES).map(block).chain(omission).collect()
}

fn write_line(html: &mut String, Line { text, source, folded, mark }: &Line) {
    *html += match mark {
        Mark::Plain => "<div",
        Mark::Added => "<div class=\"added\"",
        Mark::Removed => "<div class=\"removed\"",
        Mark::Gap => "<div class=\"gap\"",
    };
    *html += &link(*source);
    if !folded.is_empty() {
        _ = write!(html, " data-folded=\"{}\"", Vec::from_iter(folded.iter().map(u32::to_string)).join(" "));
    }
    _ = write!(html, ">{}</div>", encode_text(&shorten(text, MAX_LINE_CHARS)));
}
