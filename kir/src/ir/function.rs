//! Functions: mutable registers and labelled blocks.

use index_vec::IndexVec;

use super::call::{Call, Callee};
use super::ids::{BlockId, FuncId, Reg};
use super::inst::{Inst, InstKind};
use super::interface::Export;
use super::names::Name;
use super::source::Loc;
use super::terminator::Terminator;
use super::types::{Signature, Type, Types};
use super::value::Operand;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegInfo {
    pub ty: Type,
    /// The source's name for a variable, and empty for a temporary. Names may repeat.
    pub name: Name,
}

/// A block whose label starts so is expected to run seldom. That is a hint, and changes no result.
pub const RARE_LABEL: &str = "rare";

pub fn is_rare(label: &str) -> bool {
    label.starts_with(RARE_LABEL)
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
    pub results: Types,
    pub export: Option<Export>,
    pub regs: IndexVec<Reg, RegInfo>,
    pub blocks: IndexVec<BlockId, Block>,
    pub loc: Loc,
}

impl Function {
    /// A function with no parameters and no blocks yet.
    pub fn new(name: impl Into<Name>, results: impl IntoIterator<Item = Type>) -> Self {
        let (results, regs, blocks) = (results.into_iter().collect(), IndexVec::new(), IndexVec::new());
        Self { name: name.into(), param_count: 0, results, export: None, regs, blocks, loc: Loc::NONE }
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
        let terminator = Terminator::ret(None);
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

    /// The symbol under which C code calls it.
    pub fn c_symbol(&self) -> Option<&Name> {
        self.export.as_ref()?.c_symbol()
    }

    pub fn signature(&self) -> Signature {
        Signature {
            params: self.params().map(|param| self.regs[param].ty).collect(),
            results: self.results.clone(),
        }
    }

    /// The signature that an indirect call in this function asks for.
    pub fn signature_of(&self, call: &Call, is_tail_call: bool) -> Signature {
        let results = call.dsts.iter().map(|&dst| self.regs[dst].ty);
        Signature {
            params: call.args().iter().map(|&arg| self.type_of(arg)).collect(),
            results: if is_tail_call { self.results.clone() } else { results.collect() },
        }
    }

    #[inline]
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(reg) => self.regs[reg].ty,
            Operand::Const(value) => value.ty(),
        }
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// Tail calls included.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().flat_map(Block::calls)
    }

    /// One item a call, so a callee can come more than once.
    pub fn callees(&self) -> impl Iterator<Item = Callee> {
        self.calls().map(|call| call.callee)
    }

    /// Visits the operands of every instruction and terminator.
    pub fn for_each_operand(&self, mut visit: impl FnMut(&Operand)) {
        for block in &self.blocks {
            block.insts.iter().for_each(|inst| inst.kind.for_each_operand(&mut visit));
            block.terminator.operands().iter().for_each(&mut visit);
        }
    }

    /// The first place in the source that it has.
    pub fn first_loc(&self) -> Loc {
        let locs = |block: &Block| {
            block.insts.iter().map(|inst| inst.loc).chain([block.terminator_loc]).find(|loc| loc.is_known())
        };
        Some(self.loc)
            .filter(|loc| loc.is_known())
            .or_else(|| self.blocks.iter().find_map(locs))
            .unwrap_or(Loc::NONE)
    }

    /// The number of instructions, terminators included.
    pub fn size(&self) -> usize {
        self.blocks.iter().map(|block| block.insts.len() + 1).sum()
    }
}

impl Block {
    /// The tail call included.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.insts.iter().filter_map(|inst| inst.kind.as_call()).chain(self.terminator.as_tail_call())
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        let calls = self.insts.iter_mut().filter_map(|inst| match &mut inst.kind {
            InstKind::Call(call) => Some(&mut **call),
            _ => None,
        });
        calls.chain(if let Terminator::TailCall(call) = &mut self.terminator {
            Some(&mut **call)
        } else {
            None
        })
    }

    /// The arguments, if the block ends with a `call` of `func` and a `return` of what that gives.
    pub fn returned_call_to(&self, func: FuncId) -> Option<&[Operand]> {
        let Terminator::Return(results) = &self.terminator else { return None };
        let call = self.insts.last()?.kind.as_call().filter(|call| call.callee == Callee::Func(func))?;
        call.dsts.iter().map(|&dst| Operand::Reg(dst)).eq(results.iter().copied()).then_some(call.args())
    }
}
