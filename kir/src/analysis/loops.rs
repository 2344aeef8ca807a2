//! Natural loops, found from the inside out.
//!
//! An edge to a node that dominates its source is a back edge, and that node is a loop's header. A
//! cycle with several entries has no such node and is no loop here; [`Loops::is_reducible`] tells.

use index_vec::{Idx, IndexVec, define_index_type, index_vec};

use super::{Cfg, Dominators};
use crate::ir::BlockId;

define_index_type! { pub struct LoopId = u32; DEBUG_FORMAT = "loop{}"; }

pub struct Loop<N = BlockId> {
    pub header: N,
    pub parent: Option<LoopId>,
    /// 1 for a loop that no other holds.
    pub depth: u32,
    /// The place of this loop in a preorder of the nesting, and how many loops it is or holds.
    nest: (u32, u32),
}

impl<N> Loop<N> {
    pub fn is_innermost(&self) -> bool {
        self.nest.1 == 1
    }
}

pub struct Loops<N: Idx = BlockId> {
    /// A loop comes before those that hold it.
    pub all: IndexVec<LoopId, Loop<N>>,
    innermost: IndexVec<N, Option<LoopId>>,
    reducible: bool,
}

impl<N: Idx> Loops<N> {
    pub fn new(cfg: &Cfg<N>, dominators: &Dominators<N>) -> Self {
        let innermost = index_vec![None; cfg.node_count()];
        let mut loops = Self { all: IndexVec::new(), innermost, reducible: true };
        // A union-find forest that leads from a loop to the outermost one found around it so far.
        let mut outer: IndexVec<LoopId, LoopId> = IndexVec::new();
        let mut pending = Vec::new();
        for &header in cfg.rpo().iter().rev() {
            for &pred in cfg.preds(header).iter().filter(|&&pred| cfg.is_retreating(pred, header)) {
                if dominators.dominates(header, pred) { pending.push(pred) } else { loops.reducible = false }
            }
            if pending.is_empty() {
                continue;
            }
            let id = loops.all.push(Loop { header, parent: None, depth: 1, nest: (0, 1) });
            outer.push(id);
            loops.innermost[header] = Some(id);
            while let Some(node) = pending.pop() {
                let Some(mut inner) = loops.innermost[node] else {
                    loops.innermost[node] = Some(id);
                    pending.extend(cfg.preds(node));
                    continue;
                };
                while outer[inner] != inner {
                    outer[inner] = outer[outer[inner]];
                    inner = outer[inner];
                }
                if inner != id {
                    outer[inner] = id;
                    loops.all[inner].parent = Some(id);
                    loops.all[id].nest.1 += loops.all[inner].nest.1;
                    pending.extend(cfg.preds(loops.all[inner].header));
                }
            }
        }
        loops.number_nests();
        loops
    }

    fn number_nests(&mut self) {
        let mut next_inside: IndexVec<LoopId, u32> = index_vec![0; self.all.len()];
        let mut next_outside = 0;
        for id in self.all.indices().rev() {
            let parent = self.all[id].parent;
            let next = parent.map_or(&mut next_outside, |parent| &mut next_inside[parent]);
            self.all[id].nest.0 = *next;
            *next += self.all[id].nest.1;
            next_inside[id] = self.all[id].nest.0 + 1;
            self.all[id].depth = parent.map_or(1, |parent| self.all[parent].depth + 1);
        }
    }

    /// The smallest loop that holds `node`.
    pub fn innermost(&self, node: N) -> Option<LoopId> {
        self.innermost[node]
    }

    /// How many loops hold `node`.
    pub fn depth(&self, node: N) -> u32 {
        self.innermost[node].map_or(0, |id| self.all[id].depth)
    }

    pub fn is_header(&self, node: N) -> bool {
        self.innermost[node].is_some_and(|id| self.all[id].header == node)
    }

    /// Takes constant time.
    pub fn contains(&self, id: LoopId, node: N) -> bool {
        let (start, size) = self.all[id].nest;
        self.innermost[node].is_some_and(|inner| self.all[inner].nest.0.wrapping_sub(start) < size)
    }

    /// Whether every cycle goes through a back edge.
    pub fn is_reducible(&self) -> bool {
        self.reducible
    }
}
