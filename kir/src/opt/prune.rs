//! Removes the functions that no root can reach, and the externs, globals and arrays that the rest
//! do not mention. Imports and exported arrays stay, so that a library has the same interface at every level.

use index_vec::{Idx, index_vec};

use crate::ir::{IndexVec, Item, ItemMut, Mentions};
use crate::ssa::Module;

/// The new index of each item that stays.
struct Kept<I: Idx>(IndexVec<I, Option<I>>);

impl<I: Idx> Kept<I> {
    fn none_of<T>(items: &IndexVec<I, T>) -> Self {
        Self(index_vec![None; items.len()])
    }

    /// Gives whether the item is new. Its index is provisional until [`Self::renumber`].
    fn keep(&mut self, id: I) -> bool {
        self.0[id].replace(id).is_none()
    }

    /// Gives whether anything goes.
    fn renumber(&mut self) -> bool {
        self.0.iter_mut().flatten().enumerate().for_each(|(index, id)| *id = I::from_usize(index));
        self.0.contains(&None)
    }

    fn update(&self, id: &mut I) {
        *id = self.0[*id].expect("what is mentioned stays");
    }

    fn filter<T>(&self, items: &mut IndexVec<I, T>) {
        let mut kept = self.0.iter();
        items.retain(|_| kept.next().is_some_and(Option::is_some));
    }
}

pub(super) fn run(module: &mut Module) -> bool {
    let (mut functions, mut externs) = (Kept::none_of(&module.functions), Kept::none_of(&module.externs));
    let (mut globals, mut arrays) = (Kept::none_of(&module.globals), Kept::none_of(&module.arrays));
    let mut pending: Vec<Item> = module.roots().into_iter().map(Item::Func).collect();
    pending
        .extend(module.externs.indices().filter(|&id| module.externs[id].import.is_some()).map(Item::Extern));
    pending.extend(
        module.arrays.indices().filter(|&id| module.arrays[id].declared.export.is_some()).map(Item::Array),
    );
    while let Some(item) = pending.pop() {
        let meet = &mut |item| pending.push(item);
        match item {
            Item::Func(id) if functions.keep(id) => module.functions[id].for_each_item(meet),
            Item::Global(id) if globals.keep(id) => module.globals[id].declared.initial.for_each_item(meet),
            Item::Array(id) if arrays.keep(id) => module.arrays[id].declared.for_each_item(meet),
            Item::Extern(id) => _ = externs.keep(id),
            Item::Func(_) | Item::Global(_) | Item::Array(_) => {}
        }
    }
    if !(functions.renumber() | externs.renumber() | globals.renumber() | arrays.renumber()) {
        return false;
    }

    functions.filter(&mut module.functions);
    externs.filter(&mut module.externs);
    globals.filter(&mut module.globals);
    arrays.filter(&mut module.arrays);
    module.entry.iter_mut().for_each(|entry| functions.update(entry));
    let update = &mut |item: ItemMut| match item {
        ItemMut::Func(id) => functions.update(id),
        ItemMut::Extern(id) => externs.update(id),
        ItemMut::Global(id) => globals.update(id),
        ItemMut::Array(id) => arrays.update(id),
    };
    module.functions.iter_mut().for_each(|function| function.for_each_item_mut(update));
    module.globals.iter_mut().for_each(|global| global.declared.initial.for_each_item_mut(update));
    module.arrays.iter_mut().for_each(|array| array.declared.for_each_item_mut(update));
    true
}
