//! Reduces Kaleidoscope. It knows tokens and parentheses but no grammar, so it also works on text
//! that crashes the parser. Many edits give nonsense, which a front end refuses in microseconds.

use std::cmp::Reverse;
use std::ops::Range;

use super::search::{Keeps, Subject, chunks, shrink};

/// The most neighbours that are removed together, apart from halves, quarters and so on.
const MAX_RUN: usize = 12;
const PAIRS: &[&str] = &["<=", ">=", "==", "!=", "&&", "||"];

pub fn kaleidoscope(text: &str, keeps: Keeps) -> String {
    let tokens = Tokens::of(text);
    // Comments and layout are gone at once, unless the failure needs them.
    if !keeps(&tokens.text()) {
        return super::lines(text, keeps);
    }
    let passes = [Tokens::items, Tokens::groups, Tokens::parameters, Tokens::runs, Tokens::words];
    shrink(tokens, &passes, keeps).text()
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    follows_space: bool,
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

/// Replaces ranges of tokens, which are in order and do not overlap, with a word or with nothing.
type Edit = Vec<(Range<usize>, Option<&'static str>)>;

fn removal(range: Range<usize>) -> Edit {
    vec![(range, None)]
}

struct Tokens<'a>(Vec<Token<'a>>);

impl<'a> Tokens<'a> {
    fn of(text: &'a str) -> Self {
        let mut tokens = Vec::new();
        let code = text.lines().flat_map(|line| line.split('#').next());
        for mut rest in code.flat_map(str::split_whitespace) {
            let mut follows_space = true;
            while let Some(first) = rest.chars().next() {
                let length = match is_word_char(first) {
                    true => word_length(rest),
                    false if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
                    false => first.len_utf8(),
                };
                tokens.push(Token { text: &rest[..length], follows_space });
                (rest, follows_space) = (&rest[length..], false);
            }
        }
        Self(tokens)
    }

    /// Where each `(` is closed. Any other token ends at itself.
    fn ends(&self) -> Vec<usize> {
        let mut ends: Vec<usize> = (1..=self.0.len()).collect();
        let mut open = Vec::new();
        for (index, token) in self.0.iter().enumerate() {
            match token.text {
                "(" => open.push(index),
                ")" => open.pop().into_iter().for_each(|start| ends[start] = index + 1),
                _ => {}
            }
        }
        ends
    }

    /// Each pair of parentheses with what it holds, outer ones first.
    fn parenthesised(ends: &[usize]) -> impl Iterator<Item = Range<usize>> {
        ends.iter().enumerate().map(|(start, &end)| start..end).filter(|range| range.len() > 1)
    }

    /// Where the tokens and groups in `range` start, and then where the last one ends.
    fn bounds(ends: &[usize], range: Range<usize>) -> Vec<usize> {
        std::iter::successors(Some(range.start), |&at| (at < range.end).then(|| ends[at].min(range.end)))
            .collect()
    }

    fn starts_item(&self, index: usize) -> bool {
        index == 0 || self.0[index - 1].text == ";" || matches!(self.0[index].text, "def" | "extern")
    }

    fn item_bounds(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&index| self.starts_item(index)).chain([self.0.len()]).collect()
    }

    /// Leaves out definitions and top-level expressions, or makes a definition's body a number.
    fn items(&self) -> Vec<Edit> {
        let (bounds, ends) = (self.item_bounds(), self.ends());
        let mut edits: Vec<Edit> =
            chunks(bounds.len() - 1).map(|run| removal(bounds[run.start]..bounds[run.end])).collect();
        for item in bounds.windows(2).filter(|item| self.0[item[0]].text == "def") {
            let end = item[1] - usize::from(self.0[item[1] - 1].text == ";");
            let params = (item[0]..end).find(|&index| self.0[index].text == "(");
            let body = params.map(|params| ends[params]..end).filter(|body| !body.is_empty());
            edits.extend(body.map(|body| vec![(body, Some("1"))]));
        }
        edits
    }

    /// Makes a group or a call a number, or one of the things that it holds.
    fn groups(&self) -> Vec<Edit> {
        let (ends, mut edits) = (self.ends(), Vec::new());
        for group in Self::parenthesised(&ends) {
            let is_call =
                group.start > 0 && !self.0[group.start].follows_space && self.is_word(group.start - 1);
            let whole = group.start - usize::from(is_call)..group.end;
            edits.extend(["0", "1"].map(|number| vec![(whole.clone(), Some(number))]));
            let inside = Self::bounds(&ends, group.start + 1..group.end - 1);
            let parts = inside.windows(2).chain(inside.windows(3)).map(|part| part[0]..part[part.len() - 1]);
            for part in parts.chain(Some(group.start + 1..group.end - 1)) {
                edits.push(vec![(whole.start..part.start, None), (part.end..whole.end, None)]);
            }
        }
        edits
    }

    /// Leaves out neighbours, the most first, such as an operator with its operand or an arm of an `if`.
    fn runs(&self) -> Vec<Edit> {
        let (ends, items) = (self.ends(), self.item_bounds());
        let insides = Self::parenthesised(&ends).map(|group| group.start + 1..group.end - 1);
        let mut edits = Vec::new();
        for range in items.windows(2).map(|item| item[0]..item[1]).chain(insides) {
            let bounds = Self::bounds(&ends, range);
            let count = bounds.len() - 1;
            let short = (0..count)
                .flat_map(|start| (start + 1..=count.min(start + MAX_RUN)).map(move |end| start..end));
            let mut runs: Vec<_> = chunks(count).filter(|run| run.len() > MAX_RUN).chain(short).collect();
            runs.sort_by_key(|run| Reverse(run.len()));
            edits.extend(runs.into_iter().map(|run| removal(bounds[run.start]..bounds[run.end])));
        }
        edits
    }

    /// Leaves out a parameter, and its argument in every call.
    fn parameters(&self) -> Vec<Edit> {
        let (ends, mut edits) = (self.ends(), Vec::new());
        let lists: Vec<_> = Self::parenthesised(&ends).filter(|list| list.start > 0).collect();
        for header in lists.iter().filter(|list| self.is_header(list)) {
            let uses =
                lists.iter().filter(|list| self.0[list.start - 1].text == self.0[header.start - 1].text);
            let uses: Vec<_> = uses.map(|list| self.elements(&ends, list)).collect();
            for position in 0..self.elements(&ends, header).len() {
                let mut removed: Vec<_> =
                    uses.iter().filter_map(|elements| elements.get(position).cloned()).collect();
                removed.sort_by_key(|range| range.start);
                removed.dedup_by(|inner, outer| inner.start < outer.end);
                edits.push(removed.into_iter().map(|range| (range, None)).collect());
            }
        }
        edits
    }

    fn is_header(&self, list: &Range<usize>) -> bool {
        list.start >= 2 && matches!(self.0[list.start - 2].text, "def" | "extern")
    }

    /// The parameters or arguments in `list`, each with a comma beside it if there is one.
    fn elements(&self, ends: &[usize], list: &Range<usize>) -> Vec<Range<usize>> {
        let bounds = Self::bounds(ends, list.start + 1..list.end - 1);
        let is_comma = |index: usize| self.0[index].text == ",";
        let starts_element = |&at: &usize| {
            at < list.end - 1
                && (at == list.start + 1 || is_comma(at - 1) || self.is_header(list) && !is_comma(at))
        };
        let starts: Vec<_> = bounds.iter().copied().filter(starts_element).chain([list.end - 1]).collect();
        let with_comma =
            |pair: &[usize]| pair[0] - usize::from(pair[1] == list.end - 1 && is_comma(pair[0] - 1))..pair[1];
        starts.windows(2).map(with_comma).collect()
    }

    /// Makes a name or a number a simple number.
    fn words(&self) -> Vec<Edit> {
        let words = (0..self.0.len()).filter(|&index| self.is_word(index));
        words.flat_map(|index| ["0", "1", "2"].map(|number| vec![(index..index + 1, Some(number))])).collect()
    }

    fn is_word(&self, index: usize) -> bool {
        self.0[index].text.starts_with(is_word_char)
    }
}

/// The length of the name or number that `text` starts with, whose exponent may have a sign.
fn word_length(text: &str) -> usize {
    let is_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    let belongs = |&(at, c): &(usize, char)| {
        is_word_char(c) || is_number && "+-".contains(c) && text[..at].ends_with(['e', 'E'])
    };
    text.char_indices().take_while(belongs).count()
}

impl Subject for Tokens<'_> {
    type Edit = Edit;

    fn edited(&self, edit: &Edit) -> Option<Self> {
        let mut tokens = self.0.clone();
        for (range, word) in edit.iter().rev().filter(|(range, _)| !range.is_empty()) {
            let follows_space = tokens[range.start].follows_space;
            tokens.splice(range.clone(), word.map(|text| Token { text, follows_space }));
            if let (None, Some(next)) = (word, tokens.get_mut(range.start)) {
                next.follows_space = follows_space;
            }
        }
        Some(Self(tokens))
    }

    fn weight(&self) -> usize {
        self.0.iter().map(|token| if matches!(token.text, "0" | "1" | "2") { 2 } else { 3 }).sum()
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (index, token) in self.0.iter().enumerate() {
            if index > 0 && self.starts_item(index) {
                text.push('\n');
            } else if index > 0 {
                let is_tight = matches!(token.text, ")" | "," | ";") || self.0[index - 1].text == "(";
                if token.follows_space && !is_tight || self.is_word(index - 1) && self.is_word(index) {
                    text.push(' ');
                }
            }
            text.push_str(token.text);
        }
        text + "\n"
    }
}
