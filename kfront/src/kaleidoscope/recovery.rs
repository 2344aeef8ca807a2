//! Where to go on after a syntax error. Reading the rest of the broken item as new items would report
//! mistakes that are none, and skipping too far would hide real ones.

use kir::builder::Loc;

use super::grammar::Tokens;
use super::lexer::{Token, TokenKind};

#[derive(Clone, Copy)]
pub struct Broken {
    start: Loc,
    /// The line of a `;` that was not meant to end the item, as in `for i = 0; i < 9` or `def unary;`.
    line_that_goes_on: Option<u32>,
}

impl Broken {
    /// `tokens` run from the item's first to the one that was not expected.
    pub fn new(tokens: Tokens) -> Self {
        let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
        let line_that_goes_on = match tokens {
            [.., before, last] if last.kind == TokenKind::Semicolon => {
                let is_operator = matches!(before.kind, TokenKind::Unary | TokenKind::Binary);
                (is_operator || count(TokenKind::For) > count(TokenKind::In)).then_some(last.loc.line)
            }
            [.., before, last] if before.kind == TokenKind::For => Some(last.loc.line),
            _ => None,
        };
        Self { start: tokens[0].loc, line_that_goes_on }
    }

    /// Whether a new item starts at `stretch[at]`. One follows a `;` or starts a line that is indented no
    /// further than the broken item, and closes nothing that it has not opened.
    pub fn ends_before(self, stretch: Tokens, at: usize) -> bool {
        let first = &stretch[at];
        if matches!(first.kind, TokenKind::Def | TokenKind::Extern | TokenKind::Import) {
            return true;
        }
        let previous = &stretch[at - 1];
        let is_placed_so = match previous.loc.line < first.loc.line {
            true => first.loc.column <= self.start.column,
            false => previous.kind == TokenKind::Semicolon && self.line_that_goes_on != Some(first.loc.line),
        };
        let line = stretch[at..].iter().take_while(|token| token.loc.line == first.loc.line);
        is_placed_so && first.kind != TokenKind::OpenBrace && closes_only_its_own(line)
    }
}

/// How many tokens the block has that `tokens` start with, or else 1. Skipping takes a block whole.
pub fn block_length(tokens: Tokens) -> usize {
    let mut open = 0;
    let is_last = |token: &Token| {
        open +=
            i32::from(token.kind == TokenKind::OpenBrace) - i32::from(token.kind == TokenKind::CloseBrace);
        open <= 0
    };
    tokens.iter().position(is_last).map_or(tokens.len(), |last| last + 1)
}

fn closes_only_its_own<'t>(mut tokens: impl Iterator<Item = &'t Token>) -> bool {
    let mut open = 0;
    tokens.all(|token| {
        open += match token.kind {
            TokenKind::If => 2,
            TokenKind::Open | TokenKind::OpenBrace | TokenKind::For | TokenKind::Var => 1,
            TokenKind::Close | TokenKind::CloseBrace | TokenKind::In | TokenKind::Then | TokenKind::Else => {
                -1
            }
            _ => 0,
        };
        open >= 0
    })
}
