//! The control-flow graph: successors, predecessors and one depth-first walk from node 0, the entry.

use index_vec::{Idx, IndexVec, index_vec};

use super::Lists;
use crate::ir::{BlockId, Function};

const UNREACHED: u32 = u32::MAX;

pub struct Cfg<N: Idx = BlockId> {
    succs: Lists<N, N>,
    preds: Lists<N, N>,
    rpo: Vec<N>,
    rpo_index: IndexVec<N, u32>,
    /// Each node as the walk met it, with the node that it came from.
    pub(super) preorder: Vec<(N, N)>,
}

impl Cfg {
    pub fn of(function: &Function) -> Self {
        Self::new(function.blocks.len(), |block: BlockId| function.blocks[block].terminator.successors())
    }
}

impl<N: Idx> Cfg<N> {
    pub fn new<I: IntoIterator<Item = N>>(node_count: usize, successors: impl FnMut(N) -> I) -> Self {
        let succs = Lists::build(node_count, successors);
        let entry = N::from_usize(0);
        let mut rpo_index: IndexVec<N, u32> = index_vec![UNREACHED; node_count];
        let (mut rpo, mut preorder) = (Vec::with_capacity(node_count), Vec::with_capacity(node_count));
        let mut path = Vec::with_capacity(node_count);
        path.push((entry, succs[entry].iter()));
        rpo_index[entry] = 0;
        preorder.push((entry, entry));
        while let Some((node, rest)) = path.last_mut() {
            // The last successor is walked first, which puts the first one first in reverse postorder.
            if let Some(&next) = rest.rfind(|&&next| rpo_index[next] == UNREACHED) {
                rpo_index[next] = 0;
                preorder.push((next, *node));
                path.push((next, succs[next].iter()));
            } else {
                rpo.push(*node);
                path.pop();
            }
        }
        rpo.reverse();
        let mut edges = Vec::with_capacity(2 * rpo.len());
        for (index, &node) in rpo.iter().enumerate() {
            rpo_index[node] = index as u32;
            edges.extend(succs[node].iter().map(|&next| (next, node)));
        }
        Self { preds: Lists::group(node_count, &edges), succs, rpo, rpo_index, preorder }
    }

    /// Reachable or not.
    pub fn node_count(&self) -> usize {
        self.rpo_index.len()
    }

    /// One item an edge.
    pub fn succs(&self, node: N) -> &[N] {
        &self.succs[node]
    }

    /// One item for each edge from a reachable node, in reverse postorder.
    pub fn preds(&self, node: N) -> &[N] {
        &self.preds[node]
    }

    /// The reachable nodes in reverse postorder: only an edge that closes a cycle goes backwards.
    pub fn rpo(&self) -> &[N] {
        &self.rpo
    }

    /// The place of a reachable node in [`Self::rpo`].
    pub fn rpo_index(&self, node: N) -> usize {
        self.rpo_index[node] as usize
    }

    pub fn is_reachable(&self, node: N) -> bool {
        self.rpo_index[node] != UNREACHED
    }

    /// Whether the edge goes backwards in reverse postorder. Every cycle has such an edge.
    pub fn is_retreating(&self, from: N, to: N) -> bool {
        self.rpo_index[to] <= self.rpo_index[from]
    }

    pub fn has_cycle(&self) -> bool {
        self.rpo.iter().any(|&from| self.succs[from].iter().any(|&to| self.is_retreating(from, to)))
    }
}
