//! Simplifies control flow:
//!
//! - a parameter that always gets the same argument is that argument;
//! - an edge to an empty block goes where that block goes, and a jump to a bare return returns;
//! - a branch that can go only one way is a jump;
//! - a block that is entered only by one jump joins the block before it.

use super::effects::Facts;
use crate::analysis::Lists;
use crate::ir::BlockId;
use crate::ssa::{Block, Edge, Function, Operand, Substitution, Terminator};

/// A parameter of a nested loop is found needless one round before that of the loop around it.
const MAX_ROUNDS: usize = 4;
/// An edge may gain this many arguments by a bypass. Any more could multiply the function's size.
const MAX_NEW_ARGS: usize = 8;
/// A parameter is found by a search of its block's list, which must be short.
const MAX_PARAMS: usize = 32;

pub(super) fn run(function: &mut Function, _: &Facts) -> bool {
    if function.blocks.len() == 1 {
        return false;
    }
    let mut changed = (0..MAX_ROUNDS).take_while(|_| drop_needless_params(function)).count() > 0;
    changed |= merge_blocks(function);
    if bypass_empty_blocks(function) {
        drop_needless_params(function);
        merge_blocks(function);
        changed = true;
    }
    changed
}

pub(super) fn drop_needless_params(function: &mut Function) -> bool {
    let mut incoming = Vec::with_capacity(2 * function.blocks.len());
    function
        .edges()
        .for_each(|(_, edge)| incoming.extend((!edge.args.is_empty()).then_some((edge.target, edge))));
    if incoming.is_empty() {
        return false;
    }
    let incoming = Lists::group(function.blocks.len(), &incoming);
    let mut substitution = Substitution::default();
    for (id, block) in function.blocks.iter_enumerated() {
        for (index, &param) in block.params.iter().enumerate() {
            let args = incoming[id].iter().map(|edge| substitution.resolve(edge.args[index]));
            let mut others = args.filter(|&arg| arg != param.into());
            if let Some(first) = others.next()
                && others.all(|arg| arg == first)
            {
                substitution.replace(param, first);
            }
        }
    }
    substitution.apply(function) && function.retain_params(|param| !substitution.is_replaced(param))
}

fn merge_blocks(function: &mut Function) -> bool {
    let pred_counts = function.pred_counts();
    let mut substitution = Substitution::default();
    let mut changed = false;
    for id in function.blocks.indices() {
        while let Terminator::Jump(edge) = &function.blocks[id].terminator
            && pred_counts[edge.target] == 1
        {
            let target = edge.target;
            let mut next = std::mem::replace(&mut function.blocks[target], Block::new(""));
            let block = &mut function.blocks[id];
            let args = &block.terminator.edges()[0].args;
            next.params.iter().zip(args).for_each(|(&param, &arg)| substitution.replace(param, arg));
            block.insts.append(&mut next.insts);
            (block.terminator, block.terminator_loc) = (next.terminator, next.terminator_loc);
            changed = true;
        }
    }
    if changed {
        function.reorder();
        substitution.apply(function);
    }
    changed
}

/// Goes backwards, so that a chain of empty blocks is already short when an edge comes to it.
fn bypass_empty_blocks(function: &mut Function) -> bool {
    let mut exports = None;
    let mut changed = false;
    for id in function.blocks.indices().rev() {
        for index in 0..function.blocks[id].terminator.edges().len() {
            let target = function.blocks[id].terminator.edges()[index].target;
            let Block { params, insts, .. } = &function.blocks[target];
            if insts.is_empty()
                && params.len() <= MAX_PARAMS
                && (params.is_empty() || !exports.get_or_insert_with(|| function.exporting_blocks())[target])
            {
                changed |= bypass(function, id, index);
            }
        }
        changed |= function.blocks[id].terminator.fold();
    }
    if changed {
        function.reorder();
    }
    changed
}

fn bypass(function: &mut Function, from: BlockId, index: usize) -> bool {
    let terminator = &function.blocks[from].terminator;
    let edge = &terminator.edges()[index];
    let empty = &function.blocks[edge.target];
    let passed = |operand: Operand| {
        let param = empty.params.iter().position(|&param| operand == param.into());
        param.map_or(operand, |index| edge.args[index])
    };
    match (terminator, &empty.terminator) {
        (_, Terminator::Jump(next))
            if next.target != edge.target && next.args.len() <= edge.args.len() + MAX_NEW_ARGS =>
        {
            let next = Edge { target: next.target, args: next.args.iter().copied().map(passed).collect() };
            function.blocks[from].terminator.edges_mut()[index] = next;
        }
        (Terminator::Jump(_), Terminator::Return(results)) if results.len() <= MAX_NEW_ARGS => {
            let (terminator, loc) =
                (Terminator::ret(results.iter().copied().map(passed)), empty.terminator_loc);
            (function.blocks[from].terminator, function.blocks[from].terminator_loc) = (terminator, loc);
        }
        _ => return false,
    }
    true
}
