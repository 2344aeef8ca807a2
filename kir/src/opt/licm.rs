//! Loop-invariant code motion. A computation with no effects moves to just before the outermost loop
//! that defines none of its operands, and so does the load of a global that the loop does not write.
//!
//! Arithmetic moves even if the loop may skip it. A call moves only if every round of the loop makes
//! it, and if it is quick enough to be made in vain when there is no round. What can trap stays.

use index_vec::index_vec;

use super::effects::{Effects, Facts, global_bit};
use crate::analysis::{Flow, LoopId};
use crate::ir::{BlockId, IndexVec};
use crate::ops::{BinaryOp, UnaryOp};
use crate::ssa::{Block, Call, Edge, Function, Inst, InstKind, Terminator};

/// How many loops one run can take an instruction out of, which keeps deep nests linear.
const MAX_LEVELS: usize = 8;
/// Each value that leaves a loop holds a register all through it.
const MAX_PER_LOOP: usize = 64;
const MAX_CALL_COST: usize = 10_000;
/// Each call is tested against each way back to its loop's header.
const MAX_LATCHES: usize = 32;

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if !function.has_cycle() {
        return false;
    }
    let flow = function.flow();
    let (cfg, dominators, loops) = (&flow.cfg, flow.dominators(), flow.loops());
    let is_in_every_round = |block, id: LoopId| {
        let latches =
            cfg.preds(loops.all[id].header).iter().rev().take_while(|&&pred| pred >= loops.all[id].header);
        latches.enumerate().all(|(count, &latch)| count < MAX_LATCHES && dominators.dominates(block, latch))
    };
    // A block that is in the given loop and no deeper one, to stand for where a hoisted value is.
    let header_of = |id: Option<LoopId>| id.map_or(BlockId::ENTRY, |id| loops.all[id].header);
    let mut written: IndexVec<LoopId, u64> = index_vec![0; loops.all.len()];
    let mut makes_calls: IndexVec<LoopId, bool> = index_vec![false; loops.all.len()];
    for (id, block) in function.blocks.iter_enumerated() {
        let Some(inner) = loops.innermost(id) else { continue };
        written[inner] |= block.insts.iter().fold(0, |all, inst| all | facts.globals_written(&inst.kind));
        makes_calls[inner] |= block.calls().next().is_some();
    }
    for (id, found) in loops.all.iter_enumerated() {
        if let Some(parent) = found.parent {
            (written[parent], makes_calls[parent]) =
                (written[parent] | written[id], makes_calls[parent] | makes_calls[id]);
        }
    }
    let mut homes = function.homes();
    let mut hoisted: IndexVec<LoopId, Vec<Inst>> = index_vec![Vec::new(); loops.all.len()];
    for (id, block) in function.blocks.iter_mut_enumerated().filter(|&(id, _)| loops.depth(id) > 0) {
        block.insts.retain(|inst| {
            let (dst, read) = match inst.kind.sole_dst() {
                Some(dst) if let InstKind::LoadGlobal { global, .. } = inst.kind => (dst, global_bit(global)),
                Some(dst) if facts.effects(&inst.kind) == Effects::NONE => (dst, 0),
                _ => return true,
            };
            let can_leave = |&around: &LoopId| {
                let mut is_invariant = hoisted[around].len() < MAX_PER_LOOP
                    && written[around] & read == 0
                    && !(makes_calls[around] && is_trivial(&inst.kind));
                inst.kind.for_each_use(|value| is_invariant &= !loops.contains(around, homes[value]));
                let is_worth_it =
                    |call: &Call| facts.cost(call.callee) <= MAX_CALL_COST && is_in_every_round(id, around);
                is_invariant && inst.kind.as_call().is_none_or(is_worth_it)
            };
            let nest = std::iter::successors(loops.innermost(id), |&inner| loops.all[inner].parent);
            let Some(left) = nest.take(MAX_LEVELS).take_while(can_leave).last() else { return true };
            homes[dst] = header_of(loops.all[left].parent);
            hoisted[left].push(inst.clone());
            false
        });
    }
    let changed = !hoisted.iter().all(Vec::is_empty);
    put_before_loops(function, &flow, hoisted.into_iter_enumerated().filter(|(_, insts)| !insts.is_empty()));
    changed
}

/// Whether doing it again costs no more than keeping its result across a call would.
fn is_trivial(inst: &InstKind) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    matches!(
        inst,
        InstKind::Binary {
            op: Add | Sub | And | Or | Xor | Shl | Shr | Sar | Eq | Ne | Lt | Le | ULt | ULe,
            ..
        } | InstKind::Unary { op: Wrap | SExt | ZExt | SExt8 | SExt16, .. }
    )
}

/// Has each of these loops entered only by one jump, which its instructions come before. Gives whether that took a new block.
pub(super) fn put_before_loops(
    function: &mut Function,
    flow: &Flow,
    all: impl Iterator<Item = (LoopId, Vec<Inst>)>,
) -> bool {
    let (cfg, loops, old_blocks) = (&flow.cfg, flow.loops(), function.blocks.indices());
    let mut preheaders = function.block_table(None);
    for (id, insts) in all {
        let header = loops.all[id].header;
        let mut entries = cfg.preds(header).iter().filter(|&&pred| !loops.contains(id, pred));
        match (entries.next(), entries.next()) {
            (Some(&only), None) if cfg.succs(only).len() == 1 => function.blocks[only].insts.extend(insts),
            _ => preheaders[header] = Some((id, add_preheader(function, header, insts))),
        }
    }
    if preheaders.iter().all(Option::is_none) {
        return false;
    }
    for from in old_blocks {
        for edge in function.blocks[from].terminator.edges_mut() {
            if let Some((_, preheader)) = preheaders[edge.target].filter(|&(id, _)| !loops.contains(id, from))
            {
                edge.target = preheader;
            }
        }
    }
    function.reorder();
    true
}

/// A block that runs `insts` and hands its parameters on to `header`.
fn add_preheader(function: &mut Function, header: BlockId, insts: Vec<Inst>) -> BlockId {
    let params = function.blocks[header].params.clone();
    let params: Vec<_> = params.into_iter().map(|param| function.add_value_like(param)).collect();
    let terminator =
        Terminator::Jump(Edge { target: header, args: params.iter().map(|&param| param.into()).collect() });
    let terminator_loc = function.blocks[header].terminator_loc;
    function.blocks.push(Block { params, insts, terminator, terminator_loc, ..Block::new("before") })
}
