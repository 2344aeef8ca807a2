//! Tiles, and the table in which a machine writes its own.
//!
//! The tiles form a grammar. Each says how to get a node's value in some form, its *goal*, from its
//! children in other forms.

use kir::ir::{Const, Element, Type};
use kir::ops::BinaryOp;

use super::builder::Builder;
use super::node::{Leaf, Node, Operator};
use crate::machine::description::Machine;
use crate::machine::mir::{Arg, Reg};

/// What a tile asks of a child.
#[derive(Clone, Copy)]
pub enum Want<G> {
    As(G),
    /// An integer constant for whose signed value this holds.
    Int(fn(i64) -> bool),
    Float(fn(f64) -> bool),
}

/// Small enough that a tree's worth of them fits in 32 bits, as does one scaled and added to the
/// place of an array.
pub fn fits_offset(value: i64) -> bool {
    value.unsigned_abs() < 1 << 25
}

pub fn is_whole_power_of_two(value: f64) -> bool {
    (1.0..1e300).contains(&value) && value.to_bits() << 12 == 0
}

#[derive(Clone, Copy)]
pub enum Shape<G: 'static> {
    /// A node with one of these operators, and such children. Those of a commutative one may swap.
    Node(&'static [Operator], &'static [Want<G>]),
    Constant(Want<G>),
    /// The same node in another form.
    Chain(G),
}

pub type Write<M> = fn(&mut Builder<M>, &Match<<M as Machine>::Form>) -> Value<<M as Machine>::Form>;

pub struct Tile<M: Machine> {
    /// The code that it stands for. If that depends on the operator, `|` separates the names, or `*` stands
    /// for the operator's own.
    pub name: &'static str,
    pub goal: M::Goal,
    pub shape: Shape<M::Goal>,
    /// The one [`Node::ty`] that it covers, unless it covers all.
    pub only: Option<Type>,
    pub cost: u16,
    /// None if its value is its first operand, or the register that it covers.
    pub write: Option<Write<M>>,
}

impl<M: Machine> Tile<M> {
    pub fn name_for(&self, operator: Operator) -> &'static str {
        let Shape::Node(operators, _) = self.shape else { return self.name };
        if self.name == "*" {
            return operator.name();
        }
        let mut names = operators.iter().zip(self.name.split('|'));
        names.find(|&(&known, _)| known == operator).map_or(self.name, |(_, name)| name)
    }
}

/// A table of tiles. A row reads: its name, the goal that it gives, what it covers, `for` which type if
/// not for all, its cost, and the code that writes it if it needs any.
macro_rules! tiles {
    ($($name:literal $goal:ident <- $kind:ident $shape:tt $(for $only:ident)?, $cost:literal
        $(, |$b:pat_param, $m:pat_param| $write:expr)?;)*) => {
        &[$($crate::machine::select::Tile {
            name: $name,
            goal: $goal,
            shape: $crate::machine::select::shape!($kind $shape),
            only: $crate::machine::select::first!($(Some(kir::ir::Type::$only),)? None),
            cost: $cost,
            write: $crate::machine::select::first!($(Some(|$b, $m| $write.into()),)? None),
        }),*]
    };
}

macro_rules! first {
    ($first:expr $(, $other:expr)?) => {
        $first
    };
}

macro_rules! shape {
    (chain($from:ident)) => { Shape::Chain($from) };
    (constant($want:expr)) => { Shape::Constant($want) };
    (node($($operator:ident)|* $(; $($want:expr),*)?)) => {
        Shape::Node(&[$(Operator::$operator),*], &[$($($want),*)?])
    };
    (any($operators:expr; $($want:expr),*)) => { Shape::Node($operators, &[$($want),*]) };
    (unary($($op:ident)|*; $want:expr)) => {
        Shape::Node(&[$(Operator::Unary(kir::ops::UnaryOp::$op)),*], &[$want])
    };
    (binary($($op:ident)|*; $($want:expr),*)) => {
        Shape::Node(&[$(Operator::Binary(kir::ops::BinaryOp::$op)),*], &[$($want),*])
    };
}

pub(crate) use {first, shape, tiles};

/// A node's value in the form of some goal. `F` is the machine's [`Machine::Form`].
#[derive(Clone, Copy, Debug)]
pub enum Value<F> {
    Arg(Arg),
    Const(Const),
    Form(F),
    None,
}

impl<F> From<Arg> for Value<F> {
    fn from(arg: Arg) -> Self {
        Value::Arg(arg)
    }
}

impl<F> From<()> for Value<F> {
    fn from((): ()) -> Self {
        Value::None
    }
}

/// What a tile has covered.
pub struct Match<'a, F> {
    pub node: &'a Node,
    /// In the order of the tile's shape.
    pub operands: [Value<F>; 3],
}

/// A tile's shape says what it covers, so a mismatch is a mistake in the table.
macro_rules! accessor {
    ($name:ident($($position:ident)?) -> $ty:ty, |$this:ident| $found:expr, $pattern:pat => $value:expr) => {
        pub fn $name(&self $(, $position: usize)?) -> $ty {
            let $this = self;
            match $found {
                $pattern => $value,
                other => unreachable!("a tile took {other:?} as {}", stringify!($name)),
            }
        }
    };
}

impl<F: Copy + std::fmt::Debug> Match<'_, F> {
    accessor!(arg(at) -> Arg, |m| m.operands[at], Value::Arg(arg) => arg);
    accessor!(reg(at) -> Reg, |m| m.operands[at], Value::Arg(Arg::Reg(reg)) => reg);
    accessor!(constant(at) -> Const, |m| m.operands[at], Value::Const(value) => value);
    accessor!(form(at) -> F, |m| m.operands[at], Value::Form(form) => form);
    accessor!(element() -> Element, |m| m.node.leaf, Leaf::Element(element) => element);
    accessor!(trap() -> kir::eval::Trap, |m| m.node.leaf, Leaf::Trap(trap) => trap);
    accessor!(array() -> kir::ir::ArrayId, |m| m.node.leaf, Leaf::Array(array) => array);
    accessor!(binary() -> BinaryOp, |m| m.node.operator, Operator::Binary(op) => op);

    pub fn int(&self, position: usize) -> i64 {
        self.constant(position).int()
    }

    /// The word that the node names.
    pub fn named(&self) -> Arg {
        match self.node.leaf {
            Leaf::Global(global) => Arg::Global(global),
            Leaf::Length(array) => Arg::Length(array),
            other => unreachable!("{other:?} names no operand"),
        }
    }
}
