//! Visits every reference to an item, a register or a function, for edits that renumber or change them.

use kir::ir::*;

pub use kir::ir::ItemMut as Item;

pub fn for_each_item(function: &mut Function, mut visit: impl FnMut(Item)) {
    function.for_each_item_mut(&mut visit);
}

/// Reads `read(reg)` wherever the function reads `reg`, and writes `write(reg)` likewise.
pub fn substitute(function: &mut Function, read: impl Fn(Reg) -> Operand, write: impl Fn(Reg) -> Reg) {
    for block in &mut function.blocks {
        block.insts.iter_mut().for_each(|inst| inst.kind = inst.kind.map(&read, &write));
        for operand in block.terminator.operands_mut() {
            *operand = operand.as_reg().map_or(*operand, &read);
        }
    }
}

/// Visits the result and the arguments of every call of `id`.
pub fn for_each_call(module: &mut Module, id: FuncId, visit: impl FnMut(&mut Call)) {
    let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    blocks.flat_map(Block::calls_mut).filter(|call| call.callee == Callee::Func(id)).for_each(visit);
}
