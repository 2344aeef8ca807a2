//! Saves values around the calls that would destroy them.
//!
//! A call *evicts* those live values for which the callee leaves no register. An evicted value is
//! stored before the call, unless its slot holds it already, and loaded when it is next needed. So
//! it has a register everywhere else, and a path without calls pays nothing. Where that is cheaper, the
//! value is stored after each write instead, or left in its slot for good.
//!
//! ```text
//!                             slot0 = mov %n
//! call @f %1           =>     call @f %1
//! %2 = fsub %n, 2.0           %n = mov slot0
//!                             %2 = fsub %n, 2.0
//! ```

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::liveness::{LiveSet, Liveness};
use super::spill;
use crate::machine::mir::{Arg, BlockId, Cause, Function, Inst, Op, Operation, Reg};
use crate::machine::registers::{Class, RegSet};

struct Eviction {
    /// The call's place in its block.
    call: usize,
    reg: Reg,
    /// If the slot may be out of date, the place in the block from which the register has the value.
    dirty_from: Option<usize>,
}

/// For each block, in the order of its calls.
type Evictions = IndexVec<BlockId, Vec<Eviction>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Plan {
    Untouched,
    StoreBeforeCalls(Arg),
    StoreAfterWrites(Arg),
    Spill,
}

/// Tells whether anything changed.
pub fn save_around_calls<O: Operation>(
    function: &mut Function<O>,
    liveness: &Liveness,
    costs: &IndexVec<Reg, f32>,
    registers: RegSet,
) -> bool {
    let mut evictions = find_evictions(function, liveness, costs, registers);
    if evictions.iter().all(Vec::is_empty) {
        return false;
    }
    mark_dirty(function, liveness, &mut evictions);
    let plans = choose_plans(function, &evictions, costs);
    let mut in_slot = LiveSet::new(function.regs.len());
    let mut live_out = LiveSet::new(function.regs.len());
    for (block, evictions) in function.blocks.iter_mut().zip(&evictions) {
        liveness.load_live_out(&block.succs, &mut live_out);
        block.insts = rewrite(std::mem::take(&mut block.insts), evictions, &plans, &live_out, &mut in_slot);
    }
    let spilled: Vec<Reg> = plans.indices().filter(|&reg| plans[reg] == Plan::Spill).collect();
    spill::spill_each(function, &spilled, Cause::LeftForCalls);
    true
}

fn find_evictions<O: Operation>(
    function: &Function<O>,
    liveness: &Liveness,
    costs: &IndexVec<Reg, f32>,
    registers: RegSet,
) -> Evictions {
    let mut evictions: Evictions = function.blocks.iter().map(|_| Vec::new()).collect();
    let (mut live, mut crossing) = (LiveSet::new(function.regs.len()), Vec::new());
    for (block, found) in function.blocks.iter().zip(&mut evictions) {
        if !block.insts.iter().any(|inst| matches!(inst.op, Op::Call(_))) {
            continue;
        }
        liveness.load_live_out(&block.succs, &mut live);
        for (call, inst) in block.insts.iter().enumerate().rev() {
            inst.def().map(|reg| live.remove(reg));
            if let Op::Call(_) = inst.op {
                for class in Class::ALL {
                    let room = registers.only(class) - function.tables.clobbers(inst.op);
                    crossing.extend(live.members().iter().filter(|&&reg| function.regs[reg].class == class));
                    crossing.sort_by(|&a: &Reg, &b| costs[b].total_cmp(&costs[a]).then(a.cmp(&b)));
                    found.extend(crossing.drain(..).skip(room.len()).map(|reg| Eviction {
                        call,
                        reg,
                        dirty_from: None,
                    }));
                }
            }
            inst.uses().for_each(|reg| live.insert(reg));
        }
        found.reverse();
    }
    evictions
}

/// Follows each write forwards, as far as the first eviction on each path.
fn mark_dirty<O: Operation>(function: &Function<O>, liveness: &Liveness, evictions: &mut Evictions) {
    let mut is_evicted = index_vec![false; function.regs.len()];
    evictions.iter().flatten().for_each(|eviction| is_evicted[eviction.reg] = true);
    let mut dirty = LiveSet::new(function.regs.len());
    let mut written_at = index_vec![0; function.regs.len()];
    let mut evicted_in = FxHashSet::default();
    let mut dirty_at_end = Vec::new();
    for (id, block) in function.blocks.iter_enumerated() {
        let mut rest = evictions[id].iter_mut().peekable();
        for (index, inst) in block.insts.iter().enumerate() {
            while let Some(eviction) = rest.next_if(|eviction| eviction.call == index) {
                eviction.dirty_from = dirty.remove(eviction.reg).then(|| written_at[eviction.reg] + 1);
                evicted_in.insert((id, eviction.reg));
            }
            if let Some(reg) = inst.def().filter(|&reg| is_evicted[reg]) {
                dirty.insert(reg);
                written_at[reg] = index;
            }
        }
        dirty_at_end.extend(dirty.members().iter().map(|&reg| (id, reg)));
        dirty.clear();
    }
    let mut dirty_at_start = FxHashSet::default();
    while let Some((block, reg)) = dirty_at_end.pop() {
        for &succ in &function.blocks[block].succs {
            let is_news = liveness.live_in[succ].contains(&reg) && dirty_at_start.insert((succ, reg));
            if is_news && !evicted_in.contains(&(succ, reg)) {
                dirty_at_end.push((succ, reg));
            }
        }
    }
    for (id, evictions) in evictions.iter_mut_enumerated() {
        for eviction in evictions {
            // Only the block's first eviction finds the entry.
            if dirty_at_start.remove(&(id, eviction.reg)) {
                eviction.dirty_from.get_or_insert(0);
            }
        }
    }
}

fn choose_plans<O: Operation>(
    function: &mut Function<O>,
    evictions: &Evictions,
    costs: &IndexVec<Reg, f32>,
) -> IndexVec<Reg, Plan> {
    let mut writes: IndexVec<Reg, f32> = index_vec![0.0; function.regs.len()];
    let (mut stores, mut loads) = (writes.clone(), writes.clone());
    let mut loaded_in = index_vec![None; function.regs.len()];
    for (id, block) in function.blocks.iter_enumerated() {
        block.insts.iter().filter_map(Inst::def).for_each(|reg| writes[reg] += block.weight);
        for &Eviction { reg, dirty_from, .. } in &evictions[id] {
            stores[reg] += if dirty_from.is_some() { block.weight } else { 0.0 };
            loads[reg] += if loaded_in[reg].replace(id) != Some(id) { block.weight } else { 0.0 };
        }
    }
    let plan = |reg: Reg| {
        if loaded_in[reg].is_none() {
            Plan::Untouched
        } else if costs[reg] < loads[reg] + stores[reg].min(writes[reg]) {
            Plan::Spill
        } else if writes[reg] < stores[reg] {
            Plan::StoreAfterWrites(Arg::Slot(function.add_slot(reg, Cause::SavedAroundCalls)))
        } else {
            Plan::StoreBeforeCalls(Arg::Slot(function.add_slot(reg, Cause::SavedAroundCalls)))
        }
    };
    costs.indices().map(plan).collect()
}

/// `in_slot` holds the registers that have been evicted and not loaded again. Between blocks, none is.
fn rewrite<O: Operation>(
    insts: Vec<Inst<O>>,
    evictions: &[Eviction],
    plans: &IndexVec<Reg, Plan>,
    live_out: &LiveSet,
    in_slot: &mut LiveSet,
) -> Vec<Inst<O>> {
    let slot_of = |reg: Reg| match plans[reg] {
        Plan::StoreBeforeCalls(slot) | Plan::StoreAfterWrites(slot) => Some(slot),
        Plan::Untouched | Plan::Spill => None,
    };
    let load = |reg, loc| slot_of(reg).map(|slot| Inst::mov(Arg::Reg(reg), slot, loc));
    let mut rewritten = Vec::with_capacity(insts.len() + 2 * evictions.len());
    // Stored as soon as it is ready, a value gives up its register at its last read.
    let early_store = |eviction: &Eviction| match plans[eviction.reg] {
        Plan::StoreBeforeCalls(slot) => Some((eviction.dirty_from?, eviction.reg, slot)),
        _ => None,
    };
    let mut early_stores: Vec<_> = evictions.iter().filter_map(early_store).collect();
    early_stores.sort_unstable();
    let mut early_stores = early_stores.into_iter().peekable();
    let mut evictions = evictions.iter().peekable();
    let mut stores = Vec::new();
    for (index, inst) in insts.into_iter().enumerate() {
        while let Some((_, reg, slot)) = early_stores.next_if(|&(place, ..)| place == index) {
            // It belongs to the line that has just made the value.
            let loc = rewritten.last().map_or(inst.loc, |last: &Inst<O>| last.loc);
            stores.push(Inst::mov(slot, Arg::Reg(reg), loc));
        }
        // Parameters and results arrive all at once, so nothing may come between them.
        if !matches!(inst.op, Op::Receive(_)) {
            rewritten.append(&mut stores);
        }
        rewritten
            .extend(inst.uses().filter(|&reg| in_slot.remove(reg)).filter_map(|reg| load(reg, inst.loc)));
        while let Some(eviction) = evictions.next_if(|eviction| eviction.call == index) {
            in_slot.insert(eviction.reg);
        }
        if let Some(reg) = inst.def() {
            in_slot.remove(reg);
            if let Plan::StoreAfterWrites(slot) = plans[reg] {
                stores.push(Inst::mov(slot, Arg::Reg(reg), inst.loc));
            }
        }
        if inst.op.is_terminator() {
            let wanted = in_slot.members().iter().filter(|&&reg| live_out.contains(reg));
            rewritten.extend(wanted.filter_map(|&reg| load(reg, inst.loc)));
            in_slot.clear();
        }
        rewritten.push(inst);
    }
    rewritten
}
