//! The functions that a library offers to C, and their names.

use index_vec::{IndexVec, index_vec};
use kir::Severity;
use kir::builder::{Body, Function, Global, Value, export_clash, maths_param_count};
use rustc_hash::FxHashSet;

use super::writer::Writer;
use crate::kaleidoscope::ast::Prototype;
use crate::kaleidoscope::bind::{Bound, InstanceId, Target};
use crate::kaleidoscope::operators::readable_name;
use crate::kaleidoscope::report::{Report, about, quoted};

const EXPORT_PREFIX: &str = "kal_";

impl Writer<'_> {
    /// Functions that can have their own names get them first, so that no prefixed name takes one.
    pub fn export(
        &mut self,
        initialiser: Option<Function>,
        array_makers: Vec<InstanceId>,
        report: &mut Report,
    ) {
        let leaves_arrays =
            self.with_callers(if self.can_be_reentered() { Vec::new() } else { array_makers });
        let initialiser = initialiser.map(|function| self.once(function, leaves_arrays.contains(&true)));
        let mut taken: FxHashSet<String> = self.bound.externs.iter().map(|item| item.name.clone()).collect();
        let mut renamed = Vec::new();
        for &id in &self.bound.exports {
            let (prototype, _) = self.ast.definition(self.bound.functions[id].item as usize);
            let (mut function, name) = (self.workspace.functions[id], &self.ast.symbols[prototype.name]);
            if self.ast.signature(prototype).any(|rank| rank > 0) {
                let message = format!("{} is not exported, since C cannot pass it an array", quoted(name));
                report.add(prototype.loc, about(Severity::Note, name, message));
                continue;
            } else if initialiser.is_some() || leaves_arrays[id] {
                function = self.way_in(prototype, initialiser, leaves_arrays[id], function);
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

    /// Whether a call of an export may come while another is under way. Otherwise, a call that finds one unfinished
    /// knows that it has trapped.
    fn can_be_reentered(&self) -> bool {
        self.bound.externs.iter().any(|item| maths_param_count(&item.name) != Some(item.param_count))
    }

    /// Which functions are among these, or lead to one.
    fn with_callers(&self, mut pending: Vec<InstanceId>) -> IndexVec<InstanceId, bool> {
        let Bound { functions, targets, .. } = self.bound;
        let mut callers: IndexVec<InstanceId, _> = index_vec![Vec::new(); functions.len()];
        for (caller, instance) in functions.iter_enumerated() {
            for (_, target) in &targets[instance.targets.start as usize..instance.targets.end as usize] {
                if let Target::Function(callee) = *target {
                    callers[callee].push(caller);
                }
            }
        }
        let mut found = index_vec![false; functions.len()];
        while let Some(id) = pending.pop() {
            found[id] = true;
            pending.append(&mut callers[id]);
        }
        found
    }

    /// The heap's top, and where the global arrays end.
    fn top_and_floor(&mut self) -> [Global; 2] {
        let runtime = &mut self.workspace.runtime;
        [runtime.heap(&mut self.module).top, runtime.floor(&mut self.module)]
    }

    /// A function that calls `function` if it has not yet. A library has no start at which to set its globals.
    fn once(&mut self, function: Function, keeps_floor: bool) -> Function {
        const BEGUN: i64 = 1;
        const FINISHED: i64 = 2;
        let (stage, heap) =
            (self.module.global("kal.stage", 0_i64), keeps_floor.then(|| self.top_and_floor()));
        let (once, can_be_reentered) =
            (self.module.function("kal.initialise_once", &[], None), self.can_be_reentered());
        self.module.define(once, |code| {
            let [first, unfinished, done] = ["first", "unfinished", "done"].map(|name| code.label(name));
            let reached = code.load_global(stage);
            code.switch(
                reached,
                done,
                &[(0, first), (BEGUN, if can_be_reentered { done } else { unfinished })],
            );
            code.enter(first);
            code.store_global(stage, BEGUN);
            code.call_into(&[], function, &[]);
            heap.into_iter().for_each(|[top, floor]| copy(code, top, floor));
            code.store_global(stage, FINISHED);
            code.jump(done);
            code.enter(unfinished);
            code.trap("the globals could not be set");
            code.enter(done);
            code.ret(&[]);
        });
        once
    }

    /// A function that C can call in place of `function`. It first calls `initialiser`, and if it `frees`, takes back
    /// the local arrays of a call that has trapped.
    fn way_in(
        &mut self,
        prototype: &Prototype,
        initialiser: Option<Function>,
        frees: bool,
        function: Function,
    ) -> Function {
        let (way_in, heap) = (self.declare_function(prototype), frees.then(|| self.top_and_floor()));
        self.module.define(way_in, |code| {
            let args: Vec<Value> =
                (0..prototype.params().count()).map(|index| code.param(index).into()).collect();
            code.at(prototype.loc);
            initialiser.into_iter().for_each(|initialiser| code.call_into(&[], initialiser, &[]));
            heap.into_iter().for_each(|[top, floor]| copy(code, floor, top));
            let result = code.call(function, &args).expect("every function gives a number");
            code.ret(&[result.into()]);
        });
        way_in
    }
}

fn copy(code: &mut Body, from: Global, to: Global) {
    let value = code.load_global(from);
    code.store_global(to, value);
}
