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

/// Walks depth first, and tells `meet` of each node and of the one that it came from. Gives the nodes that it
/// reached in reverse postorder, and the place of each in that order.
pub(crate) fn walk<N: Idx, I: DoubleEndedIterator<Item = N>>(
    node_count: usize,
    successors: impl Fn(N) -> I,
    mut meet: impl FnMut(N, N),
) -> (Vec<N>, IndexVec<N, u32>) {
    let mut places: IndexVec<N, u32> = index_vec![UNREACHED; node_count];
    let (mut rpo, mut path) = (Vec::with_capacity(node_count), Vec::with_capacity(node_count));
    let entry = N::from_usize(0);
    places[entry] = 0;
    meet(entry, entry);
    path.push((entry, successors(entry)));
    while let Some((node, rest)) = path.last_mut() {
        // The last successor is walked first, which puts the first one first in reverse postorder.
        if let Some(next) = rest.rfind(|&next| places[next] == UNREACHED) {
            places[next] = 0;
            meet(next, *node);
            path.push((next, successors(next)));
        } else {
            rpo.push(*node);
            path.pop();
        }
    }
    rpo.reverse();
    (0..).zip(&rpo).for_each(|(place, &node)| places[node] = place);
    (rpo, places)
}

impl Cfg {
    pub fn of(function: &Function) -> Self {
        Self::new(function.blocks.len(), |block: BlockId| function.blocks[block].terminator.successors())
    }
}

impl<N: Idx> Cfg<N> {
    pub fn new<I: IntoIterator<Item = N>>(node_count: usize, successors: impl FnMut(N) -> I) -> Self {
        let succs = Lists::build(node_count, successors);
        let mut preorder = Vec::with_capacity(node_count);
        let (rpo, rpo_index) =
            walk(node_count, |node| succs[node].iter().copied(), |node, from| preorder.push((node, from)));
        let mut edges = Vec::with_capacity(2 * rpo.len());
        for &node in &rpo {
            succs[node].iter().for_each(|&next| edges.push((next, node)));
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
