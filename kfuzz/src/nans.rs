//! The one thing in which targets may differ is the sign and payload of a NaN that arithmetic makes. A
//! program that shows those has no single right result, so a mutant or a reduced program must not.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

/// Whether some instruction looks at the bits of a float.
pub fn can_show(module: &Module) -> bool {
    module.functions.iter().flat_map(Function::insts).any(|inst| match &inst.kind {
        InstKind::Unary { op: UnaryOp::ToBits, .. } | InstKind::Binary { op: BinaryOp::CopySign, .. } => true,
        InstKind::StoreBytes(store) => store.view.ty().is_some_and(Type::is_float),
        _ => false,
    })
}

/// Makes every NaN of arithmetic have the sign and the payload of `pattern`, whose lowest bits are not all 0.
pub fn pin(module: &mut Module, pattern: u64) {
    for Function { regs, blocks, .. } in &mut module.functions {
        for block in blocks {
            for inst in std::mem::take(&mut block.insts) {
                let (loc, made) = (inst.loc, inst.kind.sole_dst().filter(|_| is_arithmetic(&inst.kind)));
                block.insts.push(inst);
                let Some(dst) = made.filter(|&dst| regs[dst].ty.is_float()) else { continue };
                let ty = regs[dst].ty;
                let nan = Const::from_bits(ty, Const::float_of(ty, f64::INFINITY).bits() | pattern);
                let is_number = regs.push(RegInfo { ty: ty.int(), name: Name::default() });
                let test =
                    InstKind::Binary { op: BinaryOp::FEq, dst: is_number, lhs: dst.into(), rhs: dst.into() };
                let choice = InstKind::select(dst, is_number.into(), dst.into(), nan.into());
                block.insts.extend([test, choice].map(|kind| Inst { kind, loc }));
            }
        }
    }
}

fn is_arithmetic(inst: &InstKind) -> bool {
    match inst {
        InstKind::Unary { op, .. } => !matches!(op, UnaryOp::FNeg | UnaryOp::FAbs | UnaryOp::FromBits),
        InstKind::Binary { op, .. } => *op != BinaryOp::CopySign,
        InstKind::Call(call) => matches!(call.callee, Callee::Extern(_)),
        _ => false,
    }
}
