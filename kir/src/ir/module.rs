//! Modules: functions, externs, globals and arrays, which share one namespace.

use index_vec::{IndexVec, index_vec};

use super::call::Callee;
use super::data::{Array, Global};
use super::function::Function;
use super::host::HostCall;
use super::ids::{ArrayId, ExternId, FuncId, GlobalId, Item};
use super::interface::{Export, INITIALISER, Import};
use super::mentions::Mentions;
use super::names::Name;
use super::source::{Loc, Source};
use super::types::{Param, Signature, Type};
use crate::ops::PORTABLE_EXTERNS;

/// A C function, or an import.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extern {
    pub name: Name,
    pub params: Vec<Param>,
    pub result: Option<Type>,
    pub import: Option<Import>,
    pub loc: Loc,
}

impl Extern {
    /// A function from doubles to a double.
    pub fn of_doubles(name: impl Into<Name>, param_count: usize, loc: Loc) -> Self {
        Self {
            name: name.into(),
            params: vec![Param::Value(Type::F64); param_count],
            result: Some(Type::F64),
            import: None,
            loc,
        }
    }

    /// A `ptr` counts as an `i32`, which is what it is in WebAssembly.
    pub fn signature(&self) -> Signature {
        let params =
            self.params.iter().map(|&param| if let Param::Value(ty) = param { ty } else { Type::I32 });
        Signature { params: params.collect(), results: self.result.into_iter().collect() }
    }

    pub fn is_of_doubles(&self) -> bool {
        self.result == Some(Type::F64) && self.params.iter().all(|&param| param == Param::Value(Type::F64))
    }

    /// Whether a backend supplies it, for the library or for its own runtime. No C function has such a name, and
    /// every target refuses a program that declares one itself.
    pub fn is_from_backend(&self) -> bool {
        self.name.split_once('.').is_some_and(|(family, _)| ["system", "wasi", "wasm"].contains(&family))
    }

    /// Whether every target has it. Any other extern is *foreign*, and may have effects.
    pub fn is_portable(&self) -> bool {
        PORTABLE_EXTERNS.contains(&(self.name.as_str(), self.params.len()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// The files that locations refer to, in the order of their first lines.
    pub sources: Vec<Source>,
    pub externs: IndexVec<ExternId, Extern>,
    pub globals: IndexVec<GlobalId, Global>,
    pub arrays: IndexVec<ArrayId, Array>,
    pub functions: IndexVec<FuncId, Function>,
    /// Takes and returns nothing.
    pub entry: Option<FuncId>,
}

impl Module {
    /// The path of the file that the module was chiefly made from.
    pub fn main_source(&self) -> Option<&str> {
        self.sources.first().filter(|source| source.first_line == 1).map(|source| source.path.as_str())
    }

    /// Which of [`Self::sources`] holds `loc`, and the place as that file counts lines.
    pub fn locate(&self, loc: Loc) -> Option<(usize, Loc)> {
        let index = self.sources.partition_point(|source| source.first_line <= loc.line).checked_sub(1)?;
        Some((index, Loc { line: loc.line - self.sources[index].first_line + 1, ..loc }))
    }

    pub fn item_name(&self, item: Item) -> &str {
        match item {
            Item::Func(id) => &self.functions[id].name,
            Item::Extern(id) => &self.externs[id].name,
            Item::Global(id) => &self.globals[id].name,
            Item::Array(id) => &self.arrays[id].name,
        }
    }

    /// Whether it calls the host's `write`, and so may write to stderr itself.
    pub fn calls_write(&self) -> bool {
        self.functions
            .iter()
            .flat_map(Function::callees)
            .any(|callee| callee == Callee::Host(HostCall::Write))
    }

    /// What a call gives, unless it is indirect: then the call alone says so.
    pub fn callee_results(&self, callee: Callee) -> Option<&[Type]> {
        match callee {
            Callee::Func(id) => Some(&self.functions[id].results),
            Callee::Extern(id) => Some(self.externs[id].result.as_slice()),
            Callee::Host(_) => Some(&[Type::I64]),
            Callee::Indirect => None,
        }
    }

    pub fn has_exports(&self) -> bool {
        self.functions.iter().any(|function| function.export.is_some())
    }

    /// The externs that a library's caller supplies.
    pub fn imports(&self) -> impl Iterator<Item = (ExternId, &Import)> {
        self.externs.iter_enumerated().filter_map(|(id, item)| Some((id, item.import.as_ref()?)))
    }

    /// The function that is to be called when an instance is made.
    pub fn initialiser(&self) -> Option<FuncId> {
        self.functions
            .position(|function| function.export.as_ref().is_some_and(|export| export.name() == INITIALISER))
    }

    /// Whether it has an import or an export that only an instance can have.
    pub fn needs_instances(&self) -> bool {
        self.imports().next().is_some()
            || self.arrays.iter().any(|array| array.export.is_some())
            || self.functions.iter().any(|function| matches!(function.export, Some(Export::Member(_))))
    }

    /// The functions that must stay whether or not they are called: the entry point and the exports.
    /// A module with neither is there to be read, so all of its functions stay.
    pub fn roots(&self) -> Vec<FuncId> {
        roots(&self.functions, self.entry, |function| function.export.is_some())
    }

    /// Visits, once each, the roots and every item that they lead to.
    pub fn for_each_reachable(&self, mut visit: impl FnMut(Item)) {
        let mut reached = [self.functions.len(), self.externs.len(), self.globals.len(), self.arrays.len()]
            .map(|count| vec![false; count]);
        let mut pending: Vec<Item> = self.roots().into_iter().map(Item::Func).collect();
        while let Some(item) = pending.pop() {
            let (kind, index) = match item {
                Item::Func(id) => (0, id.index()),
                Item::Extern(id) => (1, id.index()),
                Item::Global(id) => (2, id.index()),
                Item::Array(id) => (3, id.index()),
            };
            if std::mem::replace(&mut reached[kind][index], true) {
                continue;
            }
            visit(item);
            let meet = &mut |item| pending.push(item);
            match item {
                Item::Func(id) => self.functions[id].for_each_item(meet),
                Item::Global(id) => self.globals[id].initial.for_each_item(meet),
                Item::Array(id) => self.arrays[id].for_each_item(meet),
                Item::Extern(_) => {}
            }
        }
    }

    /// Which functions the roots can call or refer to, directly or not.
    pub fn reachable_functions(&self) -> IndexVec<FuncId, bool> {
        let mut reached = index_vec![false; self.functions.len()];
        self.for_each_reachable(|item| {
            if let Item::Func(id) = item {
                reached[id] = true;
            }
        });
        reached
    }

    /// The externs that a reachable function calls, in the order of declaration.
    pub fn reachable_externs(&self) -> Vec<ExternId> {
        let mut called = Vec::new();
        if !self.externs.is_empty() {
            self.for_each_reachable(|item| {
                if let Item::Extern(id) = item {
                    called.push(id);
                }
            });
        }
        called.sort_unstable();
        called
    }
}

/// [`Module::roots`], for functions in any form.
pub(crate) fn roots<F>(
    functions: &IndexVec<FuncId, F>,
    entry: Option<FuncId>,
    is_exported: fn(&F) -> bool,
) -> Vec<FuncId> {
    let is_root = |&id: &FuncId| entry == Some(id) || is_exported(&functions[id]);
    let roots: Vec<_> = functions.indices().filter(is_root).collect();
    if roots.is_empty() { functions.indices().collect() } else { roots }
}
