//! The pass `schedule`, which has nothing to do with a machine's scheduler.
//!
//! It orders instructions so that leaving SSA, and the backends, need fewer of them.
//!
//! A branch gets its own copy of its comparison just before it, where every backend fuses the two.
//! And the new value of a loop's variable is computed after the last use of the old one, so that both
//! fit in one register. If that use is the loop's test, the update moves onto the edge.
//!
//! ```text
//! loop(%i: f64):                        loop(%i: f64):
//!   %more = fult %i, %n                   %more = fult %i, %n
//!   %next = fadd %i, 1.0           =>     branch %more, step, done
//!   branch %more, loop(%next), done     step:
//!                                         %next = fadd %i, 1.0
//!                                         jump loop(%next)
//! ```

use super::effects::Facts;
use crate::ir::BlockId;
use crate::ssa::{Block, Edge, Function, Inst, InstKind, Operand, Terminator, Value};

/// Each update that is looked at costs a walk of its block.
const MAX_UPDATES: usize = 16;

pub(super) fn run(function: &mut Function, _: &Facts) -> bool {
    if function.blocks.len() == 1 {
        return false;
    }
    let mut changed = copy_comparisons(function);
    let mut use_counts = function.value_table(0u32);
    function.blocks.iter().for_each(|block| block.for_each_use(|value| use_counts[value] += 1));
    let block_count = function.blocks.len();
    for id in function.blocks.indices() {
        let edges = function.blocks[id].terminator.edges();
        let Some(back) = edges.iter().position(|edge| edge.target <= id).filter(|_| edges.len() <= 2) else {
            continue;
        };
        let updates = function.blocks[edges[back].target].params.iter().zip(&edges[back].args);
        let updates: Vec<_> =
            updates.filter_map(|(&old, new)| Some((old, new.as_reg()?))).take(MAX_UPDATES).collect();
        let block = &mut function.blocks[id];
        let mut on_edge = Vec::new();
        for (old, new) in updates {
            changed |= delay(block, old, new, (use_counts[new] == 1).then_some(&mut on_edge));
        }
        if !on_edge.is_empty() {
            split_edge(function, id, back, on_edge);
        }
    }
    if function.blocks.len() > block_count {
        function.reorder();
    }
    changed
}

/// The originals are left for `dce`.
fn copy_comparisons(function: &mut Function) -> bool {
    let mut comparisons = function.value_table(None);
    for inst in function.insts() {
        if let InstKind::Binary { op, dst, .. } = inst.kind {
            comparisons[dst] = op.is_comparison().then_some(inst);
        }
    }
    let distant = |(id, block): (BlockId, &Block)| match block.terminator {
        Terminator::Branch { cond: Operand::Reg(cond), .. } if !ends_with(block, cond) => {
            Some((id, cond, comparisons[cond]?.clone()))
        }
        _ => None,
    };
    let copies: Vec<_> = function.blocks.iter_enumerated().filter_map(distant).collect();
    for (id, original, inst) in &copies {
        let copy = function.add_value_like(*original);
        let block = &mut function.blocks[*id];
        block.insts.push(Inst { kind: inst.kind.map(Operand::Reg, |_| copy), loc: inst.loc });
        if let Terminator::Branch { cond, .. } = &mut block.terminator {
            *cond = copy.into();
        }
    }
    !copies.is_empty()
}

fn ends_with(block: &Block, value: Value) -> bool {
    block.insts.last().is_some_and(|inst| inst.kind.sole_dst() == Some(value))
}

fn reads(inst: &Inst, value: Value) -> bool {
    let mut found = false;
    inst.kind.for_each_use(|used| found |= used == value);
    found
}

/// Moves the definition of `new` past the last use of `old` in the block, if nothing needs it sooner.
/// `on_edge` is there if only the back edge uses `new`.
fn delay(block: &mut Block, old: Value, new: Value, on_edge: Option<&mut Vec<Inst>>) -> bool {
    let Some(defined) = block.insts.iter().rposition(|inst| inst.kind.sole_dst() == Some(new)) else {
        return false;
    };
    let Some(last_use) = block.insts.iter().rposition(|inst| reads(inst, old)) else { return false };
    if last_use <= defined
        || !block.insts[defined].kind.is_pure()
        || block.insts[defined..=last_use].iter().any(|inst| reads(inst, new))
    {
        return false;
    }
    let is_test = block.terminator.tested().is_some() && last_use + 1 == block.insts.len();
    match on_edge {
        _ if !is_test => block.insts[defined..=last_use].rotate_left(1),
        Some(on_edge) => on_edge.push(block.insts.remove(defined)),
        None => return false,
    }
    true
}

fn split_edge(function: &mut Function, from: BlockId, index: usize, insts: Vec<Inst>) {
    let step = function.blocks.next_idx();
    let block = &mut function.blocks[from];
    let terminator =
        Terminator::Jump(std::mem::replace(&mut block.terminator.edges_mut()[index], Edge::to(step)));
    let terminator_loc = block.terminator_loc;
    function.blocks.push(Block { insts, terminator, terminator_loc, ..Block::new("step") });
}
