//! Dominators by Lengauer and Tarjan's algorithm with path compression, and dominance frontiers by
//! Cooper, Harvey and Kennedy's. A node dominates another if every path from the entry to the other
//! passes through it. Unreachable nodes are outside the tree.

use std::ops::Range;

use index_vec::{Idx, IndexVec, index_vec};

use super::{Cfg, Lists};
use crate::ir::BlockId;

pub struct Dominators<N: Idx = BlockId> {
    idom: IndexVec<N, Option<N>>,
    preorder: Vec<N>,
    /// The place of each node in `preorder`, and the size of its subtree.
    subtree: IndexVec<N, (u32, u32)>,
}

impl<N: Idx> Dominators<N> {
    pub fn new(cfg: &Cfg<N>) -> Self {
        let idom = immediate_dominators(cfg);
        let mut subtree: IndexVec<N, (u32, u32)> = index_vec![(u32::MAX, 0); cfg.node_count()];
        // A node comes after its dominators in reverse postorder, so going backwards meets children first.
        // Until the second loop, a place is how far before the end of its parent's subtree a node's starts.
        for &node in cfg.rpo().iter().rev() {
            subtree[node].1 += 1;
            if let Some(parent) = idom[node] {
                subtree[parent].1 += subtree[node].1;
                subtree[node].0 = subtree[parent].1;
            }
        }
        let mut preorder = cfg.rpo().to_vec();
        for &node in cfg.rpo() {
            let place =
                idom[node].map_or(0, |parent| subtree[parent].0 + subtree[parent].1 - subtree[node].0);
            (subtree[node].0, preorder[place as usize]) = (place, node);
        }
        Self { idom, preorder, subtree }
    }

    /// The closest strict dominator. The entry has none.
    pub fn idom(&self, node: N) -> Option<N> {
        self.idom[node]
    }

    /// The reachable nodes, each followed at once by all that it dominates, with siblings in reverse postorder.
    pub fn preorder(&self) -> &[N] {
        &self.preorder
    }

    /// The place of a reachable node in [`Self::preorder`].
    pub fn preorder_index(&self, node: N) -> usize {
        self.subtree[node].0 as usize
    }

    /// The places in [`Self::preorder`] of a reachable node and of all that it dominates.
    pub(super) fn subtree(&self, node: N) -> Range<usize> {
        let (start, size) = self.subtree[node];
        start as usize..(start + size) as usize
    }

    /// Takes constant time. A reachable node dominates itself.
    pub fn dominates(&self, above: N, below: N) -> bool {
        let (start, size) = self.subtree[above];
        self.subtree[below].0.wrapping_sub(start) < size
    }

    /// For each node, where its dominance ends: the nodes that it does not strictly dominate,
    /// although it dominates one of their predecessors.
    ///
    /// This is for showing them. Together they can be the square of the graph's size, so a compiler
    /// asks [`super::Frontiers`] for just what it needs.
    pub fn frontiers(&self, cfg: &Cfg<N>) -> Lists<N, N> {
        let mut pairs = Vec::new();
        let mut last_join: IndexVec<N, Option<N>> = index_vec![None; cfg.node_count()];
        for &join in cfg.rpo() {
            for &pred in cfg.preds(join) {
                let mut runner = Some(pred);
                while let Some(node) = runner
                    && runner != self.idom[join]
                    && last_join[node].replace(join) != Some(join)
                {
                    pairs.push((node, join));
                    runner = self.idom[node];
                }
            }
        }
        Lists::group(cfg.node_count(), &pairs)
    }
}

const NONE: usize = usize::MAX;

/// A node of the depth-first tree. All fields are preorder numbers.
#[derive(Clone, Copy)]
struct Vertex {
    semi: usize,
    idom: usize,
    /// The compressed link towards the root, once the vertex has been processed.
    ancestor: usize,
    /// The vertex of least `semi` on the path that `ancestor` skips.
    best: usize,
    /// Starts the list, linked by `next_waiting`, of the vertices whose semidominator this is.
    first_waiting: usize,
    next_waiting: usize,
}

fn immediate_dominators<N: Idx>(cfg: &Cfg<N>) -> IndexVec<N, Option<N>> {
    let mut number: IndexVec<N, usize> = index_vec![NONE; cfg.node_count()];
    let mut tree = Vec::with_capacity(cfg.preorder.len());
    for (v, &(node, _)) in cfg.preorder.iter().enumerate() {
        number[node] = v;
        tree.push(Vertex {
            semi: v,
            idom: 0,
            ancestor: NONE,
            best: v,
            first_waiting: NONE,
            next_waiting: NONE,
        });
    }
    let mut path = Vec::new();
    for (v, &(node, parent)) in cfg.preorder.iter().enumerate().skip(1).rev() {
        for &pred in cfg.preds(node) {
            let best = best_above(&mut tree, number[pred], &mut path);
            tree[v].semi = tree[v].semi.min(tree[best].semi);
        }
        let (semi, parent) = (tree[v].semi, number[parent]);
        tree[v].next_waiting = std::mem::replace(&mut tree[semi].first_waiting, v);
        tree[v].ancestor = parent;
        let mut waiting = std::mem::replace(&mut tree[parent].first_waiting, NONE);
        while waiting != NONE {
            let best = best_above(&mut tree, waiting, &mut path);
            tree[waiting].idom = if tree[best].semi < tree[waiting].semi { best } else { parent };
            waiting = tree[waiting].next_waiting;
        }
    }
    let mut idom = index_vec![None; cfg.node_count()];
    for v in 1..tree.len() {
        if tree[v].idom != tree[v].semi {
            tree[v].idom = tree[tree[v].idom].idom;
        }
        idom[cfg.preorder[v].0] = Some(cfg.preorder[tree[v].idom].0);
    }
    idom
}

/// The vertex of least semidominator among `start` and its processed ancestors.
#[inline(always)]
fn best_above(tree: &mut [Vertex], start: usize, path: &mut Vec<usize>) -> usize {
    let mut v = start;
    while tree[v].ancestor != NONE && tree[tree[v].ancestor].ancestor != NONE {
        path.push(v);
        v = tree[v].ancestor;
    }
    while let Some(v) = path.pop() {
        let above = tree[tree[v].ancestor];
        if tree[above.best].semi < tree[tree[v].best].semi {
            tree[v].best = above.best;
        }
        tree[v].ancestor = above.ancestor;
    }
    tree[start].best
}
