//! Starts a region's instructions one after the other, as a processor without reordering would.

use std::cmp::Reverse;

use index_vec::IndexVec;

use super::graph::Graph;
use crate::machine::description::{MAX_UNITS, Machine, Timing};
use crate::machine::mir::{Function, Inst, Operation, Reg};

/// When an instruction runs.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    /// Its place in the region as selected.
    pub index: usize,
    /// From 1.
    pub cycle: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub issues: Vec<Issue>,
    /// The last cycle in which anything runs.
    pub cycles: u32,
    /// The most registers of each class in use at once.
    pub pressure: [i32; 2],
}

/// Tells when a register is free again: after all its reads in the function have been placed.
#[derive(Clone, Copy)]
struct Usage {
    class: u8,
    is_held: bool,
    reads: u32,
    unplaced_reads: u32,
}

/// What a simulation keeps from one region to the next.
#[derive(Default)]
pub struct Tables {
    usage: IndexVec<Reg, Usage>,
    /// When each instruction's operands are there.
    earliest: Vec<u32>,
    waits_for: Vec<u32>,
    ready: Vec<usize>,
}

impl Tables {
    pub fn begin_function<O: Operation>(&mut self, function: &Function<O>) {
        self.usage.clear();
        let unused = |class| Usage { class, is_held: false, reads: 0, unplaced_reads: 0 };
        self.usage.extend(function.regs.iter().map(|info| unused(info.class as u8)));
        function.insts().for_each(|inst| inst.uses().for_each(|reg| self.usage[reg].reads += 1));
    }
}

pub struct Simulation<'a, M: Machine> {
    graph: &'a Graph,
    insts: &'a [Inst<M::Op>],
    tables: &'a mut Tables,
    timeline: &'a mut Timeline,
    cycle: u32,
    started: u8,
    busy_units: [u8; MAX_UNITS],
    pressure: [i32; 2],
}

impl<'a, M: Machine> Simulation<'a, M> {
    pub fn new(
        graph: &'a Graph,
        insts: &'a [Inst<M::Op>],
        tables: &'a mut Tables,
        timeline: &'a mut Timeline,
    ) -> Self {
        // Going backwards leaves those registers held that are read before they are written.
        let mut pressure = [0; 2];
        let mut note = |reg: Reg, is_read: bool| {
            let usage = &mut tables.usage[reg];
            let was_held = std::mem::replace(&mut usage.is_held, is_read);
            pressure[usize::from(usage.class)] += i32::from(is_read) - i32::from(was_held);
            usage.unplaced_reads = usage.reads;
        };
        for inst in insts.iter().rev() {
            inst.def().into_iter().for_each(|reg| note(reg, false));
            inst.uses().for_each(|reg| note(reg, true));
        }
        tables.earliest.clear();
        tables.earliest.resize(insts.len(), 1);
        timeline.issues.clear();
        (timeline.cycles, timeline.pressure) = (0, pressure);
        Self { graph, insts, tables, timeline, cycle: 1, started: 0, busy_units: [0; MAX_UNITS], pressure }
    }

    pub fn run_in_order(mut self) {
        (0..self.insts.len()).for_each(|index| self.start(index));
        self.release();
    }

    /// `limit` is how many registers of each class count as full.
    pub fn run_by_priority(mut self, limit: [i32; 2]) {
        let Tables { waits_for, ready, .. } = self.tables;
        waits_for.clear();
        waits_for.extend(self.graph.nodes.iter().map(|node| node.pred_count));
        ready.extend((0..waits_for.len()).filter(|&index| waits_for[index] == 0));
        while !self.tables.ready.is_empty() {
            let best = match self.tables.ready[..] {
                [_] => 0,
                ref ready => {
                    (0..ready.len()).min_by_key(|&place| self.rank(ready[place], limit)).unwrap_or(0)
                }
            };
            let index = self.tables.ready.swap_remove(best);
            self.start(index);
            for (succ, _) in self.graph.succs(index) {
                self.tables.waits_for[succ] -= 1;
                if self.tables.waits_for[succ] == 0 {
                    self.tables.ready.push(succ);
                }
            }
        }
        self.release();
    }

    /// The least goes first. Of those that need a register too many, the source's order is the safest.
    fn rank(&self, index: usize, limit: [i32; 2]) -> (bool, u32, Reverse<u32>, usize) {
        let (inst, usage) = (&self.insts[index], &self.tables.usage);
        let overflows = inst.def().is_some_and(|def| {
            let class = usage[def].class;
            let frees = |reg: Reg| usage[reg].class == class && usage[reg].unplaced_reads == 1;
            self.pressure[usize::from(class)] >= limit[usize::from(class)]
                && !usage[def].is_held
                && !inst.uses().any(frees)
        });
        match overflows {
            true => (true, 0, Reverse(0), index),
            false => (false, self.first_cycle(index), Reverse(self.graph.nodes[index].priority), index),
        }
    }

    fn first_cycle(&self, index: usize) -> u32 {
        let unit = usize::from(self.graph.nodes[index].timing.unit);
        let has_room = self.started < M::ISSUE_WIDTH && self.busy_units[unit] < M::UNITS[unit];
        self.tables.earliest[index].max(self.cycle + u32::from(!has_room))
    }

    fn start(&mut self, index: usize) {
        let (cycle, Timing { unit, latency }) = (self.first_cycle(index), self.graph.nodes[index].timing);
        if cycle > self.cycle {
            (self.cycle, self.started, self.busy_units) = (cycle, 0, [0; MAX_UNITS]);
        }
        self.started += 1;
        self.busy_units[usize::from(unit)] += 1;
        for (succ, delay) in self.graph.succs(index) {
            self.tables.earliest[succ] = self.tables.earliest[succ].max(cycle + delay);
        }
        let inst = &self.insts[index];
        for reg in inst.uses() {
            self.tables.usage[reg].unplaced_reads -= 1;
            self.hold(reg, self.tables.usage[reg].unplaced_reads > 0);
        }
        inst.def().into_iter().for_each(|reg| self.hold(reg, true));
        self.timeline.issues.push(Issue { index, cycle });
        self.timeline.cycles = self.timeline.cycles.max(cycle + latency - 1);
    }

    fn hold(&mut self, reg: Reg, is_held: bool) {
        let usage = &mut self.tables.usage[reg];
        let (class, was_held) = (usize::from(usage.class), std::mem::replace(&mut usage.is_held, is_held));
        self.pressure[class] += i32::from(is_held) - i32::from(was_held);
        self.timeline.pressure[class] = self.timeline.pressure[class].max(self.pressure[class]);
    }

    /// No register is held between simulations.
    fn release(self) {
        for inst in self.insts {
            inst.uses().for_each(|reg| self.tables.usage[reg].is_held = false);
            inst.def().into_iter().for_each(|reg| self.tables.usage[reg].is_held = false);
        }
    }
}
