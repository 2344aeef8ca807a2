//! The smallest parts of the text: names, numbers, strings and lists. Names stay slices of the text,
//! which is how later errors find their place.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while_m_n, take_while1};
use nom::character::complete::{char, one_of};
use nom::combinator::{cut, opt, value};
use nom::error::{ErrorKind, ParseError};
use nom::multi::separated_list0;
use nom::sequence::{delimited, preceded};
use nom::{Err, Parser};

use crate::ir::{Const, Type, is_name_char};

pub struct Expected<'t> {
    pub at: &'t str,
    pub what: &'static str,
}

impl<'t> ParseError<&'t str> for Expected<'t> {
    fn from_error_kind(at: &'t str, _: ErrorKind) -> Self {
        Expected { at, what: "something else" }
    }

    fn append(_: &'t str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub type Parsed<'t, T> = nom::IResult<&'t str, T, Expected<'t>>;

pub trait Rule<'t, T>: Parser<&'t str, Output = T, Error = Expected<'t>> {}
impl<'t, T, P: Parser<&'t str, Output = T, Error = Expected<'t>>> Rule<'t, T> for P {}

/// What follows the ASCII characters that `belongs` holds for, and those characters. Going by bytes is
/// several times as fast as decoding characters.
#[inline]
fn run_of(input: &str, belongs: impl Fn(u8) -> bool) -> (&str, &str) {
    let (run, rest) = input.split_at(input.bytes().position(|c| !belongs(c)).unwrap_or(input.len()));
    (rest, run)
}

#[inline]
pub fn skip_spaces(input: &str) -> &str {
    run_of(input, |c| c == b' ' || c == b'\t').0
}

/// Skips spaces, comments and line ends.
pub fn skip_gap(mut input: &str) -> &str {
    loop {
        input = input.trim_ascii_start();
        if !input.starts_with('#') {
            return input;
        }
        input = input.trim_start_matches(|c| c != '\n' && c != '\r');
    }
}

/// The next byte after any spaces, by which a rule chooses among its forms.
#[inline]
pub fn next_byte(input: &str) -> Option<u8> {
    skip_spaces(input).bytes().next()
}

/// Skips spaces, and says that `what` was expected if `rule` does not match there.
pub fn token<'t, T>(what: &'static str, mut rule: impl Rule<'t, T>) -> impl Rule<'t, T> {
    move |input: &'t str| {
        let at = skip_spaces(input);
        rule.parse(at).map_err(|error| match error {
            Err::Error(_) => Err::Error(Expected { at, what }),
            committed => committed,
        })
    }
}

/// Takes the punctuation as messages show it, in backquotes.
#[inline]
pub fn mark<'t>(quoted: &'static str) -> impl Rule<'t, ()> {
    move |input: &'t str| {
        let at = skip_spaces(input);
        let rest = at.strip_prefix(&quoted[1..quoted.len() - 1]);
        rest.map(|rest| (rest, ())).ok_or(Err::Error(Expected { at, what: quoted }))
    }
}

/// [`is_name_char`] for each byte.
const NAME_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte] = is_name_char(byte as u8 as char);
        byte += 1;
    }
    table
};

#[inline(always)]
fn name_after<'t>(sigil: &str, what: &'static str, input: &'t str) -> Parsed<'t, &'t str> {
    let at = skip_spaces(input);
    let named = at.strip_prefix(sigil).map(|rest| run_of(rest, |c| NAME_BYTES[usize::from(c)]));
    named.filter(|(_, name)| !name.is_empty()).ok_or(Err::Error(Expected { at, what }))
}

pub fn word(input: &str) -> Parsed<'_, &str> {
    name_after("", "a name", input)
}

pub fn register(input: &str) -> Parsed<'_, &str> {
    name_after("%", "a register such as `%x`", input)
}

pub fn symbol(input: &str) -> Parsed<'_, &str> {
    name_after("@", "a name such as `@f`", input)
}

pub fn keyword<'t>(wanted: &'static str) -> impl Rule<'t, ()> {
    word.map_opt(move |found| (found == wanted).then_some(()))
}

pub fn ty(input: &str) -> Parsed<'_, Type> {
    token("a type such as `i64` or `f64`", word.map_opt(Type::from_name)).parse(input)
}

/// The text of a number, from where it starts, and what follows it.
fn numeral(input: &str) -> Parsed<'_, (&str, &str)> {
    let at = skip_spaces(input);
    let (rest, text) = run_of(at, |c| is_name_char(c.into()) || c == b'-' || c == b'+');
    let is_number =
        text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || matches!(text, "inf" | "nan");
    if is_number { Ok((rest, (at, text))) } else { Err(Err::Error(Expected { at, what: "a number" })) }
}

/// The line or the column of a location.
#[inline]
pub fn coordinate(input: &str) -> Parsed<'_, u32> {
    let at = skip_spaces(input);
    let (rest, digits) = run_of(at, |c| c.is_ascii_digit());
    Ok((rest, digits.parse().map_err(|_| Err::Error(Expected { at, what: "a location such as `!12:5`" }))?))
}

/// `value` as an `i32`, if it fits as a signed or an unsigned number.
pub fn as_i32(value: i64) -> Option<Const> {
    (i32::MIN.into()..=u32::MAX.into()).contains(&value).then(|| Const::int_of(Type::I32, value))
}

/// The error says what was expected.
fn number(text: &str, suffix: Option<Type>) -> Result<Const, &'static str> {
    let is_whole = text.bytes().all(|c| c == b'-' || c.is_ascii_digit());
    match (text.strip_prefix("0x"), suffix.unwrap_or(if is_whole { Type::I64 } else { Type::F64 })) {
        (_, Type::Func) => Err("the type of a number"),
        (Some(digits), _) => {
            let bits = u64::from_str_radix(digits, 16).map_err(|_| "at most 16 hexadecimal digits")?;
            let value = Const::from_bits(suffix.unwrap_or(Type::I64), bits);
            if value.bits() == bits { Ok(value) } else { Err("at most 8 hexadecimal digits") }
        }
        (None, Type::I64) => text.parse().map(Const::i64).map_err(|_| "an integer that fits in i64"),
        (None, Type::I32) => text.parse().ok().and_then(as_i32).ok_or("an integer that fits in 32 bits"),
        (None, Type::F64) => text.parse().map(Const::f64).map_err(|_| "a number"),
        (None, Type::F32) => text.parse().map(Const::f32).map_err(|_| "a number"),
    }
}

/// A number, with or without its type.
pub fn constant(input: &str) -> Parsed<'_, Const> {
    let (rest, (at, text)) = numeral(input)?;
    let (rest, suffix) = opt(preceded(char(':'), cut(ty))).parse(rest)?;
    number(text, suffix).map(|value| (rest, value)).map_err(|what| Err::Failure(Expected { at, what }))
}

/// An `i64` with no type after it. It ends before `..`.
pub fn integer(input: &str) -> Parsed<'_, i64> {
    let (_, (at, text)) = token("an integer", numeral).parse(input)?;
    let text = text.split_once("..").map_or(text, |(before, _)| before);
    let value = number(text, None).map_err(|what| Err::Failure(Expected { at, what }))?;
    let value = value.as_int().ok_or(Err::Error(Expected { at, what: "an integer" }))?;
    Ok((&at[text.len()..], value))
}

/// A string, as bytes. The escapes are `\\`, `\"`, `\n`, `\xHH` and `\u{HEX}`.
pub fn bytes(input: &str) -> Parsed<'_, Vec<u8>> {
    let is_digit = |c: char| c.is_ascii_hexdigit();
    let code = delimited(tag("u{"), take_while1(is_digit), char('}'))
        .map_opt(|digits| u32::from_str_radix(digits, 16).ok().and_then(char::from_u32));
    let byte = preceded(char('x'), take_while_m_n(2, 2, is_digit))
        .map_opt(|digits| u8::from_str_radix(digits, 16).ok());
    let escape = alt((alt((one_of("\\\""), value('\n', char('n')), code)).map(Ok), byte.map(Result::Err)));
    let mut escape = cut(token(r#"`\\`, `\"`, `\n`, `\xHH` or `\u{HEX}`"#, escape));

    let (mut rest, mut bytes) = (mark("`\"`").parse(input)?.0, Vec::new());
    loop {
        let (plain, after) = rest.split_at(rest.find(['\\', '"', '\r', '\n']).unwrap_or(rest.len()));
        bytes.extend_from_slice(plain.as_bytes());
        let Some(escaped) = after.strip_prefix('\\') else {
            return Ok((cut(mark("`\"`")).parse(after)?.0, bytes));
        };
        let meaning;
        (rest, meaning) = escape.parse(escaped)?;
        match meaning {
            Ok(character) => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            Result::Err(byte) => bytes.push(byte),
        }
    }
}

/// A string that is text.
pub fn string(input: &str) -> Parsed<'_, String> {
    let (rest, bytes) = bytes(input)?;
    let not_text = |_| Err::Failure(Expected { at: skip_spaces(input), what: "a string in UTF-8" });
    Ok((rest, String::from_utf8(bytes).map_err(not_text)?))
}

/// Items between commas, which may run over lines and end with a comma.
pub fn list<'t, T>(open: &'static str, item: impl Rule<'t, T>, close: &'static str) -> impl Rule<'t, Vec<T>> {
    let gap = |input: &'t str| Ok((skip_gap(input), ()));
    let items = separated_list0((gap, char(',')), preceded(gap, item));
    delimited(mark(open), items, cut((gap, opt(char(',')), gap, mark(close))))
}
