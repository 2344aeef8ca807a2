//! The interference graph. Two registers of a class interfere if one is written while the other is
//! live. Machine registers are no nodes: each node has a set of those that it may take, and wishes.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::liveness::{LiveSet, Liveness};
use crate::machine::description::Machine;
use crate::machine::mir::{Function, Inst, Op, Operation, Reg};
use crate::machine::registers::{Phys, RegSet};
use crate::machine::settings::Settings;

#[derive(Clone, Default)]
pub struct Node {
    pub allowed: RegSet,
    pub spill_cost: f32,
    pub neighbours: SmallVec<[Reg; 10]>,
    /// Machine registers that would save a copy, and how often.
    pub wishes: SmallVec<[(Phys, f32); 2]>,
    /// Nodes whose colour would save a copy, and how often.
    pub partners: SmallVec<[(Reg, f32); 2]>,
}

/// What coalescing makes of a copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Untried,
    MergedByGeorge,
    MergedByBriggs,
    AlreadyMerged,
    /// One side must never be spilled, and would pass that on.
    HasCarrier,
    Interferes,
    FailsTests,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub dst: Reg,
    pub src: Reg,
    /// How often it runs.
    pub weight: f32,
    pub fate: Fate,
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: IndexVec<Reg, Node>,
    /// A bit for each node's edges to the first 64 nodes, which in a small function is all of them.
    low_edges: IndexVec<Reg, u64>,
    /// The other edges, with the lesser node first.
    high_edges: FxHashSet<(Reg, Reg)>,
    /// The copies between registers.
    pub copies: Vec<Move>,
}

impl Graph {
    pub fn add_node(&mut self, allowed: RegSet, spill_cost: f32) -> Reg {
        self.low_edges.push(0);
        self.nodes.push(Node { allowed, spill_cost, ..Node::default() })
    }

    /// Tells whether the edge is new.
    #[inline]
    pub fn add_edge(&mut self, a: Reg, b: Reg) -> bool {
        let (low, high) = (a.min(b), a.max(b));
        let is_new = match 1u64.checked_shl(low.raw()) {
            Some(bit) => {
                let known = self.low_edges[high];
                self.low_edges[high] |= bit;
                known & bit == 0
            }
            None => self.high_edges.insert((low, high)),
        };
        if is_new {
            self.nodes[a].neighbours.push(b);
            self.nodes[b].neighbours.push(a);
        }
        is_new
    }

    pub fn interfere(&self, a: Reg, b: Reg) -> bool {
        let (low, high) = (a.min(b), a.max(b));
        1u64.checked_shl(low.raw())
            .map_or_else(|| self.high_edges.contains(&(low, high)), |bit| self.low_edges[high] & bit != 0)
    }

    pub fn add_copy(&mut self, dst: Reg, src: Reg, weight: f32) {
        self.copies.push(Move { dst, src, weight, fate: Fate::Untried });
        self.add_partners(dst, src, weight);
    }

    fn add_partners(&mut self, a: Reg, b: Reg, weight: f32) {
        self.nodes[a].partners.push((b, weight));
        self.nodes[b].partners.push((a, weight));
    }

    pub fn add_wish(&mut self, reg: Reg, phys: Phys, weight: f32) {
        let wishes = &mut self.nodes[reg].wishes;
        match wishes.iter_mut().find(|(wished, _)| *wished == phys) {
            Some((_, total)) => *total += weight,
            None => wishes.push((phys, weight)),
        }
    }

    /// Makes this the graph of `function`, and keeps its memory.
    pub fn build<M: Machine>(
        &mut self,
        machine: &M,
        function: &Function<M::Op>,
        liveness: &Liveness,
        costs: &IndexVec<Reg, f32>,
        settings: &Settings,
    ) {
        self.nodes.clear();
        self.copies.clear();
        self.low_edges.clear();
        // Clearing takes as long as the table is large, which one huge function would make the others pay.
        self.high_edges.clear();
        self.high_edges.shrink_to(32 * costs.len());
        for (info, &cost) in function.regs.iter().zip(costs) {
            self.add_node(settings.registers.only(info.class), cost);
        }
        let mut live = LiveSet::new(function.regs.len());
        for block in &function.blocks {
            liveness.load_live_out(&block.succs, &mut live);
            for inst in block.insts.iter().rev() {
                if let Some(def) = inst.def() {
                    live.remove(def);
                    // A copy and its source hold the same value, so they may share a register.
                    let (class, source) =
                        (function.regs[def].class, inst.as_copy().map(|(_, source)| source));
                    for &other in live.members() {
                        if function.regs[other].class == class && Some(other) != source {
                            self.add_edge(def, other);
                        }
                    }
                }
                let clobbers = function.tables.clobbers(inst.op);
                if !clobbers.is_empty() {
                    live.members()
                        .iter()
                        .for_each(|&reg| self.nodes[reg].allowed = self.nodes[reg].allowed - clobbers);
                }
                inst.uses().for_each(|reg| live.insert(reg));
                if settings.coalescing {
                    self.note_copies(machine, function, inst, block.weight);
                }
            }
        }
    }

    /// Notes the copies that `inst` is, or that its code needs unless the colours suit it.
    fn note_copies<M: Machine>(
        &mut self,
        machine: &M,
        function: &Function<M::Op>,
        inst: &Inst<M::Op>,
        weight: f32,
    ) {
        let mut wish = |reg: Option<Reg>, phys: Option<Phys>| {
            reg.zip(phys).into_iter().for_each(|(reg, phys)| self.add_wish(reg, phys, weight));
        };
        match inst.op {
            Op::Move => inst.as_copy().into_iter().for_each(|(dst, src)| self.add_copy(dst, src, weight)),
            Op::Receive(phys) => wish(inst.def(), Some(phys)),
            Op::Call(call) | Op::Leave(call) => {
                let places = inst.args.iter().zip(&function.tables.calls[call].registers);
                places.for_each(|(arg, &phys)| wish(arg.as_reg(), Some(phys)));
            }
            Op::Compute(op) => {
                wish(inst.def(), op.fixed_result());
                wish(inst.args[0].as_reg(), op.fixed_operand());
                for &position in machine.overwritten_operands(op) {
                    if let Some((def, reg)) = inst.def().zip(inst.args[position].as_reg()) {
                        self.add_partners(def, reg, weight / 2.0);
                    }
                }
            }
            Op::Store(_) | Op::Guard(..) | Op::Jump | Op::Branch(_) | Op::Table => {}
        }
    }
}
