//! What all the functions of a module share while they are printed.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use kir::analysis::{CallGraph, Ranges, References};
use kir::ir::*;

use super::aliases::Aliases;
use super::floats::Floats;
use super::language::{Language, NamedArray, Table};
use super::names::Names;
use super::prelude::Prelude;
use crate::fence::Fence;

pub struct Unit<'a> {
    pub language: &'a Language,
    pub module: &'a Module,
    pub prelude: Prelude,
    pub names: Names,
    /// In the order of their signatures.
    pub tables: Vec<Table>,
    /// Whether each printed line is to come from a single line of the source, for a debugger.
    pub keeps_lines: bool,
    pub fence: Option<Fence>,
    pub(super) ranges: &'a Ranges,
    pub(super) floats: Floats,
    pub(super) aliases: Aliases,
    references: References,
    calls: OnceCell<CallGraph>,
}

impl<'a> Unit<'a> {
    /// `prefix` goes before the names of functions, globals and arrays.
    pub fn new(language: &'a Language, module: &'a Module, ranges: &'a Ranges, prefix: &str) -> Self {
        let references = References::of(module);
        let table = |(index, signature): (usize, Signature)| {
            let (first, functions) = (references.run(&signature).start, references.targets(&signature));
            Table {
                name: format!("kir_functions_{index}").into(),
                signature,
                first,
                functions: functions.into(),
            }
        };
        let tables = called_signatures(module).into_iter().enumerate().map(table).collect();
        let prelude = (language.prelude)(module.entry.is_none());
        let names = Names::new(module, language.syntax.owner, prefix, prelude.names());
        let (floats, aliases) =
            (Floats::of(module), language.syntax.alias.map(|_| Aliases::of(module)).unwrap_or_default());
        Self {
            language,
            module,
            prelude,
            names,
            tables,
            keeps_lines: false,
            fence: None,
            ranges,
            floats,
            aliases,
            references,
            calls: OnceCell::new(),
        }
    }

    /// A constant of any type.
    pub fn constant(&self, value: Const) -> String {
        let number = |number: u32| (self.language.constant)(Const::int_of(Type::I32, number.into()));
        match value.as_func() {
            Some(id) => {
                let (number, name) = (number(self.references.number(value)), &self.names.functions[id]);
                self.language.syntax.reference.replace("$a", &number).replace("$b", name)
            }
            None if value.ty() == Type::Func => number(0),
            None => (self.language.constant)(value),
        }
    }

    /// Whether the function can call itself, directly or not.
    pub fn is_recursive(&self, id: FuncId) -> bool {
        self.calls.get_or_init(|| CallGraph::of(self.module)).is_recursive(id)
    }

    pub fn string(&self, bytes: &[u8]) -> String {
        (self.language.string)(bytes)
    }

    /// The routine of the prelude that stands for an extern `system.NAME`, of which host calls are made.
    pub fn system_routine(&self, id: ExternId) -> Option<String> {
        let name = self.module.externs[id].name.strip_prefix("system.")?;
        Some(format!("{}system_{name}", self.language.syntax.routine_prefix))
    }

    pub fn array(&self, id: ArrayId) -> NamedArray<'_> {
        NamedArray { name: &self.names.arrays[id], item: &self.module.arrays[id] }
    }

    pub(super) fn table(&self, signature: &Signature) -> &Table {
        &self.tables[self.tables.partition_point(|table| table.signature < *signature)]
    }
}

fn called_signatures(module: &Module) -> BTreeSet<Signature> {
    let mut signatures = BTreeSet::new();
    for function in &module.functions {
        for block in &function.blocks {
            let calls = block.insts.iter().filter_map(|inst| Some((inst.kind.as_call()?, false)));
            let calls = calls.chain(block.terminator.as_tail_call().map(|call| (call, true)));
            for (call, is_tail_call) in calls.filter(|(call, _)| call.callee == Callee::Indirect) {
                signatures.insert(function.signature_of(call, is_tail_call));
            }
        }
    }
    signatures
}
