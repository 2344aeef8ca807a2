//! The sources that a program's locations refer to, as traps, traces and profiles quote them.

use kir::ir::{Loc, Module};

/// Of a long line, this many characters are quoted on either side of the place.
const CONTEXT_CHARS: usize = 60;

pub struct Listing<'s> {
    /// In order, from line 1 on.
    files: Vec<File<'s>>,
}

struct File<'s> {
    path: &'s str,
    /// What locations call its line 1.
    first_line: u32,
    lines: Vec<&'s str>,
}

impl<'s> Listing<'s> {
    /// `texts` are those of the main source and of the others. A file without one has places but nothing to quote.
    pub fn new(module: &'s Module, texts: &'s [Option<String>]) -> Self {
        let unnamed = module.main_source().is_none().then_some(("<source>", 1));
        let named = module.sources.iter().map(|source| (source.path.as_str(), source.first_line));
        let file = |(index, (path, first_line))| {
            let text = texts.get(index).and_then(|text: &Option<String>| text.as_deref());
            File { path, first_line, lines: text.unwrap_or_default().lines().collect() }
        };
        Self { files: unnamed.into_iter().chain(named).enumerate().map(file).collect() }
    }

    /// The file that has this line of the module's, and the line as that file counts.
    fn locate(&self, line: u32) -> (&File<'s>, u32) {
        let file = &self.files[self.files.partition_point(|file| file.first_line <= line).max(1) - 1];
        (file, line - (file.first_line - 1))
    }

    /// `FILE:LINE`.
    pub fn place_of_line(&self, line: u32) -> String {
        let (file, line) = self.locate(line);
        format!("{}:{line}", file.path.chars().map(printable).collect::<String>())
    }

    /// The line of `loc` without its indentation, and cut down to what is near `loc`.
    pub fn quote(&self, loc: Loc) -> Option<String> {
        let (file, line) = self.locate(loc.line);
        let line = file.lines.get((line as usize).checked_sub(1)?)?;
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
