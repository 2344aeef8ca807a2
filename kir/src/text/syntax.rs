//! The grammar. A statement is one line, except that a list in brackets may run over several.

use nom::branch::alt;
use nom::character::complete::u32;
use nom::combinator::{consumed, cut, opt};
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use nom::{Err, Offset, Parser};
use smallvec::SmallVec;

use super::tokens::*;
use crate::diagnostic::{Diagnostic, abridge};
use crate::ir::{Const, Element, Export, Import, Loc, Name, Param, Source, Type, is_name_char};

/// The newest format version. Every earlier one is still read.
pub const VERSION: u32 = 2;

#[derive(Clone, Copy)]
pub enum Value<'t> {
    Reg(&'t str),
    Const(Const),
    /// `@name`: a reference to a function, or what an op takes by name.
    Item(&'t str),
}

pub enum Arg<'t> {
    Value(Value<'t>),
    /// `inf`, `nan` and `null` are labels where an op takes labels, and so they are left as words.
    Word(&'t str),
    /// `default [key: label, ...]`
    Cases(&'t str, Vec<(i64, &'t str)>),
    /// `@array[index]` or `@array[index + offset]`
    Place(&'t str, Value<'t>, Option<u32>),
    Call(Box<Invocation<'t>>),
    /// `"text"` or `"text" [name: value, ...]`
    Text(Box<str>, Box<[(&'t str, Arg<'t>)]>),
}

pub enum Called<'t> {
    Item(&'t str),
    Host(&'t str),
    Reference(Value<'t>),
}

pub struct Invocation<'t> {
    pub called: Called<'t>,
    pub args: Vec<Arg<'t>>,
    pub results: Vec<Type>,
}

pub struct Header<'t> {
    pub name: &'t str,
    pub params: Vec<(&'t str, Type)>,
    pub results: Vec<Type>,
    pub export: Option<Export>,
    pub loc: Loc,
}

pub struct Instruction<'t> {
    pub dsts: SmallVec<[&'t str; 1]>,
    pub op: &'t str,
    pub args: SmallVec<[Arg<'t>; 3]>,
    pub loc: Loc,
}

/// Part of an array's initial values.
pub enum Datum<'t> {
    Value(Value<'t>),
    Bytes(Vec<u8>),
}

pub enum Declaration<'t> {
    Source(Source),
    Entry(&'t str),
    Extern {
        name: &'t str,
        params: Vec<Param>,
        result: Option<Type>,
        import: Option<Import>,
        loc: Loc,
    },
    Global {
        name: &'t str,
        ty: Type,
        initial: Option<Value<'t>>,
        per_thread: bool,
    },
    Array {
        name: &'t str,
        element: Element,
        len: i64,
        max_len: Option<i64>,
        export: Option<Name>,
        initial: Vec<Datum<'t>>,
    },
    Func(Header<'t>),
}

/// What stands between a function's braces.
pub enum Statement<'t> {
    Var(&'t str, Type),
    Label(&'t str),
    Inst(Instruction<'t>),
    End,
}

fn end_of_line(input: &str) -> Parsed<'_, ()> {
    match next_byte(input) {
        None | Some(b'#' | b'\r' | b'\n') => Ok((input, ())),
        Some(_) => Err(Err::Error(Expected { at: skip_spaces(input), what: "the end of the line" })),
    }
}

fn typed<'t>(name: impl Rule<'t, &'t str>) -> impl Rule<'t, (&'t str, Type)> {
    (name, cut(preceded(mark("`:`"), ty)))
}

fn location(input: &str) -> Parsed<'_, Loc> {
    let Some(rest) = skip_spaces(input).strip_prefix('!') else { return Ok((input, Loc::NONE)) };
    let (rest, (line, column)) = cut(separated_pair(coordinate, mark("`:`"), coordinate)).parse(rest)?;
    Ok((rest, Some(Loc { line, column }).filter(|loc| loc.is_known()).unwrap_or_default()))
}

fn literal(input: &str) -> Parsed<'_, Value<'_>> {
    let null = keyword("null").map(|()| Value::Const(Const::NULL));
    token("a number", alt((constant.map(Value::Const), symbol.map(Value::Item), null))).parse(input)
}

fn operand(input: &str) -> Parsed<'_, Value<'_>> {
    token("a register or a number", alt((register.map(Value::Reg), literal))).parse(input)
}

fn results(input: &str) -> Parsed<'_, Vec<Type>> {
    let types = alt((list("`(`", ty, "`)`"), ty.map(|only| vec![only])));
    opt(preceded(mark("`->`"), cut(types))).map(Option::unwrap_or_default).parse(input)
}

fn place(input: &str) -> Parsed<'_, Arg<'_>> {
    let offset = token("an offset below 2^32", integer.map_opt(|offset| offset.try_into().ok()));
    let inside = (operand, opt(preceded(mark("`+`"), cut(offset))));
    (symbol, preceded(mark("`[`"), cut(terminated(inside, mark("`]`")))))
        .map(|(name, (index, offset))| Arg::Place(name, index, offset))
        .parse(input)
}

/// The arguments and the results that follow a callee.
fn invocation<'t>(called: Called<'t>, input: &'t str) -> Parsed<'t, Arg<'t>> {
    let argument = alt((place, operand.map(Arg::Value)));
    let (rest, (args, results)) = (list("`(`", argument, "`)`"), results).parse(input)?;
    Ok((rest, Arg::Call(Box::new(Invocation { called, args, results }))))
}

fn after_word<'t>(start: &'t str, name: &'t str, rest: &'t str) -> Parsed<'t, Arg<'t>> {
    match next_byte(rest) {
        Some(b'(') => invocation(Called::Host(name), rest),
        Some(b'[') => {
            let case = (integer, cut(preceded(mark("`:`"), word)));
            list("`[`", case, "`]`").map(|cases| Arg::Cases(name, cases)).parse(rest)
        }
        Some(b':') => literal.map(Arg::Value).parse(start),
        _ => Ok((rest, Arg::Word(name))),
    }
}

/// Chooses by the first character, since trying each form in turn would be most of the time of parsing.
fn arg(input: &str) -> Parsed<'_, Arg<'_>> {
    let (rest, value) = match next_byte(input) {
        Some(b'%') => register.map(Value::Reg).parse(input)?,
        Some(b'@') => symbol.map(Value::Item).parse(input)?,
        Some(b'-' | b'0'..=b'9') => {
            return constant.map(|value| Arg::Value(Value::Const(value))).parse(input);
        }
        Some(b'"') => {
            let named = (word, cut(preceded(mark("`:`"), operand.map(Arg::Value))));
            let (rest, (text, values)) = (string, opt(list("`[`", named, "`]`"))).parse(input)?;
            return Ok((rest, Arg::Text(text.into(), values.unwrap_or_default().into())));
        }
        Some(b'(') => {
            let (rest, reference) = cut(delimited(mark("`(`"), operand, mark("`)`"))).parse(input)?;
            return invocation(Called::Reference(reference), rest);
        }
        _ => {
            return token("an operand", word)
                .parse(input)
                .and_then(|(rest, name)| after_word(input, name, rest));
        }
    };
    match (value, next_byte(rest)) {
        (Value::Item(_), Some(b'[')) => place(input),
        (Value::Item(name), Some(b'(')) => invocation(Called::Item(name), rest),
        (_, Some(b'(')) => invocation(Called::Reference(value), rest),
        _ => Ok((rest, Arg::Value(value))),
    }
}

/// Any number of items between commas, on one line.
fn series<'t, A: smallvec::Array>(item: fn(&'t str) -> Parsed<'t, A::Item>) -> impl Rule<'t, SmallVec<A>> {
    move |input: &'t str| {
        let (mut items, (mut rest, mut next)) = (SmallVec::new(), opt(item).parse(input)?);
        while let Some(found) = next {
            items.push(found);
            (rest, next) = opt(preceded(mark("`,`"), cut(item))).parse(rest)?;
        }
        Ok((rest, items))
    }
}

fn instruction(input: &str) -> Parsed<'_, Statement<'_>> {
    let (mut rest, dsts) = series(register).parse(input)?;
    if !dsts.is_empty() {
        (rest, ()) = cut(mark("`=`")).parse(rest)?;
    }
    let (rest, (op, args, loc)) = (token("an op such as `mov`", word), series(arg), location).parse(rest)?;
    Ok((rest, Statement::Inst(Instruction { dsts, op, args, loc })))
}

fn quoted_name(input: &str) -> Parsed<'_, Name> {
    token("a name in quotes", string.map(Name::from)).parse(input)
}

fn header(input: &str) -> Parsed<'_, Declaration<'_>> {
    let export = alt((word.map(|symbol| Export::C(symbol.into())), quoted_name.map(Export::Member)));
    let export = opt(preceded(keyword("export"), cut(token("a name", export))));
    (symbol, list("`(`", typed(register), "`)`"), results, export, location, mark("`{`"))
        .map(|(name, params, results, export, loc, ())| {
            Declaration::Func(Header { name, params, results, export, loc })
        })
        .parse(input)
}

fn external(input: &str) -> Parsed<'_, Declaration<'_>> {
    let param = alt((keyword("ptr").map(|()| Param::Ptr), ty.map(Param::Value)));
    let import = (quoted_name, quoted_name).map(|(module, name)| Import { module, name });
    let import = opt(preceded(keyword("import"), cut(import)));
    (symbol, list("`(`", param, "`)`"), opt(preceded(mark("`->`"), cut(ty))), import, location)
        .map(|(name, params, result, import, loc)| Declaration::Extern { name, params, result, import, loc })
        .parse(input)
}

fn global(input: &str) -> Parsed<'_, Declaration<'_>> {
    (typed(symbol), opt(preceded(mark("`=`"), cut(literal))), opt(keyword("per_thread")))
        .map(|((name, ty), initial, mark)| Declaration::Global {
            name,
            ty,
            initial,
            per_thread: mark.is_some(),
        })
        .parse(input)
}

fn array(input: &str) -> Parsed<'_, Declaration<'_>> {
    let element = token("a type such as `i64` or `u8`", word.map_opt(Element::from_name));
    let lengths = (integer, opt(preceded(mark("`..`"), cut(integer))));
    let shape =
        delimited((mark("`:`"), mark("`[`")), separated_pair(element, mark("`;`"), lengths), mark("`]`"));
    let datum = alt((literal.map(Datum::Value), bytes.map(Datum::Bytes)));
    let data = alt((bytes.map(|bytes| vec![Datum::Bytes(bytes)]), list("`[`", datum, "`]`")));
    let export = opt(preceded(keyword("export"), cut(quoted_name)));
    (symbol, shape, export, opt(preceded(mark("`=`"), cut(data))).map(Option::unwrap_or_default))
        .map(|(name, (element, (len, max_len)), export, initial)| Declaration::Array {
            name,
            element,
            len,
            max_len,
            export,
            initial,
        })
        .parse(input)
}

fn source(input: &str) -> Parsed<'_, Declaration<'_>> {
    (string, opt(preceded(keyword("from"), cut(token("a line number", u32)))))
        .map(|(path, from)| Declaration::Source(Source { path, first_line: from.unwrap_or(1) }))
        .parse(input)
}

type DeclarationRule = fn(&str) -> Parsed<'_, Declaration<'_>>;

/// The rule for the rest of a declaration, if `input` starts one. A label may be any word.
fn declaration_rule(input: &str) -> Option<(&str, DeclarationRule)> {
    let (rest, first) = word(input).ok()?;
    let rule: DeclarationRule = match first {
        "source" => source,
        "entry" => |input| symbol.map(Declaration::Entry).parse(input),
        "extern" => external,
        "global" => global,
        "array" => array,
        "func" => header,
        _ => return None,
    };
    (next_byte(rest) != Some(b':')).then_some((rest, rule))
}

fn statement(input: &str) -> Parsed<'_, Statement<'_>> {
    let (rest, statement) = match word(input) {
        // An instruction may follow a label on its line.
        Ok((rest, label)) if let Ok((rest, ())) = mark("`:`").parse(rest) => {
            return Ok((rest, Statement::Label(label)));
        }
        Ok((rest, "var")) => typed(register).map(|(name, ty)| Statement::Var(name, ty)).parse(rest)?,
        _ if let Some(rest) = input.strip_prefix('}') => (rest, Statement::End),
        _ => instruction(input)?,
    };
    Ok((end_of_line(rest)?.0, statement))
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

/// The first line of a text.
pub struct Version<'t> {
    pub number: u32,
    pub line: &'t str,
}

/// Reads a text piece by piece, so that nothing need hold a whole program in this form. A line that cannot
/// be read adds to `errors` and is passed over.
pub struct Reader<'t> {
    text: &'t str,
    pub rest: &'t str,
    pub errors: Vec<Diagnostic>,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Result<(Self, Version<'t>), Diagnostic> {
        let start = skip_gap(text);
        match consumed(preceded(keyword("kir"), integer)).parse(start) {
            Ok((rest, (line, number))) if (1..=VERSION.into()).contains(&number) => {
                Ok((Self { text, rest, errors: Vec::new() }, Version { number: number as u32, line }))
            }
            Ok((_, (line, number))) => {
                Err(error_at(text, line, format!("unknown KIR format version {number}"))
                    .with_help(format!("this release reads versions up to {VERSION}")))
            }
            Err(_) => Err(error_at(text, &start[..0], "this is not KIR: the format version is missing")
                .with_help(format!(
                    "KIR opens with the line `kir {VERSION}`; `kfront` makes it from source"
                ))),
        }
    }

    /// Skips to the next line that is not blank, and gives whether there is one.
    pub fn has_more(&mut self) -> bool {
        self.rest = skip_gap(self.rest);
        !self.rest.is_empty()
    }

    /// Gives what was read with the text that it came from.
    fn take<T>(&mut self, parsed: Parsed<'t, T>) -> Option<(&'t str, T)> {
        match parsed {
            Ok((after, read)) => {
                let start = std::mem::replace(&mut self.rest, after);
                Some((&start[..start.offset(after)], read))
            }
            Err(Err::Error(expected) | Err::Failure(expected)) => {
                self.errors.push(unexpected(self.text, &expected));
                self.rest = expected.at;
                self.skip_line();
                None
            }
            Err(Err::Incomplete(_)) => unreachable!("the parsers are the complete kind"),
        }
    }

    pub fn is_at_declaration(&self) -> bool {
        declaration_rule(self.rest).is_some()
    }

    pub fn declaration(&mut self) -> Option<(&'t str, Declaration<'t>)> {
        let (rest, rule) = declaration_rule(self.rest)?;
        self.take(terminated(rule, end_of_line).parse(rest))
    }

    pub fn statement(&mut self) -> Option<(&'t str, Statement<'t>)> {
        self.take(statement(self.rest))
    }

    /// Passes over a function's statements and its closing brace, without reading them. No line of a list in a
    /// function can look like a declaration or start with a brace.
    pub fn skip_body(&mut self) {
        while self.has_more() && !self.is_at_declaration() {
            // Labels may stand before the brace on its line.
            while let Ok((rest, _)) = (word, mark("`:`")).parse(self.rest) {
                self.rest = skip_spaces(rest);
            }
            let is_end = self.rest.starts_with('}');
            self.skip_line();
            if is_end {
                return;
            }
        }
    }

    fn skip_line(&mut self) {
        self.rest =
            &self.rest[memchr::memchr2(b'\n', b'\r', self.rest.as_bytes()).unwrap_or(self.rest.len())..];
    }
}
