//! The nodes of expression trees.

use index_vec::define_index_type;
use kir::eval::Trap;
use kir::ir::{ArrayId, Const, Element, GlobalId, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::machine::mir::Reg;

define_index_type! { pub struct NodeId = u32; DISABLE_MAX_INDEX_CHECK = true; }

/// A *place* is a node that stands for memory. It is the first child of a load, a store or an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Register,
    Constant,
    /// The place of a global, or of an array's length.
    Word,
    /// The place of the element that its child, an `i64`, numbers.
    Element,
    Load,
    /// A load of fewer bytes than its type has.
    LoadNarrow,
    /// A place and a value, which may have more bytes.
    Store,
    Address,
    Select,
    /// Traps if its child is not 0.
    Guard,
    /// Ends a block, by whether its child is 0.
    Branch,
    Unary(UnaryOp),
    Binary(BinaryOp),
}

impl Operator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Constant => "constant",
            Self::Word => "word",
            Self::Element => "element",
            Self::Load | Self::LoadNarrow => "load",
            Self::Store => "store",
            Self::Address => "address",
            Self::Select => "select",
            Self::Guard => "trap_if",
            Self::Branch => "branch",
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
        }
    }
}

/// What a node names, besides its children.
#[derive(Clone, Copy, Debug)]
pub enum Leaf {
    None,
    Reg(Reg),
    Const(Const),
    Global(GlobalId),
    Length(ArrayId),
    Array(ArrayId),
    /// What a load or a store takes its place for.
    Element(Element),
    Trap(Trap),
}

/// A reference counts as an `i64`, and so does whatever has no value.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub operator: Operator,
    /// Of an op's operands. For any other node, of the value that it gives or stores.
    pub ty: Type,
    pub leaf: Leaf,
    /// What range analysis knows of the dividend of a signed division.
    pub dividend_bits: u8,
    children: [NodeId; 3],
    child_count: u8,
}

impl Node {
    #[inline]
    pub fn new(operator: Operator, ty: Type, leaf: Leaf, given: &[NodeId]) -> Self {
        let children = std::array::from_fn(|place| given.get(place).copied().unwrap_or(NodeId::new(0)));
        let ty = if ty == Type::Func { Type::I64 } else { ty };
        Self {
            operator,
            ty,
            leaf,
            dividend_bits: kir::analysis::ANY_BITS,
            children,
            child_count: given.len() as u8,
        }
    }

    pub fn children(&self) -> &[NodeId] {
        &self.children[..self.child_count.into()]
    }

    /// The type of its value.
    pub fn result(&self) -> Type {
        match self.operator {
            Operator::Unary(op) => op.result_type(self.ty),
            Operator::Binary(op) => op.result_type(self.ty),
            _ => self.ty,
        }
    }
}
