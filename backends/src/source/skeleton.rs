//! The text around a program's code, as a file under `runtime/` with blanks to fill.
//!
//! | In the skeleton | Means |
//! | --- | --- |
//! | `{{field}}` | That field of the present record, or else of the file |
//! | `@each LIST` to `@end` | Those lines, once for each record of the list |
//! | `@if LIST` or `@unless LIST`, to `@end` | Those lines, if the list has any record or if it has none |
//! | `@insert PART` | The lines of that part, indented as this one is |
//!
//! What fills a blank is never read again, so it may be the user's text.

use rustc_hash::FxHashMap;

use super::lines::Lines;

pub type Record = Vec<(&'static str, String)>;

pub fn field<'r>(record: impl IntoIterator<Item = &'r (&'static str, String)>, name: &str) -> &'r str {
    &record.into_iter().find(|field| field.0 == name).expect("each blank has a field").1
}

#[derive(Default)]
pub struct Blanks {
    pub fields: Record,
    pub lists: FxHashMap<&'static str, Vec<Record>>,
}

/// A skeleton that lacks only its parts.
pub(super) struct Filled(Vec<Line>);

enum Line {
    Text(String),
    Insert { part: &'static str, margin: &'static str },
}

impl Blanks {
    pub(super) fn fill(&self, skeleton: &'static str) -> Filled {
        let mut filled = Filled(Vec::new());
        self.expand(&Vec::from_iter(skeleton.lines()), &Record::new(), &mut filled.0);
        filled
    }

    fn expand(&self, mut lines: &[&'static str], record: &Record, out: &mut Vec<Line>) {
        while let Some(&line) = lines.split_off_first() {
            match line.trim_start().split_once(' ') {
                Some(("@insert", part)) => {
                    out.push(Line::Insert { part, margin: &line[..line.len() - line.trim_start().len()] })
                }
                Some((word @ ("@each" | "@if" | "@unless"), list)) => {
                    let mut depth = 1;
                    let is_its_end = |line: &&str| {
                        let word = line.split_whitespace().next();
                        depth += i32::from(matches!(word, Some("@each" | "@if" | "@unless")))
                            - i32::from(word == Some("@end"));
                        depth == 0
                    };
                    let (body, rest) =
                        lines.split_at(lines.iter().position(is_its_end).expect("each section has an end"));
                    match word {
                        "@each" => self.lists[list].iter().for_each(|record| self.expand(body, record, out)),
                        _ if self.lists[list].is_empty() == (word == "@unless") => {
                            self.expand(body, record, out)
                        }
                        _ => {}
                    }
                    lines = &rest[1..];
                }
                _ => out.push(Line::Text(self.with_fields(line, record))),
            }
        }
    }

    fn with_fields(&self, mut line: &str, record: &Record) -> String {
        let mut text = String::new();
        while let Some((before, rest)) = line.split_once("{{") {
            let (name, after) = rest.split_once("}}").expect("each blank has an end");
            text.extend([before, field(record.iter().chain(&self.fields), name)]);
            line = after;
        }
        text + line
    }
}

impl Filled {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|line| if let Line::Text(text) = line { Some(text.as_str()) } else { None })
    }

    /// Each part is inserted once at most.
    pub fn with(self, mut parts: FxHashMap<&str, Lines>) -> Lines {
        let mut out = Lines::default();
        for line in self.0 {
            match line {
                Line::Text(text) => out.add(text),
                Line::Insert { part, margin } => {
                    out.append(parts.remove(part).expect("the part is there").indented(margin))
                }
            }
        }
        out
    }
}
