//! What the mutator and the reducer both do to a module.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

/// Reads `read(reg)` wherever the function reads `reg`, and writes `write(reg)` likewise.
pub fn substitute(function: &mut Function, read: impl Fn(Reg) -> Operand, write: impl Fn(Reg) -> Reg) {
    for block in &mut function.blocks {
        block.insts.iter_mut().for_each(|inst| inst.kind = inst.kind.map(&read, &write));
        for operand in block.terminator.operands_mut() {
            *operand = operand.as_reg().map_or(*operand, &read);
        }
    }
}

/// Visits every direct call of `id`, tail calls too.
pub fn for_each_call(module: &mut Module, id: FuncId, visit: impl FnMut(&mut Call)) {
    let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    blocks.flat_map(Block::calls_mut).filter(|call| call.callee == Callee::Func(id)).for_each(visit);
}

/// Instructions that print `reg`, or as much of it as one `putc` or `putf` can.
pub fn printing(function: &mut Function, reg: Reg) -> Vec<InstKind> {
    let value = reg.into();
    match function.regs[reg].ty {
        Type::I64 | Type::I32 => vec![InstKind::PutC { value }],
        Type::F64 => vec![InstKind::PutF { value }],
        Type::F32 => {
            let dst = function.add_reg(Type::F64, "");
            vec![
                InstKind::Unary { op: UnaryOp::Promote, dst, arg: value },
                InstKind::PutF { value: dst.into() },
            ]
        }
        Type::Func => {
            let dst = function.add_reg(Type::I64, "");
            let is_null = InstKind::Binary { op: BinaryOp::Eq, dst, lhs: value, rhs: Const::NULL.into() };
            vec![is_null, InstKind::PutC { value: dst.into() }]
        }
    }
}

pub fn unlocated(kind: InstKind) -> Inst {
    Inst { kind, loc: Loc::NONE }
}

/// No other item has a name of this length.
pub fn unused_name(module: &Module, stem: &str) -> String {
    let names = module.globals.iter().map(|global| &global.name);
    let names = names.chain(module.arrays.iter().map(|array| &array.name));
    let names = names.chain(module.externs.iter().map(|item| &item.name));
    let longest = names.chain(module.functions.iter().map(|function| &function.name)).map(Name::len).max();
    format!("{stem:_<0$}", longest.unwrap_or(0) + 1)
}
