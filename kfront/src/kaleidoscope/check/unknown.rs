//! What the user is told of a name that means nothing where it stands.

use std::cell::OnceCell;

use kir::Severity;
use kir::builder::Loc;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kaleidoscope::ast::{Ast, CallSite, ExprId, ExprKind, Item, Prototype};
use crate::kaleidoscope::dialects;
use crate::kaleidoscope::report::{Report, about, quoted};
use crate::kaleidoscope::symbols::Symbol;

/// Names compared in all for suggestions, so that many errors among many names cost little.
const SUGGESTION_BUDGET: usize = 1_000_000;

/// What the items that are being checked hold, wherever it stands.
#[derive(Default)]
struct Survey {
    definitions: FxHashMap<Symbol, Loc>,
    globals: FxHashMap<Symbol, Loc>,
    /// The left sides of assignments.
    targets: FxHashSet<ExprId>,
}

pub struct Unknown<'a> {
    ast: &'a Ast,
    first_item: usize,
    survey: OnceCell<Survey>,
    /// The names that have been assigned without a `var`. One error tells of all their uses.
    undeclared: FxHashSet<Symbol>,
    budget: usize,
}

impl<'a> Unknown<'a> {
    pub fn new(ast: &'a Ast, first_item: usize) -> Self {
        Self {
            ast,
            first_item,
            survey: OnceCell::new(),
            undeclared: FxHashSet::default(),
            budget: SUGGESTION_BUDGET,
        }
    }

    fn survey(&self) -> &Survey {
        let (ast, mut survey) = (self.ast, Survey::default());
        self.survey.get_or_init(|| {
            for item in &ast.items[self.first_item..] {
                match item {
                    Item::Definition(prototype, _) => {
                        survey.definitions.insert(prototype.name, prototype.loc)
                    }
                    Item::Global(body) => {
                        survey.globals.insert(ast.binding(body.root()).0, ast[body.root()].loc)
                    }
                    _ => None,
                };
                survey.targets.extend(item.body().ids().filter_map(|id| match ast[id].kind {
                    ExprKind::Assign { target, .. } => Some(target),
                    _ => None,
                }));
            }
            survey
        })
    }

    fn can_afford_search(&mut self, candidates: usize) -> bool {
        self.budget = self.budget.saturating_sub(candidates);
        self.budget > 0
    }

    #[cold]
    pub fn variable<'n>(
        &mut self,
        id: ExprId,
        item: usize,
        is_function: bool,
        in_scope: impl Iterator<Item = &'n str>,
        report: &mut Report,
    ) {
        let (ast, loc) = (self.ast, self.ast[id].loc);
        let ExprKind::Variable(symbol) = ast[id].kind else { unreachable!("it is a variable") };
        let (name, is_assigned) = (&ast.symbols[symbol], self.survey().targets.contains(&id));
        let global = self.survey().globals.get(&symbol).copied();
        if report.lacks_a_file || self.undeclared.contains(&symbol) {
            return;
        } else if let Some(mistake) =
            dialects::foreign_word(name).filter(|_| !is_assigned && global.is_none())
        {
            report.lacks_a_file = name == "import";
            return report.add_once(name, loc, mistake);
        }
        let mut mistake = about(Severity::Error, name, format!("unknown variable {}", quoted(name)));
        let before = self.function_before(item);
        let is_affordable = self
            .can_afford_search(in_scope.size_hint().0 + before.and_then(Prototype::param_count).unwrap_or(0));
        let has_it = |owner: &&Prototype| {
            is_affordable && owner.params().any(|param| ast.parameter(param).0 == symbol)
        };
        if is_affordable {
            mistake = mistake.suggesting(name, in_scope);
        }
        if let Some(declared) = global {
            let place = ast.files.line_seen_from(declared, loc);
            mistake =
                mistake.with_help(format!("a global is known only after its `var`, which is on {place}"));
        } else if let Some(owner) = before.filter(has_it) {
            let help = "is one expression and has ended; put its statements between `{` and `}`";
            mistake = mistake.with_help(format!("the body of {} {help}", quoted(&ast.symbols[owner.name])));
        } else if is_assigned {
            self.undeclared.insert(symbol);
            mistake.message += &format!(": declare it first, as in {}", quoted(&format!("var {name} = 0;")));
        } else if mistake.help.is_none() && is_function {
            mistake =
                mistake.with_help(format!("to call the function, write {}", quoted(&format!("{name}(...)"))));
        }
        report.add(loc, mistake);
    }

    /// The function that ends just before this item.
    fn function_before(&self, item: usize) -> Option<&'a Prototype> {
        match &self.ast.items[..=item] {
            [.., Item::Definition(before, _), Item::Expression(..) | Item::Global(_)] => Some(before),
            _ => None,
        }
    }

    #[cold]
    pub fn function<'n>(
        &mut self,
        call: CallSite,
        is_variable: bool,
        callable: impl Iterator<Item = &'n str>,
        report: &mut Report,
    ) {
        let (ast, name) = (self.ast, &self.ast.symbols[call.callee]);
        let mut mistake = about(Severity::Error, name, format!("unknown function {}", quoted(name)));
        if let Some(&defined) = self.survey().definitions.get(&call.callee) {
            let place = ast.files.line_seen_from(defined, call.loc);
            mistake.message = format!(
                "{} is called before its definition on {place}, and no `extern` declares it",
                quoted(name)
            );
            mistake = mistake
                .with_help("move the definition up, or declare the function with `extern` before this call");
        } else if report.lacks_a_file {
            return;
        } else if is_variable {
            mistake = mistake.with_help(
                "it is a variable: index it with `[ ]`, or put an operator or a `;` before the `(`",
            );
        } else if let Some(ours) = dialects::foreign_function(name) {
            mistake = mistake.with_help(format!("did you mean `{ours}`?"));
        } else if let Some(mistake) = dialects::foreign_word(name) {
            return report.add_once(name, call.loc, mistake);
        } else {
            mistake = mistake.with_help("define it with `def`, or declare a C function with `extern`");
            if self.can_afford_search(ast.symbols.len()) {
                mistake = mistake.suggesting(name, callable);
            }
        }
        report.add(call.loc, mistake);
    }
}
