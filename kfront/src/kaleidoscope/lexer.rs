//! Text to tokens.
//!
//! How text splits depends on the operators that the program has defined: `a<=b` is four tokens once
//! `=` is a unary operator, and `a_b` three once `_` is any. The lexer sees those definitions go by,
//! so it needs nothing from the parser.
//!
//! Columns count bytes. They are characters too, since only a comment may hold more than ASCII.

use kir::builder::Loc;
use kir::{Diagnostic, Severity};
use nom::Parser;
use nom::bytes::complete::{take_till, take_until, take_while, take_while1};
use nom::character::complete::{char, digit1, one_of};
use nom::combinator::{opt, recognize};

use super::ast::{Infix, Symbol, Symbols};
use super::piece::Piece;
use super::report::{Report, error, quoted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    Def,
    Extern,
    If,
    Then,
    Else,
    For,
    In,
    Var,
    Unary,
    Binary,
    Open,
    Close,
    Comma,
    Semicolon,
    Name(Symbol),
    Number(f64),
    /// Any other ASCII character.
    Operator(u8),
    /// A built-in operator of two characters.
    Pair(Infix),
    /// Text that has been reported already.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub loc: Loc,
    pub offset: u32,
    pub len: u32,
}

impl Token {
    pub fn text<'a>(&self, source: &'a str) -> &'a str {
        &source[self.offset as usize..][..self.len as usize]
    }

    /// Whether no item can go on past it.
    pub fn ends_item(&self) -> bool {
        matches!(self.kind, TokenKind::Semicolon | TokenKind::Def | TokenKind::Extern | TokenKind::End)
    }
}

/// What the program's definitions have changed about its tokens.
#[derive(Clone, Copy, Default)]
pub struct Spelling {
    /// One bit for each ASCII character.
    own_unary: u128,
    underscore_is_operator: bool,
}

impl Spelling {
    fn is_own_unary(&self, character: u8) -> bool {
        character.is_ascii() && self.own_unary >> character & 1 == 1
    }
}

type Lexed<'a, T = &'a [u8]> = nom::IResult<&'a [u8], T, ()>;

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn rest_of_line(input: &[u8]) -> Lexed<'_> {
    take_till(|byte| byte == b'\n' || byte == b'\r')(input)
}

/// Takes any run of digits and points, so that `1.2.3` is one bad number and not two good ones.
fn number(input: &[u8]) -> Lexed<'_> {
    let is_part = |byte: u8| byte.is_ascii_digit() || byte == b'.';
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1, take_while(is_part));
    recognize((take_while1(is_part), opt(exponent))).parse(input)
}

fn word(input: &[u8], with_underscores: bool) -> Lexed<'_> {
    take_while1(|byte: u8| byte.is_ascii_alphanumeric() || (byte == b'_' && with_underscores))(input)
}

/// What follows `binary_` where that defines `_` with a precedence: `50(a b)`.
fn precedence_and_two_params(input: &[u8]) -> Lexed<'_> {
    let gap = || take_while(is_space);
    let param = |input| word(input, false);
    let between = take_while1(|byte| is_space(byte) || byte == b',');
    recognize((number, gap(), char('('), gap(), param, between, param, gap(), char(')'))).parse(input)
}

fn length(lexed: Lexed) -> usize {
    lexed.map_or(0, |(_, taken)| taken.len())
}

pub struct Lexer<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
    line_start: usize,
    previous: TokenKind,
    pub spelling: Spelling,
}

impl<'a> Lexer<'a> {
    pub fn new(Piece { text, start, first_line }: Piece<'a>, spelling: Spelling) -> Self {
        Self {
            text,
            offset: start,
            line: first_line,
            line_start: 0,
            previous: TokenKind::Semicolon,
            spelling,
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn loc(&self) -> Loc {
        Loc { line: self.line, column: (self.offset - self.line_start + 1) as u32 }
    }

    /// Gives `End` again and again once the text is used up.
    #[inline]
    pub fn next_token(&mut self, symbols: &mut Symbols, report: &mut Report) -> Token {
        self.skip_blanks(report);
        let (kind, len) = match self.rest().first() {
            None => (TokenKind::End, 0),
            Some(b'(') => (TokenKind::Open, 1),
            Some(b')') => (TokenKind::Close, 1),
            Some(b',') => (TokenKind::Comma, 1),
            Some(b';') => (TokenKind::Semicolon, 1),
            Some(b'0'..=b'9' | b'.') => self.number(report),
            Some(b'a'..=b'z' | b'A'..=b'Z') => self.word(symbols, report),
            Some(b'_') if !self.spelling.underscore_is_operator && !self.follows_operator_keyword() => {
                self.word(symbols, report)
            }
            Some(0x80..) => self.beyond_ascii(symbols, report),
            Some(&character) => self.operator(character, symbols, report),
        };
        let token = Token { kind, loc: self.loc(), offset: self.offset as u32, len: len as u32 };
        self.offset += len;
        self.previous = kind;
        token
    }

    fn follows_operator_keyword(&self) -> bool {
        matches!(self.previous, TokenKind::Unary | TokenKind::Binary)
    }

    #[inline]
    fn skip_blanks(&mut self, report: &mut Report) {
        loop {
            match *self.rest() {
                [b'\n', ..] => self.skip(1),
                [byte, ..] if is_space(byte) => self.offset += 1,
                [b'#', ..] => self.offset += length(rest_of_line(self.rest())),
                [b'/', second @ (b'/' | b'*'), ..]
                    if !self.spelling.is_own_unary(second) && !self.follows_operator_keyword() =>
                {
                    self.skip_c_comment(second, report)
                }
                _ => return,
            }
        }
    }

    /// Passes over text that may hold line ends.
    fn skip(&mut self, len: usize) {
        for &byte in &self.rest()[..len] {
            self.offset += 1;
            if byte == b'\n' {
                (self.line, self.line_start) = (self.line + 1, self.offset);
            }
        }
    }

    #[cold]
    fn skip_c_comment(&mut self, second: u8, report: &mut Report) {
        report.add(self.loc(), error(2, format!("a comment starts with `#`, not `/{}`", char::from(second))));
        let len = match second {
            b'*' => take_until::<_, _, ()>("*/")(self.rest())
                .map_or(self.rest().len(), |(_, taken)| taken.len() + 2),
            _ => length(rest_of_line(self.rest())),
        };
        self.skip(len);
    }

    fn number(&self, report: &mut Report) -> (TokenKind, usize) {
        let text = &self.text[self.offset..][..length(number(self.rest()))];
        let value = text.parse().unwrap_or_else(|_| {
            let malformed = error(text.len(), format!("{} is not a number", quoted(text)));
            report.add(self.loc(), malformed.with_help("numbers look like `7`, `0.5`, `.5` and `1e-3`"));
            1.0
        });
        (TokenKind::Number(value), text.len())
    }

    #[inline]
    fn word(&self, symbols: &mut Symbols, report: &mut Report) -> (TokenKind, usize) {
        let len = length(word(self.rest(), !self.spelling.underscore_is_operator));
        if self.rest().get(len).is_some_and(|byte| !byte.is_ascii()) && self.unicode_word().len() > len {
            return self.beyond_ascii(symbols, report);
        }
        let text = &self.text[self.offset..][..len];
        let kind = match text {
            "def" => TokenKind::Def,
            "extern" => TokenKind::Extern,
            "if" => TokenKind::If,
            "then" => TokenKind::Then,
            "else" => TokenKind::Else,
            "for" => TokenKind::For,
            "in" => TokenKind::In,
            "var" => TokenKind::Var,
            "unary" => TokenKind::Unary,
            "binary" => TokenKind::Binary,
            "unary_" if self.starts_prototype() => return (TokenKind::Unary, "unary".len()),
            _ if self.starts_prototype() && self.defines_binary_underscore(text) => {
                return (TokenKind::Binary, "binary".len());
            }
            _ => TokenKind::Name(symbols.intern(text)),
        };
        (kind, len)
    }

    fn starts_prototype(&self) -> bool {
        matches!(self.previous, TokenKind::Def | TokenKind::Extern)
    }

    /// `binary_ 50 (a b)` and `binary_50(a b)` do; `binary_digits(n)` and `binary_2(n)` are functions.
    fn defines_binary_underscore(&self, word: &str) -> bool {
        word.strip_prefix("binary_").is_some_and(|tail| {
            tail.is_empty() || precedence_and_two_params(&self.rest()["binary_".len()..]).is_ok()
        })
    }

    fn unicode_word(&self) -> &'a str {
        let rest = &self.text[self.offset..];
        &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())]
    }

    /// A word is still taken as a name, so that the rest of its item can be checked.
    #[cold]
    fn beyond_ascii(&self, symbols: &mut Symbols, report: &mut Report) -> (TokenKind, usize) {
        let word = self.unicode_word();
        if !word.is_empty() {
            let message =
                format!("{} is not a name: a name holds only ASCII letters, digits and `_`", quoted(word));
            report.add(self.loc(), error(word.len(), message));
            return (TokenKind::Name(symbols.intern(word)), word.len());
        }
        let rest = &self.text[self.offset..];
        let len = rest.find(|c: char| c.is_ascii()).unwrap_or(rest.len());
        let first = &rest[..rest.ceil_char_boundary(1)];
        let code = first.chars().next().map_or(0, u32::from);
        let message = format!(
            "unexpected character {} (U+{code:04X}): only a comment may go beyond ASCII",
            quoted(first)
        );
        report.add(self.loc(), error(len, message));
        (TokenKind::Invalid, len)
    }

    fn operator(&mut self, character: u8, symbols: &Symbols, report: &mut Report) -> (TokenKind, usize) {
        if self.follows_operator_keyword() {
            self.note_definition(character, symbols, report);
        } else if let Some(pair @ &[_, second @ (b'=' | b'&' | b'|')]) = self.rest().get(..2)
            && !self.spelling.is_own_unary(second)
            && let Some(infix) = Infix::from_spelling(pair)
        {
            return (TokenKind::Pair(infix), 2);
        }
        (TokenKind::Operator(character), 1)
    }

    fn note_definition(&mut self, character: u8, symbols: &Symbols, report: &mut Report) {
        if self.previous == TokenKind::Unary {
            self.spelling.own_unary |= 1 << character;
        }
        if character == b'_'
            && !std::mem::replace(&mut self.spelling.underscore_is_operator, true)
            && let Some((_, name)) = symbols.iter().find(|(_, name)| name.contains('_'))
        {
            let message =
                format!("`_` is an operator from here on, so {} is no longer one name", quoted(name));
            report.add(self.loc(), Diagnostic::new(Severity::Warning, 0..1, message));
        }
    }
}
