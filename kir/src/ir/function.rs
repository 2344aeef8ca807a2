//! Functions: mutable registers and labelled blocks.

use index_vec::{IndexVec, define_index_type};

use super::{Callee, FuncId, Inst, InstKind, Loc, Name, Operand, Terminator, Type};

define_index_type! { pub struct Reg = u32; DEBUG_FORMAT = "r{}"; }
define_index_type! { pub struct BlockId = u32; DEBUG_FORMAT = "b{}"; }

impl BlockId {
    /// Where a call starts. It may be jumped to like any other block.
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegInfo {
    pub ty: Type,
    /// The source's name for a variable, and empty for a temporary. Names may repeat.
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// May repeat or be empty; [`super::LocalNames`] makes labels unique.
    pub label: Name,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub terminator_loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: Name,
    /// The parameters are the first registers.
    pub param_count: usize,
    pub result: Option<Type>,
    /// The symbol under which C code calls it.
    pub export: Option<Name>,
    pub regs: IndexVec<Reg, RegInfo>,
    pub blocks: IndexVec<BlockId, Block>,
    pub loc: Loc,
}

impl Function {
    /// A function with no parameters and no blocks yet.
    pub fn new(name: impl Into<Name>, result: Option<Type>) -> Self {
        let (regs, blocks) = (IndexVec::new(), IndexVec::new());
        Self { name: name.into(), param_count: 0, result, export: None, regs, blocks, loc: Loc::NONE }
    }

    /// Parameters come before all other registers.
    pub fn add_param(&mut self, ty: Type, name: impl Into<Name>) -> Reg {
        assert_eq!(self.param_count, self.regs.len(), "parameters are the first registers");
        self.param_count += 1;
        self.add_reg(ty, name)
    }

    pub fn add_reg(&mut self, ty: Type, name: impl Into<Name>) -> Reg {
        self.regs.push(RegInfo { ty, name: name.into() })
    }

    /// An empty block that returns nothing, until it is given another terminator.
    pub fn add_block(&mut self, label: impl Into<Name>) -> BlockId {
        let terminator = Terminator::Return(None);
        self.blocks.push(Block {
            label: label.into(),
            insts: Vec::new(),
            terminator,
            terminator_loc: Loc::NONE,
        })
    }

    pub fn params(&self) -> impl ExactSizeIterator<Item = Reg> + DoubleEndedIterator + Clone + use<> {
        (0..self.param_count).map(Reg::new)
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(reg) => self.regs[reg].ty,
            Operand::Const(value) => value.ty(),
        }
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// One item a call, so a callee can come more than once.
    pub fn callees(&self) -> impl Iterator<Item = Callee> {
        self.insts().filter_map(|inst| match inst.kind {
            InstKind::Call { callee, .. } => Some(callee),
            _ => None,
        })
    }

    /// The number of instructions, terminators included.
    pub fn size(&self) -> usize {
        self.blocks.iter().map(|block| block.insts.len() + 1).sum()
    }
}

impl Block {
    /// The arguments, if the block ends by calling `func` and returning what that gives.
    pub fn tail_call_to(&self, func: FuncId) -> Option<&[Operand]> {
        match (&self.insts.last()?.kind, &self.terminator) {
            (InstKind::Call { dst, callee, args }, Terminator::Return(value))
                if *callee == Callee::Func(func) && dst.map(Operand::Reg) == *value =>
            {
                Some(args)
            }
            _ => None,
        }
    }
}
