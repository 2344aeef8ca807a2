//! The body of a [kernel](crate::lanes), in the vectors that gcc and clang both have.

use kir::ir::*;
use kir::ops::BinaryOp;

use super::spelling::type_name;
use crate::lanes::{LANES, UNROLLED};
use crate::source::{Lines, Unit};

pub(super) fn kernel(unit: &Unit, id: FuncId, prototypes: &mut Lines, out: &mut Lines) {
    let function = &unit.module.functions[id];
    let params =
        function.params().map(|reg| format!("{} p{}", type_name(function.regs[reg].ty), reg.index()));
    let head =
        format!("static inline void {}({})", unit.names.functions[id], params.collect::<Vec<_>>().join(", "));
    prototypes.add(format!("{head};"));
    out.add("");
    out.add(format!("{head} {{"));
    out.add(format!(
        "  typedef double kir_lanes __attribute__((vector_size({}), aligned(8), may_alias));",
        8 * LANES
    ));
    for reg in function.params().filter(|&reg| function.regs[reg].ty == Type::F64).map(Reg::index) {
        out.add(format!("  kir_lanes v{reg} = {{{}}};", vec![format!("p{reg}"); LANES as usize].join(", ")));
    }
    out.add(format!("#pragma GCC unroll {UNROLLED}"));
    out.add("  do {");
    let number =
        |operand: Operand| operand.as_reg().expect("a kernel gets its constants as parameters").index();
    let lanes_at = |array, index| format!("*(kir_lanes *)({} + p{})", unit.array(array), number(index));
    for inst in &function.blocks[BlockId::ENTRY].insts {
        out.add(match inst.kind {
            InstKind::Load { dst, array, index, .. } => {
                format!("    kir_lanes v{} = {};", dst.index(), lanes_at(array, index))
            }
            InstKind::Store { array, index, value, .. } => {
                format!("    {} = v{};", lanes_at(array, index), number(value))
            }
            InstKind::Binary { dst, rhs: Operand::Const(step), .. } => {
                format!("    p{} += {};", dst.index(), step.int() * LANES)
            }
            InstKind::Binary { op, dst, lhs, rhs } => {
                let sign = match op {
                    BinaryOp::FAdd => '+',
                    BinaryOp::FSub => '-',
                    BinaryOp::FMul => '*',
                    _ => '/',
                };
                format!("    kir_lanes v{} = v{} {sign} v{};", dst.index(), number(lhs), number(rhs))
            }
            _ => unreachable!("a kernel has nothing else"),
        });
    }
    out.add("  } while (p0);\n}");
}
