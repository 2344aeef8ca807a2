//! Value numbering over the dominator tree: an instruction that repeats one which dominates it gives
//! way to that one's result.
//!
//! That holds for a division and for a call of a pure function too, even one that may not return,
//! since the second is reached only if the first returned.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::effects::Facts;
use crate::analysis::{Dominators, Flow};
use crate::ir::BlockId;
use crate::ssa::{Function, InstKind, Operand, Substitution, Value};

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    let flow = (function.blocks.len() > 1).then(|| function.flow());
    let dominators = flow.as_deref().map(Flow::dominators);
    let mut known: FxHashMap<InstKind, (Value, BlockId)> =
        FxHashMap::with_capacity_and_hasher(function.size(), Default::default());
    let mut substitution = Substitution::default();
    for &id in dominators.map_or(&[BlockId::ENTRY][..], Dominators::preorder) {
        let is_available = |home| dominators.is_none_or(|dominators| dominators.dominates(home, id));
        function.blocks[id].insts.retain(|inst| {
            let Some(dst) = inst.kind.sole_dst().filter(|_| facts.effects(&inst.kind).is_repeatable()) else {
                return true;
            };
            match known.entry(key(&inst.kind, &mut substitution)) {
                Entry::Occupied(entry) if is_available(entry.get().1) => {
                    substitution.replace(dst, entry.get().0.into());
                    false
                }
                // In preorder, a block that does not dominate this one dominates no later one.
                entry => {
                    entry.insert_entry((dst, id));
                    true
                }
            }
        });
    }
    substitution.apply(function)
}

/// The instruction without its result, and with operands that commute in a fixed order.
fn key(inst: &InstKind, substitution: &mut Substitution) -> InstKind {
    let mut key = inst.map(|value| substitution.resolve(value.into()), |_| Value::new(0));
    if let InstKind::Binary { op, lhs: Operand::Reg(lhs), rhs: Operand::Reg(rhs), .. } = &mut key
        && op.is_commutative()
        && lhs > rhs
    {
        std::mem::swap(lhs, rhs);
    }
    key
}
