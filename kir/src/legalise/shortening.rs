//! Makes an `i32` of each `i64` register whose values all fit one, for a target that counts faster in those. HotSpot
//! unrolls a loop, and takes its bounds checks out, only if it has such a counter.
//!
//! ```text
//! %i = add %i, 1             %i = add %i, 1:i32        # %i is below 100 here
//! %sum = add %sum, %i   =>   %1 = sext %i
//!                            %sum = add %sum, %1
//! ```

use super::job::Job;
use super::writer::{Old, Writer};
use crate::analysis::{Cfg, Interval, Ranges};
use crate::ir::*;
use crate::ops::BinaryOp::*;
use crate::ops::UnaryOp::*;

fn is_short(bounds: &Interval) -> bool {
    bounds.unless_wrapped(Type::I32).is_some()
}

pub(super) fn shorten(job: &mut Job) -> bool {
    if !std::mem::take(&mut job.counts_short) {
        return false;
    }
    let ranges = Ranges::of(&job.module);
    for id in job.module.functions.indices() {
        if !Cfg::of(&job.module.functions[id]).has_cycle() {
            continue;
        }
        let steps = ranges.of_every_step(&job.module, id);
        let function = &mut job.module.functions[id];
        let mut shrinks: IndexVec<Reg, bool> = function
            .regs
            .iter_enumerated()
            .map(|(reg, info)| info.ty == Type::I64 && reg.index() >= function.param_count)
            .collect();
        let dsts = function
            .blocks
            .iter()
            .flat_map(|block| block.insts.iter().map(|inst| inst.kind.dsts()).chain([&[][..]]));
        for (dsts, bounds) in dsts.zip(&steps) {
            dsts.iter()
                .rev()
                .zip(bounds.iter().rev())
                .for_each(|(&dst, bounds)| shrinks[dst] &= is_short(bounds) && dsts.len() == 1);
        }
        function
            .regs
            .iter_mut()
            .zip(&shrinks)
            .filter(|&(_, &shrinks)| shrinks)
            .for_each(|(info, _)| info.ty = Type::I32);
        let mut steps = steps.iter();
        job.rewrite(id, |_, writer, old| {
            write(writer, old, &shrinks, steps.next().expect("each step has its bounds"))
        });
    }
    true
}

/// Whether the instruction gives the same on the low halves of its operands.
fn works_short(inst: &InstKind, bounds: &[Interval]) -> bool {
    let are_short = bounds.iter().all(is_short);
    match *inst {
        InstKind::Mov { .. } | InstKind::Binary { op: Add | Sub | Mul | And | Or | Xor, .. } => {
            bounds.last().is_some_and(is_short)
        }
        InstKind::Binary { op: Shl | Sar, rhs, .. } => are_short && matches!(rhs.as_int(), Some(0..32)),
        InstKind::Binary { op, .. } => are_short && (op.is_comparison() || matches!(op, Div | Rem)),
        InstKind::Unary { op: IToF, .. } => is_short(&bounds[0]),
        _ => false,
    }
}

fn write(writer: &mut Writer, mut old: Old, shrinks: &IndexVec<Reg, bool>, bounds: &[Interval]) {
    let is_shrunk = |operand: Operand| operand.as_reg().is_some_and(|reg| shrinks[reg]);
    let fit = |writer: &mut Writer, operand: &mut Operand, wants_short: bool| match (
        wants_short,
        is_shrunk(*operand),
    ) {
        (true, false) if writer.type_of(*operand) == Type::I64 => *operand = writer.unary(Wrap, *operand),
        (false, true) => *operand = writer.unary(SExt, *operand),
        _ => {}
    };
    let inst = match &mut old {
        Old::Inst(inst) => inst,
        Old::End(terminator) => {
            let takes_either = matches!(terminator, Terminator::Branch { .. });
            terminator
                .operands_mut()
                .iter_mut()
                .filter(|_| !takes_either)
                .for_each(|operand| fit(writer, operand, false));
            return writer.keep(old);
        }
    };
    let (works_short, dst) = (works_short(inst, bounds), inst.sole_dst().filter(|&dst| shrinks[dst]));
    // An `i64` that stays one is worked out as before.
    let is_short_op = works_short && (dst.is_some() || matches!(inst, InstKind::Unary { .. }));
    inst.for_each_operand_mut(|operand| fit(writer, operand, is_short_op));
    match dst.filter(|_| !is_short_op) {
        Some(dst) => {
            let wide = writer.value(Type::I64, |wide| inst.map(Operand::Reg, |_| wide));
            writer.push(InstKind::Unary { op: Wrap, dst, arg: wide });
        }
        None => writer.keep(old),
    }
}
