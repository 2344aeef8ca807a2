//! The stack that a program needs, estimated from its call graph.
//!
//! A program that may go deep runs on a thread whose stack ends in a guard, so calls check nothing.
//! Only the compiler knows the real frames, so the estimates here are those of unoptimised code, where
//! every register has a slot.

use kir::analysis::CallGraph;
use kir::ir::*;

/// The 1,000,000 calls that KIR promises, and some more.
const DEPTH: u64 = 1_250_000;
/// The return address, saved registers and padding.
const FRAME_OVERHEAD: u64 = 96;
/// Endless recursion touches all of the stack, so its size is also the memory that the mistake costs.
const LARGEST_RECURSION: u64 = 2 << 30;
/// A process's own stack is sure to have this much.
const SHALLOW: u64 = 256 << 10;
/// What foreign functions and the C library can count on, as on a process's own stack.
const SPARE: u64 = 8 << 20;
const MIB: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct StackSize {
    pub usable_mib: u64,
    /// Larger than any frame, so that none can reach past it.
    pub guard_mib: u64,
}

pub struct Stack {
    /// None if the process's own stack will do.
    pub size: Option<StackSize>,
    /// The functions of each cycle of calls that has one outside tail position. A compiler must not
    /// make a loop of those, or a missing base case would hang instead of overflowing.
    pub keeps_frames: IndexVec<FuncId, bool>,
}

impl Stack {
    pub fn of(module: &Module) -> Self {
        let graph = CallGraph::of(module);
        let reachable = module.reachable_functions();
        let mut keeps_frames: IndexVec<FuncId, _> = module.functions.iter().map(|_| false).collect();
        // The longest chain of frames from each function that goes round no cycle.
        let mut chain: IndexVec<FuncId, u64> = module.functions.iter().map(|_| 0).collect();
        let (mut recursive_frame, mut all_frames) = (0, 0);
        for members in graph.components.bottom_up() {
            let frames = members.iter().map(|&id| frame_bytes(&module.functions[id]));
            let callees = members.iter().flat_map(|&id| &graph.callees[id]);
            let below = callees.map(|&callee| chain[callee]).max().unwrap_or(0);
            // Whatever a function calls may be inlined into its frame.
            let bytes = frames.clone().max().unwrap_or(0) + below;
            all_frames += frames.sum::<u64>();
            let is_recursive = graph.is_recursive(members[0]);
            let nests = is_recursive && members.iter().any(|&id| has_nested_call(module, &graph, id));
            for &id in members {
                (chain[id], keeps_frames[id]) = (bytes, nests);
            }
            if is_recursive && reachable[members[0]] {
                recursive_frame = recursive_frame.max(bytes);
            }
        }
        let size = module.entry.and_then(|entry| {
            let bytes = chain[entry] + (recursive_frame * DEPTH).min(LARGEST_RECURSION);
            let guard_mib = all_frames.div_ceil(MIB) + 1;
            (bytes > SHALLOW).then(|| StackSize { usable_mib: (bytes + SPARE).div_ceil(MIB), guard_mib })
        });
        Self { size, keeps_frames }
    }
}

fn frame_bytes(function: &Function) -> u64 {
    let arguments = function.insts().map(|inst| match &inst.kind {
        InstKind::Call { args, .. } => args.len(),
        _ => 0,
    });
    FRAME_OVERHEAD + 8 * (function.regs.len() + arguments.max().unwrap_or(0)) as u64
}

/// Whether the function has work left after some call that can lead back to it.
fn has_nested_call(module: &Module, graph: &CallGraph, id: FuncId) -> bool {
    module.functions[id].blocks.iter().any(|block| {
        block.insts.iter().enumerate().any(|(index, inst)| match inst.kind {
            InstKind::Call { callee: Callee::Func(callee), .. } if graph.components.together(id, callee) => {
                index + 1 < block.insts.len() || block.tail_call_to(callee).is_none()
            }
            _ => false,
        })
    })
}
