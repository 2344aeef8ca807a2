//! The grammar of expressions, as nom parsers over tokens.
//!
//! ```text
//! expression = operand { binary-operator operand }
//! operand    = unary-operator operand | number | name | name "(" [ expression { "," expression } ] ")"
//!            | "(" expression ")"
//!            | "if" expression "then" expression "else" expression
//!            | "for" name "=" expression "," expression [ "," expression ] "in" expression
//!            | "var" binding { "," binding } "in" expression
//! binding    = name [ "=" expression ]
//! ```
//!
//! One token decides each choice, so nothing is parsed twice. The input always ends in a token that no
//! rule takes. Chains of operators and of `else if` are loops, and so do not count as nesting.

use std::cell::{Cell, RefCell};

use kir::builder::Loc;
use nom::Parser;
use nom::combinator::{cut, opt};
use nom::error::{ErrorKind, ParseError};
use nom::sequence::{delimited, preceded, terminated};
use smallvec::SmallVec;

use super::ast::{Ast, Expr, ExprId, ExprKind, Infix, List, Loop, Symbol};
use super::lexer::{Token, TokenKind};
use super::operators::{BinaryOperator, DEFAULT_PRECEDENCE, Meaning, Operators};
use super::report::{Report, error, quoted};
use super::stack::{MAX_NESTING, with_stack};

pub type Tokens<'t> = &'t [Token];
pub type Parsed<'t, T = ExprId> = nom::IResult<Tokens<'t>, T, Stuck>;

/// A syntax error after which the item cannot be understood.
pub struct Stuck {
    /// How many tokens were left.
    pub remaining: usize,
    pub cause: Cause,
}

pub enum Cause {
    Expected(&'static str),
    UnknownUnary,
    TooDeep,
}

impl ParseError<Tokens<'_>> for Stuck {
    fn from_error_kind(input: Tokens, _: ErrorKind) -> Self {
        Self { remaining: input.len(), cause: Cause::Expected("something else") }
    }

    fn append(_: Tokens, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub fn stuck<T>(input: Tokens<'_>, cause: Cause) -> Parsed<'_, T> {
    Err(nom::Err::Error(Stuck { remaining: input.len(), cause }))
}

/// Takes one token of this kind, and gives its place.
#[inline]
pub fn token<'t>(kind: TokenKind, expected: &'static str) -> impl Fn(Tokens<'t>) -> Parsed<'t, Loc> {
    move |input| match input {
        [first, rest @ ..] if first.kind == kind => Ok((rest, first.loc)),
        _ => stuck(input, Cause::Expected(expected)),
    }
}

#[inline]
pub fn name<'t>(expected: &'static str) -> impl Fn(Tokens<'t>) -> Parsed<'t, (Symbol, Loc)> {
    move |input| match *input {
        [Token { kind: TokenKind::Name(name), loc, .. }, ref rest @ ..] => Ok((rest, (name, loc))),
        _ => stuck(input, Cause::Expected(expected)),
    }
}

/// The rules share the tree that they build, hence the cells.
pub struct Grammar<'a> {
    ast: RefCell<&'a mut Ast>,
    report: RefCell<&'a mut Report>,
    operators: &'a Operators,
    depth: Cell<usize>,
}

impl<'a> Grammar<'a> {
    pub fn new(ast: &'a mut Ast, report: &'a mut Report, operators: &'a Operators) -> Self {
        Self { ast: RefCell::new(ast), report: RefCell::new(report), operators, depth: Cell::new(0) }
    }

    #[inline]
    fn add(&self, loc: Loc, kind: ExprKind) -> ExprId {
        self.ast.borrow_mut().exprs.push(Expr { kind, loc })
    }

    /// The rule for an expression, in the form that combinators take.
    fn expr<'t>(&self) -> impl Fn(Tokens<'t>) -> Parsed<'t> {
        |input| self.expression(input)
    }

    pub fn expression<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        self.operators_above(0, input)
    }

    /// Precedence climbing: an operand, and the operators after it that bind tighter than `floor`.
    fn operators_above<'t>(&self, floor: u8, input: Tokens<'t>) -> Parsed<'t> {
        let (mut input, mut lhs) = self.operand(input)?;
        while let Some(operator) = self.binary_operator(&input[0], floor) {
            if operator.meaning == Meaning::Assign {
                (input, lhs) = self.assignment(lhs, operator.precedence, input)?;
                continue;
            }
            let (rest, rhs) = self.operators_above(operator.precedence, &input[1..])?;
            let kind = match operator.meaning {
                Meaning::BuiltIn(infix) => ExprKind::Binary(infix, lhs, rhs),
                Meaning::Own(function) => ExprKind::OwnBinary(function, lhs, rhs),
                Meaning::Assign => unreachable!("assignments were taken above"),
            };
            (input, lhs) = (rest, self.add(input[0].loc, kind));
        }
        Ok((input, lhs))
    }

    #[inline]
    fn binary_operator(&self, token: &Token, floor: u8) -> Option<BinaryOperator> {
        let operator = match token.kind {
            TokenKind::Pair(infix) => {
                BinaryOperator { meaning: Meaning::BuiltIn(infix), precedence: infix.precedence() }
            }
            TokenKind::Operator(character) => match self.operators.binary[usize::from(character)] {
                Some(operator) => operator,
                // It starts the next top-level expression.
                None if self.operators.is_unary(character) => return None,
                None => self.unknown_binary_operator(character, token.loc),
            },
            _ => return None,
        };
        (operator.precedence > floor).then_some(operator)
    }

    /// Reports it and gives a stand-in, so that the rest of the item is still read as it was meant.
    #[cold]
    fn unknown_binary_operator(&self, character: u8, loc: Loc) -> BinaryOperator {
        self.report.borrow_mut().add(loc, unknown_operator("binary", character));
        BinaryOperator { meaning: Meaning::BuiltIn(Infix::Add), precedence: DEFAULT_PRECEDENCE }
    }

    /// A chain of `=` after its first target. It alone groups to the right.
    fn assignment<'t>(&self, first: ExprId, precedence: u8, mut input: Tokens<'t>) -> Parsed<'t> {
        let mut targets = SmallVec::<[_; 2]>::new();
        let mut value = first;
        while let Ok((rest, loc)) = token(TokenKind::Operator(b'='), "`=`")(input) {
            if !matches!(self.ast.borrow()[value].kind, ExprKind::Variable(_)) {
                let mistake = error(1, "the left side of `=` must be a variable");
                self.report.borrow_mut().add(loc, mistake.with_help("to compare, write `==`"));
            }
            targets.push((loc, value));
            (input, value) = self.operators_above(precedence, rest)?;
        }
        let assign = |value, (loc, target)| self.add(loc, ExprKind::Assign { target, value });
        Ok((input, targets.into_iter().rev().fold(value, assign)))
    }

    #[inline]
    fn operand<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let (Token { kind, loc, .. }, rest) = (input[0], &input[1..]);
        match kind {
            TokenKind::Number(value) => Ok((rest, self.add(loc, ExprKind::Number(value)))),
            TokenKind::Name(name) if !matches!(rest[0].kind, TokenKind::Open) => {
                Ok((rest, self.add(loc, ExprKind::Variable(name))))
            }
            _ => self.nested(input),
        }
    }

    /// An operand that holds other expressions. All recursion comes through here.
    fn nested<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let depth = self.depth.get();
        if depth == MAX_NESTING {
            return stuck(input, Cause::TooDeep);
        }
        self.depth.set(depth + 1);
        let (Token { kind, loc, .. }, rest) = (input[0], &input[1..]);
        let parsed = with_stack(depth, || match kind {
            TokenKind::Name(callee) => self.call(callee, loc, &rest[1..]),
            TokenKind::Open => terminated(self.expr(), token(TokenKind::Close, "`)`")).parse(rest),
            TokenKind::If => self.conditional(input),
            TokenKind::For => self.for_loop(loc, rest),
            TokenKind::Var => self.var(loc, rest),
            TokenKind::Operator(character) if self.operators.is_unary(character) => {
                self.unary(character, loc, rest)
            }
            TokenKind::Operator(character) if self.operators.binary[usize::from(character)].is_none() => {
                stuck(input, Cause::UnknownUnary)
            }
            _ => stuck(input, Cause::Expected("an expression")),
        });
        self.depth.set(depth);
        parsed
    }

    fn unary<'t>(&self, character: u8, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let (input, operand) = self.operand(input)?;
        let kind = match self.operators.own_unary[usize::from(character)] {
            Some(function) => ExprKind::Call(function, self.ast.borrow_mut().add_list(&[operand])),
            None if character == b'-' => ExprKind::Negate(operand),
            None => ExprKind::Not(operand),
        };
        Ok((input, self.add(loc, kind)))
    }

    /// One or more, separated by commas.
    fn list<'t>(&self, each: impl Fn(Tokens<'t>) -> Parsed<'t>, mut input: Tokens<'t>) -> Parsed<'t, List> {
        let mut children = SmallVec::<[ExprId; 4]>::new();
        loop {
            let (rest, (child, comma)) = (&each, opt(token(TokenKind::Comma, "`,`"))).parse(input)?;
            children.push(child);
            input = rest;
            if comma.is_none() {
                return Ok((input, self.ast.borrow_mut().add_list(&children)));
            }
        }
    }

    fn call<'t>(&self, callee: Symbol, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let args = |input: Tokens<'t>| match input[0].kind {
            TokenKind::Close => Ok((input, self.ast.borrow_mut().add_list(&[]))),
            _ => self.list(self.expr(), input),
        };
        let (input, args) =
            terminated(args, token(TokenKind::Close, "`,` or `)` after an argument")).parse(input)?;
        Ok((input, self.add(loc, ExprKind::Call(callee, args))))
    }

    fn conditional<'t>(&self, mut input: Tokens<'t>) -> Parsed<'t> {
        let mut arms = SmallVec::<[_; 2]>::new();
        while matches!(input[0].kind, TokenKind::If) {
            let then =
                delimited(token(TokenKind::Then, "`then`"), self.expr(), token(TokenKind::Else, "`else`"));
            let (rest, arm) = (token(TokenKind::If, "`if`"), self.expr(), then).parse(input)?;
            arms.push(arm);
            input = rest;
        }
        let (input, last) = self.expression(input)?;
        let join = |otherwise, (loc, cond, then)| self.add(loc, ExprKind::If { cond, then, otherwise });
        Ok((input, arms.into_iter().rev().fold(last, join)))
    }

    fn for_loop<'t>(&self, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let start = preceded(token(TokenKind::Operator(b'='), "`=` after the loop variable"), self.expr());
        let binding = (name("the name of the loop variable"), start)
            .map(|((name, loc), start)| self.add(loc, ExprKind::Binding { name, value: Some(start) }));
        let test = preceded(token(TokenKind::Comma, "`,` and the loop's test"), self.expr());
        let step = opt(preceded(token(TokenKind::Comma, "`,`"), cut(self.expr())));
        let body = preceded(token(TokenKind::In, "`in`"), self.expr());
        let (input, (binding, test, step, body)) = (binding, test, step, body).parse(input)?;
        let id = self.ast.borrow_mut().loops.push(Loop { binding, test, step, body });
        Ok((input, self.add(loc, ExprKind::For(id))))
    }

    fn var<'t>(&self, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let bindings = |input| self.list(|input| self.binding(input), input);
        let body = preceded(token(TokenKind::In, "`,` or `in` after a variable"), self.expr());
        let (input, (bindings, body)) = (bindings, body).parse(input)?;
        Ok((input, self.add(loc, ExprKind::Var { bindings, body })))
    }

    fn binding<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let value = opt(preceded(token(TokenKind::Operator(b'='), "`=`"), cut(self.expr())));
        let (input, ((name, loc), value)) = (name("the name of a variable"), value).parse(input)?;
        Ok((input, self.add(loc, ExprKind::Binding { name, value })))
    }
}

/// `keyword` is `unary` or `binary`.
pub fn unknown_operator(keyword: &str, character: u8) -> kir::Diagnostic {
    let shown = quoted(&char::from(character).to_string());
    let help = match (character, keyword) {
        (b'{' | b'}' | b'[' | b']', _) => "group with `(` and `)`, and put `:` between steps".into(),
        (b'"' | b'\'', _) => {
            "there are no strings; `putchard(65)` prints the character with that code".into()
        }
        (b'&' | b'|', "binary") => format!("did you mean `{0}{0}`?", char::from(character)),
        (b'^', "binary") => "for a power, call `pow(base, exponent)`".into(),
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
