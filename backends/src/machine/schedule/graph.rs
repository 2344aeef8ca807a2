//! The dependence graph of a run of instructions.

use crate::machine::description::{Machine, Timing};
use crate::machine::mir::{Arg, Function, Inst, Op, Operation};

const NONE: u32 = u32::MAX;

pub struct Node {
    pub timing: Timing,
    pub pred_count: u32,
    /// The cycles on the longest path from here to the end.
    pub priority: u32,
    /// The head of the list of its edges.
    last_edge: u32,
    /// The resources that it writes: its destination, and safety.
    written: [Option<usize>; 2],
}

/// Why one instruction has to follow another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It reads what the other writes.
    True,
    /// It overwrites what the other reads.
    Anti,
    /// It overwrites what the other writes.
    Output,
    /// One of them may trap, and the other must not pass it.
    Trap,
}

pub struct Edge {
    pub to: u32,
    pub delay: u32,
    pub kind: Kind,
    earlier_edge: u32,
}

/// Memory that instructions read and write.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    /// Any two elements may overlap.
    Array(kir::ir::ArrayId),
    Word(Arg),
}

/// A node for each instruction. Every edge leads to a later one.
///
/// Instructions depend on each other through *resources*: the registers, then *safety*, which each guard and
/// each access that a fence covers writes, and whatever may rely on one reads, and then the region's `memories`.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    memories: Vec<Memory>,
    /// Each instruction that reads a resource, in order.
    reads: Vec<(u32, usize)>,
    /// For each resource, the nearest instruction so far that writes it. It is all `NONE` between regions.
    writers: Vec<u32>,
}

impl Graph {
    /// What has to come after a node, and by how many cycles.
    pub fn succs(&self, node: usize) -> impl Iterator<Item = (usize, u32)> {
        self.edges_from(node).map(|edge| (edge.to as usize, edge.delay))
    }

    pub fn edges_from(&self, node: usize) -> impl Iterator<Item = &Edge> {
        let first = self.edges.get(self.nodes[node].last_edge as usize);
        std::iter::successors(first, |edge| self.edges.get(edge.earlier_edge as usize))
    }

    pub fn build<M: Machine>(&mut self, function: &Function<M::Op>, insts: &[Inst<M::Op>]) {
        let safety = function.regs.len();
        self.nodes.clear();
        self.edges.clear();
        self.memories.clear();
        self.reads.clear();
        for (index, inst) in (0..).zip(insts) {
            let timing = M::timing(inst);
            self.nodes.push(Node { timing, pred_count: 0, priority: 0, last_edge: NONE, written: [None; 2] });
            // The caller of a library can look at its globals after a trap.
            let mut is_guarded = inst.op.own().is_some_and(Operation::can_fault)
                || matches!(inst.written(), Some(Arg::Global(_)));
            for (position, &arg) in inst.args.iter().enumerate() {
                arg.reg().into_iter().for_each(|reg| self.read(index, reg.index(), Kind::True));
                is_guarded |= arg.place().is_some();
                let is_written = position == 0 && matches!(inst.op, Op::Store(_));
                if let Some(memory) = self.memory(function, arg).filter(|_| !is_written) {
                    self.read(index, memory, Kind::True);
                }
            }
            if is_guarded {
                self.read(index, safety, Kind::Trap);
            }
            let destination = inst.written().and_then(|written| match written {
                Arg::Reg(reg) => Some(reg.index()),
                memory => self.memory(function, memory),
            });
            let may_trap = matches!(inst.op, Op::Guard(..)) || function.tables.may_fault(inst);
            let written = [destination, may_trap.then_some(safety)];
            for resource in written.into_iter().flatten() {
                let earlier = std::mem::replace(self.writer(resource), index);
                self.add_edge(earlier, index, 0, if resource == safety { Kind::Trap } else { Kind::Output });
            }
            self.nodes[index as usize].written = written;
        }
        self.forget_writers();
        self.order_reads_before_writes(safety);
        self.forget_writers();
    }

    /// Going backwards, which also gives each node its priority.
    fn order_reads_before_writes(&mut self, safety: usize) {
        for index in (0..self.nodes.len()).rev() {
            while let Some((reader, resource)) = self.reads.pop_if(|(reader, _)| *reader as usize == index) {
                let later = *self.writer(resource);
                self.add_edge(reader, later, 0, if resource == safety { Kind::Trap } else { Kind::Anti });
            }
            let written = self.nodes[index].written.into_iter().flatten();
            written.for_each(|resource| self.writers[resource] = index as u32);
            let paths = self.succs(index).map(|(succ, delay)| delay + self.nodes[succ].priority);
            self.nodes[index].priority = paths.fold(self.nodes[index].timing.latency, u32::max);
        }
    }

    fn forget_writers(&mut self) {
        let written = self.nodes.iter().flat_map(|node| node.written).flatten();
        written.for_each(|resource| self.writers[resource] = NONE);
    }

    fn writer(&mut self, resource: usize) -> &mut u32 {
        if resource >= self.writers.len() {
            self.writers.resize(resource + 1, NONE);
        }
        &mut self.writers[resource]
    }

    /// The resource of an operand in memory that something other than a call can change.
    fn memory<O>(&mut self, function: &Function<O>, arg: Arg) -> Option<usize> {
        let memory = match arg {
            Arg::Reg(_) | Arg::Imm(_) | Arg::Const(_) | Arg::Length(_) | Arg::Start(_) => return None,
            Arg::Indexed(place, _) | Arg::Element(place) => Memory::Array(function.tables.place(place).array),
            Arg::Global(_) | Arg::Slot(_) | Arg::Incoming(_) | Arg::Outgoing(_) => Memory::Word(arg),
        };
        let number = self.memories.iter().position(|&known| known == memory).unwrap_or_else(|| {
            self.memories.push(memory);
            self.memories.len() - 1
        });
        Some(function.regs.len() + 1 + number)
    }

    fn read(&mut self, reader: u32, resource: usize, kind: Kind) {
        let writer = *self.writer(resource);
        let delay = self
            .nodes
            .get(writer as usize)
            .filter(|_| kind == Kind::True)
            .map_or(0, |node| node.timing.latency);
        self.add_edge(writer, reader, delay, kind);
        self.reads.push((reader, resource));
    }

    fn add_edge(&mut self, from: u32, to: u32, delay: u32, kind: Kind) {
        if from != NONE && to != NONE {
            let earlier_edge =
                std::mem::replace(&mut self.nodes[from as usize].last_edge, self.edges.len() as u32);
            self.edges.push(Edge { to, delay, kind, earlier_edge });
            self.nodes[to as usize].pred_count += 1;
        }
    }
}
