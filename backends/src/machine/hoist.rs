//! Takes constants and addresses out of innermost loops, for a machine whose instructions cannot hold them.
//!
//! KIR's optimiser cannot, since there they are operands. Each takes a register throughout the loop, so only a few
//! move, and none if the loop usually makes a call.
//!
//! ```text
//!                                    %one = mov 1.0
//! loop:                            loop:
//!   %one = mov 1.0           =>      %x = fadd %x, %one
//!   %x = fadd %x, %one
//! ```

use index_vec::{IndexVec, index_vec};
use kir::analysis::Cfg;
use rustc_hash::FxHashSet;

use super::mir::{Arg, BlockId, Function, Inst, Op, Operation, Reg, Tables};
use super::registers::{Class, RegSet};

/// They may take one in so many of the registers.
const SHARE: usize = 3;

pub fn hoist<O: Operation>(function: &mut Function<O>, cfg: &Cfg<BlockId>, registers: RegSet) {
    let members = cfg.rpo().iter().filter_map(|&block| Some((function.blocks[block].inner_loop?, block)));
    let mut members: Vec<_> = members.collect();
    if members.is_empty() {
        return;
    }
    // The sort is stable, which leaves each loop's header first.
    members.sort_by_key(|&(id, _)| id);
    let mut stand_ins = index_vec![None; function.regs.len()];
    for members in members.chunk_by(|a, b| a.0 == b.0) {
        let (id, header) = members[0];
        let is_outside = |&block: &BlockId| function.blocks[block].inner_loop != Some(id);
        let entries: Vec<_> = cfg.preds(header).iter().copied().filter(is_outside).collect();
        let blocks: Vec<_> = members.iter().map(|&(_, block)| block).collect();
        let room = Class::ALL.map(|class| registers.only(class).len() / SHARE);
        hoist_from(function, &blocks, &entries, room, &mut stand_ins);
    }
    let insts = function.blocks.iter_mut().flat_map(|block| &mut block.insts);
    insts.flat_map(Inst::uses_mut).for_each(|reg| *reg = stand_ins[*reg].unwrap_or(*reg));
}

/// `entries` lead into the loop of `blocks`. A register that is the same as one that has moved gets that as its stand-in.
fn hoist_from<O: Operation>(
    function: &mut Function<O>,
    blocks: &[BlockId],
    entries: &[BlockId],
    mut room: [usize; 2],
    stand_ins: &mut IndexVec<Reg, Option<Reg>>,
) {
    let insts = |&block: &BlockId| &function.blocks[block].insts;
    let starts: f32 = entries.iter().map(|&entry| function.blocks[entry].weight).sum();
    let mut busy: Vec<_> = blocks.iter().copied().filter(|&id| function.blocks[id].weight > starts).collect();
    let makes_calls = busy.iter().flat_map(insts).any(|inst| matches!(inst.op, Op::Call(_)));
    // A table would pay for every loop that it leads to, and another loop in each of its own rounds.
    let is_unfit = |&entry: &BlockId| {
        function.blocks[entry].succs.len() > 2 || function.blocks[entry].inner_loop.is_some()
    };
    if makes_calls || entries.iter().any(is_unfit) {
        return;
    }
    let written: FxHashSet<Reg> = blocks.iter().flat_map(insts).filter_map(Inst::def).collect();
    busy.sort_by(|&a, &b| function.blocks[b].weight.total_cmp(&function.blocks[a].weight));

    let (Function { blocks, regs, tables, .. }, mut moved) = (function, Vec::<Inst<O>>::new());
    for block in busy {
        blocks[block].insts.retain(|inst| {
            // A register of KIR's may be written elsewhere too.
            let Some(dst) = inst.def().filter(|&dst| regs[dst].source.is_none()) else { return true };
            if !is_constant(inst) || inst.uses().any(|reg| written.contains(&reg)) {
                return true;
            }
            if let Some(twin) = moved.iter().find(|other| are_alike(tables, inst, other)) {
                stand_ins[dst] = twin.def();
                return false;
            }
            let room = &mut room[regs[dst].class as usize];
            let Some(less) = room.checked_sub(1) else { return true };
            *room = less;
            moved.push(inst.clone());
            false
        });
    }
    for &entry in entries {
        let insts = &mut blocks[entry].insts;
        insts.splice(insts.len() - 1..insts.len() - 1, moved.iter().cloned());
    }
}

/// Whether it gives the same as long as its registers do.
fn is_constant<O: Operation>(inst: &Inst<O>) -> bool {
    match inst.op {
        Op::Move => matches!(inst.args[0], Arg::Imm(_) | Arg::Const(_) | Arg::Start(_)),
        Op::Compute(op) => op.is_address(),
        _ => false,
    }
}

fn are_alike<O: Operation>(tables: &Tables, one: &Inst<O>, other: &Inst<O>) -> bool {
    let is_same = |(&a, &b): (&Arg, &Arg)| match (a, b, a.place().zip(b.place())) {
        (Arg::Const(a), Arg::Const(b), _) => tables.constants[a] == tables.constants[b],
        (.., Some((at, there))) => a.reg() == b.reg() && tables.place(at) == tables.place(there),
        _ => a == b,
    };
    one.op == other.op && one.args.len() == other.args.len() && one.args.iter().zip(&other.args).all(is_same)
}
