//! Picks the paragraphs of a prelude that a program needs.
//!
//! A paragraph starts after an empty line, as far in as the first does. It stays if the program or a later paragraph
//! that stays has one of its names as a word, or if it defines no name. The first of each file says what the
//! file is for, and never stays.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

pub struct Paragraph {
    pub text: &'static str,
    pub names: Vec<&'static str>,
}

pub struct Prelude {
    paragraphs: Vec<Paragraph>,
}

impl Prelude {
    /// A paragraph defines those of its `candidates` that no earlier one defines.
    pub fn new(files: &[&'static str], candidates: fn(&'static str) -> Vec<&'static str>) -> Self {
        let mut known = FxHashSet::default();
        let paragraph = |text| {
            let mut names = candidates(text);
            names.retain(|&name| known.insert(name));
            Paragraph { text, names }
        };
        Self { paragraphs: files.iter().flat_map(|file| paragraphs(file)).map(paragraph).collect() }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.paragraphs.iter().flat_map(|paragraph| paragraph.names.iter().copied())
    }

    /// In their order.
    pub fn needed_by(&self, program: &FxHashMap<&str, usize>) -> Vec<&Paragraph> {
        let mut mentioned = FxHashSet::default();
        let is_needed = |Paragraph { text, names }: &&Paragraph| {
            let is_used = |name| program.contains_key(name) || mentioned.contains(name);
            let is_needed = names.is_empty() || names.iter().any(is_used);
            if is_needed {
                mentioned.extend(words(text));
            }
            is_needed
        };
        let mut needed: Vec<_> = self.paragraphs.iter().rev().filter(is_needed).collect();
        needed.reverse();
        needed
    }
}

fn paragraphs(file: &str) -> Vec<&str> {
    let is_start = |&at: &usize| file[..at].ends_with("\n\n") && !file[at..].starts_with('\n');
    let starts: Vec<_> = file.match_indices('\n').map(|(at, _)| at + 1).filter(is_start).collect();
    let margin = |at: usize| file[at..].len() - file[at..].trim_start().len();
    let bounds: Vec<_> =
        starts.iter().copied().filter(|&at| margin(at) == margin(starts[0])).chain([file.len()]).collect();
    bounds.windows(2).map(|pair| file[pair[0]..pair[1]].trim_end()).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The lines of `files` that import what `code` uses, sorted. `bound` gives the names of a line that imports any.
pub(super) fn imports<'c>(
    files: &[&'static str],
    code: impl Iterator<Item = &'c str>,
    bound: fn(&str) -> Option<&str>,
) -> BTreeSet<&'static str> {
    let used = word_counts(code.filter(|line| !line.trim_start().starts_with(['/', '#', '"'])));
    let is_used =
        |line: &&str| bound(line).is_some_and(|names| words(names).any(|name| used.contains_key(name)));
    files.iter().flat_map(|file| file.lines()).filter(is_used).collect()
}

/// Whether `word` is one of `list`, which has spaces between them.
pub fn has_word(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// How often each word comes that could be a name.
pub fn word_counts<'t>(texts: impl IntoIterator<Item = &'t str>) -> FxHashMap<&'t str, usize> {
    let mut counts = FxHashMap::default();
    for word in texts.into_iter().flat_map(words).filter(|word| !word.as_bytes()[0].is_ascii_digit()) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}
