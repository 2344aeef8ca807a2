//! Puts the module together: the functions, the entry point that runs the top-level expressions, and
//! the names of them all.

use compact_str::CompactString;
use kir::builder::{Binary, Body, Builder, Function, Loc, Type, Value, export_clash};
use kir::{Program, Severity};
use rustc_hash::FxHashSet;

use super::ast::{Ast, Item, Prototype};
use super::bind::{Bound, Instance};
use super::lower::{Dest, Lowering, Workspace, parameter_list};
use super::operators::readable_name;
use super::report::{Report, about, quoted};
use crate::Options;

/// Top-level expressions share a function until it has this many syntax nodes, and the entry point
/// is a tree of calls this wide. Compilers take more than linear time over one huge function.
const GROUP_SIZE: usize = 256;
const RESULT_PREFIX: &str = "Evaluated to ";
const EXPORT_PREFIX: &str = "kal_";

/// There is no program after an error. The globals of a session's program are to last beyond it.
pub fn build(
    ast: &Ast,
    bound: &Bound,
    options: &Options,
    is_session: bool,
    report: &mut Report,
) -> Option<Program> {
    if report.has_errors() {
        return None;
    }
    let mut module = options.empty_module();
    ast.files.all().iter().for_each(|file| module.source(&file.name, file.first_line));
    let mut writer = Writer { ast, bound, module, workspace: Workspace::new(ast, bound, is_session) };
    writer.declare();
    writer.define();
    match writer.top_level(if options.library { "initialise" } else { "main" }, options.quiet) {
        start if options.library => writer.export(start, report),
        start => start.into_iter().for_each(|start| writer.module.set_entry(start)),
    }
    Some(writer.module.finish().expect("the Kaleidoscope front end makes valid KIR"))
}

struct Writer<'a> {
    ast: &'a Ast,
    bound: &'a Bound,
    module: Builder,
    workspace: Workspace<'a>,
}

/// A function that runs some of the top-level expressions, and where the first of them is.
#[derive(Clone, Copy)]
struct Group {
    function: Function,
    loc: Loc,
}

impl Writer<'_> {
    fn declare(&mut self) {
        let Self { ast, bound, .. } = *self;
        for item in &bound.externs {
            self.workspace.invent_name(&item.name);
            let function = self.module.external(&item.name, item.param_count);
            self.module.set_loc(function, item.loc);
            self.workspace.externs.push(function);
        }
        for instance in &bound.functions {
            let (prototype, _) = ast.definition(instance.item as usize);
            let function = self.declare_function(prototype);
            self.workspace.functions.push(function);
        }
    }

    fn declare_function(&mut self, prototype: &Prototype) -> Function {
        let name = match readable_name(&self.ast.symbols[prototype.name]) {
            Some(name) => self.workspace.invent_name(&name),
            None => self.workspace.source_name(prototype.name),
        };
        let params = parameter_list(self.ast, prototype);
        let params: smallvec::SmallVec<[_; 8]> =
            params.iter().map(|(name, ty)| (name.as_str(), *ty)).collect();
        let function = self.module.function(&name, &params, Some(Type::F64));
        self.module.set_loc(function, prototype.loc);
        function
    }

    fn define(&mut self) {
        for (id, instance) in self.bound.functions.iter_enumerated() {
            let (prototype, body) = self.ast.definition(instance.item as usize);
            self.module.define(self.workspace.functions[id], |code| {
                Lowering::new(&mut self.workspace, code).function(prototype, body, instance);
            });
        }
    }

    /// Functions that can have their own names get them first, so that no prefixed name takes one.
    fn export(&mut self, initialiser: Option<Function>, report: &mut Report) {
        let initialiser = initialiser.map(|function| self.once(function));
        let mut taken: FxHashSet<String> = self.bound.externs.iter().map(|item| item.name.clone()).collect();
        let mut renamed = Vec::new();
        for &id in &self.bound.exports {
            let (prototype, _) = self.ast.definition(self.bound.functions[id].item as usize);
            let (mut function, name) = (self.workspace.functions[id], &self.ast.symbols[prototype.name]);
            if self.ast.signature(prototype).any(|rank| rank > 0) {
                let message = format!("{} is not exported, since C cannot pass it an array", quoted(name));
                report.add(prototype.loc, about(Severity::Note, name, message));
                continue;
            } else if let Some(initialiser) = initialiser {
                function = self.way_in(prototype, initialiser, function);
            }
            if readable_name(name).is_none() && export_clash(name).is_none() && taken.insert(name.to_string())
            {
                self.module.export(function, name);
            } else {
                renamed.push((function, name, prototype.loc));
            }
        }
        for (function, name, loc) in renamed {
            let mut symbol = readable_name(name).unwrap_or_else(|| format!("{EXPORT_PREFIX}{name}"));
            while !taken.insert(symbol.clone()) {
                symbol.insert_str(0, EXPORT_PREFIX);
            }
            let reason = export_clash(name).unwrap_or(if readable_name(name).is_some() {
                "an operator"
            } else {
                "an extern's name"
            });
            let message =
                format!("{} is exported as {}, since it is {reason}", quoted(name), quoted(&symbol));
            report.add(loc, about(Severity::Note, name, message));
            self.module.export(function, &symbol);
        }
    }

    /// A function that calls `function` if it has not yet. A library has no start at which to set its globals.
    fn once(&mut self, function: Function) -> Function {
        let has_begun = self.module.global("kal.is_initialised", 0_i64);
        let once = self.module.function("kal.initialise_once", &[], None);
        self.module.define(once, |code| {
            let [first, done] = ["first", "done"].map(|name| code.label(name));
            let flag = code.load_global(has_begun);
            let is_first = code.binary(Binary::Eq, flag, 0_i64);
            code.branch(is_first, first, done);
            code.enter(first);
            code.store_global(has_begun, 1_i64);
            code.call_into(&[], function, &[]);
            code.jump(done);
            code.enter(done);
            code.ret(&[]);
        });
        once
    }

    /// A function that C can call in place of `function`, and that calls `initialiser` first.
    fn way_in(&mut self, prototype: &Prototype, initialiser: Function, function: Function) -> Function {
        let way_in = self.declare_function(prototype);
        self.module.define(way_in, |code| {
            let args: Vec<Value> =
                (0..prototype.params().count()).map(|index| code.param(index).into()).collect();
            code.at(prototype.loc).call_into(&[], initialiser, &[]);
            let result = code.call(function, &args).expect("every function gives a number");
            code.ret(&[result.into()]);
        });
        way_in
    }

    /// The function that sets the globals and runs the top-level expressions, unless there is nothing to do.
    fn top_level(&mut self, name: &str, is_quiet: bool) -> Option<Function> {
        let ast = self.ast;
        let parts = |instance: &Instance| ast.runnable(instance.item as usize);
        let is_expression =
            |instance: &Instance| matches!(ast.items[instance.item as usize], Item::Expression(..));
        let needs_code = |run: &&Instance| {
            is_expression(run) || !self.workspace.starts_with_its_value(parts(run).1.root())
        };
        let expressions: Vec<Instance> = self.bound.runs.iter().filter(needs_code).cloned().collect();
        expressions.first()?;
        let entry_name = self.workspace.invent_name(name);
        let first_printed = expressions.iter().find(|instance| !is_quiet && is_expression(instance));
        let printer = first_printed.map(|first| self.result_printer(parts(first).0));

        let mut size = 0;
        let is_same_group = |before: &Instance, _: &Instance| {
            size += parts(before).1.len();
            size = if size < GROUP_SIZE { size } else { 0 };
            size > 0
        };
        let runs: Vec<&[Instance]> = expressions.chunk_by(is_same_group).collect();
        let mut groups = Vec::new();
        for run in &runs {
            let name = Some(&*entry_name).filter(|_| runs.len() == 1);
            groups.push(self.group(name, parts(&run[0]).0, |workspace, code| {
                for instance in *run {
                    let ((loc, body), mut lowering) = (parts(instance), Lowering::new(workspace, code));
                    if !is_expression(instance) {
                        lowering.global(body, instance);
                        continue;
                    }
                    let value =
                        lowering.body(body, instance, if is_quiet { Dest::Nowhere } else { Dest::Any });
                    code.at(loc);
                    printer.into_iter().for_each(|printer| code.call_into(&[], printer, &[value]));
                }
            }));
        }
        while groups.len() > 1 {
            let name = Some(&*entry_name).filter(|_| groups.len() <= GROUP_SIZE);
            let caller_of = |callees: &[Group]| {
                self.group(name, callees[0].loc, |_, code| {
                    callees.iter().for_each(|callee| code.at(callee.loc).call_into(&[], callee.function, &[]))
                })
            };
            groups = groups.chunks(GROUP_SIZE).map(caller_of).collect();
        }
        Some(groups[0].function)
    }

    /// Only the outermost comes with its `name`.
    fn group(
        &mut self,
        name: Option<&str>,
        loc: Loc,
        write: impl FnOnce(&mut Workspace, &mut Body),
    ) -> Group {
        let name = name.map_or_else(|| self.workspace.invent_name("main"), CompactString::from);
        let function = self.module.function(&name, &[], None);
        self.module.set_loc(function, loc);
        self.module.define(function, |code| {
            write(&mut self.workspace, code);
            code.ret(&[]);
        });
        Group { function, loc }
    }

    /// The function that prints the value of a top-level expression.
    fn result_printer(&mut self, loc: Loc) -> Function {
        let name = self.workspace.invent_name("print_result");
        let function = self.module.function(&name, &[("value", Type::F64)], None);
        self.module.set_loc(function, loc);
        self.module.define(function, |code| {
            let value = code.at(loc).param(0);
            RESULT_PREFIX.bytes().for_each(|byte| code.putc(i64::from(byte)));
            code.putf(value);
            code.putc(i64::from(b'\n'));
            code.ret(&[]);
        });
        function
    }
}
