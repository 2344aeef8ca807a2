//! Deals out a large program's items, for a language that limits how much one class may declare and mention.

use kir::ir::*;
use rustc_hash::FxHashSet;

use super::declarations::Piece;

/// Runs of `pieces`, each of which ends once it is past either limit. A *constant* is an entry as the JVM counts
/// them, and a *field* any piece but a function.
pub fn groups(
    module: &Module,
    pieces: Vec<Piece>,
    max_constants: usize,
    max_fields: usize,
) -> Vec<Vec<Piece>> {
    // The ways out of a library are in the first group.
    let (mut groups, mut load) =
        (vec![Vec::new()], Load { constants: 8 * module.imports().count(), ..Load::default() });
    for piece in pieces {
        if load.constants > max_constants || load.fields > max_fields {
            groups.push(Vec::new());
            load = Load::default();
        }
        load.add(module, piece.item());
        groups.last_mut().expect("there is a group").push(piece);
    }
    groups
}

/// What a group needs so far, counted generously.
#[derive(Default)]
struct Load {
    fields: usize,
    constants: usize,
    items: FxHashSet<Item>,
    numbers: FxHashSet<u64>,
}

impl Load {
    fn name(&mut self, item: Item) {
        self.constants += 4 * usize::from(self.items.insert(item));
    }

    fn add(&mut self, module: &Module, item: Item) {
        self.name(item);
        let Item::Func(id) = item else {
            return (self.fields, self.constants) = (self.fields + 1, self.constants + 4);
        };
        let function = &module.functions[id];
        function.for_each_item(&mut |item| self.name(item));
        function.for_each_operand(|operand| {
            let key = operand.as_const().map(|value| value.bits().rotate_left(2) ^ value.ty() as u64);
            self.constants += 2 * usize::from(key.is_some_and(|key| self.numbers.insert(key)));
        });
        for block in &function.blocks {
            self.constants +=
                if let Terminator::Trap(trap) = &block.terminator { 2 + trap.reason.len() / 1000 } else { 0 };
            for inst in &block.insts {
                self.constants += match &inst.kind {
                    InstKind::PutC { .. } => 1,
                    InstKind::LoadBytes { offset, .. } => usize::from(*offset > 30_000),
                    InstKind::StoreBytes(store) => usize::from(store.offset > 30_000),
                    InstKind::Call(call) if call.dsts.len() > 1 => 4 * call.dsts.len(),
                    _ => 0,
                };
            }
        }
    }
}
