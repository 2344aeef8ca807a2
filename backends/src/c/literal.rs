//! Constants and text as C spells them.

use kir::ir::{Const, Type};

use super::prelude::Needs;

pub(super) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::I64 => "int64_t",
        Type::F64 => "double",
        _ => unreachable!("only `kir 1` comes here"),
    }
}

pub(super) fn constant(value: Const, needs: &mut Needs) -> String {
    match value {
        // In C the minus is an operator, and the digits alone would be too large.
        _ if value.as_int() == Some(i64::MIN) => "INT64_MIN".into(),
        known if let Some(value) = known.as_int() => value.to_string(),
        _ if value.as_float().is_some_and(f64::is_nan) => needs.name("NAN").into(),
        _ if value.as_float() == Some(f64::INFINITY) => needs.name("INFINITY").into(),
        _ if value.as_float() == Some(f64::NEG_INFINITY) => needs.name("-INFINITY").into(),
        known if let Some(value) = known.as_float() => format!("{value:?}"),
        _ => unreachable!("only `kir 1` comes here"),
    }
}

/// The parameter list of a function of `count` doubles, and the arguments that pass them on.
pub(crate) fn parameters_of_doubles(count: usize) -> (String, String) {
    let list = |ty| (0..count).map(|index| format!("{ty}a{index}")).collect::<Vec<_>>().join(", ");
    (if count == 0 { "void".into() } else { list("double ") }, list(""))
}

pub(crate) fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b'"' | b'\\' => text.extend(['\\', byte as char]),
            // Two in a row could start a trigraph.
            b'?' if text.ends_with('?') => text += "\\?",
            b' '..=b'~' => text.push(byte as char),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}

/// `items` with commas between them, in lines that start with `indent` after the first.
pub(super) fn wrapped(items: impl IntoIterator<Item = String>, indent: &str) -> String {
    const WIDTH: usize = 100;
    let (mut text, mut line_start) = (String::new(), 0);
    for item in items {
        if text.len() - line_start + item.len() > WIDTH && !text.is_empty() {
            text += ",\n";
            line_start = text.len();
            text += indent;
        } else if !text.is_empty() {
            text += ", ";
        }
        text += &item;
    }
    text
}
