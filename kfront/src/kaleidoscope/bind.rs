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

use index_vec::{IndexVec, define_index_type, index_vec};
use kir::builder::{Loc, MAX_EXTERN_PARAMS, maths_param_count};
use kir::{Diagnostic, Severity};
use rustc_hash::FxHashMap;

use super::ast::{Ast, CallSite, Item, Prototype, Rank};
use super::check::wrong_count;
use super::library::{self, Intrinsic};
use super::operators;
use super::report::{Report, about, counted, error, quoted};
use super::symbols::Symbol;

/// Syntax nodes in all the instances beyond each definition's first.
const MAX_COPIED_NODES: usize = 5_000_000;

define_index_type! { pub struct InstanceId = u32; }
define_index_type! { pub struct ExternId = u32; }

/// A C function of doubles.
pub struct Extern {
    pub name: String,
    pub param_count: usize,
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Function(InstanceId),
    Extern(ExternId),
    Intrinsic(Intrinsic),
}

/// Code to lower, with its part of [`Bound::targets`].
#[derive(Clone)]
pub struct Instance {
    /// The index of a definition, an expression or a global.
    pub item: u32,
    pub targets: Range<u32>,
}

#[derive(Default)]
pub struct Bound {
    /// For a file, one of each definition in source order, and then the copies.
    pub functions: IndexVec<InstanceId, Instance>,
    /// The top-level expressions and the globals.
    pub runs: Vec<Instance>,
    pub externs: IndexVec<ExternId, Extern>,
    /// One for each call.
    pub targets: Vec<(Symbol, Target)>,
    /// The instances that C code may call, in source order.
    pub exports: Vec<InstanceId>,
}

/// Binds a whole file. A library's expressions are left out, and its newest definitions exported.
pub fn file(ast: &Ast, is_library: bool, report: &mut Report) -> Bound {
    let mut binder = Binder::new(ast, 0, report);
    for (index, item) in ast.items.iter().enumerate() {
        if let Item::Definition(..) = item {
            binder.add_instance(index);
            binder.is_spare.push(true);
        }
    }
    let mut first_instances = binder.is_spare.indices();
    for (index, item) in ast.items.iter().enumerate() {
        match item {
            Item::Definition(..) => binder.define(index, first_instances.next()),
            Item::Extern(prototype) => binder.declare(prototype),
            Item::Expression(..) if is_library => {}
            Item::Expression(..) | Item::Global(_) => binder.run(index),
            Item::Import(..) => {}
        }
    }
    if is_library {
        binder.export_newest();
    }
    binder.bind_unreached();
    binder.bound
}

/// Binds only what is reached from `root`, and from the expressions from item `first_new` on. The
/// items before that one were read from other texts.
pub fn reached(ast: &Ast, first_new: usize, root: Option<Symbol>, report: &mut Report) -> Bound {
    let mut binder = Binder::new(ast, first_new, report);
    for (index, item) in ast.items.iter().enumerate() {
        match item {
            Item::Definition(..) => binder.define(index, None),
            Item::Extern(prototype) => binder.declare(prototype),
            Item::Expression(..) | Item::Global(_) if index >= first_new => binder.run(index),
            Item::Expression(..) | Item::Global(_) | Item::Import(..) => {}
        }
    }
    root.and_then(|root| binder.current_instance(root));
    binder.bind_reached();
    binder.bound
}

/// What the binder knows of a function's name.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// The item that is its newest definition.
    newest: Option<u32>,
    /// The instance that a file keeps of that definition, whether or not it is reached.
    first: Option<InstanceId>,
    /// The instance that is right for a call made now, if it has been made.
    current: Option<InstanceId>,
    /// The head of the list of instances that were bound to the name's present meaning.
    last_caller: Option<u32>,
}

#[derive(Clone, Copy)]
struct Caller {
    instance: InstanceId,
    previous: Option<u32>,
}

struct Binder<'a> {
    ast: &'a Ast,
    report: &'a mut Report,
    bound: Bound,
    entries: IndexVec<Symbol, Entry>,
    callers: Vec<Caller>,
    /// For each instance that a file keeps, whether nothing has reached it yet.
    is_spare: IndexVec<InstanceId, bool>,
    unbound: Vec<InstanceId>,
    /// The newest `extern` of each name.
    declarations: FxHashMap<Symbol, Prototype>,
    /// What the names without a definition have meant, and their parameter counts.
    outside: FxHashMap<Symbol, (Target, usize)>,
    copied_nodes: usize,
    /// If so, it may have told of an array that does not fit, or have left a rank unknown.
    has_checker_failed: bool,
    first_new: usize,
    /// The item whose calls are being bound.
    owner: usize,
    /// The place of the expression that is being bound.
    running: Option<Loc>,
}

impl<'a> Binder<'a> {
    fn new(ast: &'a Ast, first_new: usize, report: &'a mut Report) -> Self {
        Self {
            ast,
            has_checker_failed: report.has_errors(),
            report,
            bound: Bound::default(),
            entries: index_vec![Entry::default(); ast.symbols.len()],
            callers: Vec::new(),
            is_spare: IndexVec::new(),
            unbound: Vec::new(),
            declarations: FxHashMap::default(),
            outside: FxHashMap::default(),
            copied_nodes: 0,
            first_new,
            owner: 0,
            running: None,
        }
    }

    fn add_instance(&mut self, item: usize) -> InstanceId {
        self.bound.functions.push(Instance { item: item as u32, targets: 0..0 })
    }

    fn prototype(&self, instance: InstanceId) -> &'a Prototype {
        self.ast.definition(self.bound.functions[instance].item as usize).0
    }

    fn declare(&mut self, prototype: &Prototype) {
        let is_first = self.declarations.insert(prototype.name, *prototype).is_none();
        if is_first && library::gives_way_to_extern(&self.ast.symbols[prototype.name]) {
            self.outside.remove(&prototype.name);
        }
    }

    /// Makes this item the newest definition, and retires every instance that reaches its name.
    fn define(&mut self, item: usize, first: Option<InstanceId>) {
        let (prototype, _) = self.ast.definition(item);
        let entry = Entry { newest: Some(item as u32), first, current: None, last_caller: None };
        let old = std::mem::replace(&mut self.entries[prototype.name], entry);
        let name = &self.ast.symbols[prototype.name];
        if old.newest.is_none()
            && self.outside.contains_key(&prototype.name)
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
        let mut pending = Vec::from_iter(old.last_caller);
        while let Some(index) = pending.pop() {
            let Caller { instance, previous } = self.callers[index as usize];
            pending.extend(previous);
            let name = self.prototype(instance).name;
            let entry = &mut self.entries[name];
            if entry.current.take_if(|current| *current == instance).is_some() {
                pending.extend(entry.last_caller.take());
            }
        }
    }

    /// Binds the expression or the global that is this item, and all that it reaches.
    fn run(&mut self, item: usize) {
        if self.copied_nodes > MAX_COPIED_NODES {
            return;
        }
        let (loc, _) = self.ast.runnable(item);
        self.running = Some(loc);
        let targets = self.bind(item, Self::newest_target);
        self.bound.runs.push(Instance { item: item as u32, targets });
        self.bind_reached();
        self.running = None;
        if self.copied_nodes > MAX_COPIED_NODES {
            let message =
                format!("redefinition limit: at most {MAX_COPIED_NODES} syntax nodes may be compiled anew");
            self.report.add(
                loc,
                error(1, message).with_help("redefining a function copies the functions that reach it"),
            );
        }
    }

    fn export_newest(&mut self) {
        for first in self.is_spare.indices() {
            let name = self.prototype(first).name;
            if self.entries[name].first == Some(first) {
                let instance = self.current_instance(name);
                self.bound.exports.extend(instance);
            }
        }
        self.bind_reached();
    }

    /// Finds a target for each call in this item. There is none after an error.
    fn bind(
        &mut self,
        item: usize,
        mut target: impl FnMut(&mut Self, CallSite) -> Option<Target>,
    ) -> Range<u32> {
        self.owner = item;
        let start = self.bound.targets.len() as u32;
        for call in self.ast.call_sites(self.ast.items[item].body()) {
            let found = target(self, call);
            self.bound.targets.extend(found.map(|target| (call.callee, target)));
        }
        start..self.bound.targets.len() as u32
    }

    fn bind_reached(&mut self) {
        while let Some(instance) = self.unbound.pop() {
            let item = self.bound.functions[instance].item as usize;
            self.bound.functions[instance].targets = self.bind(item, |binder, call| {
                let previous = binder.entries[call.callee].last_caller.replace(binder.callers.len() as u32);
                binder.callers.push(Caller { instance, previous });
                binder.newest_target(call)
            });
        }
    }

    /// There is none if the name has no definition.
    fn current_instance(&mut self, name: Symbol) -> Option<InstanceId> {
        let Entry { newest, first, current, .. } = self.entries[name];
        if current.is_none() {
            let item = newest? as usize;
            let spare = first.filter(|&first| std::mem::take(&mut self.is_spare[first]));
            let instance = spare.unwrap_or_else(|| {
                self.copied_nodes += self.ast.items[item].body().len();
                self.add_instance(item)
            });
            self.entries[name].current = Some(instance);
            self.unbound.push(instance);
        }
        self.entries[name].current
    }

    fn newest_target(&mut self, call: CallSite) -> Option<Target> {
        if let Some(mistake) = self.misfit(call) {
            self.complain(call, mistake);
            return None;
        }
        self.current_instance(call.callee).map(Target::Function).or_else(|| self.outside_target(call))
    }

    /// The error, if the newest definition has other parameters than the call has arguments.
    fn misfit(&self, call: CallSite) -> Option<Diagnostic> {
        let (prototype, _) = self.ast.definition(self.entries[call.callee].newest? as usize);
        let count = prototype.param_count()?;
        let has_ranks =
            || self.has_checker_failed || self.ast.signature(prototype).eq(self.ranks_given(call));
        if count == call.arg_count && has_ranks() {
            return None;
        }
        let (name, place) =
            (&self.ast.symbols[call.callee], self.ast.files.line_seen_from(prototype.loc, call.loc));
        if count == call.arg_count {
            let message =
                format!("the arrays and numbers of this call do not fit {} on {place}", quoted(name));
            return Some(about(Severity::Error, name, message));
        }
        let help = format!("its definition on {place} has {}", counted(count, "parameter"));
        // The parser has reported an operator with the wrong count.
        operators::split_name(name).is_none().then(|| wrong_count(name, call, count).with_help(help))
    }

    fn ranks_given(&self, call: CallSite) -> impl Iterator<Item = Rank> + use<'a> {
        let ast = self.ast;
        ast.arguments(call.id).map(|arg| ast.ranks[arg])
    }

    /// A call in another text cannot be pointed at, so the expression that reaches it takes the blame.
    fn complain(&mut self, call: CallSite, mut mistake: Diagnostic) {
        if self.owner >= self.first_new {
            return self.report.add(call.loc, mistake);
        }
        let owner = &self.ast.symbols[self.ast.definition(self.owner).0.name];
        (mistake.span, mistake.message) = (0..1, format!("in {}: {}", quoted(owner), mistake.message));
        self.report.add(self.running.unwrap_or(call.loc), mistake);
    }

    /// The library's function, or a C function.
    fn outside_target(&mut self, call: CallSite) -> Option<Target> {
        if !self.outside.contains_key(&call.callee) {
            let found = self.look_outside(call)?;
            self.outside.insert(call.callee, found);
        }
        let (target, count) = self.outside[&call.callee];
        let name = &self.ast.symbols[call.callee];
        if count != call.arg_count {
            self.complain(call, wrong_count(name, call, count));
        } else if !self.has_checker_failed && self.ranks_given(call).any(|rank| rank > 0) {
            let message =
                format!("{} has no definition, and a C function cannot take an array", quoted(name));
            self.complain(call, about(Severity::Error, name, message));
        }
        Some(target)
    }

    fn look_outside(&mut self, call: CallSite) -> Option<(Target, usize)> {
        let name = &self.ast.symbols[call.callee];
        let declared = self.declarations.get(&call.callee);
        let is_ours = !(declared.is_some() && library::gives_way_to_extern(name));
        // With no count at all, the checker or the parser has reported it.
        let param_count = library::param_count(name).filter(|_| is_ours);
        let param_count = param_count.or_else(|| maths_param_count(name).filter(|_| declared.is_some()));
        let param_count = param_count.or_else(|| declared?.param_count())?;
        if let Some(intrinsic) = library::intrinsic(name).filter(|_| is_ours) {
            return Some((Target::Intrinsic(intrinsic), param_count));
        }
        let operator = operators::readable_name(name);
        let message = if operator.is_some() && self.running.is_some() {
            format!("the operator {} is declared, but not defined when this runs", quoted(name))
        } else if param_count > MAX_EXTERN_PARAMS {
            format!("parameter limit: a C function may have at most {MAX_EXTERN_PARAMS} parameters")
        } else {
            let mut name = operator.unwrap_or_else(|| name.to_string());
            // An operator's readable name may be that of another extern.
            while name != self.ast.symbols[call.callee] && self.ast.symbols.find(&name).is_some() {
                name.push('_');
            }
            let loc = declared.map_or(call.loc, |prototype| prototype.loc);
            let id = self.bound.externs.push(Extern { name, param_count, loc });
            return Some((Target::Extern(id), param_count));
        };
        self.complain(call, about(Severity::Error, name, message));
        None
    }

    /// A definition that nothing reaches is kept to be read. Its calls go to the newest definitions,
    /// or, where one of those has other parameters, to an older one that fits.
    fn bind_unreached(&mut self) {
        let mut by_signature = None;
        for instance in self.is_spare.indices() {
            if !self.is_spare[instance] {
                continue;
            }
            let (item, own) = (self.bound.functions[instance].item as usize, self.prototype(instance));
            self.bound.functions[instance].targets = self.bind(item, |binder, call| {
                if call.callee == own.name {
                    return Some(Target::Function(instance));
                }
                let Some(mut mistake) = binder.misfit(call) else {
                    let Entry { current, first, .. } = binder.entries[call.callee];
                    return current.or(first).map(Target::Function).or_else(|| binder.outside_target(call));
                };
                let by_signature = by_signature.get_or_insert_with(|| binder.definitions_by_signature());
                let older = match by_signature.get(&(call.callee, binder.ranks_given(call).collect())) {
                    Some(&older) => Some(Target::Function(older)),
                    None if library::param_count(&binder.ast.symbols[call.callee])
                        == Some(call.arg_count) =>
                    {
                        binder.outside_target(call)
                    }
                    None => None,
                };
                if older.is_some() {
                    mistake.severity = Severity::Warning;
                }
                if older.is_none() || binder.entries[own.name].first == Some(instance) {
                    binder.complain(call, mistake);
                }
                older
            });
        }
    }

    fn definitions_by_signature(&self) -> FxHashMap<(Symbol, Vec<Rank>), InstanceId> {
        let key = |prototype: &Prototype| (prototype.name, self.ast.signature(prototype).collect());
        self.is_spare.indices().map(|first| (key(self.prototype(first)), first)).collect()
    }
}
