//! Removes a store whose place is written again, on every path, before anything can read it.
//!
//! A store that could trap stays. Whatever is in memory at a return, an exit or a trap counts as read. In a
//! module with exports, which C can call after a trap, that holds wherever an instruction could end the program.
//!
//! ```text
//! store @a[%i], 1
//! %j = add %i, 1              %j = add %i, 1
//! %x = load @a[%j]       =>   %x = load @a[%j]
//! store @a[%i], %x            store @a[%i], %x
//! ```

use super::effects::{Effects, Facts};
use super::offset_forms::{OffsetForm, OffsetForms};
use super::places::{Access, Place, is_store, remember};
use crate::ssa::{Function, InstKind};

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if function.insts().filter(|inst| is_store(&inst.kind)).nth(1).is_none() {
        return false;
    }
    let (forms, homes) = (OffsetForms::of(function, facts), function.homes());
    // For the start of each block, the places that are sure to be written before they are read.
    let mut doomed_at = function.block_table(Vec::<Place>::new());
    let mut changed = false;
    // The first walk knows nothing of an edge back to a loop's header, and the second what the first found.
    for removes in [false, true].into_iter().skip(usize::from(!function.has_cycle())) {
        for (id, block) in function.blocks.iter_mut_enumerated().rev() {
            let mut successors = block.terminator.edges().iter().map(|edge| &doomed_at[edge.target]);
            let mut doomed = successors.next().cloned().unwrap_or_default();
            successors.for_each(|others| doomed.retain(|place| others.contains(place)));

            let mut dead: Vec<bool> =
                block.insts.iter().rev().map(|inst| step(&mut doomed, &inst.kind, &forms, facts)).collect();
            if removes && dead.contains(&true) {
                block.insts.retain(|_| dead.pop() == Some(false));
                changed = true;
            }
            // Before this block, a base that it defines has the value of an earlier round of some loop.
            doomed.retain(|place| {
                !matches!(*place, Place::Element { index: OffsetForm { base: Some(base), .. }, .. } if homes[base] == id)
            });
            doomed_at[id] = doomed;
        }
    }
    changed
}

/// Takes `doomed` back to before `inst`, and gives whether that is a dead store.
fn step(doomed: &mut Vec<Place>, inst: &InstKind, forms: &OffsetForms, facts: &Facts) -> bool {
    match Access::of(inst, forms, facts) {
        _ if facts.has_exports
            && facts.effects(inst).has_any(Effects::MAY_NOT_RETURN | Effects::INPUT_OUTPUT) =>
        {
            doomed.clear()
        }
        Some(Access::Store(place, _)) if doomed.contains(&place) => {
            return !facts.effects(inst).has_any(Effects::MAY_NOT_RETURN);
        }
        Some(Access::Store(place, _)) => remember(doomed, place),
        Some(Access::Load(place, _)) => doomed.retain(|&other| !place.may_overlap(other)),
        None if facts.effects(inst).has_any(Effects::READS) => doomed.clear(),
        None => {}
    }
    false
}
