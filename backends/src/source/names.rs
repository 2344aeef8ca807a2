//! Identifiers that clash with nothing. Every name at file scope has a prefix, and a variable or a label keeps
//! the source's name where the language lets it.

use index_vec::IndexVec;
use kir::ir::*;
use rustc_hash::FxHashSet;

/// What goes before the name of a function, a global or an array, and before any other that is reserved.
pub const PREFIX: &str = "k_";

/// Java limits the length of a name.
const MAX_CHARACTERS: usize = 1000;

pub struct Names {
    pub functions: IndexVec<FuncId, Name>,
    pub externs: IndexVec<ExternId, Name>,
    pub globals: IndexVec<GlobalId, Name>,
    pub arrays: IndexVec<ArrayId, Name>,
    /// With the prelude's.
    at_file_scope: FxHashSet<Name>,
}

fn plain(name: &str) -> String {
    name[..name.len().min(MAX_CHARACTERS)].replace('.', "_")
}

impl Names {
    pub(super) fn new<'p>(
        module: &Module,
        owner: &str,
        prefix: &str,
        prelude: impl Iterator<Item = &'p str>,
    ) -> Self {
        let mut uniquer = Uniquer::new('_');
        // In C, a static function would take the calls of an extern or an export that has its symbol.
        let exports = module.functions.iter().filter_map(Function::c_symbol);
        for symbol in exports.chain(module.externs.iter().map(|item| &item.name)) {
            uniquer.claim(symbol);
        }
        let mut at_file_scope: FxHashSet<_> = prelude.map(Name::new).collect();
        let mut claim = |prefix: &str, name: &str| {
            let name = uniquer.claim(&format!("{prefix}{}", plain(name)));
            at_file_scope.insert(name.clone());
            name
        };
        let owned = [owner, prefix].concat();
        Self {
            functions: module.functions.iter().map(|item| claim(prefix, &item.name)).collect(),
            globals: module.globals.iter().map(|item| claim(&owned, &item.name)).collect(),
            arrays: module.arrays.iter().map(|item| claim(&owned, &item.name)).collect(),
            externs: module.externs.iter().map(|item| claim("c_", &item.name)).collect(),
            at_file_scope,
        }
    }

    /// Those of the module's items.
    pub fn items(&self) -> impl Iterator<Item = &Name> {
        self.arrays.iter().chain(&self.globals).chain(&self.externs).chain(&self.functions)
    }

    pub fn of(&self, item: Item) -> &str {
        match item {
            Item::Func(id) => &self.functions[id],
            Item::Extern(id) => &self.externs[id],
            Item::Global(id) => &self.globals[id],
            Item::Array(id) => &self.arrays[id],
        }
    }

    pub fn of_mut(&mut self, item: Item) -> &mut Name {
        match item {
            Item::Func(id) => &mut self.functions[id],
            Item::Extern(id) => &mut self.externs[id],
            Item::Global(id) => &mut self.globals[id],
            Item::Array(id) => &mut self.arrays[id],
        }
    }

    /// A name for a variable or a label, which hides none that a function's body needs.
    pub(super) fn local(&self, uniquer: &mut Uniquer, wanted: &str, is_reserved: fn(&str) -> bool) -> Name {
        let mut wanted = plain(wanted);
        if is_reserved(&wanted) || wanted.starts_with('_') || wanted.starts_with("kir_") {
            wanted.insert_str(0, PREFIX);
        }
        let mut candidates = std::iter::repeat_with(|| uniquer.claim(&wanted));
        candidates.find(|name| !self.at_file_scope.contains(name)).expect("there is no last name")
    }
}
