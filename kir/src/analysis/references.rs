//! Numbers for function references, by which a target can keep one as a small integer.
//!
//! `null` is 0, and the functions of one signature have consecutive numbers. So the whole check of an
//! indirect call is one unsigned comparison, and then the number indexes a table.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::ir::*;

pub struct References {
    /// The function with the number `n` is at `n - 1`.
    pub table: Vec<FuncId>,
    numbers: IndexVec<FuncId, u32>,
    runs: FxHashMap<Signature, Range<u32>>,
}

impl References {
    pub fn of(module: &Module) -> Self {
        let mut table = referenced(module);
        table.sort_by_cached_key(|&id| module.functions[id].signature());
        let (mut numbers, mut runs) = (index_vec![0; module.functions.len()], FxHashMap::default());
        for (number, &id) in (1..).zip(&table) {
            numbers[id] = number;
            runs.entry(module.functions[id].signature()).or_insert(number..number).end += 1;
        }
        Self { table, numbers, runs }
    }

    /// The number of a `func` constant of the module.
    pub fn number(&self, reference: Const) -> u32 {
        reference.as_func().map_or(0, |id| self.numbers[id])
    }

    /// The numbers that a call with this signature accepts. There may be none.
    pub fn run(&self, signature: &Signature) -> Range<u32> {
        self.runs.get(signature).cloned().unwrap_or(1..1)
    }

    /// The functions of [`Self::run`], in order.
    pub fn targets(&self, signature: &Signature) -> &[FuncId] {
        let run = self.run(signature);
        &self.table[run.start as usize - 1..run.end as usize - 1]
    }
}

/// The functions that a constant anywhere in the module refers to, in order.
pub fn referenced(module: &Module) -> Vec<FuncId> {
    let mut in_code = Vec::new();
    for function in &module.functions {
        function.for_each_operand(|operand| {
            if let Some(id) = operand.as_const().and_then(Const::as_func) {
                in_code.push(id)
            }
        });
    }
    referenced_among(module.globals.iter(), module.arrays.iter(), in_code)
}

/// [`referenced`], for functions in any form: `found` has those that the code refers to.
pub(crate) fn referenced_among<'m>(
    globals: impl Iterator<Item = &'m Global>,
    arrays: impl Iterator<Item = &'m Array>,
    mut found: Vec<FuncId>,
) -> Vec<FuncId> {
    let tables = arrays.filter(|array| array.element == Element::Func).flat_map(Array::initial_values);
    found.extend(globals.map(|global| global.initial).chain(tables).filter_map(Const::as_func));
    found.sort_unstable();
    found.dedup();
    found
}
