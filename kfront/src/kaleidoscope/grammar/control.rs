//! Choices, loops, and the jumps out of them.
//!
//! ```text
//! if   = "if" expression ( "then" body | block ) [ "else" body ]
//! loop = "while" expression ( "do" body | block )
//!      | "for" name "=" expression "to" expression [ "step" expression ] ( "do" body | block )
//!      | "for" name "=" expression "," expression [ "," expression ] "in" body
//! jump = "break" | "continue" | "return" [ expression ]
//! body = block | expression
//! ```

use kir::builder::Loc;
use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;
use smallvec::SmallVec;

use super::state::{Context, Grammar};
use super::tokens::{Parsed, Tokens, name, token, word};
use crate::kaleidoscope::ast::{ExprId, ExprKind, Loop};
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::report::error;
use crate::kaleidoscope::symbols::Word;

/// Takes `keyword`, which may be left out before a block.
fn unless_block<'t, T>(
    keyword: impl Fn(Tokens<'t>) -> Parsed<'t, T>,
) -> impl Fn(Tokens<'t>) -> Parsed<'t, ()> {
    move |input| Ok((if input[0].kind == TokenKind::OpenBrace { input } else { keyword(input)?.0 }, ()))
}

impl Grammar<'_> {
    /// An `if` or a loop, which `input` starts with.
    pub(super) fn control<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let loc = input[0].loc;
        let (rest, (id, is_void)) = match input[0].kind {
            TokenKind::If => self.conditional(input)?,
            TokenKind::For => {
                self.scoped(|| self.for_loop(loc, &input[1..])).map(|(rest, id)| (rest, (id, true)))?
            }
            _ => self.while_loop(loc, &input[1..]).map(|(rest, id)| (rest, (id, true)))?,
        };
        if is_void && self.context.get().body == loc {
            self.after_brace(&input[input.len() - rest.len() - 1], &rest[0], true);
        }
        Ok((rest, id))
    }

    /// A block ends it, so an operator after the `}` applies to the whole `if` or loop.
    fn body<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        self.scoped(|| {
            self.context.set(Context { body: input[0].loc, ..self.context.get() });
            if input[0].kind == TokenKind::OpenBrace { self.block(input) } else { self.expression(input) }
        })
    }

    fn loop_body<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        self.scoped(|| {
            self.context.set(Context { is_in_loop: true, ..self.context.get() });
            self.body(input)
        })
    }

    /// `input` starts at the `if`. It also gives whether the last `else` is missing.
    fn conditional<'t>(&self, mut input: Tokens<'t>) -> Parsed<'t, (ExprId, bool)> {
        let mut arms = SmallVec::<[_; 2]>::new();
        let ((input, last), last_else) = loop {
            let then = preceded(unless_block(token(TokenKind::Then, "`then`")), |input| self.body(input));
            let (loc, (rest, (cond, then))) = (input[0].loc, (self.expr(), then).parse(&input[1..])?);
            arms.push((loc, cond, then));
            input = match rest[0].kind {
                TokenKind::Else if rest[1].kind == TokenKind::If => &rest[1..],
                TokenKind::Else => break (self.body(&rest[1..])?, Some(rest[0].loc)),
                _ if self.word(rest) == Some(Word::ElseIf) => {
                    self.complain_of_foreign(&rest[0]);
                    rest
                }
                _ => {
                    self.suspect_else(arms[0].0, then);
                    break ((rest, self.add(loc, ExprKind::Number(0.0))), None);
                }
            };
        };
        let join = |otherwise, (loc, cond, then)| self.add(loc, ExprKind::If { cond, then, otherwise });
        let id = arms.into_iter().rev().fold(last, join);
        self.last_else.set(last_else.map(|loc| (id, loc)));
        Ok((input, (id, last_else.is_none())))
    }

    fn while_loop<'t>(&self, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let body = preceded(unless_block(word(Word::Do, "`do`")), |input| self.loop_body(input));
        let (input, (cond, body)) = (self.expr(), body).parse(input)?;
        Ok((input, self.add(loc, ExprKind::While { cond, body })))
    }

    /// The counter is in scope in the tutorial's test and step, but not after `to` and `step`.
    fn for_loop<'t>(&self, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let start = preceded(token(TokenKind::Operator(b'='), "`=` after the loop variable"), self.expr());
        let (input, ((counter, at), start)) = (name("the name of the loop variable"), start).parse(input)?;
        let (bind, body) = (|| self.bind(counter, at, Some(start)), |input| self.loop_body(input));
        let keep = |parts| self.ast.borrow_mut().loops.push(parts);
        if input[0].kind == TokenKind::Comma {
            let (binding, step) = (bind(), opt(preceded(token(TokenKind::Comma, "`,`"), cut(self.expr()))));
            let body = preceded(token(TokenKind::In, "`in`"), body);
            let (input, (test, step, body)) = (self.expr(), step, body).parse(&input[1..])?;
            return Ok((input, self.add(loc, ExprKind::For(keep(Loop { binding, test, step, body })))));
        }
        let end =
            preceded(word(Word::To, "`to` and the last value, or `,` and the loop's test"), self.expr());
        let (input, (test, step)) =
            (end, opt(preceded(word(Word::Step, "`step`"), cut(self.expr())))).parse(input)?;
        let binding = bind();
        let (input, body) = preceded(unless_block(word(Word::Do, "`do` or `step`")), body).parse(input)?;
        Ok((input, self.add(loc, ExprKind::ForTo(keep(Loop { binding, test, step, body })))))
    }

    pub(super) fn leave_loop(&self, keyword: &Token, word: Word) -> ExprId {
        if !self.context.get().is_in_loop {
            let text = keyword.text(self.text);
            self.complain(keyword.loc, error(text.len(), format!("`{text}` is not in the body of a loop")));
        }
        self.add(keyword.loc, if word == Word::Break { ExprKind::Break } else { ExprKind::Continue })
    }

    /// `input` starts at the `return`.
    pub(super) fn leave_function<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let (keyword, rest) = (input[0], &input[1..]);
        if !self.is_in_function {
            self.complain(keyword.loc, error(keyword.len as usize, "`return` is not in a function"));
        }
        // A `var` that starts a line is a statement, and no value.
        if !self.starts_operand(&rest[0])
            || rest[0].kind == TokenKind::Var && rest[0].loc.line > keyword.loc.line
        {
            let zero = self.add(keyword.loc, ExprKind::Number(0.0));
            return Ok((rest, self.add(keyword.loc, ExprKind::Return(zero))));
        }
        if rest[0].loc.line > keyword.loc.line && Some(rest[0].loc.column) <= keyword.indentation(self.text) {
            let (message, help) =
                ("this `return` takes the next line as its value", "to give 0, write `return;`");
            self.report.borrow_mut().suspect(keyword.loc, keyword.len as usize, message, help);
        }
        let (rest, value) = self.expression(rest)?;
        Ok((rest, self.add(keyword.loc, ExprKind::Return(value))))
    }
}
