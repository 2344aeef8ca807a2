//! Moves a computation down into the side of a branch that holds all of its uses.
//!
//! An operator of the program's own, such as `|`, gets both operands evaluated. Once it is inlined,
//! this makes it short-circuit where that cannot be seen. Nothing moves into a loop, or out of one but to a trap.

use super::effects::{Effects, Facts};
use crate::ir::{BlockId, IndexVec};
use crate::ssa::{Function, Inst, Terminator, Value};

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if function.blocks.len() < 3 {
        return false;
    }
    let flow = function.flow();
    let (cfg, dominators, loops) = (&flow.cfg, flow.dominators(), flow.loops());
    if !loops.is_reducible() {
        return false;
    }
    // A block that dominates all the uses met so far. The entry stands for any that is hard to find.
    let mut needed_in: IndexVec<Value, Option<BlockId>> = function.value_table(None);
    let note_use = |needed_in: &mut Option<BlockId>, user| {
        *needed_in = Some(match *needed_in {
            Some(other) if dominators.dominates(other, user) => other,
            Some(other) if !dominators.dominates(user, other) => BlockId::ENTRY,
            _ => user,
        })
    };
    let traps: IndexVec<BlockId, _> =
        function.blocks.iter().map(|block| matches!(block.terminator, Terminator::Trap(_))).collect();
    let mut sunk: Vec<(BlockId, Inst)> = Vec::new();
    // Backwards, so that the operands of what has moved can follow it.
    for (id, block) in function.blocks.iter_mut_enumerated().rev() {
        block.terminator.for_each_use(|value| note_use(&mut needed_in[value], id));
        let mut leaving = Vec::new();
        for (index, inst) in block.insts.iter().enumerate().rev() {
            let target = inst.kind.sole_dst().and_then(|dst| needed_in[dst]).filter(|&target| {
                target > id
                    && cfg.preds(target).len() == 1
                    && (loops.innermost(target) == loops.innermost(id) || traps[target])
                    && facts.effects(&inst.kind) == Effects::NONE
            });
            inst.kind.for_each_use(|value| note_use(&mut needed_in[value], target.unwrap_or(id)));
            if let Some(target) = target {
                sunk.push((target, inst.clone()));
                leaving.push(index);
            }
        }
        if !leaving.is_empty() {
            let mut indices = 0..;
            block.insts.retain(|_| {
                let index = indices.next();
                leaving.pop_if(|next| Some(*next) == index).is_none()
            });
        }
    }
    sunk.reverse();
    sunk.sort_by_key(|&(target, _)| target);
    for arrivals in sunk.chunk_by(|a, b| a.0 == b.0) {
        function.blocks[arrivals[0].0].insts.splice(..0, arrivals.iter().map(|(_, inst)| inst.clone()));
    }
    !sunk.is_empty()
}
