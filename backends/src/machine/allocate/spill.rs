//! Moves registers to the frame.
//!
//! ```text
//! %x = fmul %a, %b            %t = fmul %a, %b
//! ...                  =>     slot0 = mov %t
//! %y = fadd %c, %x            ...
//!                             %y = fadd %c, slot0
//! ```

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::machine::mir::{Arg, Cause, Function, Inst, Operation, Reg, RegInfo};

/// What spilling each register would cost: its reads and writes, weighted by how often they run.
pub fn costs<O: Operation>(function: &Function<O>) -> IndexVec<Reg, f32> {
    let initial = |info: &RegInfo| if info.is_carrier { f32::INFINITY } else { 0.0 };
    let mut costs: IndexVec<Reg, f32> = function.regs.iter().map(initial).collect();
    for block in &function.blocks {
        for inst in &block.insts {
            inst.uses().for_each(|reg| costs[reg] += block.weight);
            inst.def().into_iter().for_each(|reg| costs[reg] += block.weight);
        }
    }
    costs
}

/// Gives each register a slot of its own.
pub fn spill_each<O: Operation>(function: &mut Function<O>, regs: &[Reg], cause: Cause) {
    if !regs.is_empty() {
        let mut slots = index_vec![None; function.regs.len()];
        regs.iter().for_each(|&reg| slots[reg] = Some(Arg::Slot(function.add_slot(reg, cause))));
        rewrite(function, &slots, 0);
    }
}

/// Replaces each register that has a slot. Where an instruction cannot take memory, a new register
/// carries the value to it or from it. Reads within `linger` instructions of a write still take the
/// value from that register, so that they need not wait for the store.
pub fn rewrite<O: Operation>(function: &mut Function<O>, slots: &IndexVec<Reg, Option<Arg>>, linger: usize) {
    let Function { blocks, regs, tables, .. } = function;
    let slot_of = |reg: Reg| slots.get(reg).copied().flatten();
    let mut stand_in = |reg: Reg, is_carrier| regs.push(RegInfo { is_carrier, ..regs[reg] });
    for block in blocks {
        // Each spilled register that lingers, its stand-in, and the last place that may read that.
        let mut lingering: Vec<(Reg, Reg, usize)> = Vec::new();
        for (index, mut inst) in std::mem::take(&mut block.insts).into_iter().enumerate() {
            let (op, loc) = (inst.op, inst.loc);
            for &(spilled, stand_in, _) in &lingering {
                inst.uses_mut().filter(|reg| **reg == spilled).for_each(|reg| *reg = stand_in);
            }
            lingering.retain(|&(spilled, _, last)| {
                index < last && inst.def() != Some(spilled) && tables.clobbers(op).is_empty()
            });
            for (position, arg) in inst.args.iter_mut().enumerate() {
                if let Some(slot) = arg.as_reg().and_then(slot_of).filter(|_| op.can_read_slot(position)) {
                    *arg = slot;
                }
            }
            let mut loaded: SmallVec<[(Reg, Reg); 4]> = SmallVec::new();
            for reg in inst.uses_mut() {
                let Some(slot) = slot_of(*reg) else { continue };
                let known = loaded.iter().find(|&&(spilled, _)| spilled == *reg).map(|&(_, carrier)| carrier);
                *reg = known.unwrap_or_else(|| {
                    let carrier = stand_in(*reg, true);
                    block.insts.push(Inst::mov(Arg::Reg(carrier), slot, loc));
                    loaded.push((*reg, carrier));
                    carrier
                });
            }
            let mut store = None;
            if let Some((reg, slot)) = inst.def().and_then(|reg| Some((reg, slot_of(reg)?))) {
                let dst = if op.can_write_slot() { slot } else { Arg::Reg(stand_in(reg, linger == 0)) };
                lingering.extend(
                    dst.as_reg().filter(|_| linger > 0).map(|stand_in| (reg, stand_in, index + linger)),
                );
                inst.dst = Some(dst);
                store = (dst != slot).then(|| Inst::mov(slot, dst, loc));
            }
            block.insts.push(inst);
            block.insts.extend(store);
        }
    }
}
