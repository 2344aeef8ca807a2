//! Checks that each name is in scope where it is used, and that each call fits the newest prototype.

use index_vec::IndexVec;
use kir::builder::Loc;
use kir::{Diagnostic, Severity};

use super::ranks::{Ranks, UNKNOWN};
use super::slips;
use super::unknown::Unknown;
use crate::kaleidoscope::ast::{Ast, CallSite, ExprId, ExprKind, Infix, Item, Nodes, Prototype, Rank};
use crate::kaleidoscope::report::{Report, about, counted, quoted};
use crate::kaleidoscope::symbols::{Symbol, Word};
use crate::kaleidoscope::{library, operators};

#[derive(Clone, Copy, Default)]
enum Declared {
    #[default]
    No,
    /// By the library, with so many numbers for parameters.
    WithNumbers(u32),
    WithParams(Nodes),
    /// By a prototype with a syntax error, or as a word whose calls the parser knows.
    Somehow,
}

#[derive(Clone, Copy, Default)]
struct Use {
    function: Declared,
    /// The innermost variable or parameter of this name.
    local: Option<ExprId>,
    /// The binding of the newest global.
    global: Option<ExprId>,
    /// Whether a function uses that global.
    is_global_used: bool,
}

#[derive(Default)]
pub struct Checker {
    uses: IndexVec<Symbol, Use>,
    /// Each variable in scope, with its binding and the one that it hides.
    scope: Vec<(Symbol, ExprId, Option<ExprId>)>,
    globals: Vec<Symbol>,
    /// The place of the first `def binary=`, until it has been warned of.
    own_assignment: Option<Loc>,
    has_var: bool,
    /// Whether `:` is the program's own, and gives its right operand as the built-in one does.
    has_own_sequence: bool,
}

struct Pass<'a> {
    state: &'a mut Checker,
    ast: &'a Ast,
    ranks: Ranks<'a>,
    report: &'a mut Report,
    unknown: Unknown<'a>,
    item: usize,
}

impl Checker {
    /// Checks the items from `first` on, which follow those of earlier calls, and works out their ranks.
    pub fn check(&mut self, ast: &mut Ast, first: usize, report: &mut Report) {
        self.meet_new_names(ast);
        let ranks = std::mem::take(&mut ast.ranks);
        let (ranks, unknown) = (Ranks::new(ast, ranks), Unknown::new(ast, first));
        let mut pass = Pass { state: self, ast, ranks, report, unknown, item: first };
        (first..ast.items.len()).for_each(|index| pass.item(index));
        ast.ranks = pass.ranks.table;
        if let (Some(loc), true) = (self.own_assignment.take(), self.has_var) {
            let message = "`=` no longer assigns from here on, though the program uses `var` or arrays";
            let warning = Diagnostic::new(Severity::Warning, 0..1, message);
            report.add(loc, warning.with_help("`==` compares, and needs no definition"));
        }
    }

    fn declare(&mut self, prototype: &Prototype) {
        self.uses[prototype.name].function = prototype.params.map_or(Declared::Somehow, Declared::WithParams);
    }

    fn declare_global(&mut self, name: Symbol, binding: ExprId) {
        if self.uses[name].global.replace(binding).is_none() {
            self.globals.push(name);
        }
    }

    /// Forgets the declarations of the items that have been taken off the end of `ast`.
    pub fn rewind(&mut self, ast: &Ast) {
        let old = std::mem::take(&mut self.uses);
        self.globals.clear();
        self.meet_new_names(ast);
        self.uses.iter_mut().zip(old).for_each(|(new, old)| new.is_global_used = old.is_global_used);
        for item in &ast.items {
            match item {
                Item::Definition(prototype, _) | Item::Extern(prototype) => self.declare(prototype),
                Item::Global(body) => self.declare_global(ast.binding(body.root()).0, body.root()),
                Item::Expression(..) | Item::Import(..) => {}
            }
        }
    }

    /// The functions that may be called now, the library's among them. Some come twice.
    pub fn functions<'a>(&'a self, ast: &'a Ast) -> impl Iterator<Item = &'a str> {
        let is_callable = |&(symbol, name): &(Symbol, &str)| {
            self.uses.get(symbol).is_some_and(|known| !matches!(known.function, Declared::No))
                && operators::split_name(name).is_none()
        };
        let library = library::functions().map(|(name, _)| -> &str { name });
        ast.symbols.iter().filter(is_callable).map(|(_, name)| name).chain(library)
    }

    /// Those that are in scope now.
    pub fn variables<'a>(&'a self, ast: &'a Ast) -> impl Iterator<Item = &'a str> {
        let locals = self.scope.iter().map(|(name, ..)| name);
        locals.chain(&self.globals).map(|&name| ast.symbols[name].as_str())
    }

    fn meet_new_names(&mut self, ast: &Ast) {
        for symbol in (self.uses.len()..ast.symbols.len()).map(Symbol::new) {
            let function = match library::param_count(&ast.symbols[symbol]) {
                Some(count) => Declared::WithNumbers(count as u32),
                None if Word::of(symbol).is_some_and(Word::is_function) => Declared::Somehow,
                None => Declared::No,
            };
            self.uses.push(Use { function, ..Use::default() });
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
        self.item = index;
        let item = &self.ast.items[index];
        if let Item::Definition(prototype, _) | Item::Extern(prototype) = item {
            self.state.declare(prototype);
        }
        if let Item::Definition(prototype, body) = item {
            self.begin_function(prototype, *body);
        }
        item.body().ids().for_each(|id| self.node(id));
        self.unbind_from(ExprId::new(0));
        match *item {
            Item::Global(body) => self.global(body.root()),
            Item::Definition(_, body) => self.ranks.result(body.root(), true, self.report),
            Item::Expression(_, body) => self.ranks.result(body.root(), false, self.report),
            Item::Extern(_) | Item::Import(..) => {}
        }
    }

    fn begin_function(&mut self, prototype: &Prototype, body: Nodes) {
        for param in prototype.params() {
            let (name, rank) = self.ast.parameter(param);
            if self.state.uses[name].local.is_some() {
                let name = &self.ast.symbols[name];
                let message = format!("the parameter {} is repeated", quoted(name));
                self.report.add(self.ast[param].loc, about(Severity::Error, name, message));
            }
            self.ranks.table[param] = rank;
            self.state.has_var |= rank > 0;
            self.bind(name, param);
        }
        match self.ast.symbols[prototype.name].as_str() {
            "binary=" => _ = self.state.own_assignment.get_or_insert(prototype.loc),
            "binary:" => {
                let right = prototype.params().last().map(|param| self.ast.parameter(param).0);
                self.state.has_own_sequence = body.len() == 1
                    && matches!(self.ast[body.root()].kind, ExprKind::Variable(name) if Some(name) == right);
            }
            _ => {}
        }
    }

    /// A global that is declared again is the same one, unless it has another rank.
    fn global(&mut self, binding: ExprId) {
        let (name, _) = self.ast.binding(binding);
        self.state.has_var = true;
        let known = &mut self.state.uses[name];
        if known.global.is_some_and(|old| self.ranks.table[old] != self.ranks.table[binding])
            && std::mem::take(&mut known.is_global_used)
        {
            let name = &self.ast.symbols[name];
            let message =
                format!("this {} takes other indices than the old one, so it is a new global", quoted(name));
            let help = "the functions above keep the old one until they are defined again";
            self.report.suspect(self.ast[binding].loc, name.len(), message, help);
        }
        self.state.declare_global(name, binding);
    }

    fn bind(&mut self, name: Symbol, binding: ExprId) {
        let hidden = self.state.uses[name].local.replace(binding);
        self.state.scope.push((name, binding, hidden));
    }

    /// Ends the scope of the bindings from `first` on.
    fn unbind_from(&mut self, first: ExprId) {
        while let Some((name, _, hidden)) = self.state.scope.pop_if(|&mut (_, binding, _)| binding >= first) {
            self.state.uses[name].local = hidden;
        }
    }

    /// Most nodes are arithmetic on numbers, which has nothing to check.
    #[inline]
    fn node(&mut self, id: ExprId) {
        use Infix::{Add, Divide, Multiply, Subtract};
        match self.ast[id].kind {
            ExprKind::Number(_) => {}
            ExprKind::Variable(name) => self.ranks.table[id] = self.variable(name, id),
            ExprKind::Binary(Add | Subtract | Multiply | Divide, lhs, rhs)
                if self.ranks.table[lhs] | self.ranks.table[rhs] == 0 => {}
            _ => self.compound(id),
        }
    }

    #[inline(never)]
    fn compound(&mut self, id: ExprId) {
        let ast = self.ast;
        match ast[id].kind {
            ExprKind::Call(..) | ExprKind::OwnBinary(..) => {
                return self.call(ast.call_site(id).expect("it is a call"));
            }
            ExprKind::Binding { name, .. } => self.bind(name, id),
            ExprKind::For(parts) | ExprKind::ForTo(parts) => self.unbind_from(ast.loops[parts].binding),
            ExprKind::Block { statements, first } => {
                self.state.has_var |=
                    ast[statements].iter().any(|&id| matches!(ast[id].kind, ExprKind::Binding { .. }));
                self.unbind_from(first);
            }
            ExprKind::Var { bindings, .. } => {
                self.state.has_var = true;
                self.unbind_from(ast[bindings][0]);
            }
            _ => {}
        }
        self.ranks.node(id, |name| self.state.uses[name].local, self.report);
        slips::check(ast, id, self.state.has_own_sequence, self.report);
    }

    #[inline]
    fn variable(&mut self, name: Symbol, id: ExprId) -> Rank {
        let known = &mut self.state.uses[name];
        known.is_global_used |=
            known.local.is_none() && matches!(self.ast.items[self.item], Item::Definition(..));
        if let Some(binding) = known.local.or(known.global) {
            return self.ranks.table[binding];
        }
        let is_function = !matches!(known.function, Declared::No);
        self.unknown.variable(id, self.item, is_function, self.state.variables(self.ast), self.report);
        UNKNOWN
    }

    fn call(&mut self, call: CallSite) {
        let name = &self.ast.symbols[call.callee];
        let (count, params) = match self.state.uses[call.callee].function {
            Declared::WithNumbers(count) => (count as usize, None),
            Declared::WithParams(params) => (params.len(), Some(params)),
            Declared::Somehow => return,
            Declared::No => {
                let Use { local, global, .. } = self.state.uses[call.callee];
                let is_variable = local.or(global).is_some();
                return self.unknown.function(call, is_variable, self.state.functions(self.ast), self.report);
            }
        };
        if count == call.arg_count {
            self.ranks.call(call, params, self.report);
        } else if operators::split_name(name).is_none() {
            // The parser has seen to the count of an operator, and has reported a wrong one.
            self.report.add(call.loc, wrong_count(name, call, count));
        }
    }
}
