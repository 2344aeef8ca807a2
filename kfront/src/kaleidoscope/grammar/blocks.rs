//! Blocks and variables.
//!
//! ```text
//! block     = "{" { statement | ";" } "}"
//! statement = var | expression
//! var       = "var" binding { "," binding }
//! binding   = name [ "=" expression | "[" list "]" { "[" list "]" } ]
//! ```

use kir::builder::Loc;
use nom::Parser;
use nom::sequence::preceded;

use super::expressions::Children;
use super::layout::{suspect_indentation, suspect_missing_operator};
use super::mistakes::explain;
use super::state::{Context, Grammar};
use super::tokens::{Cause, Parsed, Tokens, name, stuck, token};
use crate::kaleidoscope::ast::{ExprId, ExprKind};
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::report::error;
use crate::kaleidoscope::symbols::{Symbol, Word};

pub enum Statement {
    Expression(ExprId),
    /// Variables that last as long as what the statement is in.
    Bindings(Children),
}

impl Grammar<'_> {
    /// `input` starts at the `{`. After a syntax error it goes on with the next statement.
    pub(super) fn block<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let (open, first, outer) = (input[0], self.ast.borrow().exprs.next_idx(), self.context.get());
        let (mut input, mut statements, mut previous) = (&input[1..], Children::new(), &input[..0]);
        while input[0].kind != TokenKind::CloseBrace {
            if input.len() == 1 {
                // An unclosed string has been reported, and may have taken the `}` with it.
                let is_explained = previous.iter().any(|token| token.kind == TokenKind::Invalid);
                return if is_explained { stuck(input, Cause::Reported) } else { self.unclosed(open, input) };
            } else if input[0].kind == TokenKind::Semicolon {
                input = &input[1..];
                continue;
            }
            suspect_indentation(previous, &input[0], self.text, &mut self.report.borrow_mut());
            let start = input[0].loc;
            self.context.set(Context {
                is_in_block: true,
                statement: Some(start),
                body: start,
                ..self.context.get()
            });
            let rest = match self.statement(input) {
                Ok((rest, statement)) => {
                    match statement {
                        Statement::Expression(id) => statements.push(id),
                        Statement::Bindings(bindings) => statements.extend(bindings),
                    }
                    suspect_missing_operator(
                        &input[input.len() - rest.len() - 1],
                        rest,
                        &mut self.report.borrow_mut(),
                    );
                    rest
                }
                Err(nom::Err::Error(stuck) | nom::Err::Failure(stuck))
                    if !matches!(stuck.cause, Cause::TooDeep | Cause::Reported) =>
                {
                    explain(&stuck, input, self.text, &mut self.report.borrow_mut());
                    statements.push(self.add(start, ExprKind::Invalid));
                    after_broken_statement(input, input.len() - stuck.remaining)
                }
                Err(fatal) => return Err(fatal),
            };
            (previous, input) = (&input[..input.len() - rest.len()], rest);
        }
        let close = input[0];
        if close.loc.line > open.loc.line && Some(close.loc.column) < open.indentation(self.text) {
            self.misaligned_brace.set(self.misaligned_brace.get().or(Some(open.loc)));
        }
        self.context.set(outer);
        self.after_brace(&close, &input[1], false);
        Ok((&input[1..], self.add(open.loc, ExprKind::Block { statements: self.keep(&statements), first })))
    }

    #[cold]
    fn unclosed<'t>(&self, open: Token, end: Tokens<'t>) -> Parsed<'t> {
        let mut mistake = error(1, "this `{` has no `}`");
        if matches!(end[0].kind, TokenKind::Def | TokenKind::Extern | TokenKind::Import) {
            let (keyword, place) =
                (end[0].text(self.text), self.ast.borrow().files.line_seen_from(end[0].loc, open.loc));
            mistake = mistake
                .with_help(format!("close it before the `{keyword}` on {place}, which no block can hold"));
        }
        self.complain(self.misaligned_brace.get().unwrap_or(open.loc), mistake);
        stuck(end, Cause::Reported)
    }

    pub fn statement<'t>(&self, input: Tokens<'t>) -> Parsed<'t, Statement> {
        if !self.starts_var(input) {
            return self.expression(input).map(|(rest, id)| (rest, Statement::Expression(id)));
        }
        let outer = self.context.get();
        let (rest, bindings) = self.bindings(input)?;
        if rest[0].kind != TokenKind::In {
            return Ok((rest, Statement::Bindings(bindings)));
        }
        let parsed = self.scope_of(input[0].loc, &bindings, rest);
        self.context.set(outer);
        parsed.map(|(rest, id)| (rest, Statement::Expression(id)))
    }

    #[inline]
    pub(super) fn starts_var(&self, input: Tokens) -> bool {
        input[0].kind == TokenKind::Var
            || self.word(input) == Some(Word::Let) && matches!(input[1].kind, TokenKind::Name(_))
    }

    /// A `var` that is no statement, and so must have `in`.
    pub(super) fn var_in<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        self.scoped(|| {
            let (rest, bindings) = self.bindings(input)?;
            self.scope_of(input[0].loc, &bindings, rest)
        })
    }

    fn scope_of<'t>(&self, loc: Loc, bindings: &[ExprId], input: Tokens<'t>) -> Parsed<'t> {
        let (input, body) =
            preceded(token(TokenKind::In, "`,` or `in` after a variable"), self.expr()).parse(input)?;
        Ok((input, self.add(loc, ExprKind::Var { bindings: self.keep(bindings), body })))
    }

    /// `input` starts at the `var`.
    fn bindings<'t>(&self, input: Tokens<'t>) -> Parsed<'t, Children> {
        if input[0].kind != TokenKind::Var {
            self.complain_of_foreign(&input[0]);
        }
        let is_rusts = input[1].text(self.text) == "mut" && input[0].kind != TokenKind::Var;
        let mut bindings = Children::new();
        let (rest, ()) = self.separated(&input[1 + usize::from(is_rusts)..], |input| {
            let (rest, (name, loc)) = name("the name of a variable")(input)?;
            let value = self.initial_value(rest);
            // A broken one is still bound, so that its uses are no errors.
            let kept =
                value.as_ref().map_or_else(|_| Some(self.add(loc, ExprKind::Invalid)), |&(_, value)| value);
            bindings.push(self.bind(name, loc, kept));
            value.map(|(rest, _)| (rest, ()))
        })?;
        Ok((rest, bindings))
    }

    fn initial_value<'t>(&self, mut input: Tokens<'t>) -> Parsed<'t, Option<ExprId>> {
        let (first, mut lengths) = (input[0], Children::new());
        while input[0].kind == TokenKind::OpenBracket {
            if input[1].kind == TokenKind::CloseBracket {
                return stuck(&input[1..], Cause::Expected("the array's length"));
            }
            let (rest, ()) =
                self.deeper(input, || self.in_brackets(|| self.list(&input[1..], &mut lengths)))?;
            (input, _) = token(TokenKind::CloseBracket, "`]` after the length")(rest)?;
        }
        match (input[0].kind, lengths.is_empty()) {
            (TokenKind::Operator(b'='), true) => {
                self.expression(&input[1..]).map(|(rest, id)| (rest, Some(id)))
            }
            (TokenKind::Operator(b'='), false) => {
                stuck(input, Cause::Expected("no value after the array's length"))
            }
            (_, true) => Ok((input, None)),
            (_, false) => Ok((input, Some(self.add(first.loc, ExprKind::Zeros(self.keep(&lengths)))))),
        }
    }

    pub(super) fn bind(&self, name: Symbol, loc: Loc, value: Option<ExprId>) -> ExprId {
        let context = self.context.get();
        self.context.set(Context { variables: context.variables.with(name), ..context });
        self.add(loc, ExprKind::Binding { name, value })
    }
}

/// What follows a statement that could not be read past its token `at`: the next `;` or the block's `}`, or the
/// next line that is indented no further.
fn after_broken_statement(statement: Tokens<'_>, at: usize) -> Tokens<'_> {
    let (start, mut depth) = (statement[0], 0);
    let is_next = |&index: &usize| {
        let Token { kind, loc, .. } = statement[index];
        let is_outermost = depth == 0;
        depth += i32::from(kind == TokenKind::OpenBrace) - i32::from(kind == TokenKind::CloseBrace);
        is_outermost
            && match kind {
                TokenKind::CloseBrace => true,
                // C's `for` has two on its first line.
                TokenKind::Semicolon => start.kind != TokenKind::For || loc.line > start.loc.line,
                TokenKind::OpenBrace | TokenKind::Then | TokenKind::Else | TokenKind::In => false,
                _ => index > 0 && statement[index - 1].loc.line < loc.line && loc.column <= start.loc.column,
            }
    };
    let last = statement.len() - 1;
    &statement[(at..last).find(is_next).unwrap_or(last)..]
}
