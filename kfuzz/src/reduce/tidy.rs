//! Removes from a module what nothing refers to. No program can tell the difference.

use index_vec::{Idx, index_vec};
use kir::analysis::Cfg;
use kir::ir::*;

use crate::renumber::{Item, for_each_item};

pub fn tidy(module: &mut Module) {
    module.functions.iter_mut().for_each(drop_unreachable_blocks);
    let reachable = module.reachable_functions();
    let functions = retain(&mut module.functions, &reachable);
    module.entry = module.entry.map(|entry| functions[entry]);

    let mut externs = index_vec![false; module.externs.len()];
    let mut globals = index_vec![false; module.globals.len()];
    let mut arrays = index_vec![false; module.arrays.len()];
    for function in &mut module.functions {
        for_each_item(function, |item| match item {
            Item::Func(id) => *id = functions[*id],
            Item::Extern(id) => externs[*id] = true,
            Item::Global(id) => globals[*id] = true,
            Item::Array(id) => arrays[*id] = true,
        });
    }
    let externs = retain(&mut module.externs, &externs);
    let globals = retain(&mut module.globals, &globals);
    let arrays = retain(&mut module.arrays, &arrays);
    for function in &mut module.functions {
        for_each_item(function, |item| match item {
            Item::Func(_) => {}
            Item::Extern(id) => *id = externs[*id],
            Item::Global(id) => *id = globals[*id],
            Item::Array(id) => *id = arrays[*id],
        });
    }
}

fn drop_unreachable_blocks(function: &mut Function) {
    let mut reached = index_vec![false; function.blocks.len()];
    Cfg::of(function).rpo().iter().for_each(|&block| reached[block] = true);
    let moved = retain(&mut function.blocks, &reached);
    for block in &mut function.blocks {
        block.terminator.for_each_successor_mut(|target| *target = moved[*target]);
    }
}

/// Keeps the items that are marked, and gives where each of them is now.
fn retain<I: Idx, T>(items: &mut IndexVec<I, T>, marked: &IndexVec<I, bool>) -> IndexVec<I, I> {
    let mut places = IndexVec::new();
    for (item, &is_kept) in std::mem::take(items).into_iter().zip(marked) {
        places.push(if is_kept { items.push(item) } else { items.next_idx() });
    }
    places
}
