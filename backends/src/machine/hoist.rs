//! Takes constants and addresses out of loops, for a machine whose instructions cannot hold them.
//!
//! KIR's optimiser cannot, since there they are operands. Each takes a register throughout the loop, so only a few
//! move, and none if the loop usually makes a call. Inner loops come first, and what leaves one may leave the next.
//!
//! ```text
//!                                    %one = mov 1.0
//! loop:                            loop:
//!   %one = mov 1.0           =>      %x = fadd %x, %one
//!   %x = fadd %x, %one
//! ```

use index_vec::{IndexVec, index_vec};
use kir::analysis::{Cfg, Dominators, LoopId, Loops};
use rustc_hash::FxHashSet;

use super::mir::{Arg, BlockId, Function, Inst, Op, Operation, Reg, Tables};
use super::registers::{Class, RegSet};

/// They may take one in so many of the registers.
const SHARE: usize = 3;

/// How many more of each class may move.
type Room = [usize; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Unmoved,
    /// It has taken its room.
    Moved,
    /// It is the same as this one, which has moved.
    Replaced(Reg),
}

pub fn hoist<O: Operation>(function: &mut Function<O>, cfg: &Cfg<BlockId>, registers: RegSet) {
    if !cfg.has_cycle() {
        return;
    }
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    // Those of each loop that are in no inner one.
    let mut own_blocks: IndexVec<LoopId, Vec<BlockId>> = loops.all.iter().map(|_| Vec::new()).collect();
    for &block in cfg.rpo() {
        loops.innermost(block).into_iter().for_each(|id| own_blocks[id].push(block));
    }
    let room = Class::ALL.map(|class| registers.only(class).len() / SHARE);
    let mut rooms: IndexVec<LoopId, Room> = index_vec![room; loops.all.len()];
    let mut fates = index_vec![Fate::Unmoved; function.regs.len()];
    for (id, this) in loops.all.iter_enumerated() {
        let entries: Vec<_> =
            cfg.preds(this.header).iter().copied().filter(|&pred| !loops.contains(id, pred)).collect();
        // A table would pay for every loop that it leads to, and another loop in each of its own rounds.
        let is_fit = |&entry: &BlockId| cfg.succs(entry).len() <= 2 && loops.innermost(entry) == this.parent;
        if entries.iter().all(is_fit) {
            hoist_from(function, &own_blocks[id], this.is_innermost(), &entries, &mut rooms[id], &mut fates);
        }
        if let Some(parent) = this.parent {
            rooms[parent] = [0, 1].map(|class| rooms[parent][class].min(rooms[id][class]));
        }
    }
    for reg in function.blocks.iter_mut().flat_map(|block| &mut block.insts).flat_map(Inst::uses_mut) {
        while let Fate::Replaced(other) = fates[*reg] {
            *reg = other;
        }
    }
}

/// `entries` lead into the loop. Only if `blocks` are the whole of it can an instruction that reads registers move.
fn hoist_from<O: Operation>(
    function: &mut Function<O>,
    blocks: &[BlockId],
    is_whole: bool,
    entries: &[BlockId],
    room: &mut Room,
    fates: &mut IndexVec<Reg, Fate>,
) {
    let insts = |&block: &BlockId| &function.blocks[block].insts;
    let starts: f32 = entries.iter().map(|&entry| function.blocks[entry].weight).sum();
    let mut busy: Vec<_> = blocks.iter().copied().filter(|&id| function.blocks[id].weight > starts).collect();
    if busy.iter().flat_map(insts).any(|inst| matches!(inst.op, Op::Call(_))) {
        *room = [0; 2];
        return;
    }
    let written: FxHashSet<Reg> = blocks.iter().flat_map(insts).filter_map(Inst::def).collect();
    busy.sort_by(|&a, &b| function.blocks[b].weight.total_cmp(&function.blocks[a].weight));

    let (Function { blocks, regs, tables, .. }, mut moved) = (function, Vec::<Inst<O>>::new());
    let most = room.iter().sum::<usize>();
    for block in busy {
        blocks[block].insts.retain(|inst| {
            let Some(dst) = inst.def().filter(|&dst| regs[dst].is_temporary) else { return true };
            if !is_constant(inst) || inst.uses().any(|reg| !is_whole || written.contains(&reg)) {
                return true;
            }
            if let Some(twin) = moved.iter().find(|other| are_alike(tables, inst, other)).and_then(Inst::def)
            {
                fates[dst] = if twin == dst { Fate::Moved } else { Fate::Replaced(twin) };
                return false;
            }
            let room = &mut room[regs[dst].class as usize];
            if *room == 0 || moved.len() == most {
                return true;
            }
            *room -= usize::from(std::mem::replace(&mut fates[dst], Fate::Moved) == Fate::Unmoved);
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
