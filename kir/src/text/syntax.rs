//! The grammar. A statement is one line, except that a list in brackets may run over several. Names
//! stay slices of the text, which is how later errors find their place.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{char, one_of};
use nom::combinator::{consumed, cut, eof, opt, peek, recognize, value};
use nom::error::{ErrorKind, ParseError};
use nom::multi::{many0_count, separated_list0};
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use nom::{Err, Offset, Parser};

use crate::ir::{Const, Loc, Type, is_name_char};
use crate::{Diagnostic, abridge};

#[derive(Clone, Copy)]
pub enum Value<'t> {
    Reg(&'t str),
    Const(Const),
}

pub enum Arg<'t> {
    Value(Value<'t>),
    Label(&'t str),
    /// `default [key: label, ...]`
    Cases(&'t str, Vec<(i64, &'t str)>),
    Global(&'t str),
    Element(&'t str, Value<'t>),
    Call(&'t str, Vec<Value<'t>>),
    Text(String),
}

pub struct Header<'t> {
    pub name: &'t str,
    pub params: Vec<(&'t str, Type)>,
    pub result: Option<Type>,
    pub export: Option<&'t str>,
    pub loc: Loc,
}

pub struct Instruction<'t> {
    pub dst: Option<&'t str>,
    pub op: &'t str,
    pub args: Vec<Arg<'t>>,
    pub loc: Loc,
}

pub enum Statement<'t> {
    Source(String),
    Entry(&'t str),
    Extern { name: &'t str, params: Vec<Type>, result: Type, loc: Loc },
    Global { name: &'t str, ty: Type, initial: Option<Const> },
    Array { name: &'t str, element: Type, len: i64, initial: Vec<Const> },
    Func(Box<Header<'t>>),
    Var(&'t str, Type),
    Label(&'t str),
    Inst(Instruction<'t>),
    End,
}

/// A statement and the text that it came from.
pub type Located<'t> = (&'t str, Statement<'t>);

struct Expected<'t> {
    at: &'t str,
    what: &'static str,
}

impl<'t> ParseError<&'t str> for Expected<'t> {
    fn from_error_kind(at: &'t str, _: ErrorKind) -> Self {
        Expected { at, what: "something else" }
    }

    fn append(_: &'t str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'t, T> = nom::IResult<&'t str, T, Expected<'t>>;

trait Rule<'t, T>: Parser<&'t str, Output = T, Error = Expected<'t>> {}
impl<'t, T, P: Parser<&'t str, Output = T, Error = Expected<'t>>> Rule<'t, T> for P {}

/// Skips spaces, and says that `what` was expected if `rule` does not match there.
fn token<'t, T>(what: &'static str, mut rule: impl Rule<'t, T>) -> impl Rule<'t, T> {
    move |input: &'t str| {
        let at = input.trim_start_matches([' ', '\t']);
        rule.parse(at).map_err(|error| match error {
            Err::Error(_) => Err::Error(Expected { at, what }),
            committed => committed,
        })
    }
}

/// Takes the punctuation as messages show it, in backquotes.
fn mark<'t>(quoted: &'static str) -> impl Rule<'t, &'t str> {
    token(quoted, tag(&quoted[1..quoted.len() - 1]))
}

/// Spaces, comments and line ends.
fn gap(input: &str) -> Parsed<'_, usize> {
    let comment = preceded(char('#'), take_till(|c| c == '\n' || c == '\r'));
    many0_count(alt((take_while1(|c: char| c.is_ascii_whitespace()), comment))).parse(input)
}

fn end_of_line(input: &str) -> Parsed<'_, &str> {
    token("the end of the line", peek(alt((eof, recognize(one_of("#\r\n")))))).parse(input)
}

fn word(input: &str) -> Parsed<'_, &str> {
    token("a name", take_while1(is_name_char)).parse(input)
}

fn keyword<'t>(wanted: &'static str) -> impl Rule<'t, ()> {
    word.map_opt(move |found| (found == wanted).then_some(()))
}

fn register(input: &str) -> Parsed<'_, &str> {
    token("a register such as `%x`", preceded(char('%'), take_while1(is_name_char))).parse(input)
}

fn symbol(input: &str) -> Parsed<'_, &str> {
    token("a name such as `@f`", preceded(char('@'), take_while1(is_name_char))).parse(input)
}

fn ty(input: &str) -> Parsed<'_, Type> {
    token("`i64` or `f64`", alt((value(Type::I64, keyword("i64")), value(Type::F64, keyword("f64")))))
        .parse(input)
}

fn typed<'t>(name: impl Rule<'t, &'t str>) -> impl Rule<'t, (&'t str, Type)> {
    (name, cut(preceded(mark("`:`"), ty)))
}

fn constant(input: &str) -> Parsed<'_, Const> {
    let numeral = recognize((one_of("-0123456789"), take_while(|c| is_name_char(c) || c == '-' || c == '+')));
    let named = alt((keyword("inf"), keyword("nan")));
    let (rest, text) = token("a number", alt((numeral, recognize(named)))).parse(input)?;
    let (value, what) = if let Some(digits) = text.strip_prefix("0x") {
        (
            u64::from_str_radix(digits, 16).ok().map(|bits| Const::Int(bits as i64)),
            "at most 16 hexadecimal digits",
        )
    } else if text.bytes().all(|c| c == b'-' || c.is_ascii_digit()) {
        (text.parse().ok().map(Const::Int), "an integer that fits in i64")
    } else {
        (text.parse().ok().map(Const::Float), "a number")
    };
    value.map(|value| (rest, value)).ok_or(Err::Failure(Expected { at: &input[input.offset(text)..], what }))
}

fn integer(input: &str) -> Parsed<'_, i64> {
    token("an integer", constant.map_opt(|value| (value.ty() == Type::I64).then(|| value.int()))).parse(input)
}

/// The escapes are `\\`, `\"` and `\u{HEX}`.
fn string(input: &str) -> Parsed<'_, String> {
    let code = delimited(tag("u{"), take_while1(|c: char| c.is_ascii_hexdigit()), char('}'))
        .map_opt(|digits| u32::from_str_radix(digits, 16).ok().and_then(char::from_u32));
    let escape = preceded(char('\\'), cut(token(r#"`\\`, `\"` or `\u{HEX}`"#, alt((one_of("\\\""), code)))));
    let character = alt((nom::character::complete::none_of("\\\"\r\n"), escape));
    let characters = nom::multi::many0(character).map(String::from_iter);
    delimited(mark("`\"`"), characters, cut(mark("`\"`"))).parse(input)
}

/// Items between commas, which may run over lines and end with a comma.
fn list<'t, T>(open: &'static str, item: impl Rule<'t, T>, close: &'static str) -> impl Rule<'t, Vec<T>> {
    let items = separated_list0((gap, char(',')), preceded(gap, item));
    delimited(mark(open), items, cut((gap, opt(char(',')), gap, mark(close))))
}

fn location(input: &str) -> Parsed<'_, Loc> {
    let number = || token("a location such as `!12:5`", nom::character::complete::u32);
    let place = preceded(mark("`!`"), cut(separated_pair(number(), mark("`:`"), number())));
    let (rest, place) = opt(place).parse(input)?;
    Ok((
        rest,
        place.map(|(line, column)| Loc { line, column }).filter(|loc| loc.is_known()).unwrap_or_default(),
    ))
}

fn operand(input: &str) -> Parsed<'_, Value<'_>> {
    token("a register or a number", alt((register.map(Value::Reg), constant.map(Value::Const)))).parse(input)
}

/// `inf` and `nan` are labels where an op takes labels, which is why they are left as words here.
fn arg(input: &str) -> Parsed<'_, Arg<'_>> {
    let case = (integer, cut(preceded(mark("`:`"), word)));
    let label = word.map_opt(|name: &str| (!name.starts_with(|c: char| c.is_ascii_digit())).then_some(name));
    let labelled = (label, opt(list("`[`", case, "`]`"))).map(|(label, cases)| match cases {
        Some(cases) => Arg::Cases(label, cases),
        None => Arg::Label(label),
    });
    let element = (symbol, preceded(mark("`[`"), cut(terminated(operand, mark("`]`")))));
    token(
        "an operand",
        alt((
            register.map(|name| Arg::Value(Value::Reg(name))),
            labelled,
            constant.map(|value| Arg::Value(Value::Const(value))),
            element.map(|(name, index)| Arg::Element(name, index)),
            (symbol, list("`(`", operand, "`)`")).map(|(name, args)| Arg::Call(name, args)),
            symbol.map(Arg::Global),
            string.map(Arg::Text),
        )),
    )
    .parse(input)
}

fn instruction(input: &str) -> Parsed<'_, Statement<'_>> {
    let dst = opt(terminated(register, cut(mark("`=`"))));
    let op = token("an op such as `mov`", word);
    (dst, op, separated_list0(mark("`,`"), arg), location)
        .map(|(dst, op, args, loc)| Statement::Inst(Instruction { dst, op, args, loc }))
        .parse(input)
}

fn header(input: &str) -> Parsed<'_, Statement<'_>> {
    let result = opt(preceded(mark("`->`"), cut(ty)));
    let export = opt(preceded(keyword("export"), cut(word)));
    (symbol, list("`(`", typed(register), "`)`"), result, export, location, mark("`{`"))
        .map(|(name, params, result, export, loc, _)| {
            Statement::Func(Box::new(Header { name, params, result, export, loc }))
        })
        .parse(input)
}

fn array(input: &str) -> Parsed<'_, Statement<'_>> {
    let shape = delimited((mark("`:`"), mark("`[`")), separated_pair(ty, mark("`;`"), integer), mark("`]`"));
    let initial =
        opt(preceded(mark("`=`"), cut(list("`[`", constant, "`]`")))).map(Option::unwrap_or_default);
    (symbol, shape, initial)
        .map(|(name, (element, len), initial)| Statement::Array { name, element, len, initial })
        .parse(input)
}

fn statement(input: &str) -> Parsed<'_, Statement<'_>> {
    let (rest, first) = opt(word).parse(input)?;
    // An instruction may follow a label on its line.
    if let (Some(label), (rest, Some(_))) = (first, opt(mark("`:`")).parse(rest)?) {
        return Ok((rest, Statement::Label(label)));
    }
    let (rest, statement) = match first {
        Some("source") => string.map(Statement::Source).parse(rest),
        Some("entry") => symbol.map(Statement::Entry).parse(rest),
        Some("extern") => (symbol, list("`(`", ty, "`)`"), preceded(mark("`->`"), ty), location)
            .map(|(name, params, result, loc)| Statement::Extern { name, params, result, loc })
            .parse(rest),
        Some("global") => (typed(symbol), opt(preceded(mark("`=`"), cut(constant))))
            .map(|((name, ty), initial)| Statement::Global { name, ty, initial })
            .parse(rest),
        Some("array") => array(rest),
        Some("func") => header(rest),
        Some("var") => typed(register).map(|(name, ty)| Statement::Var(name, ty)).parse(rest),
        _ => alt((mark("`}`").map(|_| Statement::End), instruction)).parse(input),
    }?;
    end_of_line.map(|_| ()).parse(rest).map(|(rest, ())| (rest, statement))
}

pub fn error_at(text: &str, part: &str, message: impl Into<String>) -> Diagnostic {
    let start = text.offset(part);
    Diagnostic::error(start..start + part.len(), message)
}

fn unexpected(text: &str, Expected { at, what }: &Expected) -> Diagnostic {
    let word_len = at.find(|c| !is_name_char(c) && c != '-').unwrap_or(at.len());
    match at.chars().next() {
        None | Some('\r' | '\n') => {
            error_at(text, &at[..0], format!("expected {what} before the end of the line"))
        }
        Some(first) => {
            let found = &at[..word_len.max(first.len_utf8())];
            error_at(text, found, format!("expected {what}, found `{}`", abridge(found).escape_debug()))
        }
    }
}

/// What follows the format version.
fn after_version(text: &str) -> Result<&str, Diagnostic> {
    let start = gap(text).map_or(text, |(rest, _)| rest);
    match consumed(preceded(keyword("kir"), integer)).parse(start) {
        Ok((rest, (_, version))) if (1..=super::VERSION.into()).contains(&version) => Ok(rest),
        Ok((_, (line, version))) => {
            Err(error_at(text, line, format!("unknown KIR format version {version}"))
                .with_help(format!("this release reads versions up to {}", super::VERSION)))
        }
        Err(_) => {
            Err(error_at(text, &start[..0], "this is not KIR: the format version is missing").with_help(
                format!("KIR opens with the line `kir {}`; `kfront` makes it from source", super::VERSION),
            ))
        }
    }
}

/// Every statement, or an error for each line that is not one.
pub fn statements(text: &str) -> Result<Vec<Located<'_>>, Vec<Diagnostic>> {
    let mut rest = after_version(text).map_err(|error| vec![error])?;
    let (mut statements, mut errors) = (Vec::new(), Vec::new());
    loop {
        rest = gap(rest).map_or(rest, |(rest, _)| rest);
        if rest.is_empty() {
            return if errors.is_empty() { Ok(statements) } else { Err(errors) };
        }
        match consumed(statement).parse(rest) {
            Ok((after, located)) => {
                statements.push(located);
                rest = after;
            }
            Err(Err::Error(expected) | Err::Failure(expected)) => {
                errors.push(unexpected(text, &expected));
                rest = expected.at.trim_start_matches(|c| c != '\n' && c != '\r');
            }
            Err(Err::Incomplete(_)) => unreachable!("the parsers are the complete kind"),
        }
    }
}
