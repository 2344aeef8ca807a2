//! The functions that a library offers to C, and their names.

use kir::Severity;
use kir::builder::{Binary, Function, Value, export_clash};
use rustc_hash::FxHashSet;

use super::writer::Writer;
use crate::kaleidoscope::ast::Prototype;
use crate::kaleidoscope::operators::readable_name;
use crate::kaleidoscope::report::{Report, about, quoted};

const EXPORT_PREFIX: &str = "kal_";

impl Writer<'_> {
    /// Functions that can have their own names get them first, so that no prefixed name takes one.
    pub fn export(&mut self, initialiser: Option<Function>, report: &mut Report) {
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
}
