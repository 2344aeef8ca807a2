//! The tokens and the syntax tree as text, for people.

use std::fmt::Write;

use kir::Diagnostic;
use kir::builder::Loc;

use super::ast::{Ast, ExprId, ExprKind, Item, Loop, Prototype, Symbols};
use super::lexer::{Lexer, Spelling, TokenKind};
use super::parser::{Syntax, parse};
use super::report::Report;

/// Deeper nodes show their depth as a number, or a long sum would print in quadratic space.
const MAX_INDENT: usize = 32;

fn unless_errors(
    dump: impl FnOnce() -> String,
    report: Report,
    text: &str,
) -> Result<String, Vec<Diagnostic>> {
    if report.has_errors() { Err(report.into_diagnostics(text.into())) } else { Ok(dump()) }
}

/// One token a line: `LINE:COLUMN`, its kind and its text.
pub fn dump_tokens(text: &str) -> Result<String, Vec<Diagnostic>> {
    let (mut symbols, mut report, mut out) = (Symbols::default(), Report::default(), String::new());
    let mut lexer = Lexer::new(text.into(), Spelling::default());
    loop {
        let token = lexer.next_token(&mut symbols, &mut report);
        let kind = match token.kind {
            TokenKind::End => return unless_errors(|| out, report, text),
            TokenKind::Name(_) | TokenKind::Invalid => "name",
            TokenKind::Number(_) => "number",
            TokenKind::Operator(_) | TokenKind::Pair(_) => "operator",
            TokenKind::Open | TokenKind::Close | TokenKind::Comma | TokenKind::Semicolon => "punctuation",
            _ => "keyword",
        };
        let place = format!("{}:{}", token.loc.line, token.loc.column);
        _ = writeln!(out, "{place:<7} {kind:<11} {}", token.text(text));
    }
}

/// One node a line, indented below its parent and followed by `!LINE:COLUMN`. Only syntax is checked.
pub fn dump_ast(text: &str) -> Result<String, Vec<Diagnostic>> {
    let (mut ast, mut report) = (Ast::default(), Report::default());
    parse(text.into(), &mut Syntax::default(), &mut ast, &mut report);
    let dump = || {
        let mut tree = Tree { ast: &ast, out: String::new() };
        ast.items.iter().for_each(|item| tree.item(item));
        tree.out
    };
    unless_errors(dump, report, text)
}

struct Tree<'a> {
    ast: &'a Ast,
    out: String,
}

/// A node, with the part that it plays in its parent where the order does not say.
type Child = (&'static str, ExprId);

impl Tree<'_> {
    fn line(&mut self, depth: usize, role: &str, label: &str, loc: Loc) {
        let marker = if depth > MAX_INDENT { format!("[{depth}] ") } else { String::new() };
        let indent = 2 * depth.min(MAX_INDENT);
        _ = writeln!(self.out, "{:indent$}{marker}{role}{label}  !{}:{}", "", loc.line, loc.column);
    }

    fn prototype(&mut self, keyword: &str, prototype: &Prototype) {
        let ast = self.ast;
        let params: Vec<_> =
            prototype.params().map(|param| ast.symbols[ast.binding(param).0].as_str()).collect();
        let precedence = prototype.precedence.map_or(String::new(), |precedence| format!(" {precedence} "));
        let label = format!("{}{precedence}({})", ast.symbols[prototype.name], params.join(" "));
        self.line(0, keyword, &label, prototype.loc);
    }

    fn item(&mut self, item: &Item) {
        let body = match item {
            Item::Extern(prototype) => return self.prototype("extern ", prototype),
            Item::Definition(prototype, body) => {
                self.prototype("def ", prototype);
                body
            }
            Item::Expression(loc, body) => {
                self.line(0, "", "expression", *loc);
                body
            }
        };
        let mut pending = vec![(1, ("", body.root()))];
        while let Some((depth, (role, id))) = pending.pop() {
            let (label, children) = self.describe(id);
            self.line(depth, role, &label, self.ast[id].loc);
            pending.extend(children.into_iter().rev().map(|child| (depth + 1, child)));
        }
    }

    fn describe(&self, id: ExprId) -> (String, Vec<Child>) {
        let (ast, names) = (self.ast, &self.ast.symbols);
        let plain = |children: &[ExprId]| children.iter().map(|&child| ("", child)).collect::<Vec<_>>();
        match ast[id].kind {
            ExprKind::Number(value) => (format!("number {}", ryu::Buffer::new().format(value)), Vec::new()),
            ExprKind::Variable(name) => (format!("variable {}", names[name]), Vec::new()),
            ExprKind::Negate(operand) => ("unary -".into(), plain(&[operand])),
            ExprKind::Not(operand) => ("unary !".into(), plain(&[operand])),
            ExprKind::Binary(infix, lhs, rhs) => (format!("binary {}", infix.spelling()), plain(&[lhs, rhs])),
            ExprKind::OwnBinary(callee, lhs, rhs) => (format!("call {}", names[callee]), plain(&[lhs, rhs])),
            ExprKind::Call(callee, args) => (format!("call {}", names[callee]), plain(&ast[args])),
            ExprKind::Assign { target, value } => ("assign".into(), plain(&[target, value])),
            ExprKind::If { cond, then, otherwise } => {
                ("if".into(), vec![("", cond), ("then: ", then), ("else: ", otherwise)])
            }
            ExprKind::For(id) => {
                let Loop { binding, test, step, body } = ast.loops[id];
                let parts =
                    [("", Some(binding)), ("test: ", Some(test)), ("step: ", step), ("in: ", Some(body))];
                ("for".into(), parts.into_iter().filter_map(|(role, child)| Some((role, child?))).collect())
            }
            ExprKind::Var { bindings, body } => {
                ("var".into(), [plain(&ast[bindings]), vec![("in: ", body)]].concat())
            }
            ExprKind::Binding { name, value } => (format!("bind {}", names[name]), plain(value.as_slice())),
        }
    }
}
