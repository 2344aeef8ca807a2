//! Indents a function's statements, and joins those that read better as one: `else if`, and a short `if`.

use kir::ir::Loc;

use super::language::Syntax;
use super::template::Expr;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Part {
    Statement(String),
    Return(String),
    Label(String),
    /// Holds the test.
    If(String),
    Else,
    /// The first line of any other construct, and the last line of every construct.
    Open(String),
    Close(String),
}

/// Calls `write` with the depth, the text and the place of each line. With `keeps_lines`, only parts from one
/// line of the source are joined.
pub(super) fn lay_out(
    parts: &[(Part, Loc)],
    syntax: &Syntax,
    keeps_lines: bool,
    mut write: impl FnMut(usize, &str, Loc),
) {
    let (ends, [if_start, else_if, else_start]) = (ends(parts), syntax.if_else);
    // Whether the part is an `if` that makes up the whole of an `else`, and so shares its end.
    let is_else_if = |at: usize| {
        matches!(parts[at - 1..], [(Part::Else, _), (Part::If(_), _), ..]) && ends[at] + 1 == ends[at - 1]
    };
    // For each open construct, whether it has a level of its own.
    let (mut open, mut depth, mut at) = (Vec::new(), 1, 0);
    while let Some(&(ref part, loc)) = parts.get(at) {
        let rest = &parts[at + 1..];
        let is_last = matches!(rest, [] | [(Part::Else | Part::Close(_), _), ..]);
        match part {
            Part::Return(text) if !is_last => write(depth, &spell(syntax.inner_return, &[text]), loc),
            Part::Statement(text) | Part::Return(text) => write(depth, text, loc),
            Part::Label(text) => {
                let is_bare = is_last || matches!(rest[0].0, Part::Label(_));
                // A debugger stops at a label, so it belongs to the line of what follows.
                let loc = rest.first().map_or(loc, |next| next.1);
                write(
                    depth - 1,
                    &if is_bare && !syntax.empty.is_empty() {
                        format!("{text} {}", syntax.empty)
                    } else {
                        text.clone()
                    },
                    loc,
                );
            }
            Part::If(test) => match rest {
                _ if at > 0 && is_else_if(at) => {
                    write(depth - 1, &spell(else_if, &[test]), loc);
                    open.push(false);
                }
                [(Part::Statement(text) | Part::Return(text), own), (Part::Close(_), _), ..]
                    if !keeps_lines || own.line == loc.line =>
                {
                    write(depth, &spell(syntax.short_if, &[test, text]), loc);
                    at += 2;
                }
                _ => {
                    write(depth, &spell(if_start, &[test]), loc);
                    open.push(true);
                    depth += 1;
                }
            },
            Part::Else if is_else_if(at + 1) => {}
            Part::Else => write(depth - 1, else_start, loc),
            Part::Open(text) => {
                write(depth, text, loc);
                open.push(true);
                depth += 1;
            }
            Part::Close(text) => {
                if open.pop() == Some(true) {
                    depth -= 1;
                    (!text.is_empty()).then(|| write(depth, text, loc));
                }
            }
        }
        if is_last && matches!(part, Part::If(_) | Part::Else | Part::Open(_)) {
            syntax.nothing.into_iter().for_each(|nothing| write(depth, nothing, loc));
        }
        at += 1;
    }
}

/// A template with whole pieces of text in its holes.
pub(super) fn spell(template: &str, pieces: &[&str]) -> String {
    Expr::fill(template, &pieces.iter().map(|&piece| Expr::atom(piece)).collect::<Vec<_>>()).text
}

/// For each `If` and `Else`, the index of the part that closes the whole construct.
fn ends(parts: &[(Part, Loc)]) -> Vec<usize> {
    let (mut ends, mut closers) = (vec![0; parts.len()], Vec::new());
    for (at, (part, _)) in parts.iter().enumerate().rev() {
        match part {
            Part::Close(_) => closers.push(at),
            Part::Else => ends[at] = closers[closers.len() - 1],
            Part::If(_) | Part::Open(_) => ends[at] = closers.pop().expect("every construct is closed"),
            Part::Statement(_) | Part::Return(_) | Part::Label(_) => {}
        }
    }
    ends
}
