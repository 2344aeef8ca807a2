//! Finds the types that the text leaves out.
//!
//! A register needs no declaration: it has the type of what is assigned to it, wherever in the text that
//! stands. The first word holds, and the verifier reports any that contradicts it. After that, a number in a
//! place of 32 bits becomes one of 32 bits, if it fits exactly.

use super::tokens::as_i32;
use crate::analysis::Lists;
use crate::ir::*;

type Known = IndexVec<Reg, Option<Type>>;

/// Fills in the registers that the instructions of `blocks` assign.
pub fn types(module: &Module, blocks: &IndexVec<BlockId, Block>, known: &mut Known) {
    let insts = blocks.iter().flat_map(|block| &block.insts).map(|inst| &inst.kind);
    let waiting: Vec<&InstKind> = insts.filter(|inst| !assign(module, inst, known, false)).collect();
    if waiting.is_empty() {
        return;
    }
    let mut reads = Vec::new();
    waiting.iter().for_each(|&inst| inst.for_each_use(|reg| reads.push((reg, inst))));
    let readers = Lists::group(known.len(), &reads);
    // In a cycle such as `%x = add %x, 1` nothing tells the width, so the second round takes 64 bits.
    for may_guess in [false, true] {
        for &first in &waiting {
            let mut pending = vec![(first, may_guess)];
            while let Some((inst, may_guess)) = pending.pop() {
                let dst = inst.dsts()[0];
                if known[dst].is_none() && assign(module, inst, known, may_guess) {
                    pending.extend(readers[dst].iter().map(|&reader| (reader, false)));
                }
            }
        }
    }
}

/// Gives whether the registers that `inst` writes now have types.
fn assign(module: &Module, inst: &InstKind, known: &mut Known, may_guess: bool) -> bool {
    if let InstKind::Call(call) = inst {
        let mut results = module.callee_results(call.callee).unwrap_or_default().iter();
        call.dsts
            .iter()
            .for_each(|&dst| _ = known[dst].get_or_insert(results.next().copied().unwrap_or(Type::I64)));
        return true;
    }
    let Some(dst) = inst.sole_dst().filter(|&dst| known[dst].is_none()) else { return true };
    let guess = |ty: Type| may_guess.then_some(ty);
    let loaded = |element: Element, index| element.ty().or(shared_type(&[index], known)).or(guess(Type::I64));
    let computed = |operands: &[Operand], types: &[Type]| {
        let found = shared_type(operands, known).or(guess(types[0]))?;
        Some(if types.contains(&found) { found } else { types[0] })
    };
    known[dst] = match *inst {
        InstKind::Mov { src, .. } => shared_type(&[src], known),
        InstKind::Unary { op, arg, .. } => computed(&[arg], op.operand_types()).map(|ty| op.result_type(ty)),
        InstKind::Binary { op, lhs, rhs, .. } => {
            computed(&[lhs, rhs], op.operand_types()).map(|ty| op.result_type(ty))
        }
        InstKind::Select(ref select) => {
            let choices = [select.then, select.otherwise];
            shared_type(&choices, known).or(choices.iter().find_map(|choice| guess(choice.as_const()?.ty())))
        }
        InstKind::Load { array, index, .. } => loaded(module.arrays[array].element, index),
        InstKind::LoadBytes { view, index, .. } => loaded(view, index),
        InstKind::LoadGlobal { global, .. } => Some(module.globals[global].initial.ty()),
        _ => Some(Type::I64),
    };
    known[dst].is_some()
}

/// The type of operands that must agree, if it is known yet. A plain number gives way to anything else.
fn shared_type(operands: &[Operand], known: &Known) -> Option<Type> {
    let stated = |operand: &Operand| match *operand {
        Operand::Reg(reg) => known[reg],
        Operand::Const(value) => Some(value.ty()).filter(|ty| !matches!(ty, Type::I64 | Type::F64)),
    };
    let plain = || operands.iter().rev().try_fold(None, |_, operand| Some(Some(operand.as_const()?.ty())))?;
    operands.iter().find_map(stated).or_else(plain)
}

/// `value` in the type `wanted`, if that is the same kind of number in 32 bits and can hold it exactly.
pub fn narrowed(value: Const, wanted: Type) -> Const {
    match (value.ty(), wanted) {
        (Type::I64, Type::I32) => as_i32(value.int()).unwrap_or(value),
        (Type::F64, Type::F32) if value == Const::f64(f64::NAN) => Const::f32(f32::NAN),
        (Type::F64, Type::F32) if value == Const::f64(-f64::NAN) => Const::f32(-f32::NAN),
        (Type::F64, Type::F32) if f64::from(value.float() as f32) == value.float() => {
            Const::f32(value.float() as f32)
        }
        _ => value,
    }
}

fn narrow(operand: &mut Operand, wanted: impl Into<Option<Type>>) {
    if let (Operand::Const(value), Some(wanted)) = (operand, wanted.into()) {
        *value = narrowed(*value, wanted);
    }
}

pub fn narrow_constants(
    module: &Module,
    id: FuncId,
    regs: &IndexVec<Reg, RegInfo>,
    blocks: &mut IndexVec<BlockId, Block>,
) {
    let type_of = |operand: Operand| {
        operand.as_const().map_or_else(|| Some(regs[operand.as_reg()?].ty), |value| Some(value.ty()))
    };
    for block in blocks {
        for inst in &mut block.insts {
            match &mut inst.kind {
                InstKind::Mov { dst, src } => narrow(src, regs[*dst].ty),
                InstKind::Unary { op, arg, .. } => narrow(arg, op.operand_types()[0]),
                InstKind::Binary { lhs, rhs, .. } => {
                    narrow(lhs, type_of(*rhs));
                    narrow(rhs, type_of(*lhs));
                }
                InstKind::Select(select) => {
                    narrow(&mut select.then, regs[select.dst].ty);
                    narrow(&mut select.otherwise, regs[select.dst].ty);
                }
                InstKind::Store { array, value, .. } => narrow(value, module.arrays[*array].element.ty()),
                InstKind::StoreBytes(store) => narrow(&mut store.value, store.view.ty()),
                InstKind::Fill(fill) => narrow(&mut fill.value, module.arrays[fill.array].element.ty()),
                InstKind::StoreGlobal { global, value } => {
                    narrow(value, module.globals[*global].initial.ty())
                }
                InstKind::Call(call) => narrow_arguments(module, call),
                _ => {}
            }
        }
        match &mut block.terminator {
            Terminator::Return(values) => values
                .iter_mut()
                .zip(&module.functions[id].results)
                .for_each(|(value, &ty)| narrow(value, ty)),
            Terminator::TailCall(call) => narrow_arguments(module, call),
            _ => {}
        }
    }
}

fn narrow_arguments(module: &Module, call: &mut Call) {
    for (position, arg) in call.operands.iter_mut().enumerate() {
        match call.callee {
            Callee::Func(id) => {
                narrow(arg, module.functions[id].regs.get(Reg::new(position)).map(|reg| reg.ty))
            }
            Callee::Extern(id) if let Some(&Param::Value(ty)) = module.externs[id].params.get(position) => {
                narrow(arg, ty)
            }
            _ => {}
        }
    }
}
