//! Reduces Kaleidoscope. It knows tokens and brackets but no grammar, so it also works on text
//! that crashes the parser. Many edits give nonsense, which a front end refuses in microseconds.

use std::cmp::Reverse;
use std::ops::Range;

use super::search::{Keeps, Subject, chunks, shrink};

/// The most neighbours that are removed together, apart from halves, quarters and so on.
const MAX_RUN: usize = 12;
const SIMPLE_TOKENS: [&str; 5] = ["0", "1", "2", "\"\"", "\"a\""];
const PAIRS: &[&str] = &["<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/="];

pub fn kaleidoscope(text: &str, keeps: Keeps) -> String {
    let tokens = Tokens::of(text);
    // Comments and layout are gone at once, unless the failure needs them.
    if !keeps(&tokens.text()) {
        return super::lines(text, keeps);
    }
    let passes =
        [Tokens::items, Tokens::statements, Tokens::groups, Tokens::parameters, Tokens::runs, Tokens::words];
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
        for mut rest in text.lines() {
            let mut follows_space = true;
            while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
                let length = match first {
                    _ if is_word_char(first) => word_length(rest),
                    '"' | '\'' => literal_length(rest),
                    _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
                    _ => first.len_utf8(),
                };
                if !first.is_whitespace() {
                    tokens.push(Token { text: &rest[..length], follows_space });
                }
                (rest, follows_space) = (&rest[length..], first.is_whitespace());
            }
        }
        Self(tokens)
    }

    /// Where each bracket is closed. Any other token ends at itself.
    fn ends(&self) -> Vec<usize> {
        let mut ends: Vec<usize> = (1..=self.0.len()).collect();
        let mut open = Vec::new();
        for (index, token) in self.0.iter().enumerate() {
            match token.text {
                "(" | "[" | "{" => open.push(index),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|start| ends[start] = index + 1),
                _ => {}
            }
        }
        ends
    }

    /// Each pair of brackets with what it holds, outer ones first.
    fn bracketed(ends: &[usize]) -> impl Iterator<Item = Range<usize>> {
        ends.iter().enumerate().map(|(start, &end)| start..end).filter(|range| range.len() > 1)
    }

    /// Where the tokens and groups in `range` start, and then where the last one ends.
    fn bounds(ends: &[usize], range: Range<usize>) -> Vec<usize> {
        std::iter::successors(Some(range.start), |&at| (at < range.end).then(|| ends[at].min(range.end)))
            .collect()
    }

    /// Where each item starts, and then where the last one ends.
    fn item_bounds(&self) -> Vec<usize> {
        let starts_item = |&index: &usize| {
            [0, self.0.len()].contains(&index)
                || self.0[index - 1].text == ";"
                || matches!(self.0[index].text, "def" | "extern")
        };
        Self::bounds(&self.ends(), 0..self.0.len()).into_iter().filter(starts_item).collect()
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

    /// Leaves out statements of a block.
    fn statements(&self) -> Vec<Edit> {
        let (ends, mut edits) = (self.ends(), Vec::new());
        for block in Self::bracketed(&ends).filter(|group| self.0[group.start].text == "{") {
            let mut starts = Self::bounds(&ends, block.start + 1..block.end - 1);
            starts.retain(|&at| {
                at == block.start + 1 || at == block.end - 1 || matches!(self.0[at - 1].text, ";" | "}")
            });
            edits.extend(chunks(starts.len() - 1).map(|run| removal(starts[run.start]..starts[run.end])));
        }
        edits
    }

    /// Makes a group, a call or an element a number, or one of the things that it holds.
    fn groups(&self) -> Vec<Edit> {
        let (ends, mut edits) = (self.ends(), Vec::new());
        for group in Self::bracketed(&ends) {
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
        let insides = Self::bracketed(&ends).map(|group| group.start + 1..group.end - 1);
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
        let lists: Vec<_> =
            Self::bracketed(&ends).filter(|list| list.start > 0 && self.0[list.start].text == "(").collect();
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
                && (at == list.start + 1 || is_comma(at - 1) || self.is_header(list) && self.is_word(at))
        };
        let starts: Vec<_> = bounds.iter().copied().filter(starts_element).chain([list.end - 1]).collect();
        let with_comma =
            |pair: &[usize]| pair[0] - usize::from(pair[1] == list.end - 1 && is_comma(pair[0] - 1))..pair[1];
        starts.windows(2).map(with_comma).collect()
    }

    /// Makes a name, a number or a character a simple number, and a string a short one.
    fn words(&self) -> Vec<Edit> {
        let simpler = |index: usize| match self.0[index].text.as_bytes()[0] {
            b'"' => &SIMPLE_TOKENS[3..],
            first if first == b'\'' || self.is_word(index) => &SIMPLE_TOKENS[..3],
            _ => &[],
        };
        let edits = |index| simpler(index).iter().map(move |&token| vec![(index..index + 1, Some(token))]);
        (0..self.0.len()).flat_map(edits).collect()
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

/// The length of the string or character that `text` starts with. A quote that is not closed may be an operator.
fn literal_length(text: &str) -> usize {
    let (bytes, mut is_escaped) = (text.as_bytes(), false);
    let closes = |&byte: &u8| {
        let closes = byte == bytes[0] && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    bytes[1..].iter().position(closes).map_or(1, |last| last + 2)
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
        self.0.iter().map(|token| if SIMPLE_TOKENS.contains(&token.text) { 2 } else { 3 }).sum()
    }

    fn text(&self) -> String {
        let (mut text, items) = (String::new(), self.item_bounds());
        for (index, token) in self.0.iter().enumerate() {
            if index > 0 && items.binary_search(&index).is_ok() {
                text.push('\n');
            } else if index > 0 {
                let is_tight = matches!(token.text, ")" | "]" | "," | ";")
                    || matches!(self.0[index - 1].text, "(" | "[");
                if token.follows_space && !is_tight || self.is_word(index - 1) && self.is_word(index) {
                    text.push(' ');
                }
            }
            text.push_str(token.text);
        }
        text + "\n"
    }
}
