//! The formats of `printf`.

use nom::Parser;
use nom::bytes::complete::take_while;
use nom::character::complete::{char, digit0};
use nom::combinator::opt;
use nom::sequence::preceded;

use super::ast::{Ast, ExprId, ExprKind, Text};
use super::report::quoted;

/// Of a width and of a precision.
const MAX_NUMBER: u32 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Whole,
    Fixed,
    Byte,
    Text,
}

/// Where a field is filled up to its width, and with what. The numbers are those that KIR's `put_fixed` takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    Left = 0,
    Right = 1,
    Zeros = 2,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub conversion: Conversion,
    pub padding: Padding,
    pub width: u32,
    pub precision: Option<u32>,
    /// As it is written.
    pub text: Text,
}

#[derive(Clone, Copy)]
pub enum Part {
    Plain(Text),
    Field(Field),
}

/// The parts of the first of `args`, or what is wrong with it.
pub fn parse(ast: &Ast, args: &[ExprId]) -> Result<Vec<Part>, String> {
    let Some(ExprKind::Text(format)) = args.first().map(|&first| ast[first].kind) else {
        return Err("the first argument of `printf` must be a format in double quotes".into());
    };
    let (mut parts, mut rest) = (Vec::new(), &ast[format]);
    while !rest.is_empty() {
        let start = format.start + format.len - rest.len() as u32;
        let (part, len) = match rest {
            [b'%', b'%', ..] => (Part::Plain(Text { start, len: 1 }), 2),
            [b'%', ..] => field(rest, start).map(|field| (Part::Field(field), field.text.len))?,
            _ => {
                let len = rest.iter().take_while(|&&byte| byte != b'%').count() as u32;
                (Part::Plain(Text { start, len }), len)
            }
        };
        parts.push(part);
        rest = &rest[len as usize..];
    }
    Ok(parts)
}

/// `input` starts with a `%`, at `start` among the bytes of all the strings.
fn field(input: &[u8], start: u32) -> Result<Field, String> {
    let flags = take_while::<_, _, ()>(|byte| byte == b'-' || byte == b'0');
    let (rest, (flags, width, precision)) =
        (flags, digit0, opt(preceded(char('.'), digit0))).parse(&input[1..]).expect("each part may be empty");
    let last = rest[..rest.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    let len = input.len() - rest.len() + last.map_or(0, char::len_utf8);
    let shown = || quoted(&String::from_utf8_lossy(&input[..len]));
    let conversion = match rest.first() {
        Some(b'd') => Conversion::Whole,
        Some(b'f') => Conversion::Fixed,
        Some(b'c') => Conversion::Byte,
        Some(b's') => Conversion::Text,
        _ => {
            let known = "it has `%d`, `%f`, `%c`, `%s` and `%%`, with `-`, `0`, a width and a precision";
            return Err(format!("`printf` has no {}: {known}", shown()));
        }
    };
    let number = |digits: &[u8]| {
        let add =
            |sum: u32, digit: &u8| Some(10 * sum + u32::from(digit - b'0')).filter(|&sum| sum <= MAX_NUMBER);
        let too_large = || format!("{} passes the limit of {MAX_NUMBER} on a width or a precision", shown());
        digits.iter().try_fold(0, add).ok_or_else(too_large)
    };
    let takes_zeros =
        conversion == Conversion::Fixed || conversion == Conversion::Whole && precision.is_none();
    let padding = match flags {
        _ if flags.contains(&b'-') => Padding::Right,
        [_, ..] if takes_zeros => Padding::Zeros,
        _ => Padding::Left,
    };
    let (width, precision) = (number(width)?, precision.map(number).transpose()?);
    Ok(Field { conversion, padding, width, precision, text: Text { start, len: len as u32 } })
}
