//! Cuts blocks into regions, and keeps the better order of each.

use super::graph::Graph;
use super::simulation::{Simulation, Tables, Timeline};
use crate::machine::description::Machine;
use crate::machine::mir::{BlockId, Function, Inst, Op};
use crate::machine::registers::{Class, RegSet};

/// A longer region is cut, which keeps the time linear.
const MAX_REGION: usize = 160;

/// A shorter one has too little to gain.
const MIN_REGION: usize = 3;

pub trait Observer<M: Machine> {
    /// Is shown each region as selected, with its timelines before and after.
    fn region(
        &mut self,
        function: &Function<M::Op>,
        block: BlockId,
        insts: &[Inst<M::Op>],
        timelines: [&Timeline; 2],
    );
}

#[derive(Default)]
pub struct Scheduler {
    graph: Graph,
    tables: Tables,
    before: Timeline,
    after: Timeline,
}

impl Scheduler {
    pub fn schedule<M: Machine>(
        &mut self,
        function: &mut Function<M::Op>,
        registers: RegSet,
        mut observer: Option<&mut dyn Observer<M>>,
    ) {
        // A quarter is left for the values that pass through a region untouched.
        let limit = Class::ALL.map(|class| registers.only(class).len() as i32).map(|count| count - count / 4);
        let shortest = if observer.is_some() { 1 } else { MIN_REGION };
        self.tables.begin_function(function);
        for block in function.blocks.indices() {
            if function.blocks[block].insts.len() <= shortest {
                continue;
            }
            let mut insts = std::mem::take(&mut function.blocks[block].insts);
            let is_fixed = |inst: &Inst<M::Op>| {
                matches!(inst.op, Op::Receive(_) | Op::Call(_)) || inst.op.is_terminator()
            };
            let regions = insts.split_mut(is_fixed).flat_map(|run| run.chunks_mut(MAX_REGION));
            for region in regions.filter(|region| region.len() >= shortest) {
                let is_better =
                    self.try_reordering::<M>(function, region, limit) && region.len() >= MIN_REGION;
                if let Some(observer) = &mut observer {
                    let after = if is_better { &self.after } else { &self.before };
                    observer.region(function, block, region, [&self.before, after]);
                }
                if is_better {
                    self.reorder(region);
                }
            }
            function.blocks[block].insts = insts;
        }
    }

    /// Tells whether the order in `self.after` is better than the region's own.
    fn try_reordering<M: Machine>(
        &mut self,
        function: &Function<M::Op>,
        region: &[Inst<M::Op>],
        limit: [i32; 2],
    ) -> bool {
        let Self { graph, tables, before, after } = self;
        graph.build::<M>(function, region);
        Simulation::<M>::new(graph, region, tables, before).run_in_order();
        let is_crowded = (0..2).any(|class| before.pressure[class] > limit[class]);
        if !is_crowded && graph.nodes.iter().any(|node| node.priority >= before.cycles) {
            return false;
        }
        Simulation::<M>::new(graph, region, tables, after).run_by_priority(limit);
        let fits = |class: usize| after.pressure[class] <= limit[class].max(before.pressure[class]);
        let is_roomier = is_crowded && after.pressure != before.pressure;
        (after.cycles < before.cycles || is_roomier) && fits(0) && fits(1)
    }

    /// Puts the region into the order of `self.after`, one cycle of the permutation at a time.
    fn reorder<O>(&mut self, region: &mut [Inst<O>]) {
        for start in 0..region.len() {
            let mut place = start;
            loop {
                let from = std::mem::replace(&mut self.after.issues[place].index, place);
                if from == start || from == place {
                    break;
                }
                region.swap(place, from);
                place = from;
            }
        }
    }
}
