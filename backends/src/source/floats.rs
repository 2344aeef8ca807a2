//! Which floats may be a NaN whose bits must be kept. Arithmetic neither looks at those bits nor promises any.

use kir::analysis::Lists;
use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};
use rustc_hash::FxHashSet;

type Registers = FxHashSet<(FuncId, Reg)>;

#[derive(Default)]
pub(super) struct Floats {
    /// Those whose bits may come from something other than arithmetic, and those whose bits may go to such a thing.
    given: Registers,
    seen: Registers,
}

fn is_number(value: Const) -> bool {
    !value.as_float().is_some_and(f64::is_nan)
}

/// Adds the registers of `pending`, and all that `edges` lead to from them.
fn spread(id: FuncId, function: &Function, mut pending: Vec<Reg>, edges: &[(Reg, Reg)], all: &mut Registers) {
    let edges = Lists::group(function.regs.len(), edges);
    while let Some(reg) = pending.pop() {
        if function.regs[reg].ty.is_float() && all.insert((id, reg)) {
            pending.extend_from_slice(&edges[reg]);
        }
    }
}

impl Floats {
    pub fn of(module: &Module) -> Self {
        use UnaryOp::*;
        let mut floats = Self::default();
        for (id, function) in module.functions.iter_enumerated() {
            let (mut given, mut seen, mut moves) =
                (Vec::from_iter(function.params()), Vec::new(), Vec::new());
            for Inst { kind, .. } in function.insts() {
                match *kind {
                    InstKind::Mov { .. } | InstKind::Select(_) | InstKind::Unary { op: FNeg, .. } => {
                        let dst = kind.dsts()[0];
                        kind.for_each_operand(|&operand| match operand {
                            Operand::Reg(reg) => moves.push((reg, dst)),
                            Operand::Const(value) => given.extend((!is_number(value)).then_some(dst)),
                        });
                    }
                    InstKind::Unary { op, .. } if !matches!(op, FAbs | ToBits | FromBits) => {}
                    InstKind::Binary { op, .. } if op != BinaryOp::CopySign => {}
                    _ => {
                        kind.for_each_use(|reg| seen.push(reg));
                        given.extend(kind.dsts());
                    }
                }
            }
            function.blocks.iter().for_each(|block| block.terminator.for_each_use(|reg| seen.push(reg)));
            spread(id, function, given, &moves, &mut floats.given);
            spread(
                id,
                function,
                seen,
                &Vec::from_iter(moves.iter().map(|&(from, to)| (to, from))),
                &mut floats.seen,
            );
        }
        floats
    }

    pub fn is_from_arithmetic(&self, id: FuncId, operand: Operand) -> bool {
        match operand {
            Operand::Reg(reg) => !self.given.contains(&(id, reg)),
            Operand::Const(value) => is_number(value),
        }
    }

    pub fn is_for_arithmetic(&self, id: FuncId, reg: Reg) -> bool {
        !self.seen.contains(&(id, reg))
    }
}
