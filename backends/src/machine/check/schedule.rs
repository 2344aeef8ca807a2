//! A schedule is right if each instruction finds everything as the same writer left it, and each
//! block leaves everything so.

use std::collections::BTreeMap;

use kir::ir::ArrayId;

use super::verdict::Verdict;
use crate::machine::mir::{Arg, Function, Inst, Op, Operation, Tables};

/// What an instruction, or the end of the block, can observe.
#[derive(Debug, Default, PartialEq, Eq)]
struct Sight {
    last_call: Option<u32>,
    last_guard: Option<u32>,
    writers: Vec<(Storage, Option<u32>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Storage {
    /// Any two of its elements may overlap.
    Array(ArrayId),
    Other(Arg),
}

/// By the instruction's id, and for the end of the block under `None`.
fn sights<O: Operation>(insts: &[Inst<O>], tables: &Tables) -> BTreeMap<Option<u32>, Sight> {
    let storage =
        |arg: Arg| arg.place().map_or(Storage::Other(arg), |place| Storage::Array(tables.place(place).array));
    let mut sights = BTreeMap::new();
    let mut writers: BTreeMap<Storage, Option<u32>> = BTreeMap::new();
    let (mut last_call, mut last_guard) = (None, None);
    for inst in insts {
        let id = Some(inst.id);
        // Seeing its own destination keeps the writes to one place in their order.
        let operands = || inst.args.iter().chain(&inst.dst).copied();
        let seen = operands().chain(inst.uses().map(Arg::Reg)).map(storage);
        let seen = seen.map(|arg| (arg, writers.get(&arg).copied().flatten())).collect();
        let can_fault = operands().any(|arg| arg.place().is_some())
            || inst.op.own().is_some_and(O::can_fault)
            || matches!(inst.written(), Some(Arg::Global(_)))
            || matches!(inst.op, Op::Guard(..) | Op::Call(_));
        sights.insert(id, Sight { last_call, last_guard: last_guard.filter(|_| can_fault), writers: seen });
        writers.extend(inst.written().map(|dst| (storage(dst), id)));
        match inst.op {
            Op::Guard(..) => last_guard = id,
            op if matches!(op, Op::Call(_) | Op::Receive(_)) || op.is_terminator() => last_call = id,
            _ if tables.may_fault(inst) => last_guard = id,
            _ => {}
        }
    }
    sights.insert(None, Sight { last_call, last_guard, writers: writers.into_iter().collect() });
    sights
}

pub fn check_schedule<O: Operation>(selected: &Function<O>, scheduled: &Function<O>) -> Verdict {
    for (before, after) in selected.blocks.iter().zip(&scheduled.blocks) {
        let mut sorted = after.insts.clone();
        sorted.sort_by_key(|inst| inst.id);
        if sorted != before.insts {
            return Err("a block has other instructions than before".into());
        }
        let pairs =
            sights(&before.insts, &selected.tables).into_iter().zip(sights(&after.insts, &selected.tables));
        if let Some(((id, expected), (_, found))) = pairs.into_iter().find(|(before, after)| before != after)
        {
            return Err(format!("instruction {id:?} should see {expected:?}, but sees {found:?}"));
        }
    }
    Ok(())
}
