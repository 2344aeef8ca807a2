//! Gathers the lines of a session until they hold whole items.
//!
//! An item ends at a `;` and at an empty line, unless those are in a block. It also ends before a line that starts
//! with `def` or `extern`, and with a line that closes its last block, unless an `else` may still follow. An
//! empty line does not end a list in `[ ]` either, and an unclosed string ends its item at once.

use super::lexer::{Lexer, Spelling, TokenKind};
use super::piece::Piece;
use super::report::Report;
use super::symbols::Symbols;

#[derive(Default)]
pub struct Pending {
    /// Whole lines, from the one on which the unfinished item starts.
    text: String,
    start: usize,
    first_line: u32,
    /// What the item has opened. There is none before its first token.
    item: Option<Nesting>,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    spelling: Spelling,
    blocks: u32,
    /// These count only outside of blocks.
    parentheses: u32,
    brackets: u32,
    ifs_without_else: u32,
    ends_in_block: bool,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.item.is_none()
    }

    /// Whether nothing is unfinished, although an `else` may be awaited.
    pub fn is_whole(&self) -> bool {
        self.item.is_none_or(|item| item.ends_in_block && item.blocks + item.parentheses + item.brackets == 0)
    }

    pub fn clear(&mut self) {
        self.item = None;
    }

    /// Adds line `number`, and hands on each piece that it finishes, with the whole lines that hold it. `spelling`
    /// is the session's, and `each` gives that which the piece leaves.
    pub fn push_line(
        &mut self,
        line: &str,
        number: u32,
        mut spelling: Spelling,
        mut each: impl FnMut(Piece, &str) -> Spelling,
    ) {
        let first_word = line.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
        let is_gap = line.trim().is_empty() && self.item.is_some_and(|item| item.blocks + item.brackets == 0);
        if is_gap || matches!(first_word, Some("def" | "extern")) {
            self.flush(|piece, lines| spelling = each(piece, lines));
        }
        if self.is_empty() {
            self.text.clear();
            (self.start, self.first_line) = (0, number);
        }
        let mut line_start = self.text.len();
        self.text.extend([line, "\n"]);
        let mut from = 0;
        while let Some(end) = self.scan(&line[from..], spelling).map(|length| from + length) {
            spelling = each(self.piece(line_start + end), &self.text);
            self.text.drain(..line_start);
            (line_start, from, self.start, self.first_line, self.item) = (0, end, end, number, None);
        }
    }

    /// Reads on in `rest`, which runs to the end of a line, and gives where in it the item ends.
    fn scan(&mut self, rest: &str, spelling: Spelling) -> Option<usize> {
        let mut item = self.item.unwrap_or(Nesting { spelling, ..Nesting::default() });
        let (mut symbols, mut report) = (Symbols::default(), Report::default());
        let (mut lexer, mut is_blank) = (Lexer::new(rest.into(), item.spelling), true);
        loop {
            let token = lexer.next_token(&mut symbols, &mut report);
            match token.kind {
                TokenKind::End => break,
                TokenKind::OpenBrace => item.blocks += 1,
                TokenKind::CloseBrace => item.blocks = item.blocks.saturating_sub(1),
                _ if item.blocks > 0 => {}
                TokenKind::Semicolon => return Some(token.offset as usize + 1),
                TokenKind::Invalid
                    if token.text(rest).starts_with('"') && token.offset + token.len == rest.len() as u32 =>
                {
                    return Some(rest.len());
                }
                TokenKind::Open => item.parentheses += 1,
                TokenKind::Close => item.parentheses = item.parentheses.saturating_sub(1),
                TokenKind::OpenBracket => item.brackets += 1,
                TokenKind::CloseBracket => item.brackets = item.brackets.saturating_sub(1),
                TokenKind::If => item.ifs_without_else += 1,
                TokenKind::Else => item.ifs_without_else = item.ifs_without_else.saturating_sub(1),
                _ => {}
            }
            (is_blank, item.ends_in_block) = (false, token.kind == TokenKind::CloseBrace);
        }
        if is_blank && !report.has_errors() {
            return None;
        }
        self.item = Some(Nesting { spelling: lexer.spelling, ..item });
        (self.is_whole() && item.ifs_without_else == 0).then_some(rest.len())
    }

    /// Hands on the unfinished item as it is.
    pub fn flush(&mut self, each: impl FnOnce(Piece, &str)) {
        if self.item.take().is_some() {
            each(self.piece(self.text.len()), &self.text);
        }
    }

    fn piece(&self, end: usize) -> Piece<'_> {
        Piece { text: &self.text[..end], start: self.start, first_line: self.first_line }
    }
}
