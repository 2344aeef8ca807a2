//! Makes a loop of the self tail calls that were not there as written: those behind an inlined
//! operator such as `:`, and those of two functions that call each other, once one holds the other.

use crate::ir::{BlockId, Callee, FuncId};
use crate::ssa::{Block, Edge, Function, InstKind, Module, Operand, Terminator};

pub(super) fn run(module: &mut Module) -> bool {
    module.bodies.iter_mut_enumerated().fold(false, |any, (id, body)| make_loop(id, body) | any)
}

fn tail_call_args(block: &Block, id: FuncId) -> Option<Vec<Operand>> {
    match (&block.insts.last()?.kind, &block.terminator) {
        (InstKind::Call { dst, callee, args }, Terminator::Return(value))
            if *callee == Callee::Func(id) && dst.map(Operand::Reg) == *value =>
        {
            Some(args.clone())
        }
        _ => None,
    }
}

fn make_loop(id: FuncId, function: &mut Function) -> bool {
    // The old entry becomes the loop's header, and moves here.
    let header = function.blocks.next_idx();
    let mut changed = false;
    for block in &mut function.blocks {
        if let Some(args) = tail_call_args(block, id) {
            block.terminator_loc = block.insts.pop().expect("the block ends in a call").loc;
            block.terminator = Terminator::Jump(Edge { target: header, args });
            changed = true;
        }
    }
    if changed {
        let params = function.params().to_vec();
        let params: Vec<_> = params.into_iter().map(|param| function.add_value_like(param)).collect();
        let terminator = Terminator::Jump(Edge {
            target: header,
            args: params.iter().map(|&param| param.into()).collect(),
        });
        function.blocks.push(Block { params, terminator, ..Block::new("start") });
        function.blocks.swap(BlockId::ENTRY, header);
        function.reorder();
        function.settled = 0;
    }
    changed
}
