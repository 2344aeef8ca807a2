//! Makes a loop of the self tail calls that were not there as written: those behind an inlined
//! operator such as `:`, and those of two functions that call each other, once one holds the other.
//!
//! If the recursion used stack as it was written, a missing base case must still end in a trap. So
//! there the loop counts the calls that it stands for.
//!
//! ```text
//! %1 = call @f(%m)             %deeper = add %depth, 1
//! return %1              =>    %2 = lt %deeper, 134217728
//!                              branch %2, entry(%m, %deeper), overflow
//! ```

use crate::eval::Trap;
use crate::ir::{BlockId, Callee, FuncId, Loc, Type};
use crate::ops::BinaryOp;
use crate::ssa::{Args, Block, Edge, Function, Inst, InstKind, Module, Operand, Terminator, Value};

/// As many frames as the largest stack of any target has room for.
const MAX_DEPTH: i64 = 1 << 27;

pub(super) fn run(module: &mut Module) -> bool {
    module.functions.iter_mut_enumerated().fold(false, |any, (id, function)| make_loop(id, function) | any)
}

fn make_loop(id: FuncId, function: &mut Function) -> bool {
    // A tail call would start the count again, so a function with one keeps the calls that must be counted.
    let has_tail_call =
        function.blocks.iter().any(|block| matches!(block.terminator, Terminator::TailCall(_)));
    let counts = function.header.keeps_frames && !has_tail_call;
    let self_call = |(from, block): (BlockId, &Block)| {
        let call = match &block.terminator {
            Terminator::TailCall(call) => call,
            _ => block.returned_call().filter(|_| counts || !function.header.keeps_frames)?,
        };
        (call.callee == Callee::Func(id)).then(|| (from, Args::from(call.args())))
    };
    let calls: Vec<_> = function.blocks.iter_enumerated().filter_map(self_call).collect();
    if calls.is_empty() {
        return false;
    }

    // A new entry takes over the parameters, and the old one becomes the loop's header.
    let params = function.params().to_vec();
    let params: Vec<_> =
        params.into_iter().map(|param| function.values.push(function.values[param].clone())).collect();
    let mut args: Args = params.iter().map(|&param| param.into()).collect();
    let depth = counts.then(|| add_depth(function));
    args.extend(depth.map(|_| Operand::int(0)));
    let header = function.blocks.next_idx();
    let terminator = Terminator::Jump(Edge { target: header, args });
    function.blocks.push(Block {
        params,
        terminator,
        terminator_loc: function.header.loc,
        ..Block::new("start")
    });

    for (from, args) in calls {
        let block = &mut function.blocks[from];
        let call = block.insts.pop_if(|_| matches!(block.terminator, Terminator::Return(_)));
        let loc = call.map_or(block.terminator_loc, |call| call.loc);
        let again = Edge { target: header, args };
        let terminator = match depth {
            Some(depth) => count_call(function, from, depth, again, loc),
            None => Terminator::Jump(again),
        };
        (function.blocks[from].terminator, function.blocks[from].terminator_loc) = (terminator, loc);
    }
    function.blocks.swap(BlockId::ENTRY, header);
    function.reorder();
    function.unsettle();
    true
}

fn add_depth(function: &mut Function) -> Value {
    let depth = function.add_value(Type::I64);
    function.values[depth].name = "depth".into();
    function.blocks[BlockId::ENTRY].params.push(depth);
    depth
}

/// Ends block `from` with a test of the depth, and gives the branch that takes `again` or traps.
fn count_call(function: &mut Function, from: BlockId, depth: Value, mut again: Edge, loc: Loc) -> Terminator {
    let (deeper, has_room) = (function.add_value_like(depth), function.add_value(Type::I64));
    let inst = |op, dst, lhs: Value, rhs| Inst {
        kind: InstKind::Binary { op, dst, lhs: lhs.into(), rhs: Operand::int(rhs) },
        loc,
    };
    let insts = [inst(BinaryOp::Add, deeper, depth, 1), inst(BinaryOp::Lt, has_room, deeper, MAX_DEPTH)];
    function.blocks[from].insts.extend(insts);
    again.args.push(deeper.into());
    let terminator = Terminator::Trap(crate::ir::Trapping::new(Trap::StackOverflow.reason()));
    let overflow = function.blocks.push(Block { terminator, terminator_loc: loc, ..Block::new("overflow") });
    Terminator::Branch { cond: has_room.into(), edges: [again, Edge::to(overflow)] }
}
