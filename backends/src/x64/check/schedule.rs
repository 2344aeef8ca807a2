//! A schedule is right if each instruction finds everything as the same writer left it, and each
//! block leaves everything so.

use std::collections::BTreeMap;

use super::Verdict;
use crate::x64::mir::{Arg, Function, Inst, Op};

/// What an instruction, or the end of the block, can observe.
#[derive(Debug, Default, PartialEq, Eq)]
struct Sight {
    last_call: Option<u32>,
    last_guard: Option<u32>,
    writers: Vec<(Arg, Option<u32>)>,
}

/// Any two elements of an array may be the same.
fn storage(arg: Arg) -> Arg {
    if let Arg::Element { array, .. } = arg { Arg::Element { array, index: None, offset: 0 } } else { arg }
}

/// By the instruction's id, and for the end of the block under `None`.
fn sights(insts: &[Inst]) -> BTreeMap<Option<u32>, Sight> {
    let mut sights = BTreeMap::new();
    let mut writers: BTreeMap<Arg, Option<u32>> = BTreeMap::new();
    let (mut last_call, mut last_guard) = (None, None);
    for inst in insts {
        // Seeing its own destination keeps the writes to one place in their order.
        let operands = || inst.args.iter().chain(&inst.dst).copied();
        let seen = operands().map(storage).chain(inst.uses().map(Arg::Reg));
        let seen = seen.map(|arg| (arg, writers.get(&arg).copied().flatten())).collect();
        let can_fault = operands().any(|arg| matches!(arg, Arg::Element { .. }))
            || matches!(inst.op, Op::Div | Op::Rem | Op::Guard(..) | Op::Call(_));
        sights.insert(
            inst.id,
            Sight { last_call, last_guard: last_guard.filter(|_| can_fault), writers: seen },
        );
        writers.extend(inst.dst.map(|dst| (storage(dst), inst.id)));
        match inst.op {
            Op::Guard(..) => last_guard = inst.id,
            op if matches!(op, Op::Call(_) | Op::Param(_)) || op.is_terminator() => last_call = inst.id,
            _ => {}
        }
    }
    sights.insert(None, Sight { last_call, last_guard, writers: writers.into_iter().collect() });
    sights
}

pub fn check_schedule(selected: &Function, scheduled: &Function) -> Verdict {
    for (before, after) in selected.blocks.iter().zip(&scheduled.blocks) {
        let mut sorted = after.insts.clone();
        sorted.sort_by_key(|inst| inst.id);
        if sorted != before.insts {
            return Err("a block has other instructions than before".into());
        }
        let pairs = sights(&before.insts).into_iter().zip(sights(&after.insts));
        if let Some(((id, expected), (_, found))) = pairs.into_iter().find(|(before, after)| before != after)
        {
            return Err(format!("instruction {id:?} should see {expected:?}, but sees {found:?}"));
        }
    }
    Ok(())
}
