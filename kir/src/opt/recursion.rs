//! Inlines a small function into itself a few levels deep, so that one call does the work of several.
//!
//! If it calls itself more than once, most calls are leaves of the recursion. So the calls that remain
//! are each put behind a copy of the function's base cases, and the leaves cost no call.
//!
//! Every path that recursed still makes a call that is not in tail position, so a recursion with no end
//! still overflows the stack.

use super::inline::Size;
use super::splice;
use crate::ir::{BlockId, Callee, FuncId};
use crate::ssa::{Block, Edge, Function, Inst, InstKind, Module, Terminator};

/// The size that a function may grow to.
const MAX_SIZE: usize = 150;
const MAX_LEVELS: usize = 3;
/// The size of the base cases, with the tests that lead to them.
const MAX_GUARD_SIZE: usize = 12;
/// A module may grow by this much, and a quarter of its size.
const FREE_GROWTH: usize = 2000;

pub(super) fn run(module: &mut Module) -> bool {
    let mut budget = FREE_GROWTH + module.functions.iter().map(Function::size).sum::<usize>() / 4;
    let mut changed = false;
    for (id, body) in module.functions.iter_mut_enumerated() {
        let calls = body.calls().filter(|call| call.callee == Callee::Func(id)).count();
        let largest = MAX_SIZE.min(budget);
        let has_tail_call =
            body.blocks.iter().any(|block| matches!(block.terminator, Terminator::TailCall(_)));
        // The copy of the base cases ends in a `call`, which must not take the place of a tail call.
        if calls == 0 || has_tail_call || body.size() > largest {
            continue;
        }
        let guard = (calls > 1 || body.has_cycle()).then(|| base_cases(id, body)).flatten();
        let (size, guard_size) = (Size::of(body).insts, guard.as_ref().map_or(0, Function::size));
        let grown = |levels: usize| {
            let copies: usize = (0..=levels as u32).map(|level| calls.pow(level)).sum();
            copies * size + calls.pow(levels as u32 + 1) * guard_size
        };
        let Some(levels) = (0..=MAX_LEVELS).rfind(|&levels| grown(levels) <= largest) else { continue };
        if levels == 0 && guard.is_none() {
            continue;
        }
        budget -= grown(levels);
        *body = splice::expand(body, 0, |level, _, callee| match level {
            _ if callee != id || level > levels => None,
            _ if level == levels => Some((guard.as_ref()?, level + 1)),
            _ => Some((&*body, level + 1)),
        });
        changed = true;
    }
    changed
}

/// A function that does what `function` does: by itself as far as plain arithmetic leads to a return,
/// and otherwise by calling it. That arithmetic is then done twice, which nothing can see.
fn base_cases(id: FuncId, function: &Function) -> Option<Function> {
    // Whether a return can be reached from each block by arithmetic alone, with no loop.
    let mut is_base = function.block_table(false);
    for (id, block) in function.blocks.iter_enumerated().rev() {
        let returns = matches!(block.terminator, Terminator::Return(_))
            || block.terminator.edges().iter().any(|edge| is_base[edge.target]);
        is_base[id] = returns && block.insts.iter().all(|inst| inst.kind.is_pure());
    }
    if !is_base[BlockId::ENTRY] {
        return None;
    }
    let mut guard = function.clone();
    let dsts: Vec<_> = function.header.results.iter().map(|&ty| guard.add_value(ty)).collect();
    let args = function.params().iter().map(|&param| param.into());
    let is_self_call = |inst: &&Inst| inst.kind.as_call().is_some_and(|call| call.callee == Callee::Func(id));
    let loc = function.insts().find(is_self_call)?.loc;
    let insts = vec![Inst { kind: InstKind::call(Callee::Func(id), dsts.iter().copied(), args), loc }];
    let terminator = Terminator::ret(dsts.into_iter().map(Into::into));
    let recurse =
        guard.blocks.push(Block { insts, terminator, terminator_loc: loc, ..Block::new("recurse") });
    for (from, block) in guard.blocks.iter_mut_enumerated() {
        for edge in block
            .terminator
            .edges_mut()
            .iter_mut()
            .filter(|edge| edge.target <= from || !is_base[edge.target])
        {
            *edge = Edge::to(recurse);
        }
    }
    guard.reorder();
    (guard.size() <= MAX_GUARD_SIZE).then_some(guard)
}
