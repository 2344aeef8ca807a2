//! Strings and lists.

use kir::ir::{Element, Type};

/// `bytes` in double quotes, where `escape` spells all but printable ASCII and the line end.
pub fn string(bytes: &[u8], escape: fn(u8) -> String) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b'"' | b'\\' => text.extend(['\\', byte as char]),
            // Two in a row could start one of C's trigraphs.
            b'?' if text.ends_with('?') => text += &escape(byte),
            b' '..=b'~' => text.push(byte as char),
            _ => text += &escape(byte),
        }
    }
    text + "\""
}

/// `items` with commas between them, in lines that are indented after the first.
pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const WIDTH: usize = 100;
    let (mut text, mut line_start) = (String::new(), 0);
    for item in items {
        if text.len() - line_start + item.as_ref().len() > WIDTH && !text.is_empty() {
            line_start = text.len();
            text += ",\n    ";
        } else if !text.is_empty() {
            text += ", ";
        }
        text += item.as_ref();
    }
    text
}

/// The pieces of `bytes` that are not all zero, each with its offset. They start at multiples of `size`.
pub fn rows(bytes: &[u8], size: usize) -> impl Iterator<Item = (usize, &[u8])> {
    (0..).step_by(size).zip(bytes.chunks(size)).filter(|(_, row)| row.iter().any(|&byte| byte != 0))
}

/// For a language whose strings have `\xHH`, with just two digits.
pub fn hex_string(bytes: &[u8]) -> String {
    string(bytes, |byte| format!("\\x{byte:02x}"))
}

/// Text, as JavaScript and Python read it.
pub fn text(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The type of a function's results: the first of `others` for none, and the second around a list of several.
pub fn results(results: &[Type], name: fn(Element) -> &'static str, others: [&str; 2]) -> String {
    match *results {
        [] => others[0].into(),
        [only] => name(only.into()).into(),
        _ => others[1].replace("$a", &Vec::from_iter(results.iter().map(|&ty| name(ty.into()))).join(", ")),
    }
}
