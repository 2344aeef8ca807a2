//! Lays out a function's blocks and its frame, after allocation.
//!
//! No register is callee-saved, so making a frame only moves the stack pointer and keeps the return address.
//! It is *shrink-wrapped*: only the blocks that need it have it, and those on the paths between them.

use index_vec::{IndexVec, index_vec};
use kir::analysis::Cfg;

use super::abi::Abi;
use super::mir::{Arg, BlockId, Colours, Function, Inst, Op, Operation};
use super::object::Stack;
use super::registers::RegSet;

/// How many empty blocks in a row a jump is sent past. They may form a cycle.
const MAX_HOPS: usize = 8;

const WORD: i32 = 8;

/// From the stack pointer up: outgoing words, the link register if there is one, slots, padding, the return address
/// if a call pushes it, incoming words.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// With what the call pushed its depth is a multiple of 16, so that calls find the stack aligned.
    stack: Stack,
    pushed_bytes: i32,
}

impl Frame {
    /// One that keeps `saved` too, before its slots.
    pub fn new(abi: &Abi, outgoing_count: u32, saved: RegSet, slot_count: u32) -> Self {
        let (saved, pushed) = (saved | abi.link.into_iter().collect(), u32::from(abi.link.is_none()));
        let words = (outgoing_count + saved.len() as u32 + slot_count + pushed).next_multiple_of(2) - pushed;
        let [depth, saved_at, pushed_bytes] =
            [words, outgoing_count, pushed].map(|words| WORD * words as i32);
        Self { stack: Stack { depth, saved, saved_at }, pushed_bytes }
    }

    /// How far above the stack pointer a word of the stack is, in a block with or without the frame.
    pub fn offset(&self, word: Arg, is_present: bool) -> i32 {
        match word {
            Arg::Outgoing(word) => WORD * word as i32,
            Arg::Slot(slot) => self.stack.saved_at + WORD * (self.stack.saved.len() as i32 + slot as i32),
            Arg::Incoming(word) => self.stack(is_present).depth + self.pushed_bytes + WORD * word as i32,
            other => unreachable!("{other:?} is not on the stack"),
        }
    }

    pub fn stack(&self, is_present: bool) -> Stack {
        if is_present { self.stack } else { Stack::default() }
    }

    /// The bytes that one call takes.
    pub fn total_bytes(&self) -> u64 {
        (self.stack.depth + self.pushed_bytes) as u64
    }
}

/// Where the code goes that makes or drops the frame on the way into a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ramp {
    /// All predecessors are as the block is.
    #[default]
    None,
    Before,
    /// Out of line, since the code before runs on into the block and needs no change.
    Aside,
}

#[derive(Clone, Copy, Default)]
pub struct Site {
    pub has_frame: bool,
    pub ramp: Ramp,
    /// Whether the code of an innermost loop starts here, which is worth aligning.
    pub starts_loop: bool,
    /// The block whose code follows.
    pub next: Option<BlockId>,
}

#[derive(Clone, Default)]
pub struct Layout {
    pub frame: Frame,
    /// The blocks that have code.
    pub order: Vec<BlockId>,
    pub sites: IndexVec<BlockId, Site>,
}

impl Layout {
    /// Also drops the copies that coalescing made needless, and the blocks that then only jump.
    pub fn arrange<O: Operation>(
        &mut self,
        function: &mut Function<O>,
        cfg: Cfg<BlockId>,
        colours: &Colours,
        abi: &Abi,
    ) {
        drop_needless_copies(function, colours);
        let cfg = if shorten_jumps(function) { function.cfg() } else { cfg };
        self.frame = Frame::new(abi, function.outgoing_count, RegSet::EMPTY, function.slots.len() as u32);
        self.order.clear();
        self.order.extend(function.blocks.indices().filter(|&block| cfg.is_reachable(block)));
        self.sites.clear();
        self.sites.resize(function.blocks.len(), Site::default());
        // There are fewer loops than blocks.
        let mut is_begun = vec![false; function.blocks.len()];
        for (place, &block) in self.order.iter().enumerate() {
            self.sites[block].next = self.order.get(place + 1).copied();
            self.sites[block].starts_loop = function.blocks[block]
                .inner_loop
                .is_some_and(|id| !std::mem::replace(&mut is_begun[id.index()], true));
        }
        self.place_frame(function, &cfg);
    }

    fn place_frame<O: Operation>(&mut self, function: &Function<O>, cfg: &Cfg<BlockId>) {
        let is_needy = |&block: &BlockId| function.blocks[block].insts.iter().any(needs_frame);
        let needy: Vec<BlockId> = self.order.iter().copied().filter(is_needy).collect();
        if needy.is_empty() {
            return;
        }
        let [after, before] = [Cfg::succs, Cfg::preds].map(|next| {
            let mut reached: IndexVec<BlockId, bool> = index_vec![false; function.blocks.len()];
            let mut pending = Vec::with_capacity(reached.len());
            pending.extend(&needy);
            while let Some(block) = pending.pop() {
                if !std::mem::replace(&mut reached[block], true) {
                    pending.extend(next(cfg, block));
                }
            }
            reached
        });
        let has_frame = |block: BlockId| after[block] && before[block];
        // Whether the code so far runs on into the next block, and if so whether it has the frame.
        let mut falls_in = Some(false);
        for &id in &self.order {
            let (site, block) = (&mut self.sites[id], &function.blocks[id]);
            site.has_frame = has_frame(id);
            let differs = |has: bool| has != site.has_frame;
            if falls_in.is_some_and(differs) || cfg.preds(id).iter().any(|&pred| differs(has_frame(pred))) {
                site.ramp = if falls_in == Some(site.has_frame) { Ramp::Aside } else { Ramp::Before };
            }
            let is_table = block.insts.last().is_some_and(|last| last.op == Op::Table);
            let falls = !is_table && site.next.is_some_and(|next| block.succs.contains(&next));
            falls_in = falls.then_some(site.has_frame);
        }
    }
}

fn needs_frame<O>(inst: &Inst<O>) -> bool {
    let is_in_frame = |arg: &Arg| matches!(arg, Arg::Slot(_) | Arg::Outgoing(_));
    matches!(inst.op, Op::Call(_)) || inst.dst.iter().any(is_in_frame) || inst.args.iter().any(is_in_frame)
}

fn drop_needless_copies<O: Operation>(function: &mut Function<O>, colours: &Colours) {
    let is_needless = |inst: &Inst<O>| match inst.as_copy() {
        Some((dst, src)) => colours[dst] == colours[src],
        None => matches!(inst.op, Op::Move) && inst.dst == Some(inst.args[0]),
    };
    function.blocks.iter_mut().for_each(|block| block.insts.retain(|inst| !is_needless(inst)));
}

/// Tells whether any edge has changed.
fn shorten_jumps<O>(function: &mut Function<O>) -> bool {
    let mut is_changed = false;
    for block in function.blocks.indices() {
        for edge in 0..function.blocks[block].succs.len() {
            for _ in 0..MAX_HOPS {
                let target = &function.blocks[function.blocks[block].succs[edge]];
                let [Inst { op: Op::Jump, .. }] = target.insts[..] else { break };
                function.blocks[block].succs[edge] = target.succs[0];
                is_changed = true;
            }
        }
    }
    is_changed
}
