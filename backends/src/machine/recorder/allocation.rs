//! Records each round of allocation: what is live where, and the graph that this makes.

use index_vec::{IndexVec, index_vec};
use kir::ir::Loc;

use super::colouring::Account;
use super::state::Recorder;
use crate::machine::allocate::{LiveSet, Observer, Round};
use crate::machine::description::Machine;
use crate::machine::mir::{Function, Reg};
use crate::machine::views::{ColouredValue, Interference, LiveBlock, LiveInst, Liveness};

/// A function with more has only its graphs recorded, since each round would list all of it again.
const MAX_INSTS: usize = 5000;

/// The place of each register among the values that are shown. One that an earlier round spilled has none.
type Numbers = IndexVec<Reg, Option<usize>>;

impl<M: Machine> Observer<M> for Recorder<'_> {
    fn round(&mut self, function: &Function<M::Op>, round: &Round) {
        let (mut numbers, mut values): (Numbers, _) = (index_vec![None; function.regs.len()], Vec::new());
        let mut locs: IndexVec<Reg, Option<Loc>> = index_vec![None; function.regs.len()];
        for (reg, loc) in function.insts().filter_map(|inst| Some((inst.def()?, inst.loc))) {
            numbers[reg].get_or_insert_with(|| {
                let register =
                    round.colouring.colours[reg].map(|phys| (M::register_name(phys), phys.number()));
                let (name, spill_cost) = (self.printer.reg(function, reg), round.graph.nodes[reg].spill_cost);
                values.push(ColouredValue { name, loc, register, spill_cost });
                locs[reg] = Some(loc);
                values.len() - 1
            });
        }
        let is_first = self.view.interference.is_empty();
        if if is_first { function.insts().count() <= MAX_INSTS } else { !self.view.liveness.is_empty() } {
            let names = values.iter().map(|value| value.name.clone()).collect();
            self.view
                .liveness
                .push(Liveness { names, blocks: self.live_blocks::<M>(function, round, &numbers) });
            let account = Account::<M> { printer: &self.printer, function, round, locs: &locs };
            self.view.colouring.push(account.tables(self.known_slots));
        }
        self.known_slots = function.slots.len();

        let pair = |(a, b): (Reg, Reg)| numbers[a].zip(numbers[b]);
        let edges = round.graph.nodes.iter_enumerated().flat_map(|(reg, node)| {
            node.neighbours.iter().filter(move |&&other| reg < other).map(move |&other| (reg, other))
        });
        let copies =
            round.graph.copies.iter().map(|copy| (copy.dst, copy.src)).filter(|(dst, src)| dst != src);
        let (edges, copies) = (edges.filter_map(pair).collect(), copies.filter_map(pair).collect());
        self.view.interference.push(Interference { values, edges, copies });
    }
}

impl Recorder<'_> {
    fn live_blocks<M: Machine>(
        &self,
        function: &Function<M::Op>,
        round: &Round,
        numbers: &Numbers,
    ) -> Vec<LiveBlock> {
        let (mut live, mut blocks) = (LiveSet::new(function.regs.len()), Vec::new());
        let listed = |live: &LiveSet| {
            let mut values: Vec<_> = live.members().iter().filter_map(|&reg| numbers[reg]).collect();
            values.sort_unstable();
            values
        };
        for (id, block) in function.blocks.iter_enumerated().filter(|(_, block)| !block.insts.is_empty()) {
            round.liveness.load_live_out(&block.succs, &mut live);
            let mut insts = Vec::new();
            for inst in block.insts.iter().rev() {
                let text = self.printer.inst::<M>(function, inst);
                insts.push(LiveInst { text, loc: inst.loc, live_after: listed(&live) });
                inst.def().map(|reg| live.remove(reg));
                inst.uses().for_each(|reg| live.insert(reg));
            }
            insts.reverse();
            let (label, mut successors) =
                (|id| self.printer.block(function, id).to_string(), block.succs.clone());
            successors.dedup();
            let successors = successors.into_iter().map(label).collect();
            blocks.push(LiveBlock { label: label(id), successors, live_in: listed(&live), insts });
        }
        blocks
    }
}
