//! Items, and the messages for syntax errors. [`super::grammar`] has the expressions.
//!
//! ```text
//! program   = { "def" prototype expression | "extern" prototype | expression | ";" }
//! prototype = ( name | "unary" character | "binary" character [ number ] ) "(" { name [ "," ] } ")"
//! ```
//!
//! Tokens are read one stretch at a time, up to the next `;`, `def` or `extern`, which no item crosses.

use kir::builder::Loc;
use kir::builder::MAX_PARAMS;
use kir::{Diagnostic, Severity};
use nom::Parser as _;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::ast::{Ast, Expr, ExprKind, Item, Nodes, Prototype};
use super::grammar::{Cause, Grammar, Parsed, Stuck, Tokens, name, stuck, token, unknown_operator};
use super::lexer::{Lexer, Spelling, Token, TokenKind};
use super::operators::{DEFAULT_PRECEDENCE, MAX_PRECEDENCE, Operators, keeps_its_meaning};
use super::piece::Piece;
use super::recovery::Broken;
use super::report::{Report, error, quoted};
use super::stack::MAX_NESTING;

/// All that the definitions so far have changed about how text is read.
#[derive(Clone, Default)]
pub struct Syntax {
    spelling: Spelling,
    operators: Operators,
}

/// Adds the items of `piece` to `ast`.
pub fn parse(piece: Piece, syntax: &mut Syntax, ast: &mut Ast, report: &mut Report) {
    let mut lexer = Lexer::new(piece, syntax.spelling);
    let mut parser =
        Parser { text: piece.text, ast, report, operators: &mut syntax.operators, broken_item: None };
    let mut stretch = vec![lexer.next_token(&mut parser.ast.symbols, parser.report)];
    while !matches!(stretch[0].kind, TokenKind::End) {
        loop {
            let token = lexer.next_token(&mut parser.ast.symbols, parser.report);
            stretch.push(token);
            if token.ends_item() {
                break;
            }
        }
        parser.items(&stretch);
        stretch.drain(..stretch.len() - 1);
    }
    syntax.spelling = lexer.spelling;
}

struct Parser<'a> {
    text: &'a str,
    ast: &'a mut Ast,
    report: &'a mut Report,
    operators: &'a mut Operators,
    /// The item whose remains are being skipped.
    broken_item: Option<Broken>,
}

impl Parser<'_> {
    /// The last token only ends the stretch, and is the first of the next.
    fn items(&mut self, stretch: Tokens) {
        let mut at = 0;
        while at + 1 < stretch.len() {
            let is_skipped = |item: Broken| !item.ends_before(stretch, at);
            if matches!(stretch[at].kind, TokenKind::Semicolon) || self.broken_item.is_some_and(is_skipped) {
                at += 1;
                continue;
            }
            self.broken_item = None;
            at = match self.item(&stretch[at..]) {
                Ok((rest, ())) => stretch.len() - rest.len(),
                Err(nom::Err::Error(stuck) | nom::Err::Failure(stuck)) => {
                    self.broken_item = Some(Broken::new(&stretch[at..=stretch.len() - stuck.remaining]));
                    self.explain(&stuck, &stretch[at..]);
                    if matches!(stuck.cause, Cause::TooDeep) {
                        return;
                    }
                    (stretch.len() - stuck.remaining).max(at + 1)
                }
                Err(nom::Err::Incomplete(_)) => unreachable!("no rule streams"),
            };
        }
    }

    fn item<'t>(&mut self, input: Tokens<'t>) -> Parsed<'t, ()> {
        match (input[0].kind, input[1].kind) {
            (TokenKind::Def | TokenKind::Extern, _) => self.function(input[0].kind, &input[1..]),
            // A variable cannot stand here, so this is `fn f(x)` or the like.
            (TokenKind::Name(_), TokenKind::Name(name))
                if matches!(input[2].kind, TokenKind::Open) && input[0].loc.line == input[1].loc.line =>
            {
                self.ast.items.push(Item::Extern(Prototype {
                    name,
                    loc: input[1].loc,
                    params: None,
                    precedence: None,
                }));
                stuck(input, Cause::Expected("`def` or `extern` before a function's name"))
            }
            _ => {
                let (parsed, nodes) = self.expression(input);
                self.ast.items.push(Item::Expression(input[0].loc, nodes));
                parsed
            }
        }
    }

    fn expression<'t>(&mut self, input: Tokens<'t>) -> (Parsed<'t, ()>, Nodes) {
        let start = self.ast.exprs.next_idx();
        let parsed = Grammar::new(self.ast, self.report, self.operators).expression(input);
        (parsed.map(|(rest, _)| (rest, ())), self.ast.nodes_since(start))
    }

    /// A definition or an extern. A broken one is still recorded, so that its uses are no errors.
    fn function<'t>(&mut self, keyword: TokenKind, input: Tokens<'t>) -> Parsed<'t, ()> {
        let (rest, mut prototype) = self.head(keyword, input)?;
        let mut parsed = self.params(rest).map(|(rest, params)| {
            self.check_param_count(&input[0], prototype.loc, params.len());
            prototype.params = Some(params);
            (rest, ())
        });
        let mut body = self.ast.nodes_since(self.ast.exprs.next_idx());
        if let (TokenKind::Def, Ok((rest, ()))) = (keyword, &parsed) {
            (parsed, body) = self.expression(rest);
        }
        self.ast.items.push(match keyword {
            TokenKind::Def => Item::Definition(prototype, body),
            _ => Item::Extern(prototype),
        });
        parsed
    }

    /// A prototype up to its parameters. An operator is in force from here, so its body can use it.
    fn head<'t>(&mut self, keyword: TokenKind, input: Tokens<'t>) -> Parsed<'t, Prototype> {
        if !matches!(input[0].kind, TokenKind::Unary | TokenKind::Binary) {
            let (rest, (name, loc)) = name("the name of a function")(input)?;
            return Ok((rest, Prototype { name, loc, params: None, precedence: None }));
        }
        let Token { kind: TokenKind::Operator(character), loc, .. } = input[1] else {
            return stuck(&input[1..], Cause::Expected("an operator: one symbol other than `( ) , ; . #`"));
        };
        let name = self.ast.symbols.intern(&format!("{}{}", input[0].text(self.text), char::from(character)));
        if input[0].kind == TokenKind::Unary {
            self.operators.own_unary[usize::from(character)] = Some(name);
            return Ok((&input[2..], Prototype { name, loc, params: None, precedence: None }));
        }
        let (rest, precedence) = self.precedence(&input[2..])?;
        if keyword == TokenKind::Extern {
            self.operators.declare_binary(character, name, precedence);
        } else {
            self.operators.define_binary(character, name, precedence);
            if keeps_its_meaning(character) {
                let message = format!(
                    "the built-in `{}` keeps its meaning: this definition changes only its precedence",
                    char::from(character)
                );
                self.report.add(loc, Diagnostic::new(Severity::Warning, 0..1, message));
            }
        }
        Ok((rest, Prototype { name, loc, params: None, precedence: Some(precedence) }))
    }

    fn precedence<'t>(&mut self, input: Tokens<'t>) -> Parsed<'t, u8> {
        let (value, used) = match (input[0].kind, input.get(1).map(|token| token.kind)) {
            (TokenKind::Number(value), _) => (value, 1),
            (TokenKind::Operator(b'-'), Some(TokenKind::Number(value))) => (-value, 2),
            (TokenKind::Operator(_) | TokenKind::Pair(_), _) => {
                return stuck(
                    input,
                    Cause::Expected("a precedence or `(`, since an operator is one character"),
                );
            }
            _ => return Ok((input, DEFAULT_PRECEDENCE)),
        };
        if !(1.0..=f64::from(MAX_PRECEDENCE)).contains(&value) {
            let message = format!("a precedence must be from 1 to {MAX_PRECEDENCE}");
            self.report.add(input[used - 1].loc, error(input[used - 1].len as usize, message));
        }
        Ok((&input[used..], (value as u8).clamp(1, MAX_PRECEDENCE)))
    }

    fn params<'t>(&mut self, input: Tokens<'t>) -> Parsed<'t, Nodes> {
        let start = self.ast.exprs.next_idx();
        let param = || name("the name of a parameter");
        let (mut input, mut next) =
            preceded(token(TokenKind::Open, "`(` and the parameters"), opt(param())).parse(input)?;
        while let Some((name, loc)) = next {
            self.ast.exprs.push(Expr { kind: ExprKind::Binding { name, value: None }, loc });
            (input, next) =
                opt(param().or(preceded(token(TokenKind::Comma, "`,`"), cut(param())))).parse(input)?;
        }
        let (input, _) = token(TokenKind::Close, "the name of a parameter or `)`")(input)?;
        Ok((input, self.ast.nodes_since(start)))
    }

    /// Reports a count that the kind of function that starts with `first` cannot have.
    fn check_param_count(&mut self, first: &Token, loc: Loc, count: usize) {
        let mistake = match first.kind {
            TokenKind::Unary if count != 1 => {
                error(1, format!("a unary operator has 1 parameter, not {count}"))
            }
            TokenKind::Binary if count != 2 => {
                error(1, format!("a binary operator has 2 parameters, not {count}"))
            }
            _ if count > MAX_PARAMS => error(
                first.len as usize,
                format!("parameter limit: a function may have at most {MAX_PARAMS} parameters"),
            ),
            _ => return,
        };
        self.report.add(loc, mistake);
    }

    #[cold]
    fn explain(&mut self, stuck: &Stuck, item: Tokens) {
        let (before, &[found, ..]) = item.split_at(item.len() - stuck.remaining) else {
            unreachable!("no rule takes the last token")
        };
        let text = found.text(self.text);
        let diagnostic = match (&stuck.cause, found.kind) {
            (_, TokenKind::Invalid) => return,
            (Cause::TooDeep, _) => {
                error(text.len(), format!("nesting limit: expressions may nest at most {MAX_NESTING} deep"))
            }
            (Cause::UnknownUnary, _) => unknown_operator("unary", text.as_bytes()[0]),
            (Cause::Expected(expected), TokenKind::End) => {
                error(0, format!("expected {expected}, found the end of the input"))
            }
            (Cause::Expected(expected), _) => {
                let diagnostic = error(text.len(), format!("expected {expected}, found {}", quoted(text)));
                match *expected {
                    "`else`" if found.ends_item() => {
                        diagnostic.with_help("every `if` has an `else`; `else 0` does nothing")
                    }
                    _ => diagnostic.suggesting(text, expected.split('`').skip(1).step_by(2)),
                }
            }
        };
        // What is missing belongs where the item breaks off, not where the next one starts.
        let is_next_item = found.ends_item() || found.loc.column <= item[0].loc.column;
        match before.last() {
            Some(last)
                if matches!(stuck.cause, Cause::Expected(_))
                    && last.loc.line < found.loc.line
                    && is_next_item =>
            {
                let mut diagnostic = diagnostic;
                diagnostic.span = 0..0;
                self.report.add(Loc { column: last.loc.column + last.len, ..last.loc }, diagnostic);
            }
            _ => self.report.add(found.loc, diagnostic),
        }
    }
}
