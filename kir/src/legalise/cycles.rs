//! Puts a *dispatch* block at the head of cycles that a target cannot take: those with several entries, and
//! nests of loops that are too deep. An edge that is sent round by it says where it is going and jumps there.
//!
//! ```text
//! entry: branch %c, a, b          entry: branch %c, to_a, to_b
//! a:     jump b             ->    to_a:  %next = mov 0; jump dispatch     (to_b likewise)
//! b:     jump a                   dispatch: switch %next, a [1: b]
//!                                 a:     jump b
//!                                 b:     %next = mov 0; jump dispatch
//! ```

use index_vec::index_vec;
use rustc_hash::FxHashMap;

use super::features::Form;
use super::job::Job;
use super::writer;
use crate::analysis::{Cfg, Components, Dominators, Lists, LoopId, Loops};
use crate::ir::*;

/// Where an edge that is sent round comes from. The two get separate detours, or a detour would be a second
/// entry of the new loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Inside,
    Outside,
}

pub(super) fn simplify(job: &mut Job) -> bool {
    let (takes_irreducible, max_depth) = (job.taken.has(Form::Irreducible), job.limits.loop_depth as usize);
    let first = std::mem::replace(&mut job.cycles_done, job.module.functions.len());
    let mut changed = false;
    for id in job.module.functions.indices().skip(first) {
        if !takes_irreducible {
            changed |= make_reducible(job, id);
        }
        changed |= limit_loop_depth(job, id, max_depth);
    }
    changed
}

/// Gives every cycle a single entry, and leaves natural loops as they are.
///
/// Count an edge out of a block as an edge out of each of its dominators. A cycle with several entries then
/// shows as a cycle among blocks that have the same immediate dominator. Each largest such *knot* gets a
/// dispatch block, for the edges into it and those that go backwards in it.
fn make_reducible(job: &mut Job, id: FuncId) -> bool {
    let function = &job.module.functions[id];
    let cfg = Cfg::of(function);
    if !cfg.has_cycle() {
        return false;
    }
    let dominators = Dominators::new(&cfg);
    let siblings = siblings(&cfg, &dominators);
    let edges: Vec<_> = siblings.iter().map(|&((_, to), sibling)| (sibling, to)).collect();
    let components = Components::new(&Lists::group(function.blocks.len(), &edges));
    let knots = components.bottom_up().filter(|knot| knot.len() > 1);
    send_round(job, id, &cfg, knots, |from, to| {
        let found = siblings.binary_search_by_key(&(from, to), |&(edge, _)| edge);
        if found.is_ok_and(|index| components.together(siblings[index].1, to)) {
            cfg.is_retreating(from, to).then_some(Side::Inside)
        } else {
            (!dominators.dominates(to, from)).then_some(Side::Outside)
        }
    })
}

/// The edges between two parts of the dominator tree that hang from the same block, in order. With each comes
/// the sibling of its target that dominates its source.
fn siblings(cfg: &Cfg, dominators: &Dominators) -> Vec<((BlockId, BlockId), BlockId)> {
    let mut depth: IndexVec<BlockId, usize> = index_vec![0; cfg.node_count()];
    for &block in cfg.rpo() {
        depth[block] = dominators.idom(block).map_or(0, |idom| depth[idom] + 1);
    }
    let (mut found, mut ancestors) = (Vec::new(), Vec::new());
    for &from in dominators.preorder() {
        ancestors.truncate(depth[from]);
        ancestors.push(from);
        for &to in cfg.succs(from) {
            let sibling = ancestors.get(depth[to]).filter(|&&sibling| sibling != to);
            found.extend(sibling.map(|&sibling| ((from, to), sibling)));
        }
    }
    found.sort_unstable();
    found
}

/// Makes one loop of each loop at `max_depth` and all that are inside it. The outer ones stay as they are.
fn limit_loop_depth(job: &mut Job, id: FuncId, max_depth: usize) -> bool {
    let function = &job.module.functions[id];
    if function.blocks.len() <= max_depth {
        return false;
    }
    let cfg = Cfg::of(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut outermost: IndexVec<LoopId, LoopId> = loops.all.indices().collect();
    let mut is_too_deep: IndexVec<LoopId, bool> = index_vec![false; loops.all.len()];
    for (id, found) in loops.all.iter_enumerated().rev() {
        if let Some(parent) = found.parent.filter(|_| found.depth as usize > max_depth) {
            outermost[id] = outermost[parent];
            is_too_deep[outermost[id]] = true;
        }
    }
    let nest_of = |block| loops.innermost(block).map(|id| outermost[id]).filter(|&nest| is_too_deep[nest]);
    if nest_of(BlockId::ENTRY).is_some() {
        // A call does not come by an edge that could be sent round.
        writer::prepend(&mut job.module.functions[id], []);
        return limit_loop_depth(job, id, max_depth);
    }
    let headers: Vec<_> =
        loops.all.iter().filter_map(|found| Some((nest_of(found.header)?, found.header))).collect();
    send_round(job, id, &cfg, Lists::group(loops.all.len(), &headers).iter(), |from, to| {
        if nest_of(from) == nest_of(to) {
            cfg.is_retreating(from, to).then_some(Side::Inside)
        } else {
            Some(Side::Outside)
        }
    })
}

/// Gives each group of blocks a dispatch block. `side` is asked about every edge to a member, and gives None for
/// one that is to stay as it is. Gives whether there was a group.
fn send_round<'g>(
    job: &mut Job,
    id: FuncId,
    cfg: &Cfg,
    groups: impl Iterator<Item = &'g [BlockId]>,
    side: impl Fn(BlockId, BlockId) -> Option<Side>,
) -> bool {
    let mut groups = groups.filter(|group| !group.is_empty()).peekable();
    if groups.peek().is_none() {
        return false;
    }
    let function = &mut job.module.functions[id];
    let next = function.add_reg(Type::I64, "next");
    let mut dispatch_of = FxHashMap::default();
    for group in groups {
        let dispatch = function.add_block("dispatch");
        dispatch_of.extend(group.iter().map(|&member| (member, dispatch)));
    }
    let (mut keys, mut detours) = (FxHashMap::default(), FxHashMap::default());
    for &from in cfg.rpo() {
        let mut terminator = std::mem::replace(&mut function.blocks[from].terminator, Terminator::ret(None));
        terminator.for_each_successor_mut(|to| {
            let Some(&dispatch) = dispatch_of.get(to) else { return };
            let Some(side) = side(from, *to) else { return };
            let key = *keys.entry(*to).or_insert_with(|| add_case(&mut function.blocks[dispatch], next, *to));
            *to = *detours.entry((*to, side)).or_insert_with(|| add_detour(function, next, key, dispatch));
        });
        function.blocks[from].terminator = terminator;
    }
    true
}

/// Gives the key that leads from `dispatch` to `target`. The first target is the default.
fn add_case(dispatch: &mut Block, next: Reg, target: BlockId) -> i64 {
    let Terminator::Switch(switch) = &mut dispatch.terminator else {
        dispatch.terminator =
            Terminator::Switch(Switch { value: next.into(), cases: Vec::new(), default: target });
        return 0;
    };
    let key = switch.cases.len() as i64 + 1;
    switch.cases.push((key, target));
    key
}

fn add_detour(function: &mut Function, next: Reg, key: i64, dispatch: BlockId) -> BlockId {
    let id = function.add_block("detour");
    let block = &mut function.blocks[id];
    block.insts.push(Inst { kind: InstKind::Mov { dst: next, src: Operand::int(key) }, loc: Loc::NONE });
    block.terminator = Terminator::Jump(dispatch);
    id
}
