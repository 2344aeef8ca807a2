//! Checks that each name is in scope where it is used, and that each call fits the newest prototype.
//!
//! It scans the nodes in source order: a binding comes after its value and before its scope, and the
//! `for` or `var` that owns it comes after that scope.

use std::ops::Range;

use index_vec::IndexVec;
use kir::builder::Loc;
use kir::{Diagnostic, Severity};

use super::ast::{Ast, CallSite, ExprKind, Item, Nodes, Prototype, Symbol};
use super::parser;
use super::report::{Report, about, counted, quoted};
use super::{library, operators};

/// Names compared in all for suggestions, so that many errors among many names cost little.
const SUGGESTION_BUDGET: usize = 1_000_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Declared {
    #[default]
    No,
    WithParams(u32),
    /// By a prototype with a syntax error.
    Somehow,
}

#[derive(Clone, Copy, Default)]
struct Use {
    function: Declared,
    /// How many variables of this name are in scope.
    bindings: u32,
}

#[derive(Default)]
pub struct Checker {
    uses: IndexVec<Symbol, Use>,
    scope: Vec<Symbol>,
    /// The place of the first `def binary=`, until it has been warned of.
    own_assignment: Option<Loc>,
    has_var: bool,
}

struct Pass<'a> {
    state: &'a mut Checker,
    ast: &'a Ast,
    report: &'a mut Report,
    items: Range<usize>,
    /// The line of each function's last definition among the items, found at the first need.
    definition_lines: Option<IndexVec<Symbol, u32>>,
    suggestion_budget: usize,
}

impl Checker {
    /// Checks these items, which follow those of earlier calls.
    pub fn check(&mut self, ast: &Ast, items: Range<usize>, report: &mut Report) {
        self.meet_new_names(ast);
        let mut pass = Pass {
            state: self,
            ast,
            report,
            items: items.clone(),
            definition_lines: None,
            suggestion_budget: SUGGESTION_BUDGET,
        };
        items.for_each(|index| pass.item(index));
        if let (Some(loc), true) = (self.own_assignment.take(), self.has_var) {
            let message = "`=` no longer assigns from here on, though the program uses `var`";
            report.add(
                loc,
                Diagnostic::new(Severity::Warning, 0..1, message)
                    .with_help("`==` compares, and needs no definition"),
            );
        }
    }

    fn declare(&mut self, ast: &Ast, prototype: &Prototype) {
        // The parser has seen to the count of an operator, and has reported a wrong one.
        let is_operator = operators::split_name(&ast.symbols[prototype.name]).is_some();
        let count = prototype.param_count().filter(|_| !is_operator);
        self.uses[prototype.name].function =
            count.map_or(Declared::Somehow, |count| Declared::WithParams(count as u32));
    }

    /// Forgets the declarations of the items that have been taken off the end of `ast`.
    pub fn rewind(&mut self, ast: &Ast) {
        self.uses.clear();
        self.meet_new_names(ast);
        for item in &ast.items {
            if let Item::Definition(prototype, _) | Item::Extern(prototype) = item {
                self.declare(ast, prototype);
            }
        }
    }

    /// The functions that may be called now, the library's among them. Some come twice.
    pub fn functions<'a>(&'a self, ast: &'a Ast) -> impl Iterator<Item = &'a str> {
        let is_callable = |&(symbol, name): &(Symbol, &str)| {
            self.uses[symbol].function != Declared::No && operators::split_name(name).is_none()
        };
        let library = library::functions().map(|(name, _)| -> &str { name });
        ast.symbols.iter().filter(is_callable).map(|(_, name)| name).chain(library)
    }

    fn meet_new_names(&mut self, ast: &Ast) {
        for symbol in (self.uses.len()..ast.symbols.len()).map(Symbol::new) {
            let count = library::param_count(&ast.symbols[symbol]);
            let function = count.map_or(Declared::No, |count| Declared::WithParams(count as u32));
            self.uses.push(Use { function, bindings: 0 });
        }
    }
}

pub fn wrong_count(name: &str, call: CallSite, param_count: usize) -> Diagnostic {
    let message = format!(
        "{} takes {}, but this call gives {}",
        quoted(name),
        counted(param_count, "argument"),
        call.arg_count
    );
    about(Severity::Error, name, message)
}

impl Pass<'_> {
    fn item(&mut self, index: usize) {
        match &self.ast.items[index] {
            Item::Extern(prototype) => self.state.declare(self.ast, prototype),
            Item::Definition(prototype, body) => {
                self.state.declare(self.ast, prototype);
                if self.ast.symbols[prototype.name] == "binary=" {
                    self.state.own_assignment.get_or_insert(prototype.loc);
                }
                for param in prototype.params() {
                    let (name, _) = self.ast.binding(param);
                    if self.state.uses[name].bindings > 0 {
                        let name = &self.ast.symbols[name];
                        let message = format!("the parameter {} is repeated", quoted(name));
                        self.report.add(self.ast[param].loc, about(Severity::Error, name, message));
                    }
                    self.bind(name);
                }
                self.body(*body, index);
            }
            Item::Expression(_, body) => self.body(*body, index),
        }
    }

    fn bind(&mut self, name: Symbol) {
        self.state.uses[name].bindings += 1;
        self.state.scope.push(name);
    }

    fn unbind(&mut self, count: usize) {
        let Checker { uses, scope, .. } = self.state;
        scope.drain(scope.len() - count..).for_each(|name| uses[name].bindings -= 1);
    }

    fn body(&mut self, body: Nodes, item: usize) {
        for id in body.ids() {
            match self.ast[id].kind {
                ExprKind::Variable(name) if self.state.uses[name].bindings == 0 => {
                    self.unknown_variable(name, self.ast[id].loc, item);
                }
                ExprKind::Binding { name, .. } => self.bind(name),
                ExprKind::For(_) => self.unbind(1),
                ExprKind::Var { bindings, .. } => {
                    self.state.has_var = true;
                    self.unbind(self.ast[bindings].len());
                }
                _ => self.ast.call_site(id).into_iter().for_each(|call| self.call(call)),
            }
        }
        self.unbind(self.state.scope.len());
    }

    fn call(&mut self, call: CallSite) {
        match self.state.uses[call.callee].function {
            Declared::WithParams(count) if count as usize != call.arg_count => {
                self.report.add(call.loc, wrong_count(&self.ast.symbols[call.callee], call, count as usize));
            }
            Declared::WithParams(_) | Declared::Somehow => {}
            Declared::No => self.unknown_function(call),
        }
    }

    fn can_afford(&mut self, comparisons: usize) -> bool {
        self.suggestion_budget = self.suggestion_budget.saturating_sub(comparisons);
        self.suggestion_budget > 0
    }

    #[cold]
    fn unknown_variable(&mut self, symbol: Symbol, loc: Loc, item: usize) {
        let (ast, name) = (self.ast, &self.ast.symbols[symbol]);
        let mut mistake = about(Severity::Error, name, format!("unknown variable {}", quoted(name)));
        let function_before = match (&ast.items[item], item.checked_sub(1).map(|before| &ast.items[before])) {
            (Item::Expression(..), Some(Item::Definition(prototype, _))) => Some(prototype),
            _ => None,
        };
        if self.can_afford(
            self.state.scope.len() + function_before.and_then(Prototype::param_count).unwrap_or(0),
        ) {
            mistake =
                mistake.suggesting(name, self.state.scope.iter().map(|&name| ast.symbols[name].as_str()));
            if let Some(owner) =
                function_before.filter(|owner| owner.params().any(|param| ast.binding(param).0 == symbol))
            {
                let owner = quoted(&ast.symbols[owner.name]);
                mistake = mistake.with_help(format!(
                    "the body of {owner} is one expression and has ended; put `:` between its steps"
                ));
            }
        }
        if mistake.help.is_none() && self.state.uses[symbol].function != Declared::No {
            mistake =
                mistake.with_help(format!("to call the function, write {}", quoted(&format!("{name}(...)"))));
        }
        self.report.add(loc, mistake);
    }

    #[cold]
    fn unknown_function(&mut self, call: CallSite) {
        let (ast, name) = (self.ast, &self.ast.symbols[call.callee]);
        let line = self.definition_line(call.callee);
        let mut mistake = about(Severity::Error, name, format!("unknown function {}", quoted(name)));
        if line != 0 {
            mistake.message = format!(
                "{} is called before its definition on line {line}, and no `extern` declares it",
                quoted(name)
            );
            mistake = mistake
                .with_help("move the definition up, or declare the function with `extern` before this call");
        } else {
            mistake = mistake.with_help("define it with `def`, or declare a C function with `extern`");
            if self.can_afford(ast.symbols.len()) {
                mistake = mistake.suggesting(name, self.state.functions(ast));
            }
        }
        self.report.add(call.loc, mistake);
    }

    /// 0 if there is none.
    fn definition_line(&mut self, function: Symbol) -> u32 {
        let lines = self.definition_lines.get_or_insert_with(|| {
            let mut lines = index_vec::index_vec![0; self.ast.symbols.len()];
            for (prototype, _) in self.ast.definitions(self.items.clone()) {
                lines[prototype.name] = prototype.loc.line;
            }
            lines
        });
        lines[function]
    }
}

/// Parses and checks a whole file.
pub fn read(text: &str, report: &mut Report) -> Ast {
    let mut ast = Ast::default();
    parser::parse(text.into(), &mut parser::Syntax::default(), &mut ast, report);
    Checker::default().check(&ast, 0..ast.items.len(), report);
    ast
}
