//! Writes the code of a rewrite: into a new function, or in place of an old function's instructions.

use index_vec::index_vec;

use crate::eval::{self, Trap};
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

pub(super) const fn int(value: i64) -> Operand {
    Operand::int(value)
}

/// What [`rewrite`] hands out.
pub(super) enum Old {
    Inst(InstKind),
    End(Terminator),
}

/// Adds code to the end of one block. It works out ops on constants as it goes.
pub(super) struct Writer<'f> {
    pub function: &'f mut Function,
    pub loc: Loc,
    block: BlockId,
    /// The blocks in the order in which they were entered.
    order: Vec<BlockId>,
    /// The temporary that the last instruction made, if it made one.
    fresh: Option<Reg>,
    traps: Vec<(Trap, BlockId)>,
}

/// Empties each block, and calls `write` for each of its instructions and its terminator, to write what is to
/// stand there. New blocks come after the one that they were made for.
pub(super) fn rewrite(function: &mut Function, mut write: impl FnMut(&mut Writer, Old)) {
    let mut writer = Writer::new(function);
    for id in writer.function.blocks.indices() {
        let block = &mut writer.function.blocks[id];
        let insts = Vec::with_capacity(block.insts.len());
        let insts = std::mem::replace(&mut block.insts, insts);
        let (terminator, loc) =
            (std::mem::replace(&mut block.terminator, Terminator::ret(None)), block.terminator_loc);
        writer.enter(id);
        for inst in insts {
            (writer.loc, writer.fresh) = (inst.loc, None);
            write(&mut writer, Old::Inst(inst.kind));
        }
        writer.loc = loc;
        write(&mut writer, Old::End(terminator));
    }
    writer.arrange();
}

/// A function with no name yet, whose body `write` writes, given its parameters.
pub(super) fn function(
    params: &[Type],
    results: &[Type],
    write: impl FnOnce(&mut Writer, &[Reg]),
) -> Function {
    let mut function = Function::new("", results.iter().copied());
    let params: Vec<_> = params.iter().map(|&ty| function.add_param(ty, "")).collect();
    let mut writer = Writer::new(&mut function);
    let entry = writer.label("entry");
    writer.enter(entry);
    write(&mut writer, &params);
    writer.arrange();
    function
}

/// Puts `insts` where they run once, at the start of a call.
pub(super) fn prepend(function: &mut Function, insts: impl IntoIterator<Item = InstKind>) {
    let insts = insts.into_iter().map(|kind| Inst { kind, loc: function.loc }).collect();
    for block in &mut function.blocks {
        block.terminator.for_each_successor_mut(|target| *target += 1);
    }
    let terminator = Terminator::Jump(BlockId::ENTRY + 1);
    function.blocks.insert(
        BlockId::ENTRY,
        Block { label: "start".into(), insts, terminator, terminator_loc: function.loc },
    );
}

impl<'f> Writer<'f> {
    fn new(function: &'f mut Function) -> Self {
        Self {
            function,
            loc: Loc::NONE,
            block: BlockId::ENTRY,
            order: Vec::new(),
            fresh: None,
            traps: Vec::new(),
        }
    }

    /// Numbers the blocks in the order in which they were written, since targets lay them out in that order.
    fn arrange(mut self) {
        self.order.extend(self.traps.iter().map(|&(_, block)| block));
        let blocks = &mut self.function.blocks;
        assert_eq!(self.order.len(), blocks.len(), "each block is written once");
        if self.order.is_sorted() {
            return;
        }
        let mut places: IndexVec<BlockId, BlockId> = index_vec![BlockId::ENTRY; blocks.len()];
        self.order.iter().enumerate().for_each(|(place, &block)| places[block] = BlockId::new(place));
        let mut old: IndexVec<BlockId, _> = std::mem::take(blocks).into_iter().map(Some).collect();
        *blocks = self.order.iter().filter_map(|&block| old[block].take()).collect();
        for block in blocks {
            block.terminator.for_each_successor_mut(|target| *target = places[*target]);
        }
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        self.function.type_of(operand)
    }

    pub fn reg(&mut self, ty: Type) -> Reg {
        self.function.add_reg(ty, "")
    }

    /// A block that must be entered later.
    pub fn label(&mut self, name: &str) -> BlockId {
        self.function.add_block(name)
    }

    pub fn enter(&mut self, block: BlockId) {
        (self.block, self.fresh) = (block, None);
        self.order.push(block);
    }

    pub fn keep(&mut self, old: Old) {
        match old {
            Old::Inst(kind) => self.push(kind),
            Old::End(terminator) => self.end(terminator),
        }
    }

    pub fn push(&mut self, kind: InstKind) {
        self.fresh = None;
        self.function.blocks[self.block].insts.push(Inst { kind, loc: self.loc });
    }

    /// Writes an instruction that gives a new temporary.
    pub fn value(&mut self, ty: Type, kind: impl FnOnce(Reg) -> InstKind) -> Operand {
        let dst = self.reg(ty);
        self.push(kind(dst));
        self.fresh = Some(dst);
        dst.into()
    }

    /// Gives `dst` the value `src`, which must not be used again if it is a temporary.
    pub fn assign(&mut self, dst: Reg, src: Operand) {
        match self.function.blocks[self.block].insts.last_mut() {
            Some(last)
                if self.fresh.take().map(Operand::Reg) == Some(src)
                    && src.as_reg() == Some(self.function.regs.last_idx()) =>
            {
                last.kind = last.kind.map(Operand::Reg, |_| dst);
                self.function.regs.pop();
            }
            _ => self.push(InstKind::Mov { dst, src }),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, arg: Operand) -> Operand {
        match arg {
            Operand::Const(arg) => eval::unary(op, arg).into(),
            _ => self.value(op.result_type(self.type_of(arg)), |dst| InstKind::Unary { op, dst, arg }),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        use BinaryOp::*;
        if let (Operand::Const(lhs), Operand::Const(rhs)) = (lhs, rhs)
            && let Ok(value) = eval::binary(op, lhs, rhs)
        {
            value.into()
        } else if matches!(op, Add | Sub | Xor | Shl | Shr) && rhs.as_int() == Some(0) {
            lhs
        } else {
            self.value(op.result_type(self.type_of(lhs)), |dst| InstKind::Binary { op, dst, lhs, rhs })
        }
    }

    /// `reg = op reg, rhs`
    pub fn update(&mut self, reg: Reg, op: BinaryOp, rhs: Operand) {
        self.push(InstKind::Binary { op, dst: reg, lhs: reg.into(), rhs });
    }

    pub fn select(&mut self, cond: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.value(self.type_of(then), |dst| InstKind::select(dst, cond, then, otherwise))
    }

    /// An index or a count as an `i64`.
    pub fn unsigned(&mut self, value: Operand) -> Operand {
        if self.type_of(value) == Type::I32 { self.unary(UnaryOp::ZExt, value) } else { value }
    }

    pub fn load(&mut self, ty: Type, array: ArrayId, index: Operand) -> Operand {
        self.value(ty, |dst| InstKind::load(dst, array, index))
    }

    pub fn load_global(&mut self, ty: Type, global: GlobalId) -> Operand {
        self.value(ty, |dst| InstKind::LoadGlobal { dst, global })
    }

    pub fn store_global(&mut self, global: GlobalId, value: Operand) {
        self.push(InstKind::StoreGlobal { global, value });
    }

    /// Calls a function of one result.
    pub fn call(&mut self, ty: Type, callee: FuncId, args: impl IntoIterator<Item = Operand>) -> Operand {
        self.value(ty, |dst| InstKind::call(Callee::Func(callee), [dst], args))
    }

    /// A register for each result of the function that is being written.
    pub fn result_regs(&mut self) -> Vec<Reg> {
        self.function.results.clone().into_iter().map(|ty| self.reg(ty)).collect()
    }

    pub fn end(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.terminator_loc) = (terminator, self.loc);
    }

    pub fn ret(&mut self, results: impl IntoIterator<Item = impl Into<Operand>>) {
        self.end(Terminator::ret(results.into_iter().map(Into::into)));
    }

    pub fn jump(&mut self, target: BlockId) {
        self.end(Terminator::Jump(target));
    }

    /// Jumps to `target` and goes on there.
    pub fn fall_into(&mut self, target: BlockId) {
        self.jump(target);
        self.enter(target);
    }

    pub fn branch(&mut self, cond: Operand, then: BlockId, otherwise: BlockId) {
        self.end(Terminator::Branch { cond, then, otherwise });
    }

    /// Goes on in a new block if `cond` is not 0.
    pub fn go_on_if(&mut self, cond: Operand, otherwise: BlockId) {
        let then = self.label("next");
        self.branch(cond, then, otherwise);
        self.enter(then);
    }

    /// The function's one block that traps for this reason. It comes after all others.
    pub fn trap(&mut self, trap: Trap) -> BlockId {
        if let Some(&(_, block)) = self.traps.iter().find(|&&(known, _)| known == trap) {
            return block;
        }
        let block = self.label("trap");
        self.function.blocks[block].terminator = Terminator::trap(trap.reason());
        self.traps.push((trap, block));
        block
    }

    /// Traps unless `index + count <= len` without wrapping. All are unsigned `i64`.
    pub fn check_range(&mut self, index: Operand, count: Operand, len: Operand) {
        let out_of_range = self.trap(Trap::IndexOutOfRange);
        let has_room = self.binary(BinaryOp::ULe, count, len);
        self.go_on_if(has_room, out_of_range);
        let last = self.binary(BinaryOp::Sub, len, count);
        let is_within = self.binary(BinaryOp::ULe, index, last);
        self.go_on_if(is_within, out_of_range);
    }
}
