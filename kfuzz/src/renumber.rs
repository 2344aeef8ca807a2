//! Visits every reference from a function to an item of its module.

use kir::ir::*;

pub enum Item<'a> {
    Func(&'a mut FuncId),
    Extern(&'a mut ExternId),
    Global(&'a mut GlobalId),
    Array(&'a mut ArrayId),
}

pub fn for_each_item(function: &mut Function, mut visit: impl FnMut(Item)) {
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        match &mut inst.kind {
            InstKind::Call { callee: Callee::Func(id), .. } => visit(Item::Func(id)),
            InstKind::Call { callee: Callee::Extern(id), .. } => visit(Item::Extern(id)),
            InstKind::Load { array, .. } | InstKind::Store { array, .. } => visit(Item::Array(array)),
            InstKind::LoadGlobal { global, .. } | InstKind::StoreGlobal { global, .. } => {
                visit(Item::Global(global))
            }
            _ => {}
        }
    }
}
