//! Lua's names for KIR's. Each ends in a number, so no two meet and none is a keyword or the prelude's.

use std::cmp::Reverse;

use kir::ir::*;
use rustc_hash::FxHashMap;

use crate::expressions::{Body, MAX_SHARED_SLOTS, Slot};

/// What the prelude leaves of the main chunk's 200 locals.
const MAX_LOCAL_ITEMS: usize = 160;

/// A call's table of the slots that are not locals.
pub const SPILLED: &str = "spilled";

fn numbered(name: &str, kind: &str, number: usize) -> String {
    format!("{}_{kind}{number}", if name.is_empty() { "t" } else { name }).replace('.', "_")
}

/// Something that the module declares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    Callee(Callee),
    Global(GlobalId),
    Array(ArrayId),
}

impl Item {
    pub fn name(self, module: &Module) -> String {
        match self {
            Item::Callee(Callee::Func(id)) => numbered(&module.functions[id].name, "f", id.index()),
            Item::Callee(Callee::Extern(id)) => numbered(&module.externs[id].name, "e", id.index()),
            Item::Global(id) => numbered(&module.globals[id].name, "g", id.index()),
            Item::Array(id) => numbered(&module.arrays[id].name, "a", id.index()),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    /// The items to declare `local`: as many as fit, and those named most often. The others are
    /// written the same way, and so are Lua globals, which are slower but have no limit.
    pub fn locals(module: &Module) -> Vec<Item> {
        let mut mentions = FxHashMap::<Item, usize>::default();
        for inst in module.functions.iter().flat_map(Function::insts) {
            let item = match inst.kind {
                InstKind::Call(ref call) => Item::Callee(call.callee),
                InstKind::LoadGlobal { global, .. } | InstKind::StoreGlobal { global, .. } => {
                    Item::Global(global)
                }
                InstKind::Load { array, .. } | InstKind::Store { array, .. } => Item::Array(array),
                _ => continue,
            };
            *mentions.entry(item).or_default() += 1;
        }
        let callees =
            module.externs.indices().map(Callee::Extern).chain(module.functions.indices().map(Callee::Func));
        let data = module.arrays.indices().map(Item::Array).chain(module.globals.indices().map(Item::Global));
        let mut items: Vec<_> = data.chain(callees.map(Item::Callee)).collect();
        items.sort_by_key(|item| Reverse(mentions.get(item)));
        items.truncate(MAX_LOCAL_ITEMS);
        items
    }
}

/// How many of a function's slots can be locals.
pub fn max_locals(function: &Function) -> usize {
    function.param_count + MAX_SHARED_SLOTS
}

pub fn slot(body: &Body, slot: Slot) -> String {
    match slot.index().checked_sub(max_locals(body.function)) {
        Some(index) => format!("{SPILLED}[{}]", index + 1),
        None => numbered(
            body.slots.all[slot].owner.map_or("", |reg| &body.function.regs[reg].name),
            "",
            slot.index(),
        ),
    }
}

pub fn label(function: &Function, block: BlockId) -> String {
    numbered(&function.blocks[block].label, "", block.index())
}
