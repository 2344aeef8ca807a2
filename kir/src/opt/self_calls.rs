//! Turns each call of a function to itself in tail position into a jump, on register form.
//!
//! This runs at every level, so no backend sees such a call.
//!
//! ```text
//! %r = call @f(%b, %a)        %t = mov %a
//! return %r              =>   %a = mov %b
//!                             %b = mov %t
//!                             jump entry
//! ```

use crate::analysis::{Cfg, Liveness, sequence_moves};
use crate::ir::*;

/// Gives whether there was such a call.
pub(super) fn run(module: &mut Module) -> bool {
    module.functions.iter_mut_enumerated().fold(false, |any, (id, function)| make_loop(id, function) | any)
}

/// The arguments, if the last thing that `block` does is to call its own function, `id`.
fn restarting_args(id: FuncId, block: &Block) -> Option<&[Operand]> {
    let tail_call = block.terminator.as_tail_call().filter(|call| call.callee == Callee::Func(id));
    tail_call.map(Call::args).or_else(|| block.returned_call_to(id))
}

fn make_loop(id: FuncId, function: &mut Function) -> bool {
    let calls = function.blocks.iter_enumerated();
    let calls: Vec<_> =
        calls.filter_map(|(block, body)| Some((block, restarting_args(id, body)?.to_vec()))).collect();
    if calls.is_empty() {
        return false;
    }
    let restart = restart_block(function);
    for (block, args) in calls {
        let moves: Vec<_> = function.params().map(Operand::Reg).zip(args).collect();
        let moves = sequence_moves(&moves, |param| function.add_reg(function.type_of(param), "").into());
        let block = &mut function.blocks[block];
        let call = block.insts.pop_if(|_| matches!(block.terminator, Terminator::Return(_)));
        let loc = call.map_or(block.terminator_loc, |call| call.loc);
        block.insts.extend(moves.into_iter().map(|(dst, src)| Inst::mov(dst, src, loc)));
        (block.terminator, block.terminator_loc) = (Terminator::Jump(restart), loc);
    }
    true
}

/// Where to start again: the entry, by way of a block that clears the registers whose initial zero
/// may be read, if there are any.
fn restart_block(function: &mut Function) -> BlockId {
    let liveness = Liveness::of(function, &Cfg::of(function));
    let stale = liveness.live_at_start().filter(|&reg| reg.index() >= function.param_count);
    let clear = |dst: Reg| InstKind::Mov { dst, src: function.regs[dst].ty.zero().into() };
    let insts: Vec<_> = stale.map(|reg| Inst { kind: clear(reg), loc: function.loc }).collect();
    if insts.is_empty() {
        return BlockId::ENTRY;
    }
    let terminator = Terminator::Jump(BlockId::ENTRY);
    function.blocks.push(Block { label: "restart".into(), insts, terminator, terminator_loc: function.loc })
}
