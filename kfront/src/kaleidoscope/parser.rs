//! Items. [`super::grammar`] has the expressions and statements.
//!
//! ```text
//! program   = { "def" prototype expression | "extern" prototype | "import" string | statement | ";" }
//! prototype = ( name | "unary" character | "binary" character [ number ] ) "(" { parameter [ "," ] } ")"
//! parameter = name { "[" { "," } "]" }
//! ```

use kir::builder::{Loc, MAX_PARAMS};
use kir::{Diagnostic, Severity};
use nom::Parser as _;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;
use rustc_hash::FxHashSet;

use super::ast::{Ast, Expr, ExprId, ExprKind, Item, MAX_RANK, Nodes, Prototype, Rank, part_count};
use super::grammar::{
    Cause, Grammar, Parsed, Statement, Tokens, Vocabulary, explain, name, stuck, suspect_indentation,
    suspect_missing_operator, token,
};
use super::lexer::{Spelling, Token, TokenKind};
use super::operators::{DEFAULT_PRECEDENCE, MAX_PRECEDENCE, keeps_its_meaning};
use super::piece::Piece;
use super::reader::{Reader, Stretch};
use super::recovery::{Broken, block_length};
use super::report::{Report, error, too_many_indices};
use super::symbols::{Symbol, Word};
use super::{dialects, literal};
use crate::Options;

/// All that the items so far have changed about how text is read.
#[derive(Clone, Default)]
pub struct Syntax {
    pub spelling: Spelling,
    vocabulary: Vocabulary,
    globals: FxHashSet<Symbol>,
}

/// Adds the items of `piece`, which is from the file called `name`, and of what it imports to `ast`. `each` gets the
/// first column and the text of each item that is part of the program.
pub fn parse(
    piece: Piece,
    name: &str,
    options: &Options,
    Syntax { spelling, vocabulary, globals }: &mut Syntax,
    ast: &mut Ast,
    report: &mut Report,
    mut each: impl FnMut(u32, &str),
) {
    let mut trail = Trail::default();
    let each = &mut |stretch: Stretch, ast: &mut Ast, report: &mut Report| {
        let (text, is_imported, trail) = (stretch.text, stretch.is_imported, &mut trail);
        Parser { text, is_imported, ast, report, vocabulary, globals, trail }
            .items(stretch.tokens, &mut each);
    };
    Reader { ast, report, spelling, loader: options.loader, each }.read(piece, name);
}

/// Parses a whole program.
pub fn parse_file(text: &str, options: &Options, report: &mut Report, each: impl FnMut(u32, &str)) -> Ast {
    let (mut ast, name) = (Ast::default(), options.path.as_deref().unwrap_or_default());
    ast.files.begin_program(name, options.loader);
    parse(text.into(), name, options, &mut Syntax::default(), &mut ast, report, each);
    ast
}

/// What is known of the last item of the file that is being read.
#[derive(Default)]
struct Trail {
    /// If it is broken, and its remains are being skipped.
    broken: Option<Broken>,
    /// Its first and last tokens.
    ends: Option<[Token; 2]>,
}

struct Parser<'a> {
    text: &'a str,
    is_imported: bool,
    ast: &'a mut Ast,
    report: &'a mut Report,
    vocabulary: &'a mut Vocabulary,
    globals: &'a mut FxHashSet<Symbol>,
    trail: &'a mut Trail,
}

impl Parser<'_> {
    fn items(&mut self, stretch: Tokens, each: &mut impl FnMut(u32, &str)) {
        let mut at = 0;
        while at + 1 < stretch.len() {
            let is_skipped = |item: Broken| !item.ends_before(stretch, at);
            if matches!(stretch[at].kind, TokenKind::Semicolon) || self.trail.broken.is_some_and(is_skipped) {
                at += block_length(&stretch[at..]);
                continue;
            }
            let (input, count) = (&stretch[at..], self.ast.items.len());
            let Trail { ends, .. } = std::mem::take(self.trail);
            ends.iter().for_each(|ends| suspect_indentation(ends, &input[0], self.text, self.report));
            at += match self.item(input) {
                Ok((rest, ())) => {
                    let (first, last) = (input[0], input[input.len() - rest.len() - 1]);
                    self.trail.ends = Some([first, last]);
                    if self.ast.items.len() > count && first.kind != TokenKind::Import {
                        each(
                            first.loc.column,
                            &self.text[first.offset as usize..(last.offset + last.len) as usize],
                        );
                    }
                    if let Some(Item::Global(_)) = self.ast.items[count..].last() {
                        suspect_missing_operator(&last, rest, self.report);
                    }
                    input.len() - rest.len()
                }
                Err(nom::Err::Error(stuck) | nom::Err::Failure(stuck)) => {
                    self.trail.broken = Some(Broken::new(&input[..=input.len() - stuck.remaining]));
                    explain(&stuck, input, self.text, self.report);
                    if matches!(stuck.cause, Cause::TooDeep) {
                        break;
                    }
                    (input.len() - stuck.remaining).max(1)
                }
                Err(nom::Err::Incomplete(_)) => unreachable!("no rule streams"),
            };
        }
        if stretch[0].kind == TokenKind::Import || stretch[stretch.len() - 1].kind == TokenKind::End {
            *self.trail = Trail::default();
        }
    }

    fn item<'t>(&mut self, input: Tokens<'t>) -> Parsed<'t, ()> {
        match (input[0].kind, input[1].kind) {
            (TokenKind::Def | TokenKind::Extern, _) => self.function(input[0].kind, input),
            (TokenKind::Import, _) => {
                let (rest, _) = token(TokenKind::Text, "a file's name")(&input[1..])?;
                let path = self.ast.add_text(literal::bytes(input[1].text(self.text)));
                self.ast.items.push(Item::Import(input[0].loc, path));
                Ok((rest, ()))
            }
            // No variable has the first name, so this is `fn f(x)` or the like.
            (TokenKind::Name(first), TokenKind::Name(name))
                if matches!(input[2].kind, TokenKind::Open)
                    && input[0].loc.line == input[1].loc.line
                    && matches!(Word::of(first), None | Some(Word::Let))
                    && !self.globals.contains(&first) =>
            {
                let keyword = input[0].text(self.text);
                if dialects::starts_function(keyword) {
                    self.report.add_once(keyword, input[0].loc, dialects::foreign_definition(keyword));
                    return self.function(TokenKind::Def, input);
                }
                let prototype = Prototype { name, loc: input[1].loc, params: None, precedence: None };
                self.ast.items.push(Item::Extern(prototype));
                stuck(input, Cause::Expected("`def` or `extern` before a function's name"))
            }
            _ => self.statement(input),
        }
    }

    /// A top-level expression, or globals.
    fn statement<'t>(&mut self, input: Tokens<'t>) -> Parsed<'t, ()> {
        let mut start = self.ast.exprs.next_idx();
        let parsed = Grammar::new(self.text, self.ast, self.report, self.vocabulary, input[0].loc, None)
            .statement(input);
        let nodes = self.body_since(start, &parsed, input[0].loc);
        let bindings = match &parsed {
            Ok((_, Statement::Bindings(bindings))) => bindings.to_vec(),
            // They may have been meant as globals, whose uses are then no errors.
            Err(_) if input[0].kind == TokenKind::Var => {
                nodes.ids().filter(|&id| matches!(self.ast[id].kind, ExprKind::Binding { .. })).collect()
            }
            _ if self.is_imported => Vec::new(),
            _ => {
                self.ast.items.push(Item::Expression(input[0].loc, nodes));
                Vec::new()
            }
        };
        for binding in bindings {
            let (name, _) = self.ast.binding(binding);
            self.globals.insert(name);
            self.vocabulary.globals = self.vocabulary.globals.with(name);
            self.ast.items.push(Item::Global(Nodes { start, end: binding + 1 }));
            start = binding + 1;
        }
        parsed.map(|(rest, _)| (rest, ()))
    }

    /// A definition or an extern. A broken one is still recorded, so that its uses are no errors.
    fn function<'t>(&mut self, keyword: TokenKind, input: Tokens<'t>) -> Parsed<'t, ()> {
        let (start_of_item, input) = (input[0].loc, &input[1..]);
        let (rest, mut prototype) = self.head(keyword, input)?;
        self.vocabulary.functions = self.vocabulary.functions.with(prototype.name);
        let mut parsed = self.params(rest).map(|(rest, params)| {
            self.check_param_count(&input[0], prototype.loc, params);
            prototype.params = Some(params);
            (rest, ())
        });
        let start = self.ast.exprs.next_idx();
        if let (TokenKind::Def, &Ok((rest, ()))) = (keyword, &parsed) {
            let names = prototype.params().map(|param| self.ast.parameter(param).0);
            let variables = names.fold(self.vocabulary.globals, |words, name| words.with(name));
            let grammar = Grammar::new(
                self.text,
                self.ast,
                self.report,
                self.vocabulary,
                start_of_item,
                Some(variables),
            );
            parsed = grammar.expression(rest).map(|(rest, _)| (rest, ()));
        }
        let item = match keyword {
            TokenKind::Def => Item::Definition(prototype, self.body_since(start, &parsed, prototype.loc)),
            _ => Item::Extern(prototype),
        };
        self.ast.items.push(item);
        parsed
    }

    /// A broken body gets a root that says so.
    fn body_since<T>(&mut self, start: ExprId, parsed: &Parsed<T>, loc: Loc) -> Nodes {
        if parsed.is_err() {
            self.ast.exprs.push(Expr { kind: ExprKind::Invalid, loc });
        }
        self.ast.nodes_since(start)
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
            self.vocabulary.operators.own_unary[usize::from(character)] = Some(name);
            return Ok((&input[2..], Prototype { name, loc, params: None, precedence: None }));
        }
        let (rest, precedence) = self.precedence(&input[2..])?;
        if keyword == TokenKind::Extern {
            self.vocabulary.operators.declare_binary(character, name, precedence);
        } else {
            self.vocabulary.operators.define_binary(character, name, precedence);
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
            (TokenKind::Operator(_) | TokenKind::Pair(_) | TokenKind::Update(_), _) => {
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
        let param = || (name("the name of a parameter"), rank);
        let (mut input, mut next) =
            preceded(token(TokenKind::Open, "`(` and the parameters"), opt(param())).parse(input)?;
        while let Some(((name, loc), rank)) = next {
            if rank > MAX_RANK {
                self.report.add(loc, too_many_indices());
            }
            self.ast.exprs.push(Expr { kind: ExprKind::Parameter(name, rank.min(MAX_RANK) as Rank), loc });
            (input, next) =
                opt(param().or(preceded(token(TokenKind::Comma, "`,`"), cut(param())))).parse(input)?;
        }
        let (input, _) = token(TokenKind::Close, "the name of a parameter or `)`")(input)?;
        Ok((input, self.ast.nodes_since(start)))
    }

    /// Reports a count that the kind of function that starts with `first` cannot have.
    fn check_param_count(&mut self, first: &Token, loc: Loc, params: Nodes) {
        let weight = |param| part_count(self.ast.parameter(param).1);
        let count = params.len();
        let mistake = match first.kind {
            TokenKind::Unary if count != 1 => {
                error(1, format!("a unary operator has 1 parameter, not {count}"))
            }
            TokenKind::Binary if count != 2 => {
                error(1, format!("a binary operator has 2 parameters, not {count}"))
            }
            _ if params.ids().map(weight).sum::<usize>() > MAX_PARAMS => error(
                first.len as usize,
                format!("parameter limit: a function may have at most {MAX_PARAMS} parameters"),
            ),
            _ => return,
        };
        self.report.add(loc, mistake);
    }
}

/// The brackets after a parameter's name.
fn rank(mut input: Tokens<'_>) -> Parsed<'_, usize> {
    let mut rank = 0;
    while input[0].kind == TokenKind::OpenBracket {
        let commas = input[1..].iter().take_while(|token| token.kind == TokenKind::Comma).count();
        let close = token(TokenKind::CloseBracket, "`]`, since a parameter takes an array of any length");
        (input, _) = cut(close).parse(&input[1 + commas..])?;
        rank += 1 + commas;
    }
    Ok((input, rank))
}
