//! A program as text: its tokens, its syntax tree, or its items with those that it imports.

use std::fmt::Write;

use kir::builder::Loc;

use super::ast::{Ast, ExprId, ExprKind, Item, Loop, Prototype, Text};
use super::lexer::{Spelling, TokenKind};
use super::parser::parse_file;
use super::reader::{Reader, Stretch};
use super::report::Report;
use crate::{Compiled, Options};

/// Deeper nodes show their depth as a number, or a long sum would print in quadratic space.
const MAX_INDENT: usize = 32;

pub struct Dump {
    /// There is none after an error.
    pub text: Option<String>,
    /// The diagnostics and the imports, with no program.
    pub findings: Compiled,
}

fn unless_errors(dump: impl FnOnce() -> String, report: Report, text: &str, ast: &Ast) -> Dump {
    Dump {
        text: (!report.has_errors()).then(dump),
        findings: report.finish(None, text.into(), &ast.files, 0),
    }
}

/// One token a line: `LINE:COLUMN`, its kind and its text. As in KIR, the lines of an import are numbered on from
/// those of the file.
pub fn dump_tokens(text: &str, options: &Options) -> Dump {
    let (mut ast, mut report, mut out) = (Ast::default(), Report::default(), String::new());
    let each = &mut |Stretch { text, tokens, .. }: Stretch, _: &mut Ast, _: &mut Report| {
        use TokenKind::*;
        for token in tokens[..tokens.len() - 1].iter().filter(|token| token.len > 0) {
            let kind = match token.kind {
                Name(_) | Invalid => "name",
                Number(_) => "number",
                Text => "string",
                Operator(_) | Pair(_) | Update(_) => "operator",
                Open | Close | OpenBrace | CloseBrace | OpenBracket | CloseBracket | Comma | Semicolon => {
                    "punctuation"
                }
                _ => "keyword",
            };
            let place = format!("{}:{}", token.loc.line, token.loc.column);
            _ = writeln!(out, "{place:<7} {kind:<11} {}", token.text(text));
        }
    };
    let (name, spelling) = (options.path.as_deref().unwrap_or_default(), &mut Spelling::default());
    ast.files.begin_program(name, options.loader);
    Reader { ast: &mut ast, report: &mut report, spelling, loader: options.loader, each }
        .read(text.into(), name);
    unless_errors(|| out, report, text, &ast)
}

/// One node a line, indented below its parent and followed by `!LINE:COLUMN`. Only syntax is checked.
pub fn dump_ast(text: &str, options: &Options) -> Dump {
    let mut report = Report::default();
    let ast = parse_file(text, options, &mut report, |_, _| ());
    let dump = || {
        let mut tree = Tree { ast: &ast, out: String::new() };
        ast.items.iter().for_each(|item| tree.item(item));
        tree.out
    };
    unless_errors(dump, report, text, &ast)
}

/// The same program in one file.
pub fn without_imports(text: &str, options: &Options) -> Dump {
    let (mut report, mut out) = (Report::default(), String::new());
    // An item of several lines keeps its column, on which a `-` after a `}` depends.
    let add = |column: u32, item: &str| {
        out.extend([&" ".repeat(if item.contains('\n') { column as usize - 1 } else { 0 }), item, ";\n"])
    };
    let ast = parse_file(text, options, &mut report, add);
    unless_errors(|| out, report, text, &ast)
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
        let params: Vec<_> = prototype.params().map(|param| self.describe(param).0).collect();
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
            Item::Global(body) => {
                self.line(0, "", "global", self.ast[body.root()].loc);
                body
            }
            Item::Import(loc, path) => return self.line(0, "import ", &self.quoted(*path), *loc),
        };
        let mut pending = vec![(1, ("", body.root()))];
        while let Some((depth, (role, id))) = pending.pop() {
            let (label, children) = self.describe(id);
            self.line(depth, role, &label, self.ast[id].loc);
            pending.extend(children.into_iter().rev().map(|child| (depth + 1, child)));
        }
    }

    fn quoted(&self, text: Text) -> String {
        format!("{:?}", String::from_utf8_lossy(&self.ast[text]))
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
            ExprKind::Assign { target, op, value } => (
                op.map_or("assign".into(), |op| format!("assign {}=", op.spelling())),
                plain(&[target, value]),
            ),
            ExprKind::If { cond, then, otherwise } => {
                ("if".into(), vec![("", cond), ("then: ", then), ("else: ", otherwise)])
            }
            ExprKind::For(parts) | ExprKind::ForTo(parts) => {
                let Loop { binding, test, step, body } = ast.loops[parts];
                let roles =
                    if let ExprKind::For(_) = ast[id].kind { ["test: ", "in: "] } else { ["to: ", "do: "] };
                let parts =
                    [("", Some(binding)), (roles[0], Some(test)), ("step: ", step), (roles[1], Some(body))];
                ("for".into(), parts.into_iter().filter_map(|(role, child)| Some((role, child?))).collect())
            }
            ExprKind::While { cond, body } => ("while".into(), vec![("", cond), ("do: ", body)]),
            ExprKind::Break => ("break".into(), Vec::new()),
            ExprKind::Continue => ("continue".into(), Vec::new()),
            ExprKind::Return(value) => ("return".into(), plain(&[value])),
            ExprKind::Block { statements, .. } => ("block".into(), plain(&ast[statements])),
            ExprKind::Parameter(name, rank) => {
                (format!("{}{}", names[name], "[]".repeat(rank.into())), Vec::new())
            }
            ExprKind::Zeros(lengths) => ("zeros".into(), plain(&ast[lengths])),
            ExprKind::Elements(elements) => ("array".into(), plain(&ast[elements])),
            ExprKind::Text(text) => (format!("string {}", self.quoted(text)), Vec::new()),
            ExprKind::Index { array, index } => ("index".into(), plain(&[array, index])),
            ExprKind::Len(array) => ("len".into(), plain(&[array])),
            ExprKind::Print { args, ends_line } => {
                (if ends_line { "println" } else { "print" }.into(), plain(&ast[args]))
            }
            ExprKind::Printf(args) => ("printf".into(), plain(&ast[args])),
            ExprKind::Invalid => unreachable!("a tree with errors is not shown"),
            ExprKind::Var { bindings, body } => {
                ("var".into(), [plain(&ast[bindings]), vec![("in: ", body)]].concat())
            }
            ExprKind::Binding { name, value } => (format!("bind {}", names[name]), plain(value.as_slice())),
        }
    }
}
