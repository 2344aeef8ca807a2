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

/// What becomes of a region, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Faster,
    /// It needed more registers than there are, so it takes the new order even if that is slower.
    Roomier,
    TooShort,
    /// It takes no longer than its longest path, so no other order is tried.
    AlreadyBest,
    NoFaster,
    /// The new order would need too many registers.
    TooCrowded,
}

impl Outcome {
    pub fn reorders(self) -> bool {
        matches!(self, Self::Faster | Self::Roomier)
    }
}

pub struct Region<'a, O> {
    pub block: BlockId,
    /// As selected.
    pub insts: &'a [Inst<O>],
    pub graph: &'a Graph,
    pub before: &'a Timeline,
    /// The new order, if one was tried.
    pub tried: &'a Timeline,
    pub outcome: Outcome,
    /// How many registers of each class count as full.
    pub limit: [i32; 2],
}

impl<O> Region<'_, O> {
    pub fn after(&self) -> &Timeline {
        if self.outcome.reorders() { self.tried } else { self.before }
    }
}

pub trait Observer<M: Machine> {
    fn region(&mut self, function: &Function<M::Op>, region: &Region<M::Op>);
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
                let outcome = self.try_reordering::<M>(function, region, limit);
                if let Some(observer) = &mut observer {
                    let Self { graph, before, after: tried, .. } = self;
                    observer.region(
                        function,
                        &Region { block, insts: region, graph, before, tried, outcome, limit },
                    );
                }
                if outcome.reorders() {
                    self.reorder(region);
                }
            }
            function.blocks[block].insts = insts;
        }
    }

    /// Leaves the new order in `self.after`.
    fn try_reordering<M: Machine>(
        &mut self,
        function: &Function<M::Op>,
        region: &[Inst<M::Op>],
        limit: [i32; 2],
    ) -> Outcome {
        let Self { graph, tables, before, after } = self;
        graph.build::<M>(function, region);
        Simulation::<M>::new(graph, region, tables, before).run_in_order();
        let is_crowded = (0..2).any(|class| before.pressure[class] > limit[class]);
        if !is_crowded && graph.nodes.iter().any(|node| node.priority >= before.cycles) {
            return Outcome::AlreadyBest;
        }
        if region.len() < MIN_REGION {
            return Outcome::TooShort;
        }
        Simulation::<M>::new(graph, region, tables, after).run_by_priority(limit);
        let fits = |class: usize| after.pressure[class] <= limit[class].max(before.pressure[class]);
        let is_roomier = is_crowded && after.pressure != before.pressure;
        match (after.cycles < before.cycles, fits(0) && fits(1)) {
            (true, true) => Outcome::Faster,
            (true, false) => Outcome::TooCrowded,
            (false, true) if is_roomier => Outcome::Roomier,
            (false, _) => Outcome::NoFaster,
        }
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
