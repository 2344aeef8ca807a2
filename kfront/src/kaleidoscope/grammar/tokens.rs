//! Parsers of single tokens, and the error that all rules give.

use kir::builder::Loc;
use nom::error::{ErrorKind, ParseError};

use crate::kaleidoscope::ast::ExprId;
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::symbols::{Symbol, Word};

pub type Tokens<'t> = &'t [Token];
pub type Parsed<'t, T = ExprId> = nom::IResult<Tokens<'t>, T, Stuck>;

/// A syntax error after which the item cannot be understood.
pub struct Stuck {
    /// How many tokens were left.
    pub remaining: usize,
    pub cause: Cause,
}

pub enum Cause {
    Expected(&'static str),
    UnknownUnary,
    TooDeep,
    /// The user has been told.
    Reported,
}

impl ParseError<Tokens<'_>> for Stuck {
    fn from_error_kind(input: Tokens, _: ErrorKind) -> Self {
        Self { remaining: input.len(), cause: Cause::Expected("something else") }
    }

    fn append(_: Tokens, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub fn stuck<T>(input: Tokens<'_>, cause: Cause) -> Parsed<'_, T> {
    Err(nom::Err::Error(Stuck { remaining: input.len(), cause }))
}

/// Takes one token of this kind, and gives its place.
#[inline]
pub fn token<'t>(kind: TokenKind, expected: &'static str) -> impl Fn(Tokens<'t>) -> Parsed<'t, Loc> {
    move |input| match input {
        [first, rest @ ..] if first.kind == kind => Ok((rest, first.loc)),
        _ => stuck(input, Cause::Expected(expected)),
    }
}

#[inline]
pub fn name<'t>(expected: &'static str) -> impl Fn(Tokens<'t>) -> Parsed<'t, (Symbol, Loc)> {
    move |input| match *input {
        [Token { kind: TokenKind::Name(name), loc, .. }, ref rest @ ..] => Ok((rest, (name, loc))),
        _ => stuck(input, Cause::Expected(expected)),
    }
}

/// A word that nothing else could be in this place, so it counts even if the program has taken its name.
pub fn word<'t>(wanted: Word, expected: &'static str) -> impl Fn(Tokens<'t>) -> Parsed<'t, ()> {
    move |input| match input[0].kind {
        TokenKind::Name(name) if Word::of(name) == Some(wanted) => Ok((&input[1..], ())),
        _ => stuck(input, Cause::Expected(expected)),
    }
}
