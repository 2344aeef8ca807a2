//! Dead code elimination. Effects and terminators are live, and so is whatever something live reads.
//! The rest goes, also a cycle of values that only feed each other round a loop. Loops themselves stay.

use super::effects::Facts;
use crate::analysis::Lists;
use crate::ir::Callee;
use crate::ssa::{Function, InstKind, Value};

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    let mut pending: Vec<Value> = Vec::with_capacity(function.values.len());
    // Each value that could go, with a value that it reads.
    let mut reads = Vec::with_capacity(2 * function.values.len());
    for block in &function.blocks {
        for inst in &block.insts {
            if !facts.effects(&inst.kind).is_removable() {
                inst.kind.for_each_use(|value| pending.push(value));
            } else if let [first, ref others @ ..] = *inst.kind.dsts() {
                inst.kind.for_each_use(|value| reads.push((first, value)));
                reads.extend(others.iter().map(|&other| (other, first)));
            }
        }
        pending.extend(block.terminator.operands().iter().filter_map(|operand| operand.as_reg()));
        for edge in block.terminator.edges() {
            let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
            reads.extend(pairs.filter_map(|(&param, arg)| Some((param, arg.as_reg()?))));
        }
    }
    let reads = Lists::group(function.values.len(), &reads);
    let mut live = function.value_table(false);
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value], true) {
            pending.extend_from_slice(&reads[value]);
        }
    }

    let mut changed = function.retain_params(|param| live[param]);
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            if inst.kind.dsts().iter().any(|&dst| live[dst]) {
                return true;
            }
            if let InstKind::Call(call) = &mut inst.kind
                && call.callee != Callee::Indirect
            {
                changed |= !std::mem::take(&mut call.dsts).is_empty();
            }
            let is_removable = facts.effects(&inst.kind).is_removable();
            changed |= is_removable;
            !is_removable
        });
    }
    changed
}
