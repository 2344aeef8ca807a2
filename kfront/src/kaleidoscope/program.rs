//! Puts the module together: the functions, the entry point that runs the top-level expressions, and
//! the names of them all.

use compact_str::{CompactString, format_compact};
use index_vec::{IndexVec, index_vec};
use kir::builder::{Body, Builder, Function, Loc, Names, Type, export_clash};
use kir::{Program, Severity};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::ast::{Ast, Symbol};
use super::bind::{Bound, Instance};
use super::lower::{Dest, Lowering, Workspace};
use super::operators::readable_name;
use super::report::{Report, about, quoted};
use crate::Options;

/// Top-level expressions share a function until it has this many syntax nodes, and the entry point
/// is a tree of calls this wide. Compilers take more than linear time over one huge function.
const GROUP_SIZE: usize = 256;
const RESULT_PREFIX: &str = "Evaluated to ";
const EXPORT_PREFIX: &str = "kal_";

/// There is no program after an error.
pub fn build(ast: &Ast, bound: &Bound, options: &Options, report: &mut Report) -> Option<Program> {
    if report.has_errors() {
        return None;
    }
    let mut writer = Writer {
        ast,
        bound,
        module: options.empty_module(),
        workspace: Workspace::new(ast, bound),
        name_uses: index_vec![0; ast.symbols.len()],
        invented_names: Names::default(),
    };
    writer.declare();
    writer.define();
    writer.export(report);
    writer.entry_point(options.quiet);
    Some(writer.module.finish().expect("the Kaleidoscope front end makes valid KIR"))
}

struct Writer<'a> {
    ast: &'a Ast,
    bound: &'a Bound,
    module: Builder,
    workspace: Workspace<'a>,
    /// How many of the module's items have had each of the source's names.
    name_uses: IndexVec<Symbol, u32>,
    invented_names: Names,
}

/// A function that runs some of the top-level expressions, and where the first of them is.
#[derive(Clone, Copy)]
struct Group {
    function: Function,
    loc: Loc,
}

impl Writer<'_> {
    /// `f`, then `f.1`, `f.2` and so on. No name in the source has a point.
    fn source_name(&mut self, symbol: Symbol) -> CompactString {
        let (name, earlier) = (&self.ast.symbols[symbol], self.name_uses[symbol]);
        self.name_uses[symbol] += 1;
        if earlier == 0 { name.clone() } else { format_compact!("{name}.{earlier}") }
    }

    fn invent_name(&mut self, wanted: &str) -> CompactString {
        match self.ast.symbols.find(wanted) {
            Some(symbol) => self.source_name(symbol),
            None => self.invented_names.claim(wanted).into(),
        }
    }

    fn declare(&mut self) {
        let Self { ast, bound, .. } = *self;
        for item in &bound.externs {
            self.invent_name(&item.name);
            let function = self.module.external(&item.name, item.param_count);
            self.module.set_loc(function, item.loc);
            self.workspace.externs.push(function);
        }
        for instance in &bound.functions {
            let (prototype, _) = ast.definition(instance.item as usize);
            let name = match readable_name(&ast.symbols[prototype.name]) {
                Some(name) => self.invent_name(&name),
                None => self.source_name(prototype.name),
            };
            let params =
                prototype.params().map(|param| (ast.symbols[ast.binding(param).0].as_str(), Type::F64));
            let function =
                self.module.function(&name, &params.collect::<SmallVec<[_; 8]>>(), Some(Type::F64));
            self.module.set_loc(function, prototype.loc);
            self.workspace.functions.push(function);
        }
    }

    fn define(&mut self) {
        for (id, instance) in self.bound.functions.iter_enumerated() {
            let (prototype, body) = self.ast.definition(instance.item as usize);
            self.module.define(self.workspace.functions[id], |code| {
                let mut lowering = Lowering::new(&mut self.workspace, code);
                lowering.parameters(prototype.params());
                lowering.body(body, instance, Dest::Return);
            });
        }
    }

    /// Functions that can have their own names get them first, so that no prefixed name takes one.
    fn export(&mut self, report: &mut Report) {
        let mut taken: FxHashSet<String> = self.bound.externs.iter().map(|item| item.name.clone()).collect();
        let mut renamed = Vec::new();
        for &id in &self.bound.exports {
            let (prototype, _) = self.ast.definition(self.bound.functions[id].item as usize);
            let (function, name) = (self.workspace.functions[id], &self.ast.symbols[prototype.name]);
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

    fn entry_point(&mut self, is_quiet: bool) {
        let (ast, expressions) = (self.ast, &self.bound.expressions);
        let parts = |instance: &Instance| ast.expression(instance.item as usize);
        let Some(first) = expressions.first() else { return };
        let entry_name = self.invent_name("main");
        let printer = (!is_quiet).then(|| self.result_printer(parts(first).0));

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
                    let ((loc, body), dest) =
                        (parts(instance), if is_quiet { Dest::Nowhere } else { Dest::Any });
                    let value = Lowering::new(workspace, code).body(body, instance, dest);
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
        self.module.set_entry(groups[0].function);
    }

    /// Only the entry point comes with its `name`.
    fn group(
        &mut self,
        name: Option<&str>,
        loc: Loc,
        write: impl FnOnce(&mut Workspace, &mut Body),
    ) -> Group {
        let name = name.map_or_else(|| self.invent_name("main"), CompactString::from);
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
        let name = self.invent_name("print_result");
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
