//! Declares and defines the program's own functions.

use kir::builder::{Builder, Function, Type};

use crate::kaleidoscope::ast::{Ast, Prototype};
use crate::kaleidoscope::bind::{Bound, InstanceId};
use crate::kaleidoscope::lower::{Lowering, Workspace, parameter_list};
use crate::kaleidoscope::operators::readable_name;

pub(super) struct Writer<'a> {
    pub ast: &'a Ast,
    pub bound: &'a Bound,
    pub module: Builder,
    pub workspace: Workspace<'a>,
}

impl Writer<'_> {
    pub fn declare(&mut self) {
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

    pub fn declare_function(&mut self, prototype: &Prototype) -> Function {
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

    /// Gives the functions that make local arrays.
    pub fn define(&mut self) -> Vec<InstanceId> {
        let mut makers = Vec::new();
        for (id, instance) in self.bound.functions.iter_enumerated() {
            let (prototype, body) = self.ast.definition(instance.item as usize);
            self.module.define(self.workspace.functions[id], |code| {
                Lowering::new(&mut self.workspace, code).function(prototype, body, instance);
            });
            makers.extend(std::mem::take(&mut self.workspace.has_made_array).then_some(id));
        }
        makers
    }
}
