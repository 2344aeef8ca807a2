//! Loop rotation, on register form, where a block can be copied as it is. A jump back to a short test
//! becomes a copy of that test, so that a round of the loop takes one branch and no jump.
//!
//! ```text
//! test:                          test:
//!   %1 = lt %i, %n                 %1 = lt %i, %n
//!   branch %1, body, done          branch %1, body, done
//! body:                     =>   body:
//!   %i = add %i, 1                 %i = add %i, 1
//!   jump test                      %2 = lt %i, %n
//!                                  branch %2, body, done
//! ```

use smallvec::SmallVec;

use crate::analysis::{Accesses, Cfg, Dominators, Lists, Loop, Loops};
use crate::ir::*;

const MAX_INSTS: usize = 6;

pub(super) fn run(function: &mut Function) -> bool {
    if function.blocks.len() == 1 {
        return false;
    }
    let cfg = Cfg::of(function);
    if !cfg.has_cycle() {
        return false;
    }
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    // Worked out before the first copy, since most loops need none.
    let mut outside_reads = None;
    let mut changed = false;
    for (id, &Loop { header, .. }) in loops.all.iter_enumerated() {
        let test = &function.blocks[header];
        let Terminator::Branch { then, otherwise, .. } = test.terminator else { continue };
        if test.insts.len() > MAX_INSTS
            || test.insts.iter().any(|inst| matches!(inst.kind, InstKind::Call(_)))
        {
            continue;
        }
        let mut latches: Vec<_> =
            cfg.preds(header).iter().copied().filter(|&pred| loops.contains(id, pred)).collect();
        latches.retain(|&latch| function.blocks[latch].terminator == Terminator::Jump(header));
        if loops.contains(id, then) && loops.contains(id, otherwise) {
            // Both ways stay in the loop. It keeps a single entry only if just one of them loops on itself.
            latches.retain(|&latch| cfg.preds(latch) == [header]);
            latches.truncate(1);
        }
        for latch in latches {
            let outside_reads: &Lists<Reg, BlockId> = outside_reads.get_or_insert_with(|| {
                Accesses::gather(&cfg, function.regs.len(), |id, accesses| {
                    accesses.scan(&function.blocks[id])
                })
                .0
            });
            let is_local =
                |reg: Reg| reg.index() < outside_reads.key_count() && outside_reads[reg].is_empty();
            copy_block(function, header, latch, is_local);
            changed = true;
        }
    }
    changed
}

/// Ends `latch` with a copy of `header`. Its temporaries are new, since backends fuse those used once.
fn copy_block(function: &mut Function, header: BlockId, latch: BlockId, is_local: impl Fn(Reg) -> bool) {
    let mut copy = function.blocks[header].clone();
    let mut fresh: SmallVec<[(Reg, Reg); MAX_INSTS]> = SmallVec::new();
    let renamed =
        |fresh: &[(Reg, Reg)], reg| fresh.iter().rfind(|pair| pair.0 == reg).map_or(reg, |pair| pair.1);
    for inst in &mut copy.insts {
        let local = inst.kind.sole_dst().filter(|&dst| is_local(dst));
        let pair = local.map(|dst| (dst, function.regs.push(function.regs[dst].clone())));
        inst.kind = inst.kind.map(|reg| renamed(&fresh, reg).into(), |dst| pair.map_or(dst, |(_, new)| new));
        fresh.extend(pair);
    }
    if let [Operand::Reg(cond)] = copy.terminator.operands_mut() {
        *cond = renamed(&fresh, *cond);
    }
    let latch = &mut function.blocks[latch];
    latch.insts.append(&mut copy.insts);
    (latch.terminator, latch.terminator_loc) = (copy.terminator, copy.terminator_loc);
}
