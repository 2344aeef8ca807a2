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
    /// The functions whose recursion the compiler must not make a loop of.
    pub keeps_frames: IndexVec<FuncId, bool>,
}

impl Stack {
    pub fn of(module: &Module) -> Self {
        let graph = CallGraph::of(module);
        let reachable = module.reachable_functions();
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
            members.iter().for_each(|&id| chain[id] = bytes);
            if graph.is_recursive(members[0]) && reachable[members[0]] {
                recursive_frame = recursive_frame.max(bytes);
            }
        }
        let size = module.entry.and_then(|entry| {
            let bytes = chain[entry] + (recursive_frame * DEPTH).min(LARGEST_RECURSION);
            let guard_mib = all_frames.div_ceil(MIB) + 1;
            (bytes > SHALLOW).then(|| StackSize { usable_mib: (bytes + SPARE).div_ceil(MIB), guard_mib })
        });
        Self { size, keeps_frames: graph.nesting_cycles(module) }
    }
}

fn frame_bytes(function: &Function) -> u64 {
    let arguments = function.insts().map(|inst| match &inst.kind {
        InstKind::Call(call) => call.operands.len(),
        _ => 0,
    });
    FRAME_OVERHEAD + 8 * (function.regs.len() + arguments.max().unwrap_or(0)) as u64
}
