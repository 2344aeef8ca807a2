//! The stack that a program needs, estimated from its call graph.
//!
//! A program that may go deep runs on a thread whose stack ends in a guard, so calls check nothing.
//! Only the compiler knows the real frames, so the estimates here are those of unoptimised code, where
//! every value has a slot.

use kir::analysis::CallGraph;
use kir::ir::*;

use super::efforts::{Effort, is_from_toolchain};

/// The 1,000,000 calls that KIR promises, and some more.
const DEPTH: u64 = 1_250_000;
/// The return address, saved registers and padding.
const FRAME_OVERHEAD: u64 = 96;
/// Endless recursion touches all of the stack, so its size is also the memory that the mistake costs.
const MAX_RECURSION: u64 = 2 << 30;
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

/// The bytes that a call of a function may take, if it goes round no cycle.
#[derive(Clone, Copy, Default)]
struct Need {
    chain: u64,
    /// The part of those that inlining may add to the caller's own frame.
    inlined: u64,
}

impl Need {
    fn max(self, other: Self) -> Self {
        Self { chain: self.chain.max(other.chain), inlined: self.inlined.max(other.inlined) }
    }
}

impl Stack {
    pub fn of(module: &Module, efforts: &IndexVec<FuncId, Effort>) -> Self {
        let (graph, reachable) = (CallGraph::of(module), module.reachable_functions());
        let mut needs: IndexVec<FuncId, Need> = module.functions.iter().map(|_| Need::default()).collect();
        // That of an indirect call. Its targets come before it, but for those that are in a cycle with it.
        let mut indirect = Need::default();
        let (mut recursive_frame, mut all_frames) = (0, 0);
        for members in graph.components.bottom_up() {
            let functions = members.iter().map(|&id| &module.functions[id]);
            let below = functions.clone().flat_map(Function::callees).map(|callee| match callee {
                Callee::Func(id) => needs[id],
                Callee::Indirect => indirect,
                Callee::Extern(_) | Callee::Host(_) => Need::default(),
            });
            let below = below.fold(Need::default(), Need::max);
            // The legaliser may have put a loop of its own, which makes tail calls, between two of the program's.
            let largest = |is_added: bool| {
                let frames = functions.clone().filter(|function| is_from_toolchain(function) == is_added);
                frames.map(|function| frame_bytes(module, function)).max().unwrap_or(0)
            };
            let own = largest(false) + largest(true);
            all_frames += functions.map(|function| frame_bytes(module, function)).sum::<u64>();
            for &id in members {
                let inlined = if efforts[id] == Effort::Full { own + below.inlined } else { 0 };
                needs[id] = Need { chain: own + below.chain, inlined };
                if graph.indirect_targets.binary_search(&id).is_ok() {
                    indirect = indirect.max(needs[id]);
                }
            }
            if graph.is_recursive(members[0]) && members.iter().any(|&id| reachable[id]) {
                recursive_frame = recursive_frame.max(own + below.inlined);
            }
        }
        let size = module.entry.and_then(|entry| {
            let bytes = needs[entry].chain + (recursive_frame * DEPTH).min(MAX_RECURSION);
            let guard_mib = all_frames.div_ceil(MIB) + 1;
            (bytes > SHALLOW).then(|| StackSize { usable_mib: (bytes + SPARE).div_ceil(MIB), guard_mib })
        });
        Self { size, keeps_frames: graph.nesting_cycles(module) }
    }
}

pub fn frame_bytes(module: &Module, function: &Function) -> u64 {
    // Results need room even if they are dropped.
    let results =
        |call: &Call| call.callee.as_func().map_or(call.dsts.len(), |id| module.functions[id].results.len());
    let values = function.calls().map(|call| call.operands.len() + results(call));
    // LLVM gives a slot to each value that outlives a block, and every check ends a block.
    let slots = |inst: &Inst| match inst.kind {
        InstKind::Fill(_) | InstKind::Copy(_) => 6,
        InstKind::Call(ref call) if call.callee == Callee::Indirect => call.operands.len() + call.dsts.len(),
        InstKind::Call(ref call) if call.arrays.is_empty() => call.dsts.len(),
        _ if inst.kind.is_pure() => 1,
        _ => 3,
    };
    let slots = function.regs.len().max(function.param_count + function.insts().map(slots).sum::<usize>());
    FRAME_OVERHEAD + 8 * (slots + function.results.len() + values.max().unwrap_or(0)) as u64
}
