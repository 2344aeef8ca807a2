//! Strings and characters: where they end, what is wrong with them, and their bytes.

use kir::Diagnostic;

use super::report::quoted;

fn escaped(byte: u8) -> Option<u8> {
    match byte {
        b'n' => Some(b'\n'),
        b't' => Some(b'\t'),
        b'"' | b'\\' | b'\'' => Some(byte),
        _ => None,
    }
}

/// The literal that `rest` starts with, quotes included, and its first mistake. An unclosed one ends with its line.
pub fn scan(rest: &str) -> (&str, Option<Diagnostic>) {
    let (quote, mut mistake) = (&rest[..1], None);
    let mut characters = rest.char_indices().skip(1).take_while(|&(_, character)| character != '\n');
    while let Some((at, character)) = characters.next() {
        if quote.starts_with(character) {
            let literal = &rest[..=at];
            return (literal, mistake.or_else(|| not_one_byte(literal)));
        } else if character == '\\'
            && let Some((_, next)) = characters.next()
            && u8::try_from(next).ok().and_then(escaped).is_none()
        {
            let span = at..at + 1 + next.len_utf8();
            let unknown = Diagnostic::error(span.clone(), format!("unknown escape {}", quoted(&rest[span])));
            let help = r#"the escapes are `\n \t \" \\ \'`, and `printf("%c", 27)` writes any byte"#;
            mistake = mistake.or(Some(unknown.with_help(help)));
        } else if character == char::REPLACEMENT_CHARACTER {
            let garbled = Diagnostic::error(
                at..at + character.len_utf8(),
                "this character stands for bytes that are not UTF-8",
            );
            mistake = mistake.or(Some(garbled.with_help("save the file as UTF-8")));
        }
    }
    let unclosed = Diagnostic::error(0..1, format!("this `{quote}` has no closing `{quote}` on its line"));
    (
        rest.split('\n').next().unwrap_or(rest),
        Some(unclosed.with_help(r"to put a line end in a string, write `\n`")),
    )
}

fn not_one_byte(literal: &str) -> Option<Diagnostic> {
    let count = bytes(literal).count();
    (literal.starts_with('\'') && count != 1).then(|| {
        let message = format!("single quotes hold one byte, and {} has {count}", quoted(literal));
        Diagnostic::error(0..literal.len(), message).with_help("a string has double quotes: `\"text\"`")
    })
}

/// Of a literal with no mistake.
pub fn bytes(literal: &str) -> impl Iterator<Item = u8> {
    let mut rest = literal[1..literal.len() - 1].bytes();
    std::iter::from_fn(move || match rest.next()? {
        b'\\' => escaped(rest.next()?),
        byte => Some(byte),
    })
}
