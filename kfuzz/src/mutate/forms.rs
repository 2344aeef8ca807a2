//! The edits that bring in the forms of KIR 2, also where a program had none.

use kir::ir::*;
use kir::ops::UnaryOp;

use super::mutator::{Edit, Mutator};
use crate::edits::{printing, unlocated, unused_name};

pub const EDITS_OF_KIR_2: &[(usize, Edit)] = &[
    (2, Mutator::narrow_op),
    (2, Mutator::change_view),
    (2, Mutator::disturb_array),
    (1, Mutator::call_by_reference),
    (1, Mutator::make_tail_call),
    (1, Mutator::add_result),
];

impl Mutator {
    fn new_reg(&mut self, ty: Type) -> Reg {
        self.module.functions[self.id].add_reg(ty, "")
    }

    /// Does an op in 32 bits, and widens its result again.
    fn narrow_op(&mut self) {
        let InstKind::Binary { op, dst, lhs, rhs } = *self.inst() else { return };
        let (ty, down) = match self.function().type_of(lhs) {
            Type::I64 => (Type::I32, UnaryOp::Wrap),
            Type::F64 => (Type::F32, UnaryOp::Demote),
            _ => return,
        };
        let [a, b, result] = [ty, ty, op.result_type(ty)].map(|ty| self.new_reg(ty));
        let up = if op.result_type(ty).is_int() {
            self.random.pick(&[UnaryOp::SExt, UnaryOp::ZExt])
        } else {
            UnaryOp::Promote
        };
        *self.inst() = InstKind::Unary { op: down, dst: a, arg: lhs };
        self.insert_after([
            InstKind::Unary { op: down, dst: b, arg: rhs },
            InstKind::Binary { op, dst: result, lhs: a.into(), rhs: b.into() },
            InstKind::Unary { op: up, dst, arg: result.into() },
        ]);
    }

    /// Moves an access of several bytes a little, and makes an integer one narrow.
    fn change_view(&mut self) {
        let narrow = self.random.pick(&[Element::U8, Element::I8, Element::U16, Element::I16]);
        let step = self.random.pick(&[0, 0, 1, -1, 2, -4]);
        let (view, offset) = match self.inst() {
            InstKind::LoadBytes { view, offset, .. } => (Some(view).filter(|view| view.is_narrow()), offset),
            InstKind::StoreBytes(store) => {
                (Some(&mut store.view).filter(|view| view.ty().is_none_or(Type::is_int)), &mut store.offset)
            }
            _ => return,
        };
        view.into_iter().for_each(|view| *view = narrow);
        *offset = offset.saturating_add_signed(step);
    }

    /// After a store, grows its array, or fills or copies from the same place.
    fn disturb_array(&mut self) {
        let InstKind::Store { array, index, value, .. } = *self.inst() else { return };
        let count = Operand::int(self.random.between(0, 2));
        let kind = match self.random.below(3) {
            0 => InstKind::Fill(Box::new(Fill { array, index, value, count })),
            1 => InstKind::Copy(Box::new(CopyRange {
                to: array,
                to_index: Operand::int(0),
                from: array,
                from_index: index,
                count,
            })),
            _ => {
                self.module.arrays[array].max_len = self.module.arrays[array].len + 100;
                InstKind::Grow { dst: self.new_reg(Type::I64), array, count }
            }
        };
        self.insert_after([kind]);
    }

    /// Every call of this function gets it from a global.
    fn call_by_reference(&mut self) {
        let (id, results) = (self.id, self.function().results.clone());
        let global = Global::new(unused_name(&self.module, "reference"), Const::func(id));
        let global = self.module.globals.push(global);
        for Function { regs, blocks, .. } in &mut self.module.functions {
            let mut new_reg = |ty| regs.push(RegInfo { ty, name: Name::default() });
            for block in
                blocks.iter_mut().filter(|block| block.calls().any(|call| call.callee == Callee::Func(id)))
            {
                let (dst, is_tail_call) = (new_reg(Type::Func), block.terminator.as_tail_call().is_some());
                let ordinary = block.calls().count() - usize::from(is_tail_call);
                for (nth, call) in
                    block.calls_mut().enumerate().filter(|(_, call)| call.callee == Callee::Func(id))
                {
                    call.callee = Callee::Indirect;
                    call.operands.push(dst.into());
                    if nth < ordinary && call.dsts.is_empty() {
                        call.dsts = results.iter().map(|&ty| new_reg(ty)).collect();
                    }
                }
                block.insts.insert(0, unlocated(InstKind::LoadGlobal { dst, global }));
            }
        }
    }

    /// The last call of this block takes the place of all that follows it.
    fn make_tail_call(&mut self) {
        let insts = &self.function().blocks[self.block].insts;
        let fits = |call: &Call| {
            call.callee
                .as_func()
                .is_some_and(|id| self.module.functions[id].results == self.function().results)
        };
        let Some(at) = insts.iter().rposition(|inst| inst.kind.as_call().is_some_and(fits)) else { return };
        let call = insts[at].kind.as_call().expect("it was found as one");
        let terminator = Terminator::TailCall(Call::new(call.callee, None, call.operands.clone()));
        self.insts().truncate(at);
        self.module.functions[self.id].blocks[self.block].terminator = terminator;
    }

    /// The function also gives one of its registers, which its callers print.
    fn add_result(&mut self) {
        let (id, blocks) = (self.id, self.module.functions.iter().flat_map(|function| &function.blocks));
        let has_tail_calls = blocks.into_iter().any(|block| block.terminator.as_tail_call().is_some());
        let Some(reg) = self.random.pick_any(self.module.functions[id].regs.indices()) else { return };
        let function = &mut self.module.functions[id];
        if has_tail_calls || function.results.is_empty() || function.export.is_some() {
            return;
        }
        let ty = function.regs[reg].ty;
        function.results.push(ty);
        for block in &mut function.blocks {
            if let Terminator::Return(values) = &mut block.terminator {
                values.push(reg.into());
            }
        }
        for caller in &mut self.module.functions {
            for block in caller.blocks.indices() {
                for mut inst in std::mem::take(&mut caller.blocks[block].insts) {
                    let mut print = Vec::new();
                    if let InstKind::Call(call) = &mut inst.kind
                        && call.callee == Callee::Func(id)
                        && !call.dsts.is_empty()
                    {
                        let dst = caller.add_reg(ty, "");
                        call.dsts.push(dst);
                        print = printing(caller, dst);
                    }
                    caller.blocks[block]
                        .insts
                        .extend([inst].into_iter().chain(print.into_iter().map(unlocated)));
                }
            }
        }
    }
}
