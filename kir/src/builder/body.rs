//! A function's registers and blocks, and where its next instruction goes.

use super::draft::{self, Draft};
use super::handles::{Function, Label, Register, Type, Value};
use super::module::Builder;
use crate::ir::{self, BlockId, FuncId, Inst, InstKind, Loc, Operand, Reg, RegInfo, Terminator};

/// Appends instructions to the current block of a function. A method that does so is the instruction of
/// its name in KIR's spec, and gives its value in a new register unless [`Body::assign`] comes first.
#[derive(Debug)]
pub struct Body<'b> {
    pub(super) builder: &'b mut Builder,
    id: FuncId,
    draft: Draft,
    block: BlockId,
    /// Whether the current block still lacks its terminator.
    is_open: bool,
    loc: Loc,
    /// Where the next value goes.
    assigned: Option<Reg>,
}

impl Builder {
    /// Gives `function` its body, by calling `write` with the first block current.
    pub fn define(&mut self, function: Function, write: impl FnOnce(&mut Body<'_>)) {
        let Some(id) = self.own(function, "have a body") else { return };
        let mut draft = std::mem::take(&mut self.spare_draft);
        draft.take_from(&mut self.module.functions[id]);
        let (block, loc) = (BlockId::ENTRY, Loc::NONE);
        let is_open = draft::is_open(&draft.blocks[block]);
        let mut body = Body { builder: self, id, draft, block, is_open, loc, assigned: None };
        write(&mut body);
        let Body { mut draft, block, .. } = body;
        draft.flush_into(block);
        if !self.module.functions[id].blocks.is_empty() {
            self.mistake("a function is defined inside its own definition".into());
        }
        draft.give_to(&mut self.module.functions[id]);
        self.spare_draft = draft;
    }
}

impl Body<'_> {
    /// The module, for declaring an item that the body turns out to need.
    pub fn module(&mut self) -> &mut Builder {
        self.builder
    }

    /// The register that holds the parameter at `index`.
    #[inline]
    pub fn param(&mut self, index: usize) -> Register {
        if index >= self.builder.module.functions[self.id].param_count {
            self.mistake(&format!("there is no parameter {index}"));
            return self.register("", Type::I64);
        }
        Register(Reg::new(index))
    }

    /// A new register, which is zero when a call starts. With an empty name it is a temporary.
    #[inline]
    pub fn register(&mut self, name: &str, ty: Type) -> Register {
        Register(self.draft.regs.push(RegInfo { ty: ty.0, name: name.into() }))
    }

    /// The name that a register or a parameter was given.
    #[inline]
    pub fn name_of(&self, register: Register) -> &str {
        self.draft.regs.get(register.0).map_or("", |info| &info.name)
    }

    /// The type of a register or a constant.
    #[inline]
    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        Type(match value.into().0 {
            Operand::Reg(reg) => self.draft.regs.get(reg).map_or(ir::Type::I64, |info| info.ty),
            Operand::Const(value) => value.ty(),
        })
    }

    /// A new block, to jump to now and to [`Body::enter`] later.
    #[inline]
    pub fn label(&mut self, name: &str) -> Label {
        Label(self.draft.add_block(name))
    }

    /// Makes the block current. The one that was current may be entered again if it has no terminator yet.
    #[inline]
    pub fn enter(&mut self, label: Label) {
        let Some(block) = self.draft.blocks.get(label.0) else {
            return self.mistake("a block does not exist");
        };
        self.is_open = draft::is_open(block);
        if !self.draft.insts.is_empty() {
            self.draft.flush_into(self.block);
        }
        self.block = label.0;
    }

    /// As [`Body::enter`], and moves the block to the end of the text. Blocks otherwise come in the order of
    /// their making. The first block stays first.
    #[inline]
    pub fn enter_last(&mut self, label: Label) {
        self.enter(label);
        if self.block != BlockId::ENTRY {
            self.draft.moved.push(self.block);
        }
    }

    /// The current block.
    pub fn current(&self) -> Label {
        Label(self.block)
    }

    /// Gives this location to the instructions that follow.
    #[inline]
    pub fn at(&mut self, loc: Loc) -> &mut Self {
        self.loc = loc;
        self
    }

    /// The location that instructions are given. It starts as [`Loc::NONE`].
    pub fn loc(&self) -> Loc {
        self.loc
    }

    /// Makes the next instruction that would give its value in a new register write `register` instead.
    #[inline]
    pub fn assign(&mut self, register: Register) -> &mut Self {
        self.assigned = Some(register.0);
        self
    }

    #[cold]
    pub(super) fn mistake(&mut self, message: &str) {
        let message = format!("in `{}`: {message}", self.builder.module.functions[self.id].name);
        self.builder.mistake(message);
    }

    #[inline]
    pub(super) fn push(&mut self, kind: InstKind) {
        if !self.is_open {
            self.mistake("an instruction follows a terminator");
        }
        self.draft.insts.push(Inst { kind, loc: self.loc });
    }

    /// The register for the next value, which has the type `ty`.
    #[inline]
    pub(super) fn destination(&mut self, ty: ir::Type) -> Reg {
        let temporary = || RegInfo { ty, name: ir::Name::const_new("") };
        self.assigned.take().unwrap_or_else(|| self.draft.regs.push(temporary()))
    }

    #[inline]
    pub(super) fn produce(&mut self, ty: ir::Type, inst: impl FnOnce(Reg) -> InstKind) -> Register {
        let dst = self.destination(ty);
        self.push(inst(dst));
        Register(dst)
    }

    pub(super) fn end(&mut self, terminator: Terminator) {
        if !std::mem::take(&mut self.is_open) {
            self.mistake("an instruction follows a terminator");
        }
        self.draft.flush_into(self.block);
        let block = &mut self.draft.blocks[self.block];
        (block.terminator, block.terminator_loc) = (terminator, self.loc);
    }
}
