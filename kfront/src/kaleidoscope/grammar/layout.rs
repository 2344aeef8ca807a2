//! Where lines and indentation say something else than the syntax does. All but one case are warnings.

use kir::builder::Loc;

use super::state::Grammar;
use super::tokens::Tokens;
use crate::kaleidoscope::ast::ExprId;
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::report::Report;
use crate::kaleidoscope::symbols::Word;

/// Warns if `next` starts a statement that is indented as if it were in the body of the `previous` one. Only the
/// first and the last of that one's tokens count.
#[inline]
pub fn suspect_indentation(previous: Tokens, next: &Token, source: &str, report: &mut Report) {
    let [first, .., last] = previous else { return };
    if next.loc.column <= first.loc.column || next.loc.line == last.loc.line || next.ends_item() {
        return;
    }
    let owner = match first.kind {
        TokenKind::Def => "function",
        TokenKind::If => "`if`",
        TokenKind::For => "loop",
        TokenKind::Name(name) if Word::of(name) == Some(Word::While) => "loop",
        _ => return,
    };
    let has_own_block =
        last.kind == TokenKind::CloseBrace && last.indentation(source) <= Some(first.loc.column);
    // Nobody knows how wide a tab is.
    let is_comparable =
        first.margin(source).zip(next.margin(source)).is_some_and(|(own, next)| next.starts_with(own));
    if is_comparable && !has_own_block {
        let message = format!(
            "this is indented as part of the {owner} above, whose body is one expression and has ended"
        );
        let message = message + if last.kind == TokenKind::CloseBrace { "" } else { ", as it does at a `;`" };
        report.suspect(next.loc, next.len as usize, message, "put the body's statements between `{` and `}`");
    }
}

/// Warns of `2x` and `a b`, where `rest` follows the statement that ends in `last` with no `;` between.
pub fn suspect_missing_operator(last: &Token, rest: Tokens, report: &mut Report) {
    use TokenKind::*;
    let next = rest[0];
    let is_bare = match (next.kind, rest.get(1).map(|token| token.kind)) {
        (Number(_) | Open, _) => true,
        (Name(_), _) if last.offset + last.len == next.offset => true,
        (Name(name), after) => {
            Word::of(name).is_none()
                && !matches!(after, Some(Open | OpenBracket | Update(_) | Operator(b'=')))
        }
        _ => false,
    };
    if is_bare && last.loc.line == next.loc.line && matches!(last.kind, Number(_) | Name(_)) {
        let help = "a product needs its `*`, and two statements on a line are clearer with a `;`";
        report.suspect(
            next.loc,
            next.len as usize,
            "this starts a new statement; is an operator missing before it?",
            help,
        );
    }
}

impl Grammar<'_> {
    /// Nobody who writes a `-` after a `}` means to subtract, if it starts a line where a statement would, or if
    /// the `}` ends a statement that `is_void`. This is the one case in which layout changes the meaning.
    pub(super) fn after_brace(&self, close: &Token, next: &Token, is_void: bool) {
        if let Some(statement) = self.context.get().statement
            && close.kind == TokenKind::CloseBrace
            && (is_void || next.loc.line > close.loc.line && next.loc.column <= statement.column)
        {
            self.fresh_start.set(Some(next.offset));
        }
    }

    /// `then` is the last arm of the `if` at `outer`, which has no `else`.
    pub(super) fn suspect_else(&self, outer: Loc, then: ExprId) {
        if let Some((inner, at)) = self.last_else.get()
            && inner == then
            && at.column == outer.column
            && self.ast.borrow()[inner].loc.column != at.column
        {
            let message = "this `else` lines up with the outer `if`, but belongs to the inner one";
            self.report.borrow_mut().suspect(
                at,
                "else".len(),
                message,
                "put the inner `if` between `{` and `}`",
            );
        }
    }

    /// `input` starts at a `-`. The tutorial's programs have no blocks, and are left in peace.
    #[inline]
    pub(super) fn suspect_minus(&self, input: Tokens, is_binary: bool) {
        let (minus, context) = (&input[0], self.context.get());
        if !context.is_in_block {
            return;
        }
        let is_doubled = input[1].kind == minus.kind && input[1].offset == minus.offset + 1;
        let report = &mut self.report.borrow_mut();
        if is_doubled
            && if is_binary {
                input[2].loc.line > minus.loc.line
            } else {
                matches!(input[2].kind, TokenKind::Name(_))
            }
        {
            report.suspect(
                minus.loc,
                2,
                "`--` is two minus signs, and changes no variable",
                "write `i -= 1`",
            );
        } else if is_binary
            && context.statement.is_some_and(|statement| minus.loc.column <= statement.column)
            && minus.indentation(self.text) == Some(minus.loc.column)
        {
            let message = "this `-` subtracts from the line above; put a `;` before it to start a statement";
            report.suspect(minus.loc, 1, message, "if it is meant to subtract, indent it further");
        }
    }
}
