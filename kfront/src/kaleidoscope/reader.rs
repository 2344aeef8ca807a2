//! Cuts a text into stretches of tokens that no item crosses, and reads each imported file in its place.
//!
//! A stretch runs up to the next `def`, `extern` or `import`, or the next `;` that is in no block. That last token
//! only ends it, and is also the first of the next stretch.

use super::ast::Ast;
use super::lexer::{Lexer, Spelling, Token, TokenKind};
use super::literal;
use super::piece::Piece;
use super::report::{Report, error, quoted};
use super::stack::with_stack;
use crate::Loader;

const MAX_IMPORT_DEPTH: usize = 1000;

#[derive(Clone, Copy)]
pub struct Stretch<'s> {
    /// All of the text that the tokens are from.
    pub text: &'s str,
    pub tokens: &'s [Token],
    pub is_imported: bool,
}

pub struct Reader<'r> {
    pub ast: &'r mut Ast,
    pub report: &'r mut Report,
    pub spelling: &'r mut Spelling,
    pub loader: Option<Loader>,
    pub each: &'r mut dyn FnMut(Stretch, &mut Ast, &mut Report),
}

impl Reader<'_> {
    /// Imports are relative to the file called `name`.
    pub fn read(&mut self, piece: Piece, name: &str) {
        self.ast.files.start_at(piece.end_line());
        self.read_at_depth(piece, name, 0);
    }

    fn read_at_depth(&mut self, piece: Piece, name: &str, depth: usize) {
        let mut lexer = Lexer::new(piece, *self.spelling);
        let mut tokens = vec![lexer.next_token(&mut self.ast.symbols, self.report)];
        while !matches!(tokens[0].kind, TokenKind::End) {
            let is_import = matches!(tokens[0].kind, TokenKind::Import);
            let mut open_blocks = usize::from(matches!(tokens[0].kind, TokenKind::OpenBrace));
            loop {
                let token = lexer.next_token(&mut self.ast.symbols, self.report);
                tokens.push(token);
                match token.kind {
                    // The file may define operators, which change how the next token is read.
                    _ if is_import => {
                        break tokens.push(Token { kind: TokenKind::Semicolon, len: 0, ..token });
                    }
                    TokenKind::OpenBrace => open_blocks += 1,
                    TokenKind::CloseBrace => open_blocks = open_blocks.saturating_sub(1),
                    TokenKind::Semicolon if open_blocks > 0 => {}
                    _ if token.ends_item() => break,
                    _ => {}
                }
            }
            (self.each)(
                Stretch { text: piece.text, tokens: &tokens, is_imported: depth > 0 },
                self.ast,
                self.report,
            );
            self.report.lacks_a_file |= is_import && tokens[1].kind != TokenKind::Text;
            if is_import && tokens[1].kind == TokenKind::Text {
                *self.spelling = lexer.spelling;
                self.import(tokens[1], piece.text, name, depth + 1);
                lexer.spelling = *self.spelling;
            }
            tokens.drain(..tokens.len() - 1);
        }
        *self.spelling = lexer.spelling;
    }

    fn import(&mut self, token: Token, text: &str, importer: &str, depth: usize) {
        let path =
            String::from_utf8_lossy(&literal::bytes(token.text(text)).collect::<Vec<_>>()).into_owned();
        let found = match depth {
            ..=MAX_IMPORT_DEPTH => self.ast.files.import(importer, &path, self.loader),
            _ => Err(format!("nesting limit: imports may nest at most {MAX_IMPORT_DEPTH} deep")),
        };
        match found {
            Ok(Some(file)) => with_stack(depth, || self.read_at_depth(file.piece(), &file.name, depth)),
            Ok(None) => {}
            Err(cause) => {
                let mistake = error(token.len as usize, format!("cannot import {}: {cause}", quoted(&path)));
                self.report
                    .add(token.loc, mistake.with_help("a path is relative to the file that imports it"));
                self.report.lacks_a_file = true;
            }
        }
    }
}
