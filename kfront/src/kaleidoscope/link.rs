//! Decides what each call calls.
//!
//! A top-level expression sees the newest definition of every function that it reaches, while a KIR
//! call is fixed. So a definition becomes one *instance* for each set of callees that it runs with:
//!
//! ```text
//! def step(x) x + 1;              @step
//! def twice(x) step(step(x));     @twice calls @step
//! twice(0);
//! def step(x) x + 10;             @step.1
//! twice(0);                       @twice.1 calls @step.1
//! ```
//!
//! An instance is made when an expression first reaches it, and serves until something that it reaches
//! is defined again. Only those instances are visited then, so the work is linear in what is made.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use kir::Severity;
use kir::ir::{Extern, ExternId, FuncId, Loc};
use kir::verify::MAX_EXTERN_PARAMS;
use rustc_hash::FxHashMap;

use super::ast::{Ast, CallSite, Item, Nodes, Prototype, Symbol};
use super::check::wrong_count;
use super::library::{self, Intrinsic};
use super::operators;
use super::report::{Report, about, counted, error, quoted};

/// Syntax nodes in all the instances beyond each definition's first.
const MAX_COPIED_NODES: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Function(FuncId),
    Extern(ExternId),
    Intrinsic(Intrinsic),
}

/// Code to lower, with its part of [`Linked::targets`].
#[derive(Clone)]
pub struct Instance {
    /// The index of a definition or of an expression.
    pub item: u32,
    pub targets: Range<u32>,
}

#[derive(Default)]
pub struct Linked {
    /// First those of the definitions that were kept, in source order, and then the copies.
    pub functions: IndexVec<FuncId, Instance>,
    pub expressions: Vec<Instance>,
    pub externs: IndexVec<ExternId, Extern>,
    /// One for each call.
    pub targets: Vec<(Symbol, Target)>,
    /// The instances that C code may call, in source order.
    pub exports: Vec<FuncId>,
}

#[derive(Clone, Copy, Default)]
struct Binding {
    /// The first instance of the newest definition.
    newest: Option<FuncId>,
    /// The instance that is right for a call made now, if it has been made.
    current: Option<FuncId>,
    /// The head of the list of instances that were bound to the name's present meaning.
    last_caller: Option<u32>,
}

struct Caller {
    instance: FuncId,
    previous: Option<u32>,
}

pub struct Linker<'a> {
    ast: &'a Ast,
    report: &'a mut Report,
    linked: Linked,
    bindings: IndexVec<Symbol, Binding>,
    callers: Vec<Caller>,
    /// For each definition, whether its first instance has been given to a caller.
    is_taken: IndexVec<FuncId, bool>,
    unbound: Vec<FuncId>,
    /// The newest `extern` of each name.
    declarations: FxHashMap<Symbol, Loc>,
    /// What the names without a definition have meant, and their parameter counts.
    outside: FxHashMap<Symbol, (Target, usize)>,
    copied_nodes: usize,
}

/// Links a whole file. A library's expressions are left out, and its newest definitions exported.
pub fn link(ast: &Ast, is_library: bool, report: &mut Report) -> Linked {
    let mut linker = Linker::new(ast, report);
    let definitions = (0..ast.items.len()).filter(|&index| matches!(ast.items[index], Item::Definition(..)));
    definitions.for_each(|index| _ = linker.reserve(index));
    let mut next_definition = FuncId::new(0);
    for (index, item) in ast.items.iter().enumerate() {
        match item {
            Item::Definition(prototype, _) => {
                linker.define(prototype, next_definition);
                next_definition += 1;
            }
            Item::Extern(prototype) => linker.declare(prototype),
            Item::Expression(..) if is_library => {}
            Item::Expression(..) => linker.run(index),
        }
    }
    if is_library {
        linker.export_newest();
    }
    linker.bind_unreached();
    linker.finish()
}

impl<'a> Linker<'a> {
    pub fn new(ast: &'a Ast, report: &'a mut Report) -> Self {
        Self {
            ast,
            report,
            linked: Linked::default(),
            bindings: index_vec![Binding::default(); ast.symbols.len()],
            callers: Vec::new(),
            is_taken: IndexVec::new(),
            unbound: Vec::new(),
            declarations: FxHashMap::default(),
            outside: FxHashMap::default(),
            copied_nodes: 0,
        }
    }

    pub fn finish(self) -> Linked {
        self.linked
    }

    /// Makes room for the first instance of the definition that is this item.
    pub fn reserve(&mut self, item: usize) -> FuncId {
        self.is_taken.push(false);
        self.linked.functions.push(Instance { item: item as u32, targets: 0..0 })
    }

    fn definition(&self, instance: FuncId) -> (&'a Prototype, Nodes) {
        self.ast.definition(self.linked.functions[instance].item as usize)
    }

    pub fn declare(&mut self, prototype: &Prototype) {
        self.declarations.insert(prototype.name, prototype.loc);
    }

    /// Makes `first` the newest definition, and retires every instance that reaches the name.
    pub fn define(&mut self, prototype: &Prototype, first: FuncId) {
        let binding = &mut self.bindings[prototype.name];
        let was_defined = binding.newest.replace(first).is_some();
        binding.current = None;
        let mut pending = Vec::from_iter(binding.last_caller.take());
        let name = &self.ast.symbols[prototype.name];
        let was_reached = !was_defined && self.outside.contains_key(&prototype.name);
        if was_reached
            && self.declarations.contains_key(&prototype.name)
            && library::param_count(name).is_none()
        {
            let message = format!(
                "an earlier top-level expression reaches {}, and calls the C function of that name",
                quoted(name)
            );
            let warning = about(Severity::Warning, name, message);
            self.report
                .add(prototype.loc, warning.with_help("to call this one, move the expression below it"));
        }
        while let Some(index) = pending.pop() {
            let Caller { instance, previous } = self.callers[index as usize];
            pending.extend(previous);
            let name = self.definition(instance).0.name;
            let binding = &mut self.bindings[name];
            if binding.current == Some(instance) {
                binding.current = None;
                pending.extend(binding.last_caller.take());
            }
        }
    }

    /// Binds the expression that is this item, and all that it reaches.
    pub fn run(&mut self, item: usize) {
        let Item::Expression(loc, body) = self.ast.items[item] else { unreachable!("only expressions run") };
        if self.copied_nodes > MAX_COPIED_NODES {
            return;
        }
        let targets = self.bind(body, |linker, call| linker.newest_target(call));
        self.linked.expressions.push(Instance { item: item as u32, targets });
        self.bind_reached();
        if self.copied_nodes > MAX_COPIED_NODES {
            let message = format!(
                "redefinition limit: the callers of redefined functions are compiled anew, up to {MAX_COPIED_NODES} syntax nodes in all"
            );
            self.report.add(loc, error(1, message));
        }
    }

    pub fn export_newest(&mut self) {
        for first in self.is_taken.indices() {
            let name = self.definition(first).0.name;
            if self.bindings[name].newest == Some(first) {
                let instance = self.current_instance(name, first);
                self.linked.exports.push(instance);
            }
        }
        self.bind_reached();
    }

    fn bind(
        &mut self,
        body: Nodes,
        mut target: impl FnMut(&mut Self, CallSite) -> Option<Target>,
    ) -> Range<u32> {
        let start = self.linked.targets.len() as u32;
        for call in self.ast.call_sites(body) {
            let found = target(self, call);
            self.linked.targets.extend(found.map(|target| (call.callee, target)));
        }
        start..self.linked.targets.len() as u32
    }

    fn bind_reached(&mut self) {
        while let Some(instance) = self.unbound.pop() {
            self.linked.functions[instance].targets =
                self.bind(self.definition(instance).1, |linker, call| {
                    let previous =
                        linker.bindings[call.callee].last_caller.replace(linker.callers.len() as u32);
                    linker.callers.push(Caller { instance, previous });
                    linker.newest_target(call)
                });
        }
    }

    fn current_instance(&mut self, name: Symbol, first: FuncId) -> FuncId {
        if let Some(current) = self.bindings[name].current {
            return current;
        }
        let mut instance = first;
        if std::mem::replace(&mut self.is_taken[first], true) {
            self.copied_nodes += self.definition(first).1.len();
            instance = self.linked.functions.push(self.linked.functions[first].clone());
        }
        self.bindings[name].current = Some(instance);
        self.unbound.push(instance);
        instance
    }

    /// There is no target after an error.
    fn newest_target(&mut self, call: CallSite) -> Option<Target> {
        let Some(first) = self.bindings[call.callee].newest else { return self.outside_target(call) };
        if let Some(mistake) = self.misfit(call, first) {
            self.report.add(call.loc, mistake);
            return None;
        }
        Some(Target::Function(self.current_instance(call.callee, first)))
    }

    fn misfit(&self, call: CallSite, definition: FuncId) -> Option<kir::Diagnostic> {
        let (prototype, _) = self.definition(definition);
        let count = prototype.param_count().filter(|&count| count != call.arg_count)?;
        let name = &self.ast.symbols[call.callee];
        let help =
            format!("its definition on line {} has {}", prototype.loc.line, counted(count, "parameter"));
        // The parser has reported an operator with the wrong count.
        operators::split_name(name).is_none().then(|| wrong_count(name, call, count).with_help(help))
    }

    /// The library's function, or a C function.
    fn outside_target(&mut self, call: CallSite) -> Option<Target> {
        let name = &self.ast.symbols[call.callee];
        let (target, count) = match self.outside.get(&call.callee) {
            Some(&known) => known,
            None => {
                let found = self.look_outside(call)?;
                *self.outside.entry(call.callee).or_insert(found)
            }
        };
        if count != call.arg_count {
            self.report.add(call.loc, wrong_count(name, call, count));
        }
        Some(target)
    }

    fn look_outside(&mut self, call: CallSite) -> Option<(Target, usize)> {
        let name = &self.ast.symbols[call.callee];
        let declared_at = self.declarations.get(&call.callee).copied();
        let known_count = library::param_count(name).or_else(|| kir::c_names::maths_param_count(name));
        let param_count = known_count.unwrap_or(call.arg_count);
        if let Some(intrinsic) = library::intrinsic(name) {
            return Some((Target::Intrinsic(intrinsic), param_count));
        }
        let message = if operators::split_name(name).is_some() {
            format!("the operator {} is declared, but not defined when this runs", quoted(name))
        } else if param_count > MAX_EXTERN_PARAMS && declared_at.is_some() {
            format!("parameter limit: a C function may have at most {MAX_EXTERN_PARAMS} parameters")
        } else {
            let item = Extern { name: name.clone(), param_count, loc: declared_at.unwrap_or(call.loc) };
            return Some((Target::Extern(self.linked.externs.push(item)), param_count));
        };
        self.report.add(call.loc, about(Severity::Error, name, message));
        None
    }

    /// A definition that nothing reaches is kept to be read. Its calls go to the newest definitions,
    /// or, where one of those has another parameter count, to an older one that fits.
    fn bind_unreached(&mut self) {
        let mut by_count = None;
        for instance in self.is_taken.indices() {
            if self.is_taken[instance] {
                continue;
            }
            let (own, body) = self.definition(instance);
            self.linked.functions[instance].targets = self.bind(body, |linker, call| {
                let Binding { newest, current, .. } = linker.bindings[call.callee];
                let Some(newest) = newest else { return linker.outside_target(call) };
                if call.callee == own.name {
                    return Some(Target::Function(instance));
                }
                let Some(mut mistake) = linker.misfit(call, newest) else {
                    return Some(Target::Function(current.unwrap_or(newest)));
                };
                let older = by_count.get_or_insert_with(|| linker.definitions_by_count());
                let older = older.get(&(call.callee, Some(call.arg_count))).copied().map(Target::Function);
                let is_in_library =
                    library::param_count(&linker.ast.symbols[call.callee]) == Some(call.arg_count);
                let older = older.or_else(|| is_in_library.then(|| linker.outside_target(call)).flatten());
                if older.is_some() {
                    mistake.severity = Severity::Warning;
                }
                if older.is_none() || linker.bindings[own.name].newest == Some(instance) {
                    linker.report.add(call.loc, mistake);
                }
                older
            });
        }
    }

    fn definitions_by_count(&self) -> FxHashMap<(Symbol, Option<usize>), FuncId> {
        let entry = |first| (self.definition(first).0, first);
        self.is_taken
            .indices()
            .map(entry)
            .map(|(prototype, first)| ((prototype.name, prototype.param_count()), first))
            .collect()
    }
}
