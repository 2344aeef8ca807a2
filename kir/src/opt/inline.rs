//! Inlining, in two steps. The plan is made from sizes alone, callees first. Then only the functions
//! that are still called are rebuilt, so a long chain of calls is copied once and not once a link.
//!
//! A tiny function is always inlined. Any other must fit in its caller, and must either have no other
//! call or be small and within the module's budget. A function that calls itself is left to `recursion`.
//!
//! A copy of a loop saves only the call, which is little beside the loop. So a function with one is copied only
//! where it is called again and again, or gets a constant to fold.

use index_vec::index_vec;

use super::splice;
use crate::analysis::CallGraph;
use crate::ir::{Callee, FuncId, IndexVec};
use crate::ssa::{Call, Function, Module, Terminator};

/// Sizes count instructions, terminators, long reasons of traps, and arguments beyond the first few.
const TINY: usize = 12;
const SMALL: usize = 40;
const SMALL_IN_A_LOOP: usize = 160;
/// C compilers and LLVM take more than linear time on functions much larger than this.
pub(super) const MAX_SIZE: usize = 2000;
const MAX_BLOCKS: usize = 300;
/// The frame of a recursive function must fit on the stack a million times.
const MAX_RECURSIVE_SIZE: usize = 120;
/// Copies of small functions may add this much to a module, and a quarter of its size.
const FREE_GROWTH: usize = 2000;

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub insts: usize,
    blocks: usize,
    has_loop: bool,
}

impl Size {
    pub fn of(function: &Function) -> Self {
        const ARGS_PER_INST: usize = 4;
        const BYTES_PER_INST: usize = 64;
        let call_args = function.calls().map(|call| call.operands.len() + call.dsts.len().saturating_sub(1));
        let args = call_args.chain(function.edges().map(|(_, edge)| edge.args.len() + 1)).sum::<usize>();
        let reasons = function.blocks.iter().map(|block| match &block.terminator {
            Terminator::Trap(trap) => trap.reason.len() / BYTES_PER_INST,
            _ => 0,
        });
        Self {
            insts: function.size() + args / ARGS_PER_INST + reasons.sum::<usize>(),
            blocks: function.blocks.len(),
            has_loop: function.has_cycle(),
        }
    }
}

pub(super) fn run(module: &mut Module, max_size: usize) -> bool {
    module.functions.iter_mut().for_each(Function::drop_dead_values);
    let calls = module.call_graph();
    // Whatever an indirect call may reach stays, however many of its direct calls are inlined.
    let roots = [module.roots(), calls.indirect_targets.clone()].concat();
    let plan = plan(module, &calls, &roots, max_size);

    let mut rebuilt = Vec::new();
    let mut seen: IndexVec<FuncId, bool> = index_vec![false; module.functions.len()];
    let mut pending = roots;
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut seen[id], true) {
            continue;
        }
        if !plan[id].contains(&true) {
            pending.extend_from_slice(&calls.callees[id]);
            continue;
        }
        let body = splice::expand(&module.functions[id], id, |caller, call, callee| {
            if !plan[caller][call] {
                pending.push(callee);
            }
            plan[caller][call].then(|| (&module.functions[callee], callee))
        });
        rebuilt.push((id, body));
    }
    let changed = !rebuilt.is_empty();
    rebuilt.into_iter().for_each(|(id, body)| module.functions[id] = body);
    changed
}

/// For each function, whether each of its calls is to be inlined.
fn plan(
    module: &Module,
    calls: &CallGraph,
    roots: &[FuncId],
    max_size: usize,
) -> IndexVec<FuncId, Vec<bool>> {
    let mut call_counts: IndexVec<FuncId, usize> = index_vec![0; module.functions.len()];
    calls.callees.iter().flatten().chain(roots).for_each(|&callee| call_counts[callee] += 1);
    let mut budget = FREE_GROWTH + module.functions.iter().map(Function::size).sum::<usize>() / 4;
    // The size after inlining, of each function that has its plan and may itself be inlined. Within a
    // cycle of calls, this lets only later functions take in earlier ones.
    let mut sizes: IndexVec<FuncId, Option<Size>> = index_vec![None; module.functions.len()];
    let mut plan = index_vec![Vec::new(); module.functions.len()];
    for &id in calls.components.bottom_up().flatten() {
        let body = &module.functions[id];
        let is_recursive = calls.is_recursive(id);
        let largest = max_size.min(if is_recursive { MAX_RECURSIVE_SIZE } else { MAX_SIZE });
        let mut size = Size::of(body);
        let mut sites = call_sites(body);
        plan[id] = vec![false; sites.len()];
        sites.sort_by_key(|site| std::cmp::Reverse(site.depth));
        for Site { number, call, depth } in sites {
            let Callee::Func(callee) = call.callee else { continue };
            let Some(added) = sizes[callee] else { continue };
            let fits = size.insts + added.insts <= largest && size.blocks + added.blocks <= MAX_BLOCKS;
            let small = match depth > 0 || is_recursive {
                true => SMALL_IN_A_LOOP,
                false if added.has_loop && call.args().iter().all(|arg| arg.as_const().is_none()) => 0,
                false => SMALL,
            };
            let is_free = added.insts <= TINY || fits && call_counts[callee] == 1;
            if is_free || fits && added.insts <= small.min(budget) {
                budget -= if is_free { 0 } else { added.insts };
                size.insts += added.insts;
                size.blocks += added.blocks - 1;
                size.has_loop |= added.has_loop;
                plan[id][number] = true;
            }
        }
        sizes[id] = Some(size).filter(|_| !calls.callees[id].contains(&id) && body.unconverted.is_none());
    }
    plan
}

struct Site<'f> {
    /// Among the calls of its function.
    number: usize,
    call: &'f Call,
    /// How many loops it is in.
    depth: u32,
}

fn call_sites(function: &Function) -> Vec<Site<'_>> {
    let flow = (function.has_cycle() && function.calls().next().is_some()).then(|| function.flow());
    let mut sites = Vec::new();
    for (id, block) in function.blocks.iter_enumerated() {
        for call in block.calls() {
            let depth = flow.as_ref().map_or(0, |flow| flow.loops().depth(id));
            sites.push(Site { number: sites.len(), call, depth });
        }
    }
    sites
}
