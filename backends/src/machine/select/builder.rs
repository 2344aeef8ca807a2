//! What the tiles write their instructions with. Each result gets a new register.

use kir::ir::{self, ArrayId, Const, Loc};

use crate::machine::description::Machine;
use crate::machine::facts::Facts;
use crate::machine::mir::{Arg, BlockId, Function, Inst, Op, Place, Reg};
use crate::machine::registers::Class;

pub struct Builder<'a, M: Machine> {
    pub machine: &'a M,
    pub facts: &'a Facts<'a>,
    pub(super) function: Function<M::Op>,
    pub(super) block: BlockId,
    pub(super) loc: Loc,
}

impl<M: Machine> Builder<'_, M> {
    #[inline]
    pub fn push(&mut self, op: Op<M::Op>, dst: Option<Arg>, args: &[Arg]) {
        self.function.blocks[self.block].insts.push(Inst::new(op, dst, args, self.loc));
    }

    pub fn compute(&mut self, class: Class, op: M::Op, args: &[Arg]) -> Arg {
        let dst = Arg::Reg(self.function.add_reg(class));
        self.push(Op::Compute(op), Some(dst), args);
        dst
    }

    pub(super) fn mov(&mut self, dst: Arg, src: Arg) {
        self.push(Op::Move, Some(dst), &[src]);
    }

    /// `word` is a constant, or any memory that is a whole word.
    pub fn in_register(&mut self, class: Class, word: Arg) -> Arg {
        let dst = Arg::Reg(self.function.add_reg(class));
        self.mov(dst, word);
        dst
    }

    /// The word that a register has for `value`: an immediate if it is a small integer.
    pub fn constant(&mut self, value: Const) -> Arg {
        match i32::try_from(value.bits() as i64) {
            Ok(small) if !value.ty().is_float() => Arg::Imm(small),
            _ => self.in_memory(value),
        }
    }

    pub fn register_with(&mut self, value: Const) -> Arg {
        let word = self.constant(value);
        self.in_register(Class::of(value.ty()), word)
    }

    pub fn in_memory(&mut self, value: Const) -> Arg {
        Arg::Const(self.function.tables.constants.push(value))
    }

    /// The element at `offset`, plus `index` if there is one.
    pub fn element(&mut self, array: ArrayId, index: Option<Reg>, offset: i32) -> Arg {
        let may_fault = self.facts.fence.is_some_and(|fence| fence.array == array);
        let place = self.function.tables.add_place(Place { array, offset, may_fault });
        index.map_or(Arg::Element(place), |index| Arg::Indexed(place, index))
    }

    /// Puts a tree's value into `dst`, if possible by having the last instruction write it there.
    pub(super) fn assign(&mut self, dst: Reg, value: Arg) {
        let temporary = value.as_reg().filter(|&reg| self.function.regs[reg].is_temporary);
        match (self.function.blocks[self.block].insts.last_mut(), temporary) {
            (Some(last), Some(temporary)) if last.dst == Some(value) => {
                last.dst = Some(Arg::Reg(dst));
                self.function.name_after(temporary, ir::Reg::new(dst.index()));
            }
            _ => self.mov(Arg::Reg(dst), value),
        }
    }

    /// Gives the block its successors, after its terminator.
    pub(super) fn lead_to(&mut self, succs: impl IntoIterator<Item = BlockId>) {
        self.function.blocks[self.block].succs.extend(succs);
    }
}
