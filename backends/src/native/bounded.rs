//! Keeps from gcc, clang and LLVM the shapes that take them minutes.
//!
//! Their time grows with the square, or worse, of a function's size, of the number and depth of its loops,
//! and of the values that are live across its blocks. A function that is past a bound is not optimised, and
//! no inlining may take one past the bounds on loops.

use std::borrow::Cow;

use kir::analysis::{CallGraph, Cfg, Dominators, Liveness, Loops};
use kir::ir::*;

use super::switches;

/// A function of more instructions can also overflow gcc's stack.
const MOST_SIZE: usize = 30_000;
const MOST_BLOCKS: usize = 5000;
/// In all of a function's switches, once the large ones are tables.
const MOST_CASES: usize = 2000;
/// Pairs of a block and a register that is live at its end.
const MOST_LIVE_PAIRS: usize = 1_000_000;
const MOST_LOOPS: Nesting = Nesting { depth: 50, count: 500 };
/// Even without optimisation, these compilers need memory for the square of the depth of loops.
const DEEPEST_NEST: u32 = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Full,
    /// The function is optimised, but not inlined.
    Apart,
    /// It is neither, and its variables stay in memory.
    None,
}

pub struct Bounded<'m> {
    pub(super) module: Cow<'m, Module>,
    pub(super) efforts: IndexVec<FuncId, Effort>,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u32,
    count: usize,
}

impl Nesting {
    fn is_within_bounds(self) -> bool {
        self.depth <= MOST_LOOPS.depth && self.count <= MOST_LOOPS.count
    }
}

impl<'m> Bounded<'m> {
    pub fn of(module: &'m Module) -> Self {
        let mut bounded = Self {
            module: switches::as_tables(module),
            efforts: module.functions.iter().map(|_| Effort::Full).collect(),
        };
        // What each function would bring along if it were inlined, with all that may be inlined into it.
        let mut brought: IndexVec<FuncId, _> = module.functions.iter().map(|_| Nesting::default()).collect();
        for &id in CallGraph::of(module).components.bottom_up().flatten() {
            let function = &bounded.module.functions[id];
            let cfg = Cfg::of(function);
            let loops = Loops::new(&cfg, &Dominators::new(&cfg));
            let depth = loops.all.iter().map(|found| found.depth).max().unwrap_or(0);
            let own = Nesting { depth, count: loops.all.len() };
            if !own.is_within_bounds() || is_too_large(function, &cfg) {
                bounded.efforts[id] = Effort::None;
                if depth > DEEPEST_NEST {
                    merge_loops(&mut bounded.module.to_mut().functions[id], &cfg, &loops);
                }
                continue;
            }
            let mut total = own;
            for (block, callee) in calls(function) {
                let (depth, count) = (loops.depth(block) + brought[callee].depth, brought[callee].count);
                let with_callee = Nesting { depth: total.depth.max(depth), count: total.count + count };
                if with_callee.is_within_bounds() {
                    total = with_callee;
                } else {
                    (bounded.efforts[callee], brought[callee]) = (Effort::Apart, Nesting::default());
                }
            }
            brought[id] = total;
        }
        bounded
    }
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
    function.size() > MOST_SIZE
        || function.blocks.len() > MOST_BLOCKS
        || cases.sum::<usize>() > MOST_CASES
        || (function.regs.len() * function.blocks.len() > MOST_LIVE_PAIRS && live_pairs() > MOST_LIVE_PAIRS)
}

/// Makes one loop of them all: each edge back to a header goes through a switch at the function's start.
///
/// ```text
/// dispatch:  switch %next, start [1: outer, 2: inner]
/// ...
/// again:     %next = mov 2
///            jump dispatch
/// ```
fn merge_loops(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    let (next, start) = (function.add_reg(Type::I64, ""), function.add_block("dispatch"));
    // The new block is to be the first, so the two change places.
    let moved = |block| if block == BlockId::ENTRY { start } else { block };
    let mut again: IndexVec<BlockId, Option<BlockId>> = function.blocks.iter().map(|_| None).collect();
    let mut cases = Vec::new();
    for (key, found) in (1..).zip(&loops.all) {
        cases.push((key, moved(found.header)));
        let id = function.add_block("again");
        let kind = InstKind::Mov { dst: next, src: Operand::int(key) };
        function.blocks[id].insts.push(Inst { kind, loc: Loc::NONE });
        function.blocks[id].terminator = Terminator::Jump(BlockId::ENTRY);
        again[found.header] = Some(id);
    }
    for &block in cfg.rpo() {
        function.blocks[block].terminator.for_each_successor_mut(|target| {
            *target = again[*target].filter(|_| cfg.is_retreating(block, *target)).unwrap_or(moved(*target));
        });
    }
    function.blocks[start].terminator =
        Terminator::Switch(Switch { value: next.into(), cases, default: start });
    function.blocks.swap(BlockId::ENTRY, start);
}
