//! The globals of a module. Those of one name and rank are the same one, however often it is declared.

use compact_str::CompactString;
use kir::builder::{Builder, Global, Type, Value};
use rustc_hash::FxHashMap;

use crate::kaleidoscope::ast::{Ast, ExprId, Rank};
use crate::kaleidoscope::symbols::Symbol;

struct Entry {
    first_binding: ExprId,
    /// The value that it can have from the start, since nothing can see it before its only `var`.
    constant: Option<f64>,
    /// Empty until it is declared in the module.
    parts: Vec<Global>,
}

pub(super) struct Globals {
    entries: FxHashMap<(Symbol, Rank), Entry>,
    /// Those that are arrays, in order.
    pub arrays: Vec<(Symbol, Rank)>,
}

impl Globals {
    /// A session may declare any global again, so there all start as zeros.
    pub fn new(ast: &Ast, is_session: bool) -> Self {
        let (mut entries, mut arrays) = (FxHashMap::<_, Entry>::default(), Vec::new());
        for binding in ast.globals() {
            let ((name, value), rank) = (ast.binding(binding), ast.ranks[binding]);
            entries.entry((name, rank)).and_modify(|entry| entry.constant = None).or_insert_with(|| {
                arrays.extend((rank > 0).then_some((name, rank)));
                let constant = value.map_or(Some(0.0), |value| ast.constant(value)).filter(|_| !is_session);
                Entry { first_binding: binding, constant, parts: Vec::new() }
            });
        }
        Self { entries, arrays }
    }

    pub fn constant(&self, name: Symbol, rank: Rank) -> Option<f64> {
        self.entries[&(name, rank)].constant
    }

    pub fn first_binding(&self, name: Symbol, rank: Rank) -> ExprId {
        self.entries[&(name, rank)].first_binding
    }

    pub fn parts(&self, name: Symbol, rank: Rank) -> &[Global] {
        &self.entries[&(name, rank)].parts
    }

    pub fn declare(
        &mut self,
        module: &mut Builder,
        name: Symbol,
        rank: Rank,
        parts: impl Iterator<Item = (CompactString, Type)>,
    ) {
        let entry = self.entries.get_mut(&(name, rank)).expect("the checker has found the global");
        let initial = if rank == 0 { Value::f64(entry.constant.unwrap_or(0.0)) } else { Value::i64(0) };
        entry.parts = parts.map(|(name, _)| module.global(&name, initial)).collect();
    }
}
