//! The source that a program's locations refer to, as traps, traces and profiles quote it.

use kir::ir::{Loc, Module};

/// Of a long line, this many characters are quoted on either side of the place.
const CONTEXT_CHARS: usize = 60;

pub struct Listing<'s> {
    path: &'s str,
    lines: Vec<&'s str>,
}

impl<'s> Listing<'s> {
    /// Without the `text` of the module's source, there are places but nothing to quote.
    pub fn new(module: &'s Module, text: Option<&'s str>) -> Self {
        let lines = text.unwrap_or_default().lines().collect();
        Self { path: module.main_source().unwrap_or("<source>"), lines }
    }

    /// `FILE:LINE`.
    pub fn place_of_line(&self, line: u32) -> String {
        format!("{}:{line}", self.path.chars().map(printable).collect::<String>())
    }

    /// The line of `loc` without its indentation, and cut down to what is near `loc`.
    pub fn quote(&self, loc: Loc) -> Option<String> {
        let line = self.lines.get((loc.line as usize).checked_sub(1)?)?;
        let skipped = (loc.column as usize).saturating_sub(CONTEXT_CHARS);
        let mut rest = line.chars().skip(skipped).map(printable);
        let quoted: String = rest.by_ref().take(2 * CONTEXT_CHARS).collect();
        let dots = |is_cut: bool| if is_cut { "..." } else { "" };
        Some(format!("{}{}{}", dots(skipped > 0), quoted.trim(), dots(rest.next().is_some())))
    }
}

/// A terminal would obey a control character.
fn printable(c: char) -> char {
    if c.is_control() { ' ' } else { c }
}
