//! Text to tokens.
//!
//! How text splits depends on the operators that the program has defined: `a<=b` is four tokens once
//! `=` is a unary operator, `a_b` three once `_` is any, and `"` starts no string once it is one. The lexer
//! sees those definitions go by, so it needs nothing from the parser.

use kir::builder::Loc;
use kir::{Diagnostic, Severity};
use nom::Parser;
use nom::bytes::complete::{take_till, take_until, take_while, take_while1};
use nom::character::complete::{char, digit1, one_of};
use nom::combinator::{opt, recognize};

use super::ast::Infix;
use super::literal;
use super::piece::Piece;
use super::report::{Report, error, quoted};
use super::symbols::{Symbol, Symbols};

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
    /// Only before a string. Anywhere else the word is a name.
    Import,
    Open,
    Close,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    Comma,
    Semicolon,
    Name(Symbol),
    /// Also a character in single quotes.
    Number(f64),
    Text,
    /// Any other ASCII character.
    Operator(u8),
    /// A built-in operator of two characters.
    Pair(Infix),
    /// `+=` and the like.
    Update(Infix),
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

    /// Whether no item can go on past it, unless it is a `;` in a block.
    pub fn ends_item(&self) -> bool {
        use TokenKind::*;
        matches!(self.kind, Semicolon | Def | Extern | Import | End)
    }

    /// The white space that its line starts with. A line that is too long to be laid out with care has none.
    pub fn margin<'a>(&self, source: &'a str) -> Option<&'a str> {
        const MAX_LOOKED_AT: u32 = 400;
        let before = source.get(..self.offset as usize).filter(|_| self.loc.column < MAX_LOOKED_AT)?;
        let line = before.rsplit('\n').next()?;
        Some(&line[..line.len() - line.trim_start().len()])
    }

    /// The column at which its line starts.
    pub fn indentation(&self, source: &str) -> Option<u32> {
        Some(self.margin(source)?.len() as u32 + 1)
    }
}

/// What the program's definitions have changed about its tokens.
#[derive(Clone, Copy, Default)]
pub struct Spelling {
    /// One bit for each ASCII character that is an operator of the program's, and for each unary one.
    own: u128,
    own_unary: u128,
}

impl Spelling {
    fn is_own(&self, character: u8) -> bool {
        self.own >> character & 1 == 1
    }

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

/// After any white space and comments.
fn starts_with_string(mut input: &[u8]) -> bool {
    while let comment @ [b'#', ..] = input.trim_ascii_start() {
        input = &comment[length(rest_of_line(comment))..];
    }
    input.trim_ascii_start().starts_with(b"\"")
}

fn length(lexed: Lexed) -> usize {
    lexed.map_or(0, |(_, taken)| taken.len())
}

pub struct Lexer<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
    /// Moved on by each byte that continues a character, so that columns count characters.
    line_start: usize,
    previous: TokenKind,
    pub spelling: Spelling,
}

impl<'a> Lexer<'a> {
    pub fn new(Piece { text, start, first_line }: Piece<'a>, spelling: Spelling) -> Self {
        let mut lexer = Self {
            text,
            offset: 0,
            line: first_line,
            line_start: 0,
            previous: TokenKind::Semicolon,
            spelling,
        };
        lexer.skip(start);
        lexer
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
        let loc = self.loc();
        let (kind, len) = match self.rest().first() {
            None => (TokenKind::End, 0),
            Some(b'(') => (TokenKind::Open, 1),
            Some(b')') => (TokenKind::Close, 1),
            Some(b',') => (TokenKind::Comma, 1),
            Some(b';') => (TokenKind::Semicolon, 1),
            Some(b'0'..=b'9' | b'.') => self.number(report),
            Some(b'a'..=b'z' | b'A'..=b'Z') => self.word(symbols, report),
            Some(0x80..) => self.beyond_ascii(symbols, report),
            Some(&character) if self.spelling.is_own(character) || self.follows_operator_keyword() => {
                self.operator(character, symbols, report)
            }
            Some(b'_') => self.word(symbols, report),
            Some(b'{') => (TokenKind::OpenBrace, 1),
            Some(b'}') => (TokenKind::CloseBrace, 1),
            Some(b'[') => (TokenKind::OpenBracket, 1),
            Some(b']') => (TokenKind::CloseBracket, 1),
            Some(b'"' | b'\'') => self.literal(report),
            Some(&character) => self.operator(character, symbols, report),
        };
        let token = Token { kind, loc, offset: self.offset as u32, len: len as u32 };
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

    /// Passes over text that may hold line ends, or more than ASCII.
    fn skip(&mut self, len: usize) {
        for &byte in &self.rest()[..len] {
            self.offset += 1;
            if byte == b'\n' {
                (self.line, self.line_start) = (self.line + 1, self.offset);
            } else if !self.text.is_char_boundary(self.offset - 1) {
                self.line_start += 1;
            }
        }
    }

    #[cold]
    fn skip_c_comment(&mut self, second: u8, report: &mut Report) {
        let mut mistake = error(2, format!("a comment starts with `#`, not `/{}`", char::from(second)));
        if second == b'/'
            && matches!(self.previous, TokenKind::Name(_) | TokenKind::Number(_) | TokenKind::Close)
        {
            mistake = mistake.with_help("to divide to a whole number, write `floor(a / b)`");
        }
        report.add(self.loc(), mistake);
        let len = match second {
            b'*' => take_until::<_, _, ()>("*/")(self.rest())
                .map_or(self.rest().len(), |(_, taken)| taken.len() + 2),
            _ => length(rest_of_line(self.rest())),
        };
        self.skip(len);
    }

    fn number(&self, report: &mut Report) -> (TokenKind, usize) {
        let text = &self.text[self.offset..][..length(number(self.rest()))];
        if text == "."
            && let member @ 1.. = length(word(&self.rest()[1..], true))
        {
            let mistake = error(1, "Kaleidoscope has no fields and no methods");
            report.add(self.loc(), mistake.with_help("call a function, as in `len(a)` and `println(x)`"));
            return (TokenKind::Invalid, 1 + member);
        }
        let value = text.parse().unwrap_or_else(|_| {
            let malformed = error(text.len(), format!("{} is not a number", quoted(text)));
            report.add(self.loc(), malformed.with_help("numbers look like `7`, `0.5`, `.5` and `1e-3`"));
            1.0
        });
        (TokenKind::Number(value), text.len())
    }

    fn literal(&mut self, report: &mut Report) -> (TokenKind, usize) {
        let (text, mistake) = literal::scan(&self.text[self.offset..]);
        let kind = match mistake {
            None if text.starts_with('"') => TokenKind::Text,
            None => TokenKind::Number(literal::bytes(text).map(f64::from).sum()),
            Some(mut mistake) => {
                let column = self.loc().column + text[..mistake.span.start].chars().count() as u32;
                mistake.span = 0..mistake.span.len();
                report.add(Loc { column, line: self.line }, mistake);
                TokenKind::Invalid
            }
        };
        self.with_wide_characters(kind, text.len())
    }

    /// For a token of `len` bytes that may hold more than ASCII.
    fn with_wide_characters(&mut self, kind: TokenKind, len: usize) -> (TokenKind, usize) {
        self.line_start += len - self.text[self.offset..][..len].chars().count();
        (kind, len)
    }

    #[inline]
    fn word(&mut self, symbols: &mut Symbols, report: &mut Report) -> (TokenKind, usize) {
        let len = length(word(self.rest(), !self.spelling.is_own(b'_')));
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
            "import" if starts_with_string(&self.rest()[len..]) && !self.spelling.is_own(b'"') => {
                TokenKind::Import
            }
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
    fn beyond_ascii(&mut self, symbols: &mut Symbols, report: &mut Report) -> (TokenKind, usize) {
        let word = self.unicode_word();
        if !word.is_empty() {
            let message =
                format!("{} is not a name: a name holds only ASCII letters, digits and `_`", quoted(word));
            report.add(self.loc(), error(word.len(), message));
            return self.with_wide_characters(TokenKind::Name(symbols.intern(word)), word.len());
        }
        let rest = &self.text[self.offset..];
        let len = rest.find(|c: char| c.is_ascii()).unwrap_or(rest.len());
        let first = &rest[..rest.ceil_char_boundary(1)];
        let code = first.chars().next().map_or(0, u32::from);
        let message = format!(
            "unexpected character {} (U+{code:04X}): only a string or a comment may go beyond ASCII",
            quoted(first)
        );
        let mut mistake = error(len, message);
        if first.starts_with(['“', '”', '‘', '’']) {
            mistake = mistake.with_help("write the plain quotation marks `\"` and `'`");
        }
        report.add(self.loc(), mistake);
        self.with_wide_characters(TokenKind::Invalid, len)
    }

    #[inline(always)]
    fn operator(&mut self, character: u8, symbols: &Symbols, report: &mut Report) -> (TokenKind, usize) {
        if self.follows_operator_keyword() {
            self.note_definition(character, symbols, report);
        } else if let Some(pair @ &[_, second @ (b'=' | b'&' | b'|')]) = self.rest().get(..2)
            && !self.spelling.is_own_unary(second)
        {
            if let Some(infix) = Infix::from_spelling(pair) {
                return (TokenKind::Pair(infix), 2);
            } else if let [b'+' | b'-' | b'*' | b'/', b'='] = pair
                && let Some(infix) = Infix::from_spelling(&pair[..1])
            {
                return (TokenKind::Update(infix), 2);
            }
        }
        (TokenKind::Operator(character), 1)
    }

    #[cold]
    fn note_definition(&mut self, character: u8, symbols: &Symbols, report: &mut Report) {
        if self.previous == TokenKind::Unary {
            self.spelling.own_unary |= 1 << character;
        }
        if character == b'_'
            && !self.spelling.is_own(character)
            && let Some((_, name)) = symbols.iter().find(|(_, name)| name.contains('_'))
        {
            let message =
                format!("`_` is an operator from here on, so {} is no longer one name", quoted(name));
            report.add(self.loc(), Diagnostic::new(Severity::Warning, 0..1, message));
        }
        self.spelling.own |= 1 << character;
    }
}
