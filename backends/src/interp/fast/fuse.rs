//! Which sequences of steps have a handler, and the choice among them.
//!
//! Going from one handler to the next costs more than most steps do, so common sequences have one
//! handler for all their steps. The ops stay as they are: the first gets the sequence's handler, and
//! the others keep theirs for the jumps that arrive there.

use std::sync::LazyLock;

use kir::ir::Type::{F64, I64};
use kir::ops::BinaryOp::*;
use kir::ops::UnaryOp::*;
use rustc_hash::FxHashMap;

use super::code::Action::{self, *};
use super::code::{Input, Step};

pub const LONGEST: usize = 3;

pub type Sequence = [Option<Step>; LONGEST];

/// Any one of these actions, with any input that it accepts.
type Choice = &'static [Action];

#[rustfmt::skip]
const EVERY_ACTION: Choice = &[
    Copy(I64), Copy(F64), Select(I64), Select(F64), Load(I64), Load(F64), Store(I64), Store(F64),
    Unary(FNeg), Unary(FAbs), Unary(Sqrt), Unary(Floor), Unary(Ceil), Unary(Trunc), Unary(Round),
    Unary(IToF), Unary(FToI), Whole(Floor), Whole(Ceil), Whole(Trunc),
    Binary(FAdd), Binary(FSub), Binary(FMul), Binary(FDiv), Binary(FMod), Binary(FMin), Binary(FMax),
    Binary(Add), Binary(Sub), Binary(Mul), Binary(Div), Binary(Rem), AddMask,
    Binary(And), Binary(Or), Binary(Xor), Binary(Shl), Binary(Shr), Binary(Sar),
    Binary(FEq), Binary(FNe), Binary(FLt), Binary(FLe), Binary(FUEq), Binary(FUNe), Binary(FULt), Binary(FULe),
    Branch(FEq), Branch(FNe), Branch(FLt), Branch(FLe), Branch(FUEq), Branch(FUNe), Branch(FULt), Branch(FULe),
    Binary(Eq), Binary(Ne), Binary(Lt), Binary(Le), Branch(Eq), Branch(Ne), Branch(Lt), Branch(Le),
    Count(FLt), Count(FLe), Count(FULt), Count(FULe), Count(Lt), Count(Le),
    Save(1), Save(2), Save(3), Save(4), SaveAll, Restore(1), Restore(2), Restore(3), Restore(4), RestoreAll,
    Call(0), Call(1), Call(2), Call(3), Return(I64), Return(F64), Maths, Foreign,
    GetC, PutC, PutF, Jump, Switch, Exit, Trap,
];

const ARITHMETIC: Choice = &[Binary(FAdd), Binary(FSub), Binary(FMul)];
const FLOAT_WORK: Choice = &[Binary(FAdd), Binary(FSub), Binary(FMul), Copy(F64)];
const RARER_WORK: Choice = &[Binary(FDiv), Unary(Sqrt), Whole(Floor), Unary(FNeg), Unary(FAbs)];
const FLOAT_BRANCH: Choice = &[Branch(FULt), Branch(FLe), Branch(FEq), Branch(FUNe)];
const FLOAT_FINISH: Choice = &[Branch(FULe), Branch(FLt), Count(FULt), Jump, Return(F64)];
/// Kaleidoscope's `<`, its opposite, and the end of a `for`.
const USUAL_TEST: Choice = &[Branch(FULt), Branch(FLe), Count(FULt)];
const WORD_WORK: Choice = &[AddMask, Load(I64), Store(I64), Copy(I64), Binary(Add)];
const WORD_FINISH: Choice = &[Branch(Eq), Branch(Ne), Branch(Lt), Branch(Le), Jump];
const SAVE: Choice = &[Save(1), Save(2), Save(3), Save(4)];
const RESTORE: Choice = &[Restore(1), Restore(2), Restore(3), Restore(4)];
const CALL: Choice = &[Call(1), Call(2), Call(3)];

/// Each stands for all the sequences that take one step from each of its choices.
const PATTERNS: &[&[Choice]] = &[
    &[EVERY_ACTION],
    &[FLOAT_WORK, FLOAT_WORK],
    &[FLOAT_WORK, RARER_WORK],
    &[FLOAT_WORK, FLOAT_BRANCH],
    &[FLOAT_WORK, FLOAT_FINISH],
    &[RARER_WORK, FLOAT_WORK],
    &[RARER_WORK, USUAL_TEST],
    &[FLOAT_BRANCH, FLOAT_WORK],
    &[FLOAT_BRANCH, &[Jump, Return(F64)]],
    &[FLOAT_BRANCH, USUAL_TEST],
    &[ARITHMETIC, ARITHMETIC, ARITHMETIC],
    &[ARITHMETIC, ARITHMETIC, USUAL_TEST],
    &[&[Binary(FDiv)], &[Whole(Floor)]],
    &[&[Binary(FMod)], &[Branch(FEq), Branch(FUNe)]],
    &[WORD_WORK, WORD_WORK],
    &[WORD_WORK, WORD_FINISH],
    &[SAVE, CALL],
    &[RESTORE, FLOAT_WORK],
];

/// A handler is compiled for each, so their number shows in the time of every build.
pub const MOST_SEQUENCES: usize = 2500;

/// The patterns, spelt out. Those at the end are empty.
pub const SEQUENCES: &[Sequence; MOST_SEQUENCES] = &{
    let (mut all, mut count, mut pattern) = ([[None; LONGEST]; MOST_SEQUENCES], 0, 0);
    while pattern < PATTERNS.len() {
        count = spell_out(PATTERNS[pattern], 0, [None; LONGEST], &mut all, count);
        pattern += 1;
    }
    all
};

/// Writes each way to complete the first `done` steps of `sequence` after the first `count` of `all`,
/// and gives the new count.
const fn spell_out(
    pattern: &[Choice],
    done: usize,
    mut sequence: Sequence,
    all: &mut [Sequence],
    mut count: usize,
) -> usize {
    if done == pattern.len() {
        all[count] = sequence;
        return count + 1;
    }
    let mut index = 0;
    while index < pattern[done].len() * Input::ALL.len() {
        let (action, input) = (pattern[done][index / Input::ALL.len()], Input::ALL[index % Input::ALL.len()]);
        if action.accepts(input) {
            sequence[done] = Some(Step(action, input));
            count = spell_out(pattern, done + 1, sequence, all, count);
        }
        index += 1;
    }
    count
}

/// For each op, the index of the sequence that starts there and leaves the fewest dispatches before
/// the next op that always jumps.
pub fn choose_sequences(steps: &[Step]) -> Vec<usize> {
    // Narrow, since every run pays for the pages of this table.
    static INDICES: LazyLock<FxHashMap<Sequence, u16>> =
        LazyLock::new(|| SEQUENCES.iter().copied().zip(0..).collect());
    let mut chosen = vec![0; steps.len()];
    let mut dispatches = vec![0u32; steps.len() + 1];
    for start in (0..steps.len()).rev() {
        let mut sequence = [None; LONGEST];
        let candidates = steps[start..].iter().take(LONGEST).enumerate().filter_map(|(offset, &step)| {
            sequence[offset] = Some(step);
            let after = if step.0.falls_through() { dispatches[start + offset + 1] } else { 0 };
            Some((1 + after, usize::from(*INDICES.get(&sequence)?)))
        });
        // Of two that are as good, the longer gains also if a branch leaves early.
        let best = candidates.reduce(|best, longer| if longer.0 <= best.0 { longer } else { best });
        (dispatches[start], chosen[start]) = best.expect("every step has a handler");
    }
    chosen
}
