//! The trees of a function's blocks.

use index_vec::{IndexVec, define_index_type};
use kir::ir::{InstKind, Operand, Reg};
use smallvec::SmallVec;

define_index_type! { pub struct NodeId = u32; }

/// What an operand reads: a register, or the instruction that has moved here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Reg(Reg),
    Node(NodeId),
}

pub type Tree = Operand<Value>;

/// Every instruction. Those of a block are a run, in their old order.
pub type Nodes = IndexVec<NodeId, InstKind<Value>>;

#[derive(Clone, Default)]
pub struct TreeBlock {
    pub statements: Vec<NodeId>,
    /// What the terminator reads.
    pub operands: SmallVec<[Tree; 1]>,
}

impl Value {
    /// The register that an instruction writes.
    pub fn written(self) -> Reg {
        match self {
            Self::Reg(reg) => reg,
            Self::Node(_) => unreachable!("only registers are written"),
        }
    }

    pub(super) fn for_each_read(self, nodes: &Nodes, visit: &mut impl FnMut(Reg)) {
        match self {
            Self::Reg(reg) => visit(reg),
            Self::Node(node) => nodes[node].for_each_use(|value| value.for_each_read(nodes, visit)),
        }
    }
}
