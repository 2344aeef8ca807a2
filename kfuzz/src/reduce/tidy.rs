//! Removes from a module what nothing refers to. No program can tell the difference.

use index_vec::{Idx, index_vec};
use kir::analysis::Cfg;
use kir::ir::*;

pub fn tidy(module: &mut Module) {
    module.functions.iter_mut().for_each(drop_unreachable_blocks);
    let mut functions = index_vec![false; module.functions.len()];
    let mut externs = index_vec![false; module.externs.len()];
    let mut globals = index_vec![false; module.globals.len()];
    let mut arrays = index_vec![false; module.arrays.len()];
    module.for_each_reachable(|item| match item {
        Item::Func(id) => functions[id] = true,
        Item::Extern(id) => externs[id] = true,
        Item::Global(id) => globals[id] = true,
        Item::Array(id) => arrays[id] = true,
    });
    let functions = retain(&mut module.functions, &functions);
    let externs = retain(&mut module.externs, &externs);
    let globals = retain(&mut module.globals, &globals);
    let arrays = retain(&mut module.arrays, &arrays);
    let renumber = &mut |item: ItemMut| match item {
        ItemMut::Func(id) => *id = functions[*id],
        ItemMut::Extern(id) => *id = externs[*id],
        ItemMut::Global(id) => *id = globals[*id],
        ItemMut::Array(id) => *id = arrays[*id],
    };
    module.entry = module.entry.map(|entry| functions[entry]);
    module.functions.iter_mut().for_each(|function| function.for_each_item_mut(renumber));
    module.globals.iter_mut().for_each(|global| global.initial.for_each_item_mut(renumber));
    module.arrays.iter_mut().for_each(|array| array.for_each_item_mut(renumber));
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
