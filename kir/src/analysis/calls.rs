//! Strongly connected components by Tarjan's algorithm, and the call graph.

use index_vec::{Idx, IndexVec, index_vec};

use super::lists::Lists;
use super::references::referenced;
use crate::ir::{Block, Callee, FuncId, Module};

/// The largest sets of nodes that can all reach each other.
pub struct Components<N: Idx> {
    /// Each component is a run, and comes after all that it can reach.
    order: Vec<N>,
    component: IndexVec<N, u32>,
    cyclic: IndexVec<N, bool>,
}

impl<N: Idx> Components<N> {
    pub fn new(succs: &Lists<N, N>) -> Self {
        const UNSEEN: u32 = u32::MAX;
        let count = succs.key_count();
        let mut order = Vec::with_capacity(count);
        let mut component: IndexVec<N, u32> = index_vec![UNSEEN; count];
        let mut cyclic: IndexVec<N, bool> = index_vec![false; count];
        // The lowest place in `open` that a node is known to reach.
        let mut low: IndexVec<N, u32> = index_vec![UNSEEN; count];
        let (mut open, mut path) = (Vec::new(), Vec::new());
        for root in (0..count).map(N::from_usize) {
            if low[root] == UNSEEN {
                path.push((root, 0, 0));
            }
            while let Some(&mut (node, place, ref mut edge)) = path.last_mut() {
                if low[node] == UNSEEN {
                    low[node] = place as u32;
                    open.push(node);
                }
                match succs[node].get(*edge) {
                    Some(&next) if low[next] == UNSEEN => path.push((next, open.len(), 0)),
                    Some(&next) => {
                        *edge += 1;
                        if component[next] == UNSEEN {
                            low[node] = low[node].min(low[next]);
                            cyclic[node] = true;
                        }
                    }
                    None => {
                        path.pop();
                        if low[node] == place as u32 {
                            open[place..].iter().for_each(|&member| component[member] = order.len() as u32);
                            order.extend(open.drain(place..).rev());
                        }
                    }
                }
            }
        }
        Self { order, component, cyclic }
    }

    /// Each component comes after all that it can reach: callees before their callers.
    pub fn bottom_up(&self) -> impl DoubleEndedIterator<Item = &[N]> {
        self.order.chunk_by(|&a, &b| self.together(a, b))
    }

    pub fn together(&self, a: N, b: N) -> bool {
        self.component[a] == self.component[b]
    }

    /// Whether a path leads from `node` back to it.
    pub fn is_cyclic(&self, node: N) -> bool {
        self.cyclic[node]
    }
}

pub struct CallGraph {
    /// One item for each direct call, tail calls included.
    pub callees: Lists<FuncId, FuncId>,
    /// The functions that an indirect call may reach. There are none if the module makes no such call.
    pub indirect_targets: Vec<FuncId>,
    /// These take every indirect call to reach every one of those.
    pub components: Components<FuncId>,
    /// A node after the functions, through which the indirect calls go, so that the graph stays linear.
    hub: FuncId,
}

impl CallGraph {
    pub fn of(module: &Module) -> Self {
        Self::new(module.functions.len(), |id| module.functions[id].callees(), || referenced(module))
    }

    pub fn new<I: Iterator<Item = Callee>>(
        function_count: usize,
        mut calls: impl FnMut(FuncId) -> I,
        referenced: impl FnOnce() -> Vec<FuncId>,
    ) -> Self {
        let (hub, mut indirect_callers) = (FuncId::new(function_count), Vec::new());
        let mut edges = Vec::new();
        for id in (0..function_count).map(FuncId::new) {
            calls(id).for_each(|callee| match callee {
                Callee::Func(callee) => edges.push((id, callee)),
                Callee::Indirect => indirect_callers.push((id, hub)),
                Callee::Extern(_) | Callee::Host(_) => {}
            });
        }
        let callees = Lists::group(function_count, &edges);
        let indirect_targets = if indirect_callers.is_empty() { Vec::new() } else { referenced() };
        edges
            .extend(indirect_callers.into_iter().chain(indirect_targets.iter().map(|&target| (hub, target))));
        let mut components = Components::new(&Lists::group(function_count + 1, &edges));
        components.order.retain(|&id| id != hub);
        Self { callees, indirect_targets, components, hub }
    }

    /// Whether a call that `caller` makes of `callee` may lead back to `caller`.
    pub fn may_reenter(&self, caller: FuncId, callee: Callee) -> bool {
        match callee {
            Callee::Func(callee) => self.components.together(caller, callee),
            Callee::Indirect => self.components.together(caller, self.hub),
            Callee::Extern(_) | Callee::Host(_) => false,
        }
    }

    /// Whether the function can call itself, directly or not.
    pub fn is_recursive(&self, function: FuncId) -> bool {
        self.components.is_cyclic(function)
    }

    /// The functions of each cycle that has a call outside tail position, which an indirect `call` always is. Such
    /// recursion uses stack, so it must overflow if it has no base case, and no compiler may make it an endless loop.
    pub fn nesting_cycles(&self, module: &Module) -> IndexVec<FuncId, bool> {
        let nests_in = |id: FuncId, block: &Block| {
            let is_returned =
                |callee: Callee| callee.as_func().and_then(|id| block.returned_call_to(id)).is_some();
            block.insts.iter().enumerate().any(|(index, inst)| {
                inst.kind.as_call().is_some_and(|call| {
                    self.may_reenter(id, call.callee)
                        && !(index + 1 == block.insts.len() && is_returned(call.callee))
                })
            })
        };
        let nests = |&id: &FuncId| module.functions[id].blocks.iter().any(|block| nests_in(id, block));
        let mut nesting = index_vec![false; module.functions.len()];
        for members in self.components.bottom_up() {
            if self.is_recursive(members[0]) && members.iter().any(nests) {
                members.iter().for_each(|&id| nesting[id] = true);
            }
        }
        nesting
    }
}
