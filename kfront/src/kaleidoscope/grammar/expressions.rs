//! Operators and their operands.
//!
//! ```text
//! expression = operand { binary-operator operand }
//! operand    = unary-operator operand | primary { "[" list "]" } | block | if | loop | jump | var "in" expression
//! primary    = number | string | name | name "(" [ list ] ")" | "(" expression ")" | "[" [ list ] "]"
//! list       = expression { "," expression }
//! ```

use kir::builder::Loc;
use nom::Parser;
use nom::combinator::opt;
use nom::sequence::terminated;
use smallvec::SmallVec;

use super::mistakes::unknown_operator;
use super::state::Grammar;
use super::tokens::{Cause, Parsed, Tokens, stuck, token};
use crate::kaleidoscope::ast::{ExprId, ExprKind, Infix, List};
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::literal;
use crate::kaleidoscope::operators::{ASSIGNMENT_PRECEDENCE, BinaryOperator, DEFAULT_PRECEDENCE, Meaning};
use crate::kaleidoscope::report::{counted, error};
use crate::kaleidoscope::symbols::{Symbol, Word};

pub(super) type Children = SmallVec<[ExprId; 4]>;

fn built_in(infix: Infix) -> BinaryOperator {
    BinaryOperator { meaning: Meaning::BuiltIn(infix), precedence: infix.precedence() }
}

impl Grammar<'_> {
    /// The rule for an expression, in the form that combinators take.
    pub(super) fn expr<'t>(&self) -> impl Fn(Tokens<'t>) -> Parsed<'t> {
        |input| self.expression(input)
    }

    pub fn expression<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        self.operators_above(0, input)
    }

    /// Precedence climbing: an operand, and the operators after it that bind tighter than `floor`.
    fn operators_above<'t>(&self, floor: u8, input: Tokens<'t>) -> Parsed<'t> {
        let (mut input, mut lhs) = self.operand(input)?;
        while let Some(operator) = self.binary_operator(input).filter(|operator| operator.precedence > floor)
        {
            if let Meaning::Assign(_) = operator.meaning {
                (input, lhs) = self.assignment(lhs, input)?;
                continue;
            }
            if input[0].kind == TokenKind::Operator(b'-') {
                self.suspect_minus(input, true);
            }
            let (rest, rhs) = self.operators_above(operator.precedence, &input[1..])?;
            let kind = match operator.meaning {
                Meaning::BuiltIn(infix) => ExprKind::Binary(infix, lhs, rhs),
                Meaning::Own(function) => ExprKind::OwnBinary(function, lhs, rhs),
                Meaning::Assign(_) => unreachable!("assignments were taken above"),
            };
            (input, lhs) = (rest, self.add(input[0].loc, kind));
        }
        // Text that the lexer has refused was most likely meant to go on with the expression.
        if let TokenKind::Invalid = input[0].kind {
            stuck(input, Cause::Expected("an operator"))
        } else {
            Ok((input, lhs))
        }
    }

    #[inline(always)]
    fn binary_operator(&self, input: Tokens) -> Option<BinaryOperator> {
        let (token, operators) = (&input[0], &self.vocabulary.operators);
        Some(match token.kind {
            TokenKind::Pair(infix) => built_in(infix),
            TokenKind::Update(infix) => {
                BinaryOperator { meaning: Meaning::Assign(Some(infix)), precedence: ASSIGNMENT_PRECEDENCE }
            }
            TokenKind::Operator(b'-') if self.fresh_start.get() == Some(token.offset) => return None,
            TokenKind::Operator(character) => match operators.binary[usize::from(character)] {
                Some(operator) => operator,
                // It starts the next statement.
                None if operators.is_unary(character) => return None,
                // A stand-in, so that the rest is still read as it was meant.
                None => {
                    self.complain_of_operator(input, character);
                    BinaryOperator { precedence: DEFAULT_PRECEDENCE, ..built_in(Infix::Add) }
                }
            },
            _ => {
                let word = self.word(input).filter(|word| matches!(word, Word::And | Word::Or))?;
                self.complain_of_foreign(token);
                built_in(if word == Word::And { Infix::And } else { Infix::Or })
            }
        })
    }

    #[cold]
    fn complain_of_operator(&self, input: Tokens, character: u8) {
        if !self.report.borrow().lacks_a_file {
            self.complain(input[0].loc, unknown_operator("binary", character));
        }
    }

    /// A chain of assignments after its first target. They alone group to the right.
    fn assignment<'t>(&self, first: ExprId, mut input: Tokens<'t>) -> Parsed<'t> {
        let mut targets = SmallVec::<[_; 2]>::new();
        let mut value = first;
        while let Some(Meaning::Assign(op)) = self.binary_operator(input).map(|operator| operator.meaning) {
            if !matches!(self.ast.borrow()[value].kind, ExprKind::Variable(_) | ExprKind::Index { .. }) {
                let sign = input[0].text(self.text);
                let mut mistake =
                    error(sign.len(), format!("the left side of `{sign}` must be a variable or an element"));
                mistake.help = op.is_none().then(|| "to compare, write `==`".into());
                self.complain(input[0].loc, mistake);
            }
            targets.push((input[0].loc, value, op));
            (input, value) = self.operators_above(ASSIGNMENT_PRECEDENCE, &input[1..])?;
        }
        let assign = |value, (loc, target, op)| self.add(loc, ExprKind::Assign { target, op, value });
        Ok((input, targets.into_iter().rev().fold(value, assign)))
    }

    #[inline]
    fn operand<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let (Token { kind, loc, .. }, rest) = (input[0], &input[1..]);
        match kind {
            TokenKind::Number(value) => Ok((rest, self.add(loc, ExprKind::Number(value)))),
            TokenKind::Name(name)
                if Word::of(name).is_none()
                    && !matches!(rest[0].kind, TokenKind::Open | TokenKind::OpenBracket) =>
            {
                Ok((rest, self.add(loc, ExprKind::Variable(name))))
            }
            _ => self.deeper(input, || self.compound(input)),
        }
    }

    pub(super) fn starts_operand(&self, token: &Token) -> bool {
        use TokenKind::*;
        matches!(token.kind, Number(_) | Name(_) | Text | Open | OpenBrace | OpenBracket | If | For | Var)
            || matches!(token.kind, Operator(character) if self.vocabulary.operators.is_unary(character))
    }

    fn compound<'t>(&self, input: Tokens<'t>) -> Parsed<'t> {
        let (Token { kind, loc, .. }, rest, operators) = (input[0], &input[1..], &self.vocabulary.operators);
        match (kind, self.word(input)) {
            (TokenKind::OpenBrace, _) => self.scoped(|| self.block(input)),
            (TokenKind::If | TokenKind::For, _) | (_, Some(Word::While)) => self.control(input),
            (_, Some(word @ (Word::Break | Word::Continue))) => Ok((rest, self.leave_loop(&input[0], word))),
            (_, Some(Word::Return)) => self.leave_function(input),
            _ if self.starts_var(input) => self.var_in(input),
            (_, Some(Word::Not)) if self.starts_operand(&rest[0]) => {
                self.complain_of_foreign(&input[0]);
                self.unary(b'!', loc, rest)
            }
            (TokenKind::Operator(character), _) if operators.is_unary(character) => {
                if character == b'-' {
                    self.suspect_minus(input, false);
                }
                self.unary(character, loc, rest)
            }
            (TokenKind::Operator(character), _) if operators.binary[usize::from(character)].is_none() => {
                stuck(input, Cause::UnknownUnary)
            }
            (_, word) => self.in_brackets(|| {
                let (rest, primary) = self.primary(input, word)?;
                self.indices(primary, rest)
            }),
        }
    }

    fn primary<'t>(&self, input: Tokens<'t>, word: Option<Word>) -> Parsed<'t> {
        let (Token { kind, loc, .. }, rest) = (input[0], &input[1..]);
        match kind {
            TokenKind::Name(callee) if rest[0].kind == TokenKind::Open => {
                self.call(callee, word, loc, &rest[1..])
            }
            TokenKind::Name(name) => Ok((rest, self.add(loc, ExprKind::Variable(name)))),
            TokenKind::Open => {
                let (rest, inner) = terminated(self.expr(), token(TokenKind::Close, "`)`")).parse(rest)?;
                self.ast.borrow_mut().parenthesised.push(inner);
                Ok((rest, inner))
            }
            TokenKind::Text => {
                let text = self.ast.borrow_mut().add_text(literal::bytes(input[0].text(self.text)));
                Ok((rest, self.add(loc, ExprKind::Text(text))))
            }
            TokenKind::OpenBracket => self.elements(loc, rest),
            _ => stuck(input, Cause::Expected("an expression")),
        }
    }

    fn unary<'t>(&self, character: u8, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let (input, operand) = self.operand(input)?;
        let kind = match self.vocabulary.operators.own_unary[usize::from(character)] {
            Some(function) => ExprKind::Call(function, self.keep(&[operand])),
            None if character == b'-' => ExprKind::Negate(operand),
            None => ExprKind::Not(operand),
        };
        Ok((input, self.add(loc, kind)))
    }

    pub(super) fn keep(&self, children: &[ExprId]) -> List {
        self.ast.borrow_mut().add_list(children)
    }

    /// Runs `each` once or more, with commas between.
    pub(super) fn separated<'t>(
        &self,
        mut input: Tokens<'t>,
        mut each: impl FnMut(Tokens<'t>) -> Parsed<'t, ()>,
    ) -> Parsed<'t, ()> {
        loop {
            let (rest, ((), comma)) = (&mut each, opt(token(TokenKind::Comma, "`,`"))).parse(input)?;
            input = rest;
            if comma.is_none() {
                return Ok((input, ()));
            }
        }
    }

    /// Adds one expression or more to `children`.
    pub(super) fn list<'t>(&self, input: Tokens<'t>, children: &mut Children) -> Parsed<'t, ()> {
        self.separated(input, |input| {
            self.expression(input).map(|(rest, child)| (rest, children.push(child)))
        })
    }

    fn call<'t>(&self, callee: Symbol, word: Option<Word>, loc: Loc, mut input: Tokens<'t>) -> Parsed<'t> {
        let mut args = Children::new();
        if input[0].kind != TokenKind::Close {
            (input, ()) = self.list(input, &mut args)?;
        }
        let (input, _) = token(TokenKind::Close, "`,` or `)` after an argument")(input)?;
        let kind = match (word, &args[..]) {
            (Some(Word::Len), &[array]) => ExprKind::Len(array),
            (Some(Word::Len), _) => {
                let given = counted(args.len(), "argument");
                self.complain(
                    loc,
                    error("len".len(), format!("`len` takes one array, but this call gives {given}")),
                );
                ExprKind::Invalid
            }
            (Some(Word::Print | Word::Println), _) => {
                ExprKind::Print { args: self.keep(&args), ends_line: word == Some(Word::Println) }
            }
            (Some(Word::Printf), _) => ExprKind::Printf(self.keep(&args)),
            _ => ExprKind::Call(callee, self.keep(&args)),
        };
        Ok((input, self.add(loc, kind)))
    }

    /// A comma may follow the last one, as it does where each row has a line.
    fn elements<'t>(&self, loc: Loc, input: Tokens<'t>) -> Parsed<'t> {
        let mut elements = Children::new();
        let (input, ()) = self.separated(input, |input| match input[0].kind {
            TokenKind::CloseBracket => Ok((input, ())),
            _ => self.expression(input).map(|(rest, element)| (rest, elements.push(element))),
        })?;
        let (input, _) = token(TokenKind::CloseBracket, "`,` or `]` after an element")(input)?;
        Ok((input, self.add(loc, ExprKind::Elements(self.keep(&elements)))))
    }

    /// Each index has the place of the `[` or the `,` before it.
    fn indices<'t>(&self, mut array: ExprId, mut input: Tokens<'t>) -> Parsed<'t> {
        while input[0].kind == TokenKind::OpenBracket {
            loop {
                let (rest, index) = self.expression(&input[1..])?;
                (input, array) = (rest, self.add(input[0].loc, ExprKind::Index { array, index }));
                if input[0].kind != TokenKind::Comma {
                    break;
                }
            }
            (input, _) = token(TokenKind::CloseBracket, "`]` after the index")(input)?;
        }
        Ok((input, array))
    }
}
