//! List scheduling (Cooper and Torczon, *Engineering a Compiler*, chapter 12), before allocation.
//!
//! Calls cut a block into *regions*. In each, an instruction is *ready* once all that it depends on is
//! placed. The next one is the ready one that can start first, and of those the one with the longest
//! path of latencies ahead. While the registers are full, one that needs no more of them goes first.
//! The source's order stays unless the new one is faster or spills less, and causes no spills.

mod graph;
pub mod model;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use index_vec::{IndexVec, index_vec};
use kir::ir::Type;

use self::graph::{Node, dependences};
use self::model::{Model, Timing, UNIT_COUNT};
use super::mir::{BlockId, Function, Inst, Op, Reg, RegInfo};
use super::registers::RegSet;

/// A longer region is cut, which keeps the time linear.
const MAX_REGION: usize = 160;

/// When an instruction runs.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    /// Its place in the region as selected.
    pub index: usize,
    /// From 1.
    pub cycle: u32,
    pub latency: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub issues: Vec<Issue>,
    /// The last cycle in which anything runs.
    pub cycles: u32,
    /// The most registers of each class in use at once.
    pub pressure: [i32; 2],
}

pub trait Observer {
    /// Is shown each region as selected, with its timelines before and after.
    fn region(&mut self, function: &Function, block: BlockId, insts: &[Inst], timelines: [&Timeline; 2]);
}

pub fn schedule(
    function: &mut Function,
    model: &Model,
    registers: RegSet,
    mut observer: Option<&mut dyn Observer>,
) {
    // A quarter is left for the values that pass through a region untouched.
    let limit = [Type::I64, Type::F64].map(|ty| (registers & RegSet::class(ty)).len() as i32);
    let limit = limit.map(|count| count - count / 4);
    let mut usage = Usage::of(function);
    for block in function.blocks.indices() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let is_fixed = |inst: &Inst| matches!(inst.op, Op::Param(_) | Op::Call(_)) || inst.op.is_terminator();
        for region in insts.split_mut(is_fixed).flat_map(|run| run.chunks_mut(MAX_REGION)) {
            if region.len() < if observer.is_some() { 1 } else { 3 } {
                continue;
            }
            let nodes = dependences(region, model);
            let mut run = |order| Machine::new(model, &nodes, region, &function.regs, &mut usage).run(order);
            let before = run(Order::Source);
            let longest_path = nodes.iter().map(|node| node.priority).max();
            let is_crowded = (0..2).any(|class| before.pressure[class] > limit[class]);
            let after =
                (is_crowded || Some(before.cycles) > longest_path).then(|| run(Order::Priority { limit }));
            let after = after.filter(|after| {
                let fits = |class: usize| after.pressure[class] <= limit[class].max(before.pressure[class]);
                let is_roomier = is_crowded && after.pressure != before.pressure;
                (after.cycles < before.cycles || is_roomier) && fits(0) && fits(1)
            });
            if let Some(observer) = &mut observer {
                observer.region(function, block, region, [&before, after.as_ref().unwrap_or(&before)]);
            }
            if let Some(after) = after {
                let ordered: Vec<Inst> =
                    after.issues.iter().map(|issue| region[issue.index].clone()).collect();
                region.iter_mut().zip(ordered).for_each(|(place, inst)| *place = inst);
            }
        }
        function.blocks[block].insts = insts;
    }
}

/// Tells when a register is free again: after all its reads in the function have been placed.
struct Usage {
    reads: IndexVec<Reg, u32>,
    unplaced_reads: IndexVec<Reg, u32>,
    is_held: IndexVec<Reg, bool>,
}

impl Usage {
    fn of(function: &Function) -> Self {
        let mut reads = index_vec![0; function.regs.len()];
        function.insts().flat_map(Inst::uses).for_each(|reg| reads[reg] += 1);
        Self { unplaced_reads: reads.clone(), reads, is_held: index_vec![false; function.regs.len()] }
    }
}

#[derive(Clone, Copy)]
enum Order {
    Source,
    Priority { limit: [i32; 2] },
}

/// Starts a region's instructions one after the other, as a processor without reordering would.
struct Machine<'a> {
    model: &'a Model,
    nodes: &'a [Node],
    insts: &'a [Inst],
    regs: &'a IndexVec<Reg, RegInfo>,
    usage: &'a mut Usage,
    /// When each instruction's operands are there.
    earliest: Vec<u32>,
    cycle: u32,
    started: u8,
    busy_units: [u8; UNIT_COUNT],
    pressure: [i32; 2],
    timeline: Timeline,
}

impl<'a> Machine<'a> {
    fn new(
        model: &'a Model,
        nodes: &'a [Node],
        insts: &'a [Inst],
        regs: &'a IndexVec<Reg, RegInfo>,
        usage: &'a mut Usage,
    ) -> Self {
        // Going backwards leaves those registers held that are read before they are written.
        let mut pressure = [0; 2];
        insts
            .iter()
            .flat_map(|inst| inst.uses().chain(inst.def()))
            .for_each(|reg| usage.is_held[reg] = false);
        for inst in insts.iter().rev() {
            for (reg, is_read) in
                inst.def().map(|reg| (reg, false)).into_iter().chain(inst.uses().map(|reg| (reg, true)))
            {
                let was_held = std::mem::replace(&mut usage.is_held[reg], is_read);
                pressure[regs[reg].ty as usize] += i32::from(is_read) - i32::from(was_held);
                usage.unplaced_reads[reg] = usage.reads[reg];
            }
        }
        let timeline = Timeline { issues: Vec::with_capacity(insts.len()), cycles: 0, pressure };
        let (earliest, busy_units) = (vec![1; insts.len()], [0; UNIT_COUNT]);
        Self {
            model,
            nodes,
            insts,
            regs,
            usage,
            earliest,
            cycle: 1,
            started: 0,
            busy_units,
            pressure,
            timeline,
        }
    }

    fn run(mut self, order: Order) -> Timeline {
        let Order::Priority { limit } = order else {
            (0..self.nodes.len()).for_each(|index| self.start(index));
            return self.timeline;
        };
        let mut waits_for: Vec<u32> = self.nodes.iter().map(|node| node.pred_count).collect();
        let mut ready: Vec<usize> = (0..self.nodes.len()).filter(|&index| waits_for[index] == 0).collect();
        while let Some(best) = (0..ready.len()).min_by_key(|&place| self.rank(ready[place], limit)) {
            let index = ready.swap_remove(best);
            self.start(index);
            for &(succ, _) in &self.nodes[index].succs {
                waits_for[succ] -= 1;
                if waits_for[succ] == 0 {
                    ready.push(succ);
                }
            }
        }
        self.timeline
    }

    /// The least goes first. Of those that need a register too many, the source's order is the safest.
    fn rank(&self, index: usize, limit: [i32; 2]) -> (bool, u32, Reverse<u32>, usize) {
        let inst = &self.insts[index];
        let overflows = inst.def().is_some_and(|def| {
            let ty = self.regs[def].ty;
            let frees = |reg: Reg| self.regs[reg].ty == ty && self.usage.unplaced_reads[reg] == 1;
            self.pressure[ty as usize] >= limit[ty as usize]
                && !self.usage.is_held[def]
                && !inst.uses().any(frees)
        });
        match overflows {
            true => (true, 0, Reverse(0), index),
            false => (false, self.first_cycle(index), Reverse(self.nodes[index].priority), index),
        }
    }

    fn first_cycle(&self, index: usize) -> u32 {
        let unit = self.nodes[index].timing.0 as usize;
        let has_room =
            self.started < self.model.issue_width && self.busy_units[unit] < self.model.units[unit];
        self.earliest[index].max(self.cycle + u32::from(!has_room))
    }

    fn start(&mut self, index: usize) {
        let (cycle, Timing(unit, latency)) = (self.first_cycle(index), self.nodes[index].timing);
        if cycle > self.cycle {
            (self.cycle, self.started, self.busy_units) = (cycle, 0, [0; UNIT_COUNT]);
        }
        self.started += 1;
        self.busy_units[unit as usize] += 1;
        for &(succ, delay) in &self.nodes[index].succs {
            self.earliest[succ] = self.earliest[succ].max(cycle + delay);
        }
        let inst = &self.insts[index];
        for reg in inst.uses() {
            self.usage.unplaced_reads[reg] -= 1;
            self.hold(reg, self.usage.unplaced_reads[reg] > 0);
        }
        inst.def().into_iter().for_each(|reg| self.hold(reg, true));
        self.timeline.issues.push(Issue { index, cycle, latency });
        self.timeline.cycles = self.timeline.cycles.max(cycle + latency - 1);
    }

    fn hold(&mut self, reg: Reg, is_held: bool) {
        let class = self.regs[reg].ty as usize;
        let was_held = std::mem::replace(&mut self.usage.is_held[reg], is_held);
        self.pressure[class] += i32::from(is_held) - i32::from(was_held);
        self.timeline.pressure[class] = self.timeline.pressure[class].max(self.pressure[class]);
    }
}
