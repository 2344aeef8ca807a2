//! Moves a test ahead of the branches whose result only one of its sides needs.
//!
//! An operator of the program's own gets both operands evaluated. `sink` makes it short-circuit where
//! the right operand is plain arithmetic, and this where it has branches, as in `a | (b & c)`. Those
//! branches then lead straight to the test of their result, which `thread` can bypass.
//!
//! ```text
//! head:                                   head:
//!   branch %b, join(%c), join(0)            branch %a, yes, head.1
//! join(%both: i64):                 =>    head.1:
//!   branch %a, yes, right                   branch %b, join(%c), join(0)
//! right:                                  join(%both: i64):
//!   branch %both, yes, no                   jump right
//! ```

use smallvec::{SmallVec, smallvec};

use super::effects::{Effects, Facts};
use crate::analysis::{Cfg, Lists};
use crate::ir::{BlockId, IndexVec};
use crate::ssa::{Block, Edge, Function, Operand, Terminator, Value};

const MAX_BLOCKS: usize = 16;
/// Each argument is looked for among all that its block defines.
const MAX_ARGS: usize = 32;

/// A join, and the blocks from its immediate dominator on that lead to it.
type Region = SmallVec<[BlockId; MAX_BLOCKS]>;

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    let is_early = |id: BlockId| {
        id != BlockId::ENTRY
            && tests_what_came_before(&function.blocks[id])
            && (0..2).any(|side| leads_to_second_test(function, id, side))
    };
    let joins: Vec<BlockId> = function.blocks.indices().filter(|&id| is_early(id)).collect();
    if joins.is_empty() {
        return false;
    }
    let flow = function.flow();
    let (cfg, dominators) = (&flow.cfg, flow.dominators());
    let mut users = None;
    // The analyses hold for a region as long as none of its blocks has changed.
    let mut is_changed = function.block_table(false);
    for join in joins {
        let Some(head) = dominators.idom(join) else { continue };
        let Some(region) = idle_region(function, facts, cfg, &is_changed, head, join) else { continue };
        // Worked out before the first change, since most functions have no such region.
        let users = users.get_or_insert_with(|| users_elsewhere(function));
        let can_skip = |side: usize| {
            let needy = function.blocks[join].terminator.edges()[1 - side].target;
            leads_to_second_test(function, join, side)
                && users[join]
                    .iter()
                    .all(|&user| cfg.preds(needy).len() == 1 && dominators.dominates(needy, user))
        };
        if let Some(side) = (0..2).find(|&side| can_skip(side)) {
            hoist_test(function, head, join, side);
            region.into_iter().for_each(|id| is_changed[id] = true);
        }
    }
    let changed = is_changed.contains(&true);
    if changed {
        function.reorder();
    }
    changed
}

fn defines(block: &Block, operand: Operand) -> bool {
    block.definitions().any(|value| operand == value.into())
}

/// The place in its block of the instruction that computes `value`.
fn place_of(block: &Block, value: Value) -> Option<usize> {
    block.insts.iter().rposition(|inst| inst.kind.dsts().contains(&value))
}

/// Whether the block takes parameters, and then branches on something that needs none of its values.
fn tests_what_came_before(block: &Block) -> bool {
    let Terminator::Branch { cond: Operand::Reg(cond), .. } = block.terminator else { return false };
    if !(1..=MAX_BLOCKS).contains(&block.params.len()) || block.params.contains(&cond) {
        return false;
    }
    place_of(block, cond).is_none_or(|place| {
        let mut is_free = block.insts[place].kind.is_pure();
        block.insts[place].kind.for_each_use(|value| is_free = is_free && !defines(block, value.into()));
        is_free
    })
}

/// Whether edge `side` passes none of the join's values on, and the other leads to one more test.
fn leads_to_second_test(function: &Function, join: BlockId, side: usize) -> bool {
    let block = &function.blocks[join];
    let edges = block.terminator.edges();
    edges[side].args.len() <= MAX_ARGS
        && !edges[side].args.iter().any(|&arg| defines(block, arg))
        && matches!(function.blocks[edges[1 - side].target].terminator, Terminator::Branch { .. })
}

/// For each block, the other blocks that use its values.
fn users_elsewhere(function: &Function) -> Lists<BlockId, BlockId> {
    let (homes, mut pairs) = (function.homes(), Vec::new());
    for (id, block) in function.blocks.iter_enumerated() {
        block.for_each_use(|value| pairs.extend(Some((homes[value], id)).filter(|&(home, _)| home != id)));
    }
    Lists::group(function.blocks.len(), &pairs)
}

/// The region, if it is small and all that it does after `head` is to find the way to `join`.
fn idle_region(
    function: &Function,
    facts: &Facts,
    cfg: &Cfg,
    is_changed: &IndexVec<BlockId, bool>,
    head: BlockId,
    join: BlockId,
) -> Option<Region> {
    let mut region: Region = smallvec![head, join];
    let mut next = 1;
    while let Some(&id) = region.get(next) {
        for &pred in cfg.preds(id) {
            if pred >= id || region.len() == MAX_BLOCKS {
                return None;
            } else if !region.contains(&pred) {
                region.push(pred);
            }
        }
        next += 1;
    }
    let is_idle =
        |id: BlockId| function.blocks[id].insts.iter().all(|inst| facts.effects(&inst.kind) == Effects::NONE);
    let stays = |id: BlockId| cfg.succs(id).iter().all(|&succ| succ != head && region.contains(&succ));
    let fits = |&id: &BlockId| !is_changed[id] && (id == join || stays(id)) && (id == head || is_idle(id));
    region.iter().all(fits).then_some(region)
}

/// Makes `head` end with the branch of `join`, whose edge `side` then skips the region.
fn hoist_test(function: &mut Function, head: BlockId, join: BlockId, side: usize) {
    let rest = function.blocks.next_idx();
    let block = &mut function.blocks[join];
    let cond = block.terminator.tested().and_then(Operand::as_reg);
    let test = cond.and_then(|cond| place_of(block, cond)).map(|place| block.insts.remove(place));
    let onward = std::mem::replace(&mut block.terminator.edges_mut()[1 - side], Edge::to(rest));
    let branch = std::mem::replace(&mut block.terminator, Terminator::Jump(onward));
    let loc = block.terminator_loc;

    let block = &mut function.blocks[head];
    block.insts.extend(test);
    let terminator = std::mem::replace(&mut block.terminator, branch);
    let terminator_loc = std::mem::replace(&mut block.terminator_loc, loc);
    let label = block.label.clone();
    function.blocks.push(Block { terminator, terminator_loc, ..Block::new(label) });
}
