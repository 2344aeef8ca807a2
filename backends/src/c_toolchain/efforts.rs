//! Keeps from gcc, clang and LLVM the shapes that take them minutes.
//!
//! Their time grows with the square, or worse, of a function's size, of the number and depth of its loops,
//! and of the values that are live across its blocks. A function that is past a bound is not optimised, and
//! no inlining may take one past the bounds on loops.

use kir::analysis::{CallGraph, Cfg, Dominators, Liveness, Loops};
use kir::ir::*;

/// A function of more instructions can also overflow gcc's stack.
const MAX_SIZE: usize = 30_000;
const MAX_BLOCKS: usize = 5000;
/// In all of a function's switches, once the large ones are tables.
const MAX_CASES: usize = 2000;
/// Pairs of a block and a register that is live at its end.
const MAX_LIVE_PAIRS: usize = 1_000_000;
const MAX_LOOPS: Nesting = Nesting { depth: 50, count: 500 };
/// Even unoptimised, a nest costs these compilers its depth times its size. One that is cut to this depth is
/// still past the bound above, so they do not try to optimise the switch that stands for the rest.
pub(super) const MAX_NEST: u32 = MAX_LOOPS.depth + 1;
/// A larger routine of the library gains nothing by being inlined, and would add to each frame of its callers.
const MAX_INLINED_ROUTINE: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Full,
    /// The function is optimised, but not inlined.
    Apart,
    /// It is neither, and its variables stay in memory.
    None,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u32,
    count: usize,
}

impl Nesting {
    fn is_within_bounds(self) -> bool {
        self.depth <= MAX_LOOPS.depth && self.count <= MAX_LOOPS.count
    }
}

pub fn efforts(module: &Module) -> IndexVec<FuncId, Effort> {
    let mut efforts: IndexVec<FuncId, _> = module.functions.iter().map(|_| Effort::Full).collect();
    // What each function would bring along if it were inlined, with all that may be inlined into it.
    let mut brought: IndexVec<FuncId, _> = module.functions.iter().map(|_| Nesting::default()).collect();
    for &id in CallGraph::of(module).components.bottom_up().flatten() {
        let function = &module.functions[id];
        let cfg = Cfg::of(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let depth = loops.all.iter().map(|found| found.depth).max().unwrap_or(0);
        // A `fill` of anything but bytes becomes a loop.
        let is_loop = |inst: &&Inst| matches!(&inst.kind, InstKind::Fill(fill) if module.arrays[fill.array].element.size() > 1);
        let own = Nesting { depth, count: loops.all.len() + function.insts().filter(is_loop).count() };
        if !own.is_within_bounds() || is_too_large(function, &cfg) {
            efforts[id] = Effort::None;
            continue;
        }
        let mut total = own;
        for (block, callee) in calls(function) {
            let (depth, count) = (loops.depth(block) + brought[callee].depth, brought[callee].count);
            let with_callee = Nesting { depth: total.depth.max(depth), count: total.count + count };
            if with_callee.is_within_bounds() {
                total = with_callee;
            } else {
                (efforts[callee], brought[callee]) = (Effort::Apart, Nesting::default());
            }
        }
        if is_from_toolchain(function) && function.size() > MAX_INLINED_ROUTINE {
            efforts[id] = Effort::Apart;
        } else {
            brought[id] = total;
        }
    }
    efforts
}

pub(super) fn is_from_toolchain(function: &Function) -> bool {
    function.name.starts_with(ADDED_PREFIX)
}

fn calls(function: &Function) -> impl Iterator<Item = (BlockId, FuncId)> {
    function.blocks.iter_enumerated().flat_map(|(id, block)| {
        block.insts.iter().filter_map(move |inst| match inst.kind {
            InstKind::Call(ref call) => Some((id, call.callee.as_func()?)),
            _ => None,
        })
    })
}

fn is_too_large(function: &Function, cfg: &Cfg) -> bool {
    let cases = function.blocks.iter().map(|block| match &block.terminator {
        Terminator::Switch(switch) => switch.cases.len(),
        _ => 0,
    });
    let live_pairs = || {
        let liveness = Liveness::of(function, cfg);
        let live = |&block| liveness.long_lived().len() + liveness.short_lived_out(block).len();
        cfg.rpo().iter().map(live).sum::<usize>()
    };
    function.size() > MAX_SIZE
        || function.blocks.len() > MAX_BLOCKS
        || cases.sum::<usize>() > MAX_CASES
        || (function.regs.len() * function.blocks.len() > MAX_LIVE_PAIRS && live_pairs() > MAX_LIVE_PAIRS)
}
