//! Text as HTML: notes, and lines of code that are linked to the source.

use std::fmt::Write;

use crate::explain::{Code, MAX_LINES, Mark};
use html_escape::encode_text;

const MAX_LINE_CHARS: usize = 400;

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

pub fn render(Code { language, lines }: &Code) -> String {
    let mut html = format!("<div class=\"code\" data-language=\"{language}\">");
    for line in lines.iter().take(MAX_LINES) {
        let class = match line.mark {
            Mark::Plain => "",
            Mark::Added => " class=\"added\"",
            Mark::Removed => " class=\"removed\"",
            Mark::Gap => " class=\"gap\"",
        };
        let folded: Vec<_> = line.folded.iter().map(u32::to_string).collect();
        let folded = (!folded.is_empty()).then(|| format!(" data-folded=\"{}\"", folded.join(" ")));
        _ = write!(
            html,
            "<div{class}{}{}>{}</div>",
            link(line.source),
            folded.unwrap_or_default(),
            encode_text(&shorten(&line.text, MAX_LINE_CHARS))
        );
    }
    html += "</div>";
    if lines.len() > MAX_LINES {
        html += &note(format!("{} more lines are left out.", lines.len() - MAX_LINES));
    }
    html
}
