//! Builds KIR functions whose blocks lie in the order in which they were filled, which is source order.
//!
//! One builder makes all the functions of a module. Its buffers are reused, so each function is
//! allocated once, at its exact size.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

/// A block that may not have been started yet.
#[derive(Clone, Copy)]
pub struct Label(BlockId);

#[derive(Default)]
pub struct Builder {
    regs: IndexVec<Reg, RegInfo>,
    blocks: Vec<Block>,
    insts: Vec<Inst>,
    block_name: Name,
    /// Terminators name labels until [`Self::finish`]. This gives the block of each.
    placed: IndexVec<BlockId, BlockId>,
}

impl Builder {
    pub fn variable(&mut self, name: &Name) -> Reg {
        self.regs.push(RegInfo { ty: Type::F64, name: name.clone() })
    }

    pub fn temporary(&mut self, ty: Type) -> Reg {
        self.regs.push(RegInfo { ty, name: Name::const_new("") })
    }

    pub fn is_variable(&self, operand: Operand) -> bool {
        operand.as_reg().is_some_and(|reg| !self.regs[reg].name.is_empty())
    }

    #[inline]
    pub fn emit(&mut self, loc: Loc, kind: InstKind) {
        self.insts.push(Inst { kind, loc });
    }

    /// Computes into a new temporary.
    pub fn unary(&mut self, loc: Loc, op: UnaryOp, arg: Operand) -> Operand {
        let dst = self.temporary(op.result_type(Type::I64));
        self.emit(loc, InstKind::Unary { op, dst, arg });
        dst.into()
    }

    /// Computes into a new temporary.
    pub fn binary(&mut self, loc: Loc, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let dst = self.temporary(op.result_type(Type::I64));
        self.emit(loc, InstKind::Binary { op, dst, lhs, rhs });
        dst.into()
    }

    pub fn label(&mut self) -> Label {
        Label(self.placed.push(BlockId::ENTRY))
    }

    /// Starts a block. The one before it must have been ended.
    pub fn start(&mut self, label: Label, name: &'static str) {
        self.placed[label.0] = BlockId::new(self.blocks.len());
        self.block_name = Name::const_new(name);
    }

    pub fn jump(&mut self, loc: Loc, target: Label) {
        self.end(loc, Terminator::Jump(target.0));
    }

    pub fn branch(&mut self, loc: Loc, cond: Operand, then: Label, otherwise: Label) {
        self.end(loc, Terminator::Branch { cond, then: then.0, otherwise: otherwise.0 });
    }

    pub fn ret(&mut self, loc: Loc, value: Option<Operand>) {
        self.end(loc, Terminator::ret(value));
    }

    fn end(&mut self, terminator_loc: Loc, terminator: Terminator) {
        let label = if self.blocks.is_empty() {
            Name::const_new("entry")
        } else {
            std::mem::take(&mut self.block_name)
        };
        self.blocks.push(Block { label, insts: take_exact(&mut self.insts), terminator, terminator_loc });
    }

    /// Moves what was built into `function`, and is ready for the next.
    pub fn finish(&mut self, mut function: Function) -> Function {
        for block in &mut self.blocks {
            block.terminator.for_each_successor_mut(|target| *target = self.placed[*target]);
        }
        self.placed.clear();
        function.regs = take_exact(&mut self.regs.raw).into();
        function.blocks = take_exact(&mut self.blocks).into();
        function
    }
}

/// Empties `buffer`, which keeps its memory.
fn take_exact<T>(buffer: &mut Vec<T>) -> Vec<T> {
    let mut taken = Vec::with_capacity(buffer.len());
    taken.append(buffer);
    taken
}
