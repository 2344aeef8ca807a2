//! Makes two versions of a loop, and tests on the way in that choose between them. `speculate` and `hoist` then
//! change the first to suit what the tests have shown. The second stays as it was, and is taken to be rare.
//!
//! ```text
//!   jump loop(0)                  branch %fits, suited, rare
//! loop(%i: i64):          =>    suited:
//!   ...                           jump loop(0)
//!                               rare:
//!                                 jump rare.1(0)
//! ```

use super::effects::Facts;
use super::value_ranges::ValueRanges;
use super::{cfg, licm};
use crate::ir::{BlockId, IndexVec, RARE_LABEL, is_rare};
use crate::ssa::{Block, Edge, Function, Inst, InstKind, Operand, Terminator, Value};

/// Each loop that changes has its function analysed again.
const MAX_LOOPS: usize = 64;
const MAX_FUNCTION_SIZE: usize = 8000;
const MAX_LOOP_SIZE: usize = 1000;

/// A loop, with the traps that only it leads to.
pub(super) struct Region {
    pub header: BlockId,
    /// The one block outside it that leads to it, by a jump.
    pub before: BlockId,
    pub blocks: Vec<BlockId>,
    holds: IndexVec<BlockId, bool>,
}

/// Instructions, of which the last gives 0 if the first version will not do.
pub(super) type Test = Vec<InstKind>;

/// Shows `visit` each loop, before those that it holds. It gives whether it has changed the function.
pub(super) fn for_each_loop(
    function: &mut Function,
    facts: &Facts,
    mut visit: impl FnMut(&mut Function, &Region, &ValueRanges) -> bool,
) -> bool {
    let flow = function.flow();
    if !flow.loops().is_reducible() || function.size() > MAX_FUNCTION_SIZE {
        return false;
    }
    let mut changed =
        licm::put_before_loops(function, &flow, flow.loops().all.indices().map(|id| (id, Vec::new())));
    let mut ranges = None;
    for nth in 0..MAX_LOOPS {
        let flow = function.flow();
        let is_usual = |&id: &BlockId| flow.loops().is_header(id) && !is_rare(&function.blocks[id].label);
        let Some(header) = function.blocks.indices().filter(is_usual).nth(nth) else { break };
        let Some(region) = Region::of(function, header) else { continue };
        let known = ranges.get_or_insert_with(|| ValueRanges::of(function, facts));
        if visit(function, &region, known) {
            (changed, ranges) = (true, None);
            function.reorder();
            cfg::drop_needless_params(function);
        }
    }
    changed
}

impl Region {
    fn of(function: &Function, header: BlockId) -> Option<Self> {
        let flow = function.flow();
        let id = flow.loops().innermost(header)?;
        let is_inside = |block| flow.loops().contains(id, block);
        let is_own_trap = |block: BlockId| {
            matches!(function.blocks[block].terminator, Terminator::Trap(_))
                && flow.cfg.preds(block).iter().all(|&pred| is_inside(pred))
        };
        let holds: IndexVec<BlockId, bool> =
            function.blocks.indices().map(|block| is_inside(block) || is_own_trap(block)).collect();
        let blocks: Vec<_> = holds.indices().filter(|&block| holds[block]).collect();
        let size: usize = blocks.iter().map(|&block| function.blocks[block].insts.len() + 1).sum();
        let [before, back, ..] = *flow.cfg.preds(header) else { return None };
        let fits = size <= MAX_LOOP_SIZE && function.size() + size <= MAX_FUNCTION_SIZE;
        (fits && holds[back] && matches!(function.blocks[before].terminator, Terminator::Jump(_)))
            .then_some(Self { header, before, blocks, holds })
    }

    pub fn holds(&self, block: BlockId) -> bool {
        self.holds[block]
    }

    /// Those that are not the second version of some inner loop.
    pub fn usual_blocks<'f>(&self, function: &'f Function) -> impl Iterator<Item = (BlockId, &'f Block)> {
        self.blocks.iter().map(|&id| (id, &function.blocks[id])).filter(|(_, block)| !is_rare(&block.label))
    }

    /// Gives the empty block that leads to the first version once all of `tests` have passed. No block changes its number.
    pub fn split(&self, function: &mut Function, tests: Vec<Test>) -> BlockId {
        self.hand_out_values(function);
        let Terminator::Jump(entry) = function.blocks[self.before].terminator.clone() else {
            unreachable!("the block before a loop jumps to it")
        };
        let loc = function.blocks[self.header].terminator_loc;
        let block = |label: &str, terminator| Block { terminator, terminator_loc: loc, ..Block::new(label) };
        let second = Edge { target: self.copy(function), ..entry.clone() };
        let rare = function.blocks.push(block(RARE_LABEL, Terminator::Jump(second)));
        let suited = function.blocks.push(block("suited", Terminator::Jump(entry)));
        let first_test = tests.into_iter().rfold(suited, |next, test| {
            let cond = test.last().and_then(InstKind::sole_dst).expect("a test gives a value").into();
            let terminator = Terminator::Branch { cond, edges: [next, rare].map(Edge::to) };
            let insts = test.into_iter().map(|kind| Inst { kind, loc }).collect();
            function.blocks.push(Block { insts, ..block("suits", terminator) })
        });
        function.blocks[self.before].terminator = Terminator::Jump(Edge::to(first_test));
        suited
    }

    /// Makes each block outside get the loop's values as parameters, so that either version can give them.
    fn hand_out_values(&self, function: &mut Function) {
        let (flow, homes, mut pending) = (function.flow(), function.homes(), Vec::new());
        for (id, block) in function.blocks.iter_enumerated().filter(|&(id, _)| !self.holds[id]) {
            block.for_each_use(|value| pending.extend(self.holds[homes[value]].then_some((id, value))));
        }
        let mut stand_ins = function.block_table(Vec::<(Value, Value)>::new());
        let find =
            |known: &[(Value, Value)], value| known.iter().find(|pair| pair.0 == value).map(|pair| pair.1);
        while let Some((id, value)) = pending.pop() {
            if !self.holds[id] && find(&stand_ins[id], value).is_none() {
                stand_ins[id].push((value, function.add_value_like(value)));
                pending.extend(flow.cfg.preds(id).iter().map(|&pred| (pred, value)));
            }
        }
        for (id, block) in function.blocks.iter_mut_enumerated() {
            block.params.extend(stand_ins[id].iter().map(|pair| pair.1));
            for edge in block.terminator.edges_mut() {
                edge.args.extend(stand_ins[edge.target].iter().map(|pair| Operand::Reg(pair.0)));
            }
            let here = |value| Operand::Reg(find(&stand_ins[id], value).unwrap_or(value));
            block.for_each_operand_mut(|operand| *operand = operand.map(here));
        }
    }

    /// Gives the header of the copy.
    fn copy(&self, function: &mut Function) -> BlockId {
        let mut copies: Vec<_> = self.blocks.iter().map(|&id| function.blocks[id].clone()).collect();
        let mut twins: IndexVec<Value, Value> = function.values.indices().collect();
        copies
            .iter()
            .flat_map(Block::definitions)
            .for_each(|value| twins[value] = function.add_value_like(value));
        let first = function.blocks.next_idx();
        let twin_of = |block| self.blocks.binary_search(&block).map_or(block, |place| first + place);
        for block in &mut copies {
            block.label = RARE_LABEL.into();
            block.rename(|value| twins[value]);
            block.terminator.edges_mut().iter_mut().for_each(|edge| edge.target = twin_of(edge.target));
        }
        function.blocks.extend(copies);
        twin_of(self.header)
    }
}
