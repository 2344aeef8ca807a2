//! Machine IR: x86 operations over unlimited registers, which every step after selection works on.
//!
//! It hides three things from the scheduler and the allocator. A comparison is part of the
//! instruction that uses it, so the flags never hold a value. Every instruction has a destination of
//! its own, although most of x86's overwrite an operand. And a call takes its arguments from anywhere.
//!
//! ```text
//! %t = add %i, 1
//! %x = fmul %x, @scale
//! branch cmp.l %t, 100 -> loop, done
//! ```

mod op;
mod print;

use index_vec::{IndexVec, define_index_type};
use kir::analysis::Cfg;
use kir::ir::{ArrayId, GlobalId, Loc, Type};
use smallvec::SmallVec;

pub use op::*;
pub use print::Printer;

define_index_type! { pub struct Reg = u32; DEBUG_FORMAT = "r{}"; }
define_index_type! { pub struct BlockId = u32; DEBUG_FORMAT = "b{}"; }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Arg {
    Reg(Reg),
    Imm(i32),
    /// These bits, in read-only memory.
    Const(u64),
    Global(GlobalId),
    /// The element at `index + offset`, which is known to exist. Only a `Mov` can reach a narrow one.
    Element {
        array: ArrayId,
        index: Option<Reg>,
        offset: i32,
    },
    /// A word of the frame, for a spilled register.
    Slot(u32),
    /// A parameter that came on the stack.
    Incoming(u32),
    /// An argument that goes on the stack.
    Outgoing(u32),
}

impl Arg {
    pub fn int(value: i64) -> Self {
        value.try_into().map_or(Arg::Const(value as u64), Arg::Imm)
    }

    pub fn float(value: f64) -> Self {
        Arg::Const(value.to_bits())
    }

    pub fn as_reg(self) -> Option<Reg> {
        if let Arg::Reg(reg) = self { Some(reg) } else { None }
    }

    pub fn is_memory(self) -> bool {
        !matches!(self, Arg::Reg(_) | Arg::Imm(_))
    }

    /// The register that it is, or that its address needs.
    pub fn reg(mut self) -> Option<Reg> {
        self.reg_mut().copied()
    }

    pub fn reg_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Arg::Reg(reg) | Arg::Element { index: Some(reg), .. } => Some(reg),
            _ => None,
        }
    }
}

/// Reads all its operands, and then writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    /// A register, unless [`Op::can_write_memory`].
    pub dst: Option<Arg>,
    pub args: SmallVec<[Arg; 2]>,
    pub loc: Loc,
    /// Tells the checker which selected instruction this is. The allocator's own copies have none.
    pub id: Option<u32>,
}

impl Inst {
    pub fn new(op: Op, dst: Option<Arg>, args: &[Arg], loc: Loc) -> Self {
        Self { op, dst, args: SmallVec::from_slice(args), loc, id: None }
    }

    pub fn mov(dst: Arg, src: Arg, loc: Loc) -> Self {
        Self::new(Op::Mov, Some(dst), &[src], loc)
    }

    /// The register written.
    pub fn def(&self) -> Option<Reg> {
        self.dst?.as_reg()
    }

    /// The registers read.
    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().chain(self.dst.iter().filter(|dst| dst.is_memory())).filter_map(|arg| arg.reg())
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        self.args.iter_mut().chain(self.dst.iter_mut().filter(|dst| dst.is_memory())).filter_map(Arg::reg_mut)
    }

    /// The destination and the source, if it copies one register to another.
    pub fn as_copy(&self) -> Option<(Reg, Reg)> {
        if self.op == Op::Mov { self.def().zip(self.args[0].as_reg()) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The last one is the terminator.
    pub insts: Vec<Inst>,
    pub succs: SmallVec<[BlockId; 2]>,
    /// How often it is guessed to run in one call.
    pub weight: f32,
    pub source: Option<kir::ir::BlockId>,
}

#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    pub ty: Type,
    pub source: Option<kir::ir::Reg>,
    /// It only carries a spilled value to or from one instruction, so spilling it would gain nothing.
    pub is_carrier: bool,
}

/// Blocks are in the order of the code, and all reachable. Nothing jumps to the first, which opens
/// with the `Param` instructions.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: IndexVec<BlockId, Block>,
    pub regs: IndexVec<Reg, RegInfo>,
    pub slot_count: u32,
    pub outgoing_count: u32,
}

impl Function {
    pub fn add_reg(&mut self, ty: Type) -> Reg {
        self.regs.push(RegInfo { ty, source: None, is_carrier: false })
    }

    pub fn add_slot(&mut self) -> Arg {
        self.slot_count += 1;
        Arg::Slot(self.slot_count - 1)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub fn cfg(&self) -> Cfg<BlockId> {
        Cfg::new(self.blocks.len(), |block: BlockId| self.blocks[block].succs.iter().copied())
    }

    /// Keeps the blocks in `order` that can be reached, in that order.
    pub fn reorder(&mut self, order: impl IntoIterator<Item = BlockId>) {
        let cfg = self.cfg();
        let mut old = std::mem::take(&mut self.blocks);
        let mut renamed: IndexVec<BlockId, BlockId> = old.indices().collect();
        for block in order.into_iter().filter(|&block| cfg.is_reachable(block)) {
            renamed[block] = self.blocks.push(std::mem::take(&mut old[block]));
        }
        self.blocks.iter_mut().flat_map(|block| &mut block.succs).for_each(|succ| *succ = renamed[*succ]);
    }

    pub fn number_insts(&mut self) {
        let insts = self.blocks.iter_mut().flat_map(|block| &mut block.insts);
        insts.zip(0..).for_each(|(inst, id)| inst.id = Some(id));
    }
}
