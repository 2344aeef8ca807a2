//! Proves bytecode well formed before it runs, in one pass that trusts nothing that the lowering, or the
//! verifier before it, has done. Code that passes has these properties, on which `cpu` relies:
//!
//! 1. Each cell, array and table that an op names exists.
//! 2. Each jump leads to an op, and an op follows each one that falls through or calls.
//! 3. On every way to an op, its function has `saved` words on the stack. It pops only those, and has
//!    none when it returns. Only a function that was called returns.
//! 4. The handler of an op does the actions of that op and of those that follow it.
//! 5. The processor has the instructions that the handlers use.
//!
//! Also, no more than [`MAX_RUN`] ops fall through in a row.

use super::action::{Action, Control, Work};
use super::code::{Code, Draft, MAX_RUN};
use super::fuse::SEQUENCES;
use super::processor::can_round;

/// An op, and the rule that it breaks.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed(pub usize, pub &'static str);

/// `sequences` has the index of each op's handler.
pub fn check(code: &Code, sequences: &[u16], array_count: usize) -> Result<(), Malformed> {
    let drafts = &code.drafts;
    let has_saved = |index: usize, saved| drafts.get(index).is_some_and(|draft| draft.saved == saved);
    let starts_well = matches!(
        drafts[..],
        [Draft { action: Action::Call0, saved: 0, .. }, Draft { action: Action::Stop, .. }, ..]
    );
    if !starts_well {
        return Err(Malformed(0, "the code starts with a call and a stop"));
    }
    if let Some(&entry) = code.tables.iter().flatten().find(|&&entry| !has_saved(entry as usize, 0)) {
        return Err(Malformed(entry as usize, "a table leads to an op with nothing saved"));
    }

    let mut run = 0;
    for (index, draft) in drafts.iter().enumerate() {
        let work = draft.action.work();
        let require = |holds: bool, rule| if holds { Ok(()) } else { Err(Malformed(index, rule)) };
        require(cells_end(draft) <= code.cells.len() as u64, "its cells exist")?;
        require(!work.has_array() || draft.wide < array_count as u64, "its array exists")?;
        require(!work.has_table() || draft.wide < code.tables.len() as u64, "its table exists")?;

        let leaves =
            work.has_target() || work.has_table() || matches!(work, Work::Control(Control::Return(_)));
        let saved_there = if work.is_call() { 0 } else { draft.saved };
        let arrives = match draft.target() {
            Some(target) => has_saved(target, saved_there),
            None => !leaves || saved_there == 0,
        };
        require(arrives, "it jumps to an op that has saved as much")?;
        let goes_on = draft.saved_after().is_some_and(|saved| has_saved(index + 1, saved));
        require(goes_on || !(work.falls_through() || work.is_call()), "the next op has saved as much")?;

        let sequence = sequences.get(index).and_then(|&sequence| SEQUENCES.get(usize::from(sequence)));
        let fits = sequence.is_some_and(|sequence| {
            let actions = drafts[index..].iter().map(|draft| draft.action);
            sequence.steps().iter().map(|step| step.action()).eq(actions.take(sequence.steps().len()))
        });
        require(fits, "its handler is for it")?;
        require(!matches!(work, Work::Whole(_)) || can_round(), "the processor can run it")?;
        run = if work.falls_through() { run + 1 } else { 0 };
        require(run <= MAX_RUN, "a jump comes soon enough")?;
    }
    Ok(())
}

/// The least size of a memory that has all the cells of `draft`.
fn cells_end(draft: &Draft) -> u64 {
    let (work, [a, b, c, d]) = (draft.action.work(), draft.args().map(u64::from));
    let last = a.max(b).max(draft.dst.into()).max(if work.has_four_cells() { c.max(d) } else { 0 });
    (last + 1).max(match work {
        Work::Control(Control::SaveAll | Control::RestoreAll) => a + u64::from(draft.number),
        Work::Control(Control::Call(count)) => d + u64::from(count),
        _ => 0,
    })
}
