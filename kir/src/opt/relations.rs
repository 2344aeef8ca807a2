//! The comparisons of `i64` and `f64` that branches have settled on the way to each point of a function.

use std::rc::Rc;

use crate::analysis::{Flow, Lists};
use crate::ir::{BlockId, IndexVec, Type};
use crate::ops::{BinaryOp, UnaryOp};
use crate::ssa::{Function, InstKind, Operand, Terminator, Value};

/// Of the many tests that one value may have, only the first and the latest few are looked at.
const MAX_FIRST: usize = 4;
const MAX_LATEST: usize = 12;

/// Anywhere in a block, or on one of its edges.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Point {
    pub block: BlockId,
    pub edge: Option<usize>,
}

impl From<BlockId> for Point {
    fn from(block: BlockId) -> Self {
        Self { block, edge: None }
    }
}

/// `lhs op rhs`, which holds on one edge of a branch.
#[derive(Clone, Copy)]
pub(super) struct Relation {
    pub op: BinaryOp,
    pub operands: [Operand; 2],
    /// Whether the other edge leads to a trap.
    pub is_check: bool,
    pub origin: Point,
    /// The edge's target, unless there is another way there.
    scope: Option<BlockId>,
}

pub(super) struct Relations {
    flow: Rc<Flow>,
    /// The float that each result of `toindex` came from. A test of the one tells of the other too.
    pub truncated: IndexVec<Value, Option<Value>>,
    /// In the order of the blocks.
    of_values: Lists<Value, Relation>,
    pub checks: Vec<Relation>,
}

impl Relations {
    pub fn of(function: &Function) -> Self {
        let (flow, definitions) = (function.flow(), function.definitions());
        let source = |inst: &Option<&InstKind>| match **inst.as_ref()? {
            InstKind::Unary { op: UnaryOp::ToIndex, arg, .. } => arg.as_reg(),
            _ => None,
        };
        let truncated: IndexVec<Value, _> = definitions.iter().map(source).collect();
        let (mut pairs, mut checks) = (Vec::new(), Vec::new());
        for (id, block) in function.blocks.iter_enumerated() {
            let Terminator::Branch { cond: Operand::Reg(cond), ref edges } = block.terminator else {
                continue;
            };
            let (op, lhs, rhs) = match definitions[cond] {
                Some(&InstKind::Binary { op, lhs, rhs, .. }) if op.is_comparison() => (op, lhs, rhs),
                _ => (BinaryOp::Ne, cond.into(), Operand::int(0)),
            };
            if !matches!(function.type_of(lhs), Type::I64 | Type::F64) {
                continue;
            }
            let ways = [Some((op, false)), op.negated()].into_iter().flatten();
            for (side, (op, is_swapped)) in ways.enumerate() {
                let relation = Relation {
                    op,
                    operands: if is_swapped { [rhs, lhs] } else { [lhs, rhs] },
                    is_check: matches!(
                        function.blocks[edges[1 - side].target].terminator,
                        Terminator::Trap(_)
                    ),
                    origin: Point { block: id, edge: Some(side) },
                    scope: Some(edges[side].target).filter(|&target| flow.cfg.preds(target).len() == 1),
                };
                checks.extend(relation.is_check.then_some(relation));
                if !matches!(function.blocks[edges[side].target].terminator, Terminator::Trap(_)) {
                    let values = [lhs, rhs].into_iter().filter_map(Operand::as_reg);
                    pairs.extend(
                        values
                            .flat_map(|value| [Some(value), truncated[value]])
                            .flatten()
                            .map(|value| (value, relation)),
                    );
                }
            }
        }
        Self { flow, truncated, of_values: Lists::group(function.values.len(), &pairs), checks }
    }

    /// Some of those that hold at `point` and concern `value`, with the nearest last.
    pub fn about(&self, value: Value, point: Point) -> impl DoubleEndedIterator<Item = &Relation> {
        let all = &self.of_values[value];
        let earlier = &all[..all.partition_point(|relation| relation.origin.block <= point.block)];
        let (first, rest) = earlier.split_at(earlier.len().min(MAX_FIRST));
        let holds = move |relation: &&Relation| {
            relation.origin == point
                || relation.scope.is_some_and(|scope| self.flow.dominators().dominates(scope, point.block))
        };
        first.iter().chain(&rest[rest.len().saturating_sub(MAX_LATEST)..]).filter(holds)
    }
}

/// The arguments of the edges into each block.
pub(super) struct Arrivals(Lists<BlockId, Point>);

impl Arrivals {
    pub fn of(function: &Function) -> Self {
        let edges = function.blocks.iter_enumerated().flat_map(|(block, body)| {
            let edges = body.terminator.edges().iter().enumerate();
            edges.map(move |(index, edge)| (edge.target, Point { block, edge: Some(index) }))
        });
        Self(Lists::group(function.blocks.len(), &edges.collect::<Vec<_>>()))
    }

    /// What each edge into `block` gives its parameter with this index.
    pub fn args(
        &self,
        function: &Function,
        block: BlockId,
        index: usize,
    ) -> impl Iterator<Item = (Point, Operand)> {
        self.0[block].iter().map(move |&point| {
            let edge = &function.blocks[point.block].terminator.edges()[point.edge.expect("it is an edge")];
            (point, edge.args[index])
        })
    }
}
