//! The interference graph. Two registers of a class interfere if one is written while the other is
//! live. Machine registers are no nodes: each node has a set of those that it may take, and wishes.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::liveness::{LiveSet, Liveness};
use crate::x64::Config;
use crate::x64::mir::{Function, Inst, Op, Reg};
use crate::x64::registers::{Phys, RAX, RegSet};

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

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: IndexVec<Reg, Node>,
    edges: FxHashSet<(Reg, Reg)>,
    /// The copies between registers, and how often each runs.
    pub copies: Vec<(Reg, Reg, f32)>,
}

impl Graph {
    pub fn add_node(&mut self, allowed: RegSet, spill_cost: f32) -> Reg {
        self.nodes.push(Node { allowed, spill_cost, ..Node::default() })
    }

    /// Tells whether the edge is new.
    pub fn add_edge(&mut self, a: Reg, b: Reg) -> bool {
        let is_new = self.edges.insert((a.min(b), a.max(b)));
        if is_new {
            self.nodes[a].neighbours.push(b);
            self.nodes[b].neighbours.push(a);
        }
        is_new
    }

    pub fn interfere(&self, a: Reg, b: Reg) -> bool {
        self.edges.contains(&(a.min(b), a.max(b)))
    }

    pub fn add_copy(&mut self, a: Reg, b: Reg, weight: f32) {
        self.copies.push((a, b, weight));
        self.add_partners(a, b, weight);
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

    pub fn build(
        function: &Function,
        liveness: &Liveness,
        costs: &IndexVec<Reg, f32>,
        config: &Config,
    ) -> Self {
        let mut graph = Graph::default();
        graph.nodes.reserve(costs.len());
        graph.edges.reserve(4 * costs.len());
        for (info, &cost) in function.regs.iter().zip(costs) {
            graph.add_node(config.registers & RegSet::class(info.ty), cost);
        }
        let mut live = LiveSet::new(function.regs.len());
        for block in &function.blocks {
            liveness.load_live_out(&block.succs, &mut live);
            for inst in block.insts.iter().rev() {
                if let Some(def) = inst.def() {
                    live.remove(def);
                    // A copy and its source hold the same value, so they may share a register.
                    let source = inst.as_copy().map(|(_, source)| source);
                    for &other in live.members() {
                        if function.regs[other].ty == function.regs[def].ty && Some(other) != source {
                            graph.add_edge(def, other);
                        }
                    }
                }
                let clobbers = inst.op.clobbers();
                if !clobbers.is_empty() {
                    live.members()
                        .iter()
                        .for_each(|&reg| graph.nodes[reg].allowed = graph.nodes[reg].allowed - clobbers);
                }
                inst.uses().for_each(|reg| live.insert(reg));
                if config.coalescing {
                    graph.note_copies(inst, block.weight, config.has_avx);
                }
            }
        }
        graph
    }

    /// Notes the copies that `inst` is, or that its code needs unless the colours suit it.
    fn note_copies(&mut self, inst: &Inst, weight: f32, has_avx: bool) {
        if let Some((dst, src)) = inst.as_copy() {
            self.add_copy(dst, src, weight);
        }
        if let Some(def) = inst.def() {
            inst.op.fixed_result().into_iter().for_each(|phys| self.add_wish(def, phys, weight));
            for &position in inst.op.overwritten_operands(has_avx) {
                inst.args[position]
                    .as_reg()
                    .into_iter()
                    .for_each(|reg| self.add_partners(def, reg, weight / 2.0));
            }
        }
        let mut wish = |position: usize, phys| {
            inst.args
                .get(position)
                .and_then(|arg| arg.as_reg())
                .into_iter()
                .for_each(|reg| self.add_wish(reg, phys, weight));
        };
        match inst.op {
            Op::Call(call) => {
                call.argument_registers().enumerate().for_each(|(position, phys)| wish(position, phys))
            }
            Op::Return(phys) => wish(0, phys),
            Op::Div | Op::Rem => wish(0, RAX),
            _ => {}
        }
    }
}
