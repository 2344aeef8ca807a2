//! Builds a function with calls replaced by copies of their callees, to any depth, in time that is
//! linear in the result. `inline` and `recursion` choose the calls.

use crate::ir::{BlockId, Callee, FuncId, Loc};
use crate::ssa::{Block, Edge, Function, Inst, InstKind, Operand, Terminator, Value};

/// A copy of a body that is yet to be made.
struct Instance<'a, C> {
    body: &'a Function,
    context: C,
    entry: BlockId,
    /// Where a return jumps to, with the location of the call.
    after: Option<(BlockId, Loc)>,
    /// That of the call, for code that has no location of its own, such as the library's.
    call_loc: Loc,
}

/// Copies `root`. For each call of a function in a copy, `choose` gets the context of that copy, the
/// number of the call among all those of its body, and the callee. It gives the body to put in the
/// call's place with a context for it, or else `None`.
pub(super) fn expand<'a, C: Copy>(
    root: &'a Function,
    context: C,
    mut choose: impl FnMut(C, usize, FuncId) -> Option<(&'a Function, C)>,
) -> Function {
    let mut out = Function::new(root.header.clone());
    let entry = out.blocks.push(Block::new(root.blocks[0].label.clone()));
    let mut pending = vec![Instance { body: root, context, entry, after: None, call_loc: Loc::NONE }];
    while let Some(Instance { body, context, entry, after, call_loc }) = pending.pop() {
        let located = |loc: Loc| if loc.is_known() { loc } else { call_loc };
        let (first_value, first_block) = (out.values.len(), out.blocks.len());
        out.values.extend(body.values.iter().cloned());
        if call_loc.is_known() && !body.header.loc.is_known() {
            // A routine's `x` would pass for the caller's, and might take that name from it.
            out.values.raw[first_value..].iter_mut().for_each(|value| value.name.clear());
        }
        out.blocks.extend(body.blocks.iter().skip(1).map(|block| Block::new(block.label.clone())));
        let value = |value: Value| Value::new(first_value + value.index());
        let block_id = |id: BlockId| if id == BlockId::ENTRY { entry } else { id + first_block - 1 };
        let mut call_count = 0;
        for (id, block) in body.blocks.iter_enumerated() {
            let mut current = block_id(id);
            out.blocks[current].params = block.params.iter().copied().map(value).collect();
            out.blocks[current].insts.reserve(block.insts.len());
            for inst in &block.insts {
                let (kind, loc) = (inst.kind.map(|used| value(used).into(), value), located(inst.loc));
                call_count += usize::from(matches!(kind, InstKind::Call(_)));
                if let InstKind::Call(call) = &kind
                    && let Callee::Func(callee) = call.callee
                    && let Some((body, context)) = choose(context, call_count - 1, callee)
                {
                    let entry = out.blocks.push(Block::new(body.blocks[0].label.clone()));
                    let rest = out.blocks.push(Block { params: call.dsts.to_vec(), ..Block::new("after") });
                    out.blocks[current].terminator =
                        Terminator::Jump(Edge { target: entry, args: call.args().into() });
                    out.blocks[current].terminator_loc = loc;
                    pending.push(Instance { body, context, entry, after: Some((rest, loc)), call_loc: loc });
                    current = rest;
                } else {
                    out.blocks[current].insts.push(Inst { kind, loc });
                }
            }
            let (mut terminator, mut loc) = (block.terminator.clone(), located(block.terminator_loc));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.target = block_id(edge.target));
            terminator.for_each_operand_mut(|operand| {
                if let Operand::Reg(used) = operand {
                    *used = value(*used);
                }
            });
            if let Terminator::TailCall(call) = &terminator {
                call_count += 1;
                if let Some((body, context)) =
                    call.callee.as_func().and_then(|id| choose(context, call_count - 1, id))
                {
                    let entry = out.blocks.push(Block::new(body.blocks[0].label.clone()));
                    pending.push(Instance { body, context, entry, after, call_loc: loc });
                    terminator = Terminator::Jump(Edge { target: entry, args: call.args().into() });
                } else if after.is_some() {
                    // The frame that the tail call would have given up is not there, so this takes no more stack.
                    let dsts: Vec<_> = body.header.results.iter().map(|&ty| out.add_value(ty)).collect();
                    let kind =
                        InstKind::call(call.callee, dsts.iter().copied(), call.operands.iter().copied());
                    out.blocks[current].insts.push(Inst { kind, loc });
                    terminator = Terminator::ret(dsts.into_iter().map(Into::into));
                }
            }
            if let (Terminator::Return(results), Some((target, call_loc))) = (&terminator, after) {
                let args = results.iter().copied().take(out.blocks[target].params.len()).collect();
                (terminator, loc) = (Terminator::Jump(Edge { target, args }), call_loc);
            }
            (out.blocks[current].terminator, out.blocks[current].terminator_loc) = (terminator, loc);
        }
    }
    out.reorder();
    out
}
