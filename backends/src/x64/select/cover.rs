//! Covers a tree with tiles at least cost, by dynamic programming (Aho and Johnson; Fraser's iburg).
//!
//! The tiles form a grammar. Each says how to get a node's value in some form, its *goal*, from its
//! children in other forms. Bottom up, every node learns its cheapest tile for each goal. Top down,
//! the tiles that the root's goal needs then write their instructions.

use index_vec::{IndexVec, define_index_type};
use kir::ir::{self, ArrayId, GlobalId, Type};
use kir::ops::{BinaryOp, UnaryOp};
use smallvec::SmallVec;

use super::builder::Builder;
use super::tiles;
use crate::x64::Config;
use crate::x64::mir::{Arg, Reg, Test};

define_index_type! { pub struct NodeId = u32; }

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Register,
    Int,
    Float,
    Global,
    Element,
    Load,
    LoadNarrow,
    Store,
    Select(Type),
    Unary(UnaryOp),
    Binary(BinaryOp),
}

impl Operator {
    const FIRST_UNARY: usize = 10;
    const FIRST_BINARY: usize = Self::FIRST_UNARY + UnaryOp::ALL.len();
    const COUNT: usize = Self::FIRST_BINARY + BinaryOp::ALL.len();

    fn index(self) -> usize {
        match self {
            Self::Register => 0,
            Self::Int => 1,
            Self::Float => 2,
            Self::Global => 3,
            Self::Element => 4,
            Self::Load => 5,
            Self::LoadNarrow => 6,
            Self::Store => 7,
            Self::Select(ty) => 8 + ty as usize,
            Self::Unary(op) => Self::FIRST_UNARY + op as usize,
            Self::Binary(op) => Self::FIRST_BINARY + op as usize,
        }
    }
}

/// What a node names, besides its children.
#[derive(Clone, Copy, Debug)]
pub enum Leaf {
    Reg(ir::Reg),
    Int(i64),
    Float(f64),
    Global(GlobalId),
    Array(ArrayId),
}

/// The forms in which an instruction can take a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Reg,
    Imm,
    /// A word of memory.
    Mem,
    RegOrMem,
    RegOrImm,
    /// A register, memory or an immediate.
    Any,
    /// A global or an element, to load from or store to.
    Place,
    /// A register plus a constant, within a place.
    Index,
    /// A register times 2, 4 or 8.
    Scaled,
    /// A sum that `lea` can compute.
    Address,
    /// 0 or 1, as a test of the flags.
    Flags,
    /// Only whether the value is not 0, as a test of the flags.
    Truth,
    /// 0 or 1, as all the bits of an `xmm` register.
    Mask,
    /// No value: a statement.
    Done,
}

const GOAL_COUNT: usize = Goal::Done as usize + 1;

/// What a tile asks of a child.
#[derive(Clone, Copy)]
pub enum Want {
    As(Goal),
    Int(fn(i64) -> bool),
    Float(fn(f64) -> bool),
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// A node with one of these operators, and such children. Those of a commutative one may swap.
    Node(&'static [Operator], &'static [Want]),
    /// A constant for which this holds.
    Constant(Want),
    /// The same node in another form.
    Chain(Goal),
}

pub struct Tile {
    /// The x86 that it stands for. If that depends on the operator, `|` separates the names.
    pub name: &'static str,
    pub goal: Goal,
    pub shape: Shape,
    /// 2 for a simple instruction, so that a memory operand can cost less than a load.
    pub cost: u16,
    pub write: fn(&mut Builder, &Match) -> Value,
}

impl Tile {
    pub fn name_for(&self, operator: Operator) -> &'static str {
        let Shape::Node(operators, _) = self.shape else { return self.name };
        let mut names = operators.iter().zip(self.name.split('|'));
        names.find(|&(&known, _)| known == operator).map_or(self.name, |(_, name)| name)
    }
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub scale: u8,
    pub offset: i32,
}

/// A node's value in the form of some goal.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Arg(Arg),
    Sum(Sum),
    Test(Test, Arg, Arg),
    Leaf(Leaf),
    None,
}

/// What a tile has covered.
pub struct Match {
    pub operator: Operator,
    pub leaf: Option<Leaf>,
    /// In the order of the tile's shape.
    pub operands: [Value; 3],
    /// Whether the first operand is known not to be negative.
    pub is_natural: bool,
}

/// The tiles that this processor has, by what they start from.
pub struct Grammar {
    by_operator: Vec<Vec<&'static Tile>>,
    chains: [Vec<&'static Tile>; GOAL_COUNT],
}

impl Grammar {
    pub fn new(config: &Config) -> Self {
        let mut grammar = Self { by_operator: vec![Vec::new(); Operator::COUNT], chains: Default::default() };
        for tile in tiles::available(config) {
            let operators = match tile.shape {
                Shape::Node(operators, _) => operators,
                Shape::Constant(Want::Float(_)) => &[Operator::Float],
                Shape::Constant(_) => &[Operator::Int],
                Shape::Chain(from) => {
                    grammar.chains[from as usize].push(tile);
                    continue;
                }
            };
            operators.iter().for_each(|operator| grammar.by_operator[operator.index()].push(tile));
        }
        grammar
    }
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub tile: &'static Tile,
    /// Of the tile and all below it.
    pub cost: u32,
    is_swapped: bool,
}

pub struct Node {
    pub operator: Operator,
    pub leaf: Option<Leaf>,
    pub children: SmallVec<[NodeId; 3]>,
    pub size: u32,
    pub is_natural: bool,
    best: [Option<Choice>; GOAL_COUNT],
}

impl Node {
    pub fn choice(&self, goal: Goal) -> Choice {
        self.best[goal as usize].unwrap_or_else(|| panic!("no tile gives {:?} as {goal:?}", self.operator))
    }

    /// The children in the order in which a tile sees them.
    fn operands(&self, is_swapped: bool) -> impl Iterator<Item = NodeId> {
        (0..self.children.len()).map(move |position| self.children[position ^ usize::from(is_swapped)])
    }

    fn cost_of(&self, want: Want) -> Option<u32> {
        match (want, self.leaf) {
            (Want::As(goal), _) => self.best[goal as usize].map(|choice| choice.cost),
            (Want::Int(fits), Some(Leaf::Int(value))) => fits(value).then_some(0),
            (Want::Float(fits), Some(Leaf::Float(value))) => fits(value).then_some(0),
            _ => None,
        }
    }

    /// Takes `tile` if it is the cheapest way to its goal so far, and then tries what follows from it.
    fn consider(&mut self, grammar: &Grammar, tile: &'static Tile, below: u32, is_swapped: bool) {
        let (best, cost) = (&mut self.best[tile.goal as usize], below + u32::from(tile.cost));
        if best.is_none_or(|best| cost < best.cost) {
            *best = Some(Choice { tile, cost, is_swapped });
            for &chain in &grammar.chains[tile.goal as usize] {
                self.consider(grammar, chain, cost, false);
            }
        }
    }
}

pub struct Forest<'a> {
    grammar: &'a Grammar,
    pub nodes: IndexVec<NodeId, Node>,
}

impl<'a> Forest<'a> {
    pub fn new(grammar: &'a Grammar) -> Self {
        Self { grammar, nodes: IndexVec::new() }
    }

    pub fn clear(&mut self) {
        self.nodes.clear();
    }

    pub fn node(&mut self, operator: Operator, children: &[NodeId]) -> NodeId {
        self.add(operator, None, children)
    }

    pub fn element(&mut self, array: ArrayId, index: NodeId) -> NodeId {
        self.add(Operator::Element, Some(Leaf::Array(array)), &[index])
    }

    pub fn leaf(&mut self, leaf: Leaf) -> NodeId {
        let operator = match leaf {
            Leaf::Reg(_) => Operator::Register,
            Leaf::Int(_) => Operator::Int,
            Leaf::Float(_) => Operator::Float,
            Leaf::Global(_) => Operator::Global,
            Leaf::Array(_) => unreachable!("an element has an index"),
        };
        self.add(operator, Some(leaf), &[])
    }

    /// Adds a node, and finds its cheapest tile for each goal.
    fn add(&mut self, operator: Operator, leaf: Option<Leaf>, children: &[NodeId]) -> NodeId {
        let size = 1 + children.iter().map(|&child| self.nodes[child].size).sum::<u32>();
        let children = SmallVec::from_slice(children);
        let mut node = Node { operator, leaf, children, size, is_natural: false, best: [None; GOAL_COUNT] };
        let can_swap = matches!(operator, Operator::Binary(op) if op.is_commutative());
        for &tile in &self.grammar.by_operator[operator.index()] {
            for &is_swapped in if can_swap { &[false, true][..] } else { &[false] } {
                let below = match tile.shape {
                    Shape::Node(_, wants) => {
                        let operands = node.operands(is_swapped).zip(wants);
                        operands.map(|(child, &want)| self.nodes[child].cost_of(want)).sum()
                    }
                    Shape::Constant(want) => node.cost_of(want),
                    Shape::Chain(_) => unreachable!("chains are kept apart"),
                };
                below.into_iter().for_each(|below| node.consider(self.grammar, tile, below, is_swapped));
            }
        }
        self.nodes.push(node)
    }

    /// What the tile chosen for `tree` as `goal` stands on.
    pub fn parts(&self, tree: NodeId, goal: Goal) -> SmallVec<[(NodeId, Want); 3]> {
        let node = &self.nodes[tree];
        let choice = node.choice(goal);
        match choice.tile.shape {
            Shape::Node(_, wants) => node.operands(choice.is_swapped).zip(wants.iter().copied()).collect(),
            Shape::Constant(want) => smallvec::smallvec![(tree, want)],
            Shape::Chain(from) => smallvec::smallvec![(tree, Want::As(from))],
        }
    }

    /// Writes the instructions that give `tree` as `goal`.
    pub fn reduce(&self, tree: NodeId, goal: Goal, builder: &mut Builder) -> Value {
        let node = &self.nodes[tree];
        let mut operands = [Value::None; 3];
        for (value, (part, want)) in operands.iter_mut().zip(self.parts(tree, goal)) {
            *value = match want {
                Want::As(goal) => self.reduce(part, goal, builder),
                Want::Int(_) | Want::Float(_) => self.nodes[part].leaf.map_or(Value::None, Value::Leaf),
            };
        }
        let is_natural = node.children.first().is_some_and(|&first| self.nodes[first].is_natural);
        let found = Match { operator: node.operator, leaf: node.leaf, operands, is_natural };
        (node.choice(goal).tile.write)(builder, &found)
    }
}

/// A tile's shape says what form each operand has, so a mismatch is a mistake in the table.
macro_rules! accessor {
    ($name:ident -> $ty:ty, $pattern:pat => $value:expr) => {
        pub fn $name(&self, position: usize) -> $ty {
            match self.operands[position] {
                $pattern => $value,
                other => unreachable!("a tile took {other:?} as {}", stringify!($name)),
            }
        }
    };
}

impl Match {
    accessor!(arg -> Arg, Value::Arg(arg) => arg);
    accessor!(reg -> Option<Reg>, Value::Arg(Arg::Reg(reg)) => Some(reg));
    accessor!(sum -> Sum, Value::Sum(sum) => sum);
    accessor!(test -> (Test, Arg, Arg), Value::Test(test, lhs, rhs) => (test, lhs, rhs));
    accessor!(int -> i64, Value::Leaf(Leaf::Int(value)) => value);
    accessor!(float -> f64, Value::Leaf(Leaf::Float(value)) => value);

    pub fn binary(&self) -> BinaryOp {
        let Operator::Binary(op) = self.operator else { unreachable!("the tile covers a binary op") };
        op
    }
}

impl From<Arg> for Value {
    fn from(arg: Arg) -> Self {
        Value::Arg(arg)
    }
}

impl From<Sum> for Value {
    fn from(sum: Sum) -> Self {
        Value::Sum(sum)
    }
}
