//! The instructions of a block.

use kir::ir::*;

use super::state::Lowering;
use crate::interp::fast::action::Action::{self, *};
use crate::interp::fast::code::{Cell, Draft, Rare, SPARE};

impl<'p> Lowering<'_, '_, 'p> {
    /// Lowers `insts`, which are the first of `block`.
    pub(super) fn insts(&mut self, block: BlockId, mut insts: &'p [Inst]) {
        self.plan_saves(block);
        while let Some((inst, rest)) = insts.split_first() {
            self.out.loc = inst.loc;
            insts = self.masked(&inst.kind, rest).unwrap_or_else(|| {
                self.inst(&inst.kind);
                rest
            });
        }
    }

    fn inst(&mut self, inst: &'p InstKind) {
        let (regs, arrays) = (&self.function.regs, &self.layout.module.arrays);
        match *inst {
            InstKind::Mov { dst, src } => self.copy(self.reg(dst), src),
            InstKind::Unary { op, dst, arg } => self.unary(op, dst, arg),
            InstKind::Binary { op, dst, lhs, rhs } => self.binary(op, dst, lhs, rhs),
            InstKind::Select(ref select) => {
                let action = if regs[select.dst].ty == Type::F64 { SelectFloat } else { SelectWord };
                let args = self.cells([select.cond, select.then, select.otherwise]);
                self.out.emit(action, self.reg(select.dst), &args);
            }
            InstKind::Load { dst, array, index, .. } => {
                let [_, action] = loads(arrays[array].element, regs[dst].ty);
                self.access(action, self.reg(dst), array, 0, [index]);
            }
            InstKind::LoadBytes { view, dst, array, index, offset } => {
                let [action, _] = loads(view, regs[dst].ty);
                self.access(action, self.reg(dst), array, offset, [index]);
            }
            InstKind::Store { array, index, value, .. } => {
                let [_, action] = stores(arrays[array].element);
                self.access(action, SPARE, array, 0, [index, value]);
            }
            InstKind::StoreBytes(ref store) => {
                let [action, _] = stores(store.view);
                self.access(action, SPARE, store.array, store.offset, [store.index, store.value]);
            }
            InstKind::LoadGlobal { dst, global } => {
                self.copy_cell(self.reg(dst), self.layout.globals + global.raw(), regs[dst].ty);
            }
            InstKind::StoreGlobal { global, value } => self.copy(self.layout.globals + global.raw(), value),
            InstKind::Len { dst, array } => {
                self.copy_cell(self.reg(dst), self.layout.lengths + array.raw(), Type::I64)
            }
            InstKind::Grow { dst, array, count } => {
                let (dst, count, length) =
                    (self.reg(dst), self.cell(count), self.layout.lengths + array.raw());
                self.out.emit_rare(Rare::Grow { dst, array, count, length });
            }
            InstKind::Copy(ref copy) => {
                let [to_index, from_index, count] = self.cells([copy.to_index, copy.from_index, copy.count]);
                self.out.emit_rare(Rare::Copy { to: copy.to, to_index, from: copy.from, from_index, count });
            }
            InstKind::Fill(ref fill) => {
                let [index, value, count] = self.cells([fill.index, fill.value, fill.count]);
                self.out.emit_rare(Rare::Fill { array: fill.array, index, value, count });
            }
            InstKind::Call(ref call) => self.call(call),
            InstKind::GetC { dst } => self.out.emit_rare(Rare::GetC { dst: self.reg(dst) }),
            InstKind::PutC { value } => {
                let value = self.cell(value);
                self.out.emit_rare(Rare::PutC { value });
            }
            InstKind::PutF { value } => {
                let value = self.cell(value);
                self.out.emit_rare(Rare::PutF { value });
            }
        }
    }

    fn access<const N: usize>(
        &mut self,
        action: Action,
        dst: Cell,
        array: ArrayId,
        offset: u32,
        operands: [Operand; N],
    ) {
        let args = self.cells(operands);
        self.out.push(Draft { wide: array.raw().into(), number: offset, ..Draft::new(action, dst, &args) });
    }
}

/// The actions that load `element` as a value of the type `ty`: by the index of a byte, and by its own.
fn loads(element: Element, ty: Type) -> [Action; 2] {
    match (element, ty == Type::I32) {
        (Element::U8, _) => [LoadU8; 2],
        (Element::I8, true) => [LoadI8To32; 2],
        (Element::I8, false) => [LoadI8To64; 2],
        (Element::U16, _) => [LoadU16, GetU16],
        (Element::I16, true) => [LoadI16To32, GetI16To32],
        (Element::I16, false) => [LoadI16To64, GetI16To64],
        (Element::I32 | Element::F32, _) => [Load32, Get32],
        (Element::I64 | Element::Func, _) => [Load64, Get64],
        (Element::F64, _) => [LoadFloat, GetFloat],
    }
}

/// Likewise those that store it.
fn stores(element: Element) -> [Action; 2] {
    match element {
        Element::U8 | Element::I8 => [Store8; 2],
        Element::U16 | Element::I16 => [Store16, Set16],
        Element::I32 | Element::F32 => [Store32, Set32],
        Element::I64 | Element::Func => [Store64, Set64],
        Element::F64 => [StoreFloat, SetFloat],
    }
}
