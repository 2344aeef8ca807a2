//! Lines of code, each with the source line that it came from, and their HTML.

use std::fmt::Write;

use html_escape::encode_text;

use super::note;

/// A browser slows down on more.
pub const MAX_LINES: usize = 6000;
const MAX_LINE_CHARS: usize = 400;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    Plain,
    Added,
    Removed,
    /// Stands for lines that are left out.
    Gap,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    pub text: String,
    /// 0 if it is not known.
    pub source: u32,
    pub mark: Mark,
}

impl Line {
    pub fn new(text: &str, source: u32) -> Self {
        Self { text: text.into(), source, mark: Mark::Plain }
    }

    pub fn gap() -> Self {
        Self { mark: Mark::Gap, ..Self::new("⋯", 0) }
    }

    /// A line of KIR or of a syntax tree, without its `!LINE:COLUMN`.
    pub fn located(line: &str) -> Self {
        let split = || {
            let (before, place) = line.rsplit_once(" !").filter(|(_, place)| !place.contains('"'))?;
            let after = place.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
            Some(Self::new(&format!("{}{after}", before.trim_end()), leading_number(place)?))
        };
        split().unwrap_or_else(|| Self::new(line, 0))
    }
}

/// All the lines of such a text. Those of a long list belong where the list ends.
pub fn located(text: &str) -> Vec<Line> {
    let mut lines: Vec<_> = text.lines().map(Line::located).collect();
    for index in (1..lines.len()).rev() {
        if lines[index - 1].text.ends_with(',') {
            lines[index - 1].source = lines[index].source;
        }
    }
    lines
}

pub fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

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

/// `language` tells the page how comments start.
pub fn render(language: &str, lines: &[Line]) -> String {
    let mut html = format!("<div class=\"code\" data-language=\"{language}\">");
    for line in lines.iter().take(MAX_LINES) {
        let class = match line.mark {
            Mark::Plain => "",
            Mark::Added => " class=\"added\"",
            Mark::Removed => " class=\"removed\"",
            Mark::Gap => " class=\"gap\"",
        };
        _ = write!(
            html,
            "<div{class}{}>{}</div>",
            link(line.source),
            encode_text(&shorten(&line.text, MAX_LINE_CHARS))
        );
    }
    html += "</div>";
    if lines.len() > MAX_LINES {
        html += &note(format!("{} more lines are left out.", lines.len() - MAX_LINES));
    }
    html
}
