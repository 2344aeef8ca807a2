//! What the user is told of a syntax error, and of indentation that says something else than the syntax does.

use kir::Diagnostic;
use kir::builder::Loc;

use super::tokens::{Cause, Stuck, Tokens};
use crate::kaleidoscope::dialects;
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::report::{Report, error, quoted};
use crate::kaleidoscope::stack::MAX_NESTING;
use crate::kaleidoscope::symbols::Word;

/// `statement` starts at the first token of the item or statement that is broken.
#[cold]
pub fn explain(stuck: &Stuck, statement: Tokens, source: &str, report: &mut Report) {
    let (before, rest) = statement.split_at(statement.len() - stuck.remaining);
    let (found, text) = (rest[0], rest[0].text(source));
    let mut mistake = match (&stuck.cause, found.kind) {
        (Cause::Reported, _) | (_, TokenKind::Invalid) => return,
        (Cause::TooDeep, _) => {
            error(text.len(), format!("nesting limit: expressions may nest at most {MAX_NESTING} deep"))
        }
        (Cause::UnknownUnary, _) => unknown_operator("unary", text.as_bytes()[0]),
        (Cause::Expected(expected), TokenKind::End) => {
            error(0, format!("expected {expected}, found the end of the input"))
        }
        (Cause::Expected(expected), _) => {
            if let Some(mistake) = dialects::foreign_word(text) {
                return report.add_once(text, found.loc, mistake);
            } else if let Some((first, spelling, ours)) = foreign_operator(before, rest) {
                let message = format!("Kaleidoscope has no `{spelling}`: {ours}");
                return report.add_once(spelling, first.loc, error(spelling.len(), message));
            }
            let mut mistake = error(text.len(), format!("expected {expected}, found {}", quoted(text)));
            mistake.help = advice(expected, before, found).map(String::from);
            mistake.suggesting(text, expected.split('`').skip(1).step_by(2))
        }
    };
    // What is missing belongs where the item breaks off, not where the next one starts.
    let is_next = found.ends_item() || found.loc.column <= statement[0].loc.column;
    match before.last() {
        Some(last)
            if matches!(stuck.cause, Cause::Expected(_)) && last.loc.line < found.loc.line && is_next =>
        {
            mistake.span = 0..0;
            let column = last.loc.column + last.text(source).chars().count() as u32;
            report.add(Loc { column, ..last.loc }, mistake);
        }
        _ => report.add(found.loc, mistake),
    }
}

/// An operator of two characters that is at or just before the first of `rest`, with its first token and with
/// what to write instead.
fn foreign_operator(before: Tokens, rest: Tokens) -> Option<(Token, &'static str, &'static str)> {
    let near: Vec<_> = before[before.len().saturating_sub(2)..].iter().chain(rest.iter().take(2)).collect();
    near.windows(2).filter(|pair| pair[0].offset + 1 == pair[1].offset).find_map(|pair| {
        let (TokenKind::Operator(first), TokenKind::Operator(second)) = (pair[0].kind, pair[1].kind) else {
            return None;
        };
        let (spelling, ours) = match &[first, second] {
            b"**" => ("**", "for a power, call `pow(base, exponent)`"),
            b"++" => ("++", "write `i += 1`"),
            b"--" => ("--", "write `i -= 1`, or `#` for a comment"),
            b"%=" => ("%=", "write `x = x % y`"),
            b":=" => (":=", "assign with `=`, and declare with `var x = 1`"),
            b"<>" => ("<>", "write `!=`"),
            _ => return None,
        };
        Some((*pair[0], spelling, ours))
    })
}

fn advice(expected: &str, before: Tokens, found: Token) -> Option<&'static str> {
    let is_in_for_header = before.iter().rev().take(2).any(|token| token.kind == TokenKind::For);
    Some(match (expected, found.kind) {
        _ if is_in_for_header => "a loop looks like `for i = 1 to n { ... }`",
        ("an expression", TokenKind::Else) => "remove the `;` before `else`, which ends the `if`",
        ("an expression", TokenKind::CloseBrace) if before.is_empty() => "it closes no block",
        ("`,` or `in` after a variable", _) => {
            "a `var` without `in` is a statement, so put the body in `{` and `}`"
        }
        ("`then`", _) => "write `if x < 0 then ...` or `if x < 0 { ... }`",
        ("`do`" | "`do` or `step`", _) => "the body follows `do`, or is a block in `{` and `}`",
        ("the array's length" | "no value after the array's length", _) => {
            "write `var a[3]` for zeros, or `var a = [1, 2, 3]`"
        }
        _ => return None,
    })
}

/// `keyword` is `unary` or `binary`.
pub fn unknown_operator(keyword: &str, character: u8) -> Diagnostic {
    let shown = quoted(&char::from(character).to_string());
    let help = match (character, keyword) {
        (b'{' | b'}' | b'[' | b']' | b'"' | b'\'', _) => {
            format!("the program defines an operator {shown}, so the symbol has no other meaning")
        }
        (b'&' | b'|', "binary") => format!("did you mean `{0}{0}`?", char::from(character)),
        (b'^', "binary") => "for a power, call `pow(base, exponent)`".into(),
        (b'?', "binary") => "to choose, write `if c then a else b`".into(),
        (0, _) => "this is a NUL byte: the text may be UTF-16, and should be UTF-8".into(),
        _ if character.is_ascii_control() => {
            "remove this control character, which may come from a terminal's colour codes".into()
        }
        _ => format!(
            "define it before its use, with {}",
            quoted(&format!("def {keyword}{}", char::from(character)))
        ),
    };
    error(1, format!("unknown {keyword} operator {shown}")).with_help(help)
}

/// Warns if `next` starts a statement that is indented as if it were in the body of the `previous` one. Only the
/// first and the last of that one's tokens count.
#[inline]
pub fn suspect_layout(previous: Tokens, next: &Token, report: &mut Report) {
    let [first, .., last] = previous else { return };
    if next.loc.column <= first.loc.column
        || next.loc.line == last.loc.line
        || last.kind == TokenKind::CloseBrace
    {
        return;
    }
    let owner = match first.kind {
        TokenKind::Def => "function",
        TokenKind::If => "`if`",
        TokenKind::For => "loop",
        TokenKind::Name(name) if Word::of(name) == Some(Word::While) => "loop",
        _ => return,
    };
    let message = format!("this is indented as part of the {owner} above, but a body ends at its first `;`");
    report.suspect(next.loc, next.len as usize, message, "put the body's statements between `{` and `}`");
}
