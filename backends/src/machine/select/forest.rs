//! The trees of one block. Bottom up, each node learns its cheapest tile for each goal as it is added. Top
//! down, the tiles that the root's goal needs then write their instructions.

use std::ops::Index;

use index_vec::IndexVec;
use kir::eval::Trap;
use kir::ir::{self, ArrayId, Const, Element, Loc, Type};
use kir::ops::{BinaryOp, UnaryOp};

use super::builder::Builder;
use super::grammar::{Grammar, StateId};
use super::node::{Leaf, Node, NodeId, Operator};
use super::tile::{Match, Shape, Tile, Value, Want};
use crate::machine::description::{Goal, Machine};
use crate::machine::mir::{Arg, Reg};

/// The instruction of KIR that a subtree was, before it moved into its reader.
#[derive(Clone, Copy)]
pub struct Source {
    pub dst: ir::Reg,
    pub loc: Loc,
}

pub struct Forest<M: Machine> {
    grammar: Grammar<M>,
    nodes: IndexVec<NodeId, (Node, StateId)>,
    /// It ends at the last node that has one.
    sources: IndexVec<NodeId, Option<Source>>,
    /// By type. Most nodes are registers, and this spares them a search of the transitions.
    register_states: [Option<StateId>; Type::ALL.len()],
}

impl<M: Machine> Index<NodeId> for Forest<M> {
    type Output = Node;

    fn index(&self, tree: NodeId) -> &Node {
        &self.nodes[tree].0
    }
}

impl<M: Machine> Forest<M> {
    pub fn new(grammar: Grammar<M>) -> Self {
        Self { grammar, nodes: IndexVec::new(), sources: IndexVec::new(), register_states: [None; _] }
    }

    pub fn clear(&mut self) {
        self.nodes.clear();
        self.sources.clear();
    }

    pub fn source(&self, tree: NodeId) -> Option<Source> {
        *self.sources.get(tree)?
    }

    pub fn set_source(&mut self, tree: NodeId, source: Source) {
        self.sources.resize(self.nodes.len(), None);
        self.sources[tree] = Some(source);
    }

    #[inline(always)]
    fn add(&mut self, operator: Operator, ty: Type, leaf: Leaf, children: &[NodeId]) -> NodeId {
        let node = Node::new(operator, ty, leaf, children);
        let mut states = [StateId::new(0); 3];
        states.iter_mut().zip(children).for_each(|(state, &child)| *state = self.nodes[child].1);
        let state = self.grammar.state(operator, node.ty, &states[..children.len()]);
        self.nodes.push((node, state))
    }

    pub fn register(&mut self, reg: Reg, ty: Type) -> NodeId {
        let node = Node::new(Operator::Register, ty, Leaf::Reg(reg), &[]);
        let state = self.register_states[ty as usize]
            .get_or_insert_with(|| self.grammar.state(node.operator, node.ty, &[]));
        self.nodes.push((node, *state))
    }

    /// `value` is a number.
    pub fn constant(&mut self, value: Const) -> NodeId {
        let node = Node::new(Operator::Constant, value.ty(), Leaf::Const(value), &[]);
        self.nodes.push((node, self.grammar.state_of_constant(value)))
    }

    pub fn number(&mut self, value: u64) -> NodeId {
        self.constant(Const::from_bits(Type::I64, value))
    }

    pub fn unary(&mut self, op: UnaryOp, arg: NodeId) -> NodeId {
        self.add(Operator::Unary(op), self[arg].result(), Leaf::None, &[arg])
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> NodeId {
        self.add(Operator::Binary(op), self[lhs].result(), Leaf::None, &[lhs, rhs])
    }

    pub fn bound_dividend(&mut self, division: NodeId, bits: u8) {
        self.nodes[division].0.dividend_bits = bits;
    }

    /// An unsigned integer of either width, plus `offset`, as an `i64`.
    pub fn widened(&mut self, tree: NodeId, offset: u64) -> NodeId {
        if let Leaf::Const(value) = self[tree].leaf {
            return self.number(value.bits().wrapping_add(offset));
        }
        let wide = if self[tree].result() == Type::I32 { self.unary(UnaryOp::ZExt, tree) } else { tree };
        if offset == 0 {
            return wide;
        }
        let offset = self.number(offset);
        self.binary(BinaryOp::Add, wide, offset)
    }

    pub fn element(&mut self, array: ArrayId, index: NodeId, offset: u32) -> NodeId {
        let index = self.widened(index, offset.into());
        self.add(Operator::Element, Type::I64, Leaf::Array(array), &[index])
    }

    pub fn word(&mut self, leaf: Leaf) -> NodeId {
        self.add(Operator::Word, Type::I64, leaf, &[])
    }

    pub fn load(&mut self, place: NodeId, element: Element, ty: Type) -> NodeId {
        let operator = if element.is_narrow() { Operator::LoadNarrow } else { Operator::Load };
        self.add(operator, ty, Leaf::Element(element), &[place])
    }

    pub fn store(&mut self, place: NodeId, element: Element, value: NodeId) -> NodeId {
        self.add(Operator::Store, self[value].result(), Leaf::Element(element), &[place, value])
    }

    pub fn address(&mut self, array: ArrayId, index: NodeId) -> NodeId {
        let place = self.element(array, index, 0);
        self.add(Operator::Address, Type::I64, Leaf::None, &[place])
    }

    pub fn select(&mut self, cond: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        self.add(Operator::Select, self[then].result(), Leaf::None, &[cond, then, otherwise])
    }

    /// Traps if the comparison holds.
    pub fn guard(&mut self, trap: Trap, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> NodeId {
        let cond = self.binary(op, lhs, rhs);
        self.add(Operator::Guard, Type::I64, Leaf::Trap(trap), &[cond])
    }

    pub fn branch(&mut self, cond: NodeId) -> NodeId {
        self.add(Operator::Branch, Type::I64, Leaf::None, &[cond])
    }

    #[cfg(test)]
    pub fn can_give(&self, tree: NodeId, goal: M::Goal) -> bool {
        self.grammar.choice(self.nodes[tree].1, goal).is_some()
    }

    #[inline]
    fn choice(&self, tree: NodeId, goal: M::Goal) -> (&'static Tile<M>, bool) {
        let (node, state) = &self.nodes[tree];
        self.grammar.choice(*state, goal).unwrap_or_else(|| panic!("no tile gives {node:?} as {goal:?}"))
    }

    pub fn tile(&self, tree: NodeId, goal: M::Goal) -> &'static Tile<M> {
        self.choice(tree, goal).0
    }

    /// The subtrees that the tile chosen for `tree` as `goal` stands on.
    pub fn parts(
        &self,
        tree: NodeId,
        goal: M::Goal,
    ) -> impl DoubleEndedIterator<Item = (NodeId, Want<M::Goal>)> {
        let (tile, is_swapped) = self.choice(tree, goal);
        let child = |position: usize| self[tree].children()[position ^ usize::from(is_swapped)];
        let parts = match tile.shape {
            Shape::Node(_, wants) => (0..wants.len()).map(child).zip(wants.iter().copied()).collect(),
            Shape::Constant(want) => vec![(tree, want)],
            Shape::Chain(from) => vec![(tree, Want::As(from))],
        };
        parts.into_iter()
    }

    /// Writes the instructions that give `tree` as `goal`.
    #[inline]
    pub fn reduce(&self, tree: NodeId, goal: M::Goal, builder: &mut Builder<M>) -> Value<M::Form> {
        match self.source(tree) {
            None => self.cover(tree, goal, builder),
            Some(source) => self.cover_as(source, tree, goal, builder),
        }
    }

    /// The instructions get the location of `source`, and a register with the value gets its name.
    #[cold]
    fn cover_as(
        &self,
        source: Source,
        tree: NodeId,
        goal: M::Goal,
        builder: &mut Builder<M>,
    ) -> Value<M::Form> {
        let outer = builder.loc;
        builder.loc = if source.loc.is_known() { source.loc } else { outer };
        let value = self.cover(tree, goal, builder);
        builder.loc = outer;
        if let Value::Arg(Arg::Reg(reg)) = value {
            builder.function.name_after(reg, source.dst);
        }
        value
    }

    #[inline(always)]
    fn cover(&self, tree: NodeId, mut goal: M::Goal, builder: &mut Builder<M>) -> Value<M::Form> {
        let (tile, is_swapped) = loop {
            match self.choice(tree, goal) {
                (&Tile { shape: Shape::Chain(from), write: None, .. }, _) => goal = from,
                choice => break choice,
            }
        };
        match (self[tree].leaf, goal == M::Goal::REGISTER) {
            (Leaf::Reg(reg), true) => Value::Arg(Arg::Reg(reg)),
            _ => self.write(tree, tile, is_swapped, builder),
        }
    }

    fn write(
        &self,
        tree: NodeId,
        tile: &Tile<M>,
        is_swapped: bool,
        builder: &mut Builder<M>,
    ) -> Value<M::Form> {
        let mut found = Match { node: &self[tree], operands: [Value::None; 3] };
        match tile.shape {
            Shape::Node(_, wants) => {
                for (position, &want) in wants.iter().enumerate() {
                    let child = found.node.children()[position ^ usize::from(is_swapped)];
                    found.operands[position] = match want {
                        Want::As(goal) => self.reduce(child, goal, builder),
                        Want::Int(_) | Want::Float(_) => self.value_of_constant(child),
                    };
                }
            }
            Shape::Constant(_) => found.operands[0] = self.value_of_constant(tree),
            Shape::Chain(from) => found.operands[0] = self.reduce(tree, from, builder),
        }
        tile.write.map_or(found.operands[0], |write| write(builder, &found))
    }

    fn value_of_constant(&self, tree: NodeId) -> Value<M::Form> {
        if let Leaf::Const(value) = self[tree].leaf { Value::Const(value) } else { Value::None }
    }
}
