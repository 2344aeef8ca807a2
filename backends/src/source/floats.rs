//! Which floats may be a NaN whose bits must be kept. Arithmetic neither looks at those bits nor promises any.

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(super) struct Floats {
    /// The registers that something other than arithmetic reads, and those that it writes.
    moved_from: FxHashSet<(FuncId, Reg)>,
    moved_to: FxHashSet<(FuncId, Reg)>,
}

fn is_arithmetic(inst: &InstKind) -> bool {
    use UnaryOp::*;
    match *inst {
        InstKind::Unary { op, .. } => !matches!(op, FNeg | FAbs | ToBits | FromBits),
        InstKind::Binary { op, .. } => op != BinaryOp::CopySign,
        InstKind::Mov { src: Operand::Const(value), .. } => is_number(value),
        _ => false,
    }
}

fn is_number(value: Const) -> bool {
    !value.as_float().is_some_and(f64::is_nan)
}

impl Floats {
    pub fn of(module: &Module) -> Self {
        let mut floats = Self::default();
        for (id, function) in module.functions.iter_enumerated() {
            let float = |reg: Reg| function.regs[reg].ty.is_float().then_some((id, reg));
            floats.moved_to.extend(function.params().filter_map(float));
            for inst in function.insts().filter(|inst| !is_arithmetic(&inst.kind)) {
                inst.kind.for_each_use(|reg| floats.moved_from.extend(float(reg)));
                floats.moved_to.extend(inst.kind.dsts().iter().copied().filter_map(float));
            }
            for block in &function.blocks {
                block.terminator.for_each_use(|reg| floats.moved_from.extend(float(reg)));
            }
        }
        floats
    }

    pub fn is_from_arithmetic(&self, id: FuncId, operand: Operand) -> bool {
        match operand {
            Operand::Reg(reg) => !self.moved_to.contains(&(id, reg)),
            Operand::Const(value) => is_number(value),
        }
    }

    pub fn is_for_arithmetic(&self, id: FuncId, reg: Reg) -> bool {
        !self.moved_from.contains(&(id, reg))
    }
}
