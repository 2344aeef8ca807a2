//! The function that sets the globals and runs the top-level expressions.

use compact_str::CompactString;
use kir::builder::{Body, Function, Loc, Type};

use super::writer::Writer;
use crate::kaleidoscope::ast::Item;
use crate::kaleidoscope::bind::Instance;
use crate::kaleidoscope::lower::{Dest, Lowering, Workspace};

/// Top-level expressions share a function until it has this many syntax nodes, and the entry point
/// is a tree of calls this wide. Compilers take more than linear time over one huge function.
const GROUP_SIZE: usize = 256;
const RESULT_PREFIX: &str = "Evaluated to ";

/// A function that runs some of the top-level expressions, and where the first of them is.
#[derive(Clone, Copy)]
struct Group {
    function: Function,
    loc: Loc,
}

impl Writer<'_> {
    /// Gives no function if there is nothing to do.
    pub fn top_level(&mut self, name: &str, is_quiet: bool) -> Option<Function> {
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
