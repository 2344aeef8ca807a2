//! What the user is told of a syntax error.

use kir::Diagnostic;
use kir::builder::Loc;

use super::tokens::{Cause, Stuck, Tokens};
use crate::kaleidoscope::dialects;
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::report::{Report, error, quoted};
use crate::kaleidoscope::stack::MAX_NESTING;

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
            if let Some((first, spelling, ours)) = foreign_operator(before, rest) {
                let message = format!("Kaleidoscope has no `{spelling}`: {ours}");
                return report.add_once(spelling, first.loc, error(spelling.len(), message));
            }
            let mut mistake = error(text.len(), format!("expected {expected}, found {}", quoted(text)));
            let foreign = dialects::translation(text)
                .map(|(ours, _)| format!("for what `{text}` means in other languages, {ours}"));
            mistake.help = advice(expected, before, found).map(String::from).or(foreign);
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
            b"<<" => ("<<", "multiply by `pow(2, n)`"),
            b">>" => (">>", "write `floor(x / pow(2, n))`"),
            _ => return None,
        };
        Some((*pair[0], spelling, ours))
    })
}

/// `expected` counts only for the token that it names first.
fn advice(expected: &str, before: Tokens, found: Token) -> Option<&'static str> {
    use TokenKind::*;
    let (wanted, last) = (expected.split('`').nth(1), before.last().map(|token| token.kind));
    let is_in_loop_header = before.iter().rev().take(2).any(|token| token.kind == For);
    let starts_with = |kind| before.first().is_some_and(|first| first.kind == kind);
    Some(match (wanted, last, found.kind) {
        _ if is_in_loop_header => "a loop looks like `for i = 1 to n { ... }`",
        (Some("in"), ..) => {
            "a loop looks like `for i = 1 to n { ... }`, or like the tutorial's `for i = 1, i < n in ...`"
        }
        (Some("then"), ..) => "write `if x < 0 then ...` or `if x < 0 { ... }`",
        (Some("do"), ..) => "the body follows `do`, or is a block in `{` and `}`",
        (Some(","), _, Semicolon | End | CloseBrace) if expected.contains("`in`") => {
            "a `var` without `in` is a statement, so put the body in `{` and `}`"
        }
        (None, None, Else) => "an `else` follows the first arm of an `if`; remove any `;` before `else`",
        (None, None, CloseBrace) => "it closes no block",
        (None, None, Comma) => "an array is written `[1, 2, 3]`, and an assignment has one target",
        (None, Some(Close), Operator(b':')) if starts_with(Def) => {
            "the body follows at once: `def f(x) { ... }`"
        }
        (None, Some(Pair(_)), Operator(b'=')) => "compare with `==` and `!=`",
        (None, Some(OpenBracket), CloseBracket) | (None, Some(CloseBracket), Operator(b'='))
            if starts_with(Var) =>
        {
            "write `var a[3]` for zeros, or `var a = [1, 2, 3]`"
        }
        (Some(")"), _, Operator(b':')) => {
            "a parameter has no type: write `x` for a number and `a[]` for an array"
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
        (b'&' | b'|', "binary") => {
            format!("did you mean `{0}{0}`? No operator works on bits", char::from(character))
        }
        (b'^', "binary") => "for a power, call `pow(base, exponent)`".into(),
        (b'~', "binary") => "for `~=`, write `!=`".into(),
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
