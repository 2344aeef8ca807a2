//! Which sequences of steps have a handler, and the choice among them.
//!
//! Going from one handler to the next costs more than most steps do, so common sequences have one
//! handler for all their steps. The ops stay as they are: the first gets the sequence's handler, and
//! the others keep theirs for the jumps that arrive there.
//!
//! Each handler adds to the time of every build, and patterns multiply. So only the commonest actions
//! pair in every way. Other arithmetic, and every triple, is fused only where a value flows from one step to
//! the next, which is to say along an edge of an expression's tree.

use super::action::Action::{self, *};
use super::action::{Input, Step};

pub const MAX_STEPS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sequence {
    steps: [Step; MAX_STEPS],
    len: u8,
}

impl Sequence {
    const EMPTY: Self = Self { steps: [Step::at(0); MAX_STEPS], len: 0 };

    pub const fn steps(&self) -> &[Step] {
        self.steps.split_at(self.len as usize).0
    }

    const fn first_slot(&self) -> usize {
        let [first, second, third] = self.steps;
        let key = (first.index() << 20 | second.index() << 10 | third.index()) as u32;
        (key.wrapping_mul(0x9e37_79b9) >> (u32::BITS - SLOTS.ilog2())) as usize
    }

    const fn and(mut self, step: Step) -> Self {
        self.steps[self.len as usize] = step;
        self.len += 1;
        self
    }
}

/// Any one of these actions, with any of these inputs that it accepts.
type Choice = (&'static [Action], &'static [Input]);

const ANY: &[Input] = Input::ALL;
/// It starts an expression.
const FRESH: &[Input] = &[Input::Neither];
/// It takes the last result.
const FED: &[Input] = &[Input::A, Input::B];
const FRESH_OR_FED: &[Input] = &[Input::Neither, Input::A, Input::B];
/// It takes the last two.
const JOINING: &[Input] = &[Input::Two];

const ARITHMETIC: &[Action] = &[FAdd, FSub, FMul];
const FLOAT_WORK: &[Action] = &[FAdd, FSub, FMul, CopyFloat];
const RARER_FLOAT_WORK: &[Action] = &[FDiv, Sqrt, Floor, FNeg, FAbs];
/// Kaleidoscope's `<` and `==`, and their opposites.
const FLOAT_TEST: &[Action] = &[IfFULt, IfFLe, IfFEq, IfFUNe];
const FLOAT_FINISH: &[Action] = &[CountFULt, Jump, ReturnFloat];

/// What programs do most with a linear memory, and with arrays of words.
const MEMORY_WORK: &[Action] = &[Add, CopyWord, Load32, LoadU8, Store32];
const ARRAY_WORK: &[Action] = &[Get64, Set64];
const WORD_SOURCE: &[Action] = &[Add, Load32, LoadU8];
const RARER_WORD_WORK: &[Action] = &[Sub, Mul, Shl, Shr, And, Or, Xor];
const WORD_TEST: &[Action] = &[IfEq, IfNe, IfULt, IfULe, IfLt32, IfLe32];

const LOAD: &[Action] = &[Load32, LoadU8, LoadU16];
const HALF_LOAD: &[Action] = &[LoadU16, LoadI16To32];
/// What ends a loop that `whole` has given an integer counter.
const COUNTER_TEST: &[Action] = &[IfLt64, IfLe64];
const ELEMENT_TEST: &[Action] = &[IfFULt, IfFLe, IfFEq, IfFUNe, IfFNe, IfFUEq];

const SAVE: &[Action] = &[Save1, Save2, Save3, Save4];
const RESTORE: &[Action] = &[Restore1, Restore2, Restore3, Restore4];

/// Each stands for all the sequences that take one step from each of its choices. No two overlap.
const PATTERNS: &[&[Choice]] = &[
    &[(Action::ALL, ANY)],
    // Floats.
    &[(FLOAT_WORK, ANY), (FLOAT_WORK, ANY)],
    &[(FLOAT_WORK, ANY), (RARER_FLOAT_WORK, FED)],
    &[(RARER_FLOAT_WORK, ANY), (ARITHMETIC, FED)],
    &[(&[FDiv], ANY), (&[Floor], FED)],
    &[(ARITHMETIC, FRESH_OR_FED), (ARITHMETIC, FED), (ARITHMETIC, FRESH_OR_FED)],
    &[(ARITHMETIC, FRESH_OR_FED), (ARITHMETIC, FRESH), (ARITHMETIC, FED)],
    &[(ARITHMETIC, FRESH_OR_FED), (ARITHMETIC, FRESH), (ARITHMETIC, JOINING)],
    &[(ARITHMETIC, FRESH), (ARITHMETIC, JOINING), (ARITHMETIC, FRESH_OR_FED)],
    // Floats, and where they lead.
    &[(FLOAT_WORK, ANY), (FLOAT_TEST, FED)],
    &[(FLOAT_WORK, ANY), (&[IfFULt, IfFLe], FRESH)],
    &[(FLOAT_WORK, ANY), (&[IfFULe, IfFLt], FED)],
    &[(FLOAT_WORK, ANY), (FLOAT_FINISH, ANY)],
    &[(&[FMod, FAbs], ANY), (FLOAT_TEST, FED)],
    &[(ARITHMETIC, FRESH), (ARITHMETIC, FED), (FLOAT_TEST, FED)],
    &[(FLOAT_TEST, ANY), (FLOAT_WORK, FRESH)],
    &[(FLOAT_TEST, ANY), (&[IfFULt, IfFLe], FRESH)],
    &[(FLOAT_TEST, ANY), (FLOAT_FINISH, ANY)],
    // Arrays of floats, whose index is a sum.
    &[(&[Add], ANY), (&[GetFloat, SetFloat], ANY)],
    &[(&[GetFloat, SetFloat], ANY), (&[Add, GetFloat, SetFloat], FRESH)],
    &[(&[GetFloat], ANY), (ARITHMETIC, ANY)],
    &[(&[GetFloat], ANY), (ELEMENT_TEST, FED)],
    &[(&[GetFloat, FAdd, FSub, FMul], ANY), (&[SetFloat], FED)],
    &[(ARITHMETIC, ANY), (&[Add], FRESH)],
    &[(&[Add], FRESH_OR_FED), (&[GetFloat], FED), (ARITHMETIC, ANY)],
    &[(&[Add], FRESH_OR_FED), (&[GetFloat], FED), (ELEMENT_TEST, FED)],
    &[(&[Add], FRESH_OR_FED), (&[GetFloat, SetFloat], FED), (&[Add, SetFloat], FRESH_OR_FED)],
    &[(&[GetFloat], ANY), (&[Add], FRESH), (&[GetFloat], FED)],
    &[(ARITHMETIC, FRESH_OR_FED), (&[FAdd, FSub], FED), (&[SetFloat], &[Input::B])],
    &[(&[Add], ANY), (COUNTER_TEST, ANY)],
    &[(&[Add, SetFloat], ANY), (&[Add], FRESH), (&[IfLt64, IfLe64, IfWithin], FED)],
    &[(&[IfWithin, IfULt], ANY), (&[Add], FRESH_OR_FED), (&[GetFloat], FED)],
    &[(&[F64ToIndex], ANY), (&[IfWithin, IfULt, IfULe], FED)],
    // Words.
    &[(&[Add, Load32], ANY), (HALF_LOAD, ANY)],
    &[(HALF_LOAD, ANY), (&[Add, Sub, Mul, Store16], FED)],
    &[(&[Store16, Store8, Store64, LoadU16], ANY), (&[Add], FRESH)],
    &[(&[Load64], ANY), (&[Store64], FED)],
    &[(&[And, Shr, Mul], ANY), (&[Shl, Shr], FED)],
    &[(&[ULt, Lt32, Eq], ANY), (&[SelectWord], FED)],
    &[(&[Add, Shl], ANY), (&[Add], FED), (LOAD, FED)],
    &[(&[Add], ANY), (LOAD, FED), (&[Add], ANY)],
    &[(LOAD, ANY), (&[Add], FED), (&[Store32, Add, Shl, Switch, IfWithin], FED)],
    &[(&[Load32], ANY), (LOAD, ANY), (&[Load32, IfWithin], ANY)],
    &[(&[CopyWord], FRESH), (&[CopyWord], FRESH), (&[CopyWord, Jump], FRESH)],
    &[(MEMORY_WORK, ANY), (MEMORY_WORK, ANY)],
    &[(&[Add, CopyWord], ANY), (ARRAY_WORK, ANY)],
    &[(ARRAY_WORK, ANY), (&[Add, CopyWord, Get64, Set64], ANY)],
    &[(WORD_SOURCE, ANY), (RARER_WORD_WORK, FED)],
    &[(RARER_WORD_WORK, FRESH_OR_FED), (&[Add, Or, Xor, IfWithin], FED)],
    // Words, and where they lead.
    &[(MEMORY_WORK, ANY), (&[IfWithin, Jump], ANY)],
    &[(ARRAY_WORK, ANY), (&[IfWithin, Jump], ANY)],
    &[(&[Add, Load32, LoadU8, LoadU16], ANY), (WORD_TEST, FED)],
    &[(&[LoadU16], ANY), (&[IfWithin], FED)],
    &[(&[Add, LoadU8], ANY), (&[Add], FRESH), (&[IfEq, IfNe], FED)],
    &[(WORD_SOURCE, ANY), (&[Switch], FED)],
    &[(&[IfWithin], ANY), (&[Add, CopyWord, Load32, LoadU8, IfWithin, Jump], FRESH)],
    // Calls.
    &[(SAVE, ANY), (&[Call1, Call2, Call3, Save4], ANY)],
    &[(RESTORE, ANY), (&[FAdd, FSub, CopyFloat, Add, CopyWord, IfWithin, Restore4], FRESH_OR_FED)],
];

/// The patterns, spelt out.
pub const SEQUENCES: &[Sequence] = &{
    let mut all = [Sequence::EMPTY; spell_out_all(&mut [])];
    spell_out_all(&mut all);
    all
};

/// Writes as many sequences as `all` has room for, and gives their whole number.
const fn spell_out_all(all: &mut [Sequence]) -> usize {
    let (mut count, mut index) = (0, 0);
    while index < PATTERNS.len() {
        count = spell_out(Sequence::EMPTY, PATTERNS[index], all, count);
        index += 1;
    }
    count
}

/// Writes each way to complete `start` by `rest` after the first `count` of `all`, and gives the new count.
const fn spell_out(start: Sequence, rest: &[Choice], all: &mut [Sequence], mut count: usize) -> usize {
    let [(actions, inputs), rest @ ..] = rest else {
        if count < all.len() {
            all[count] = start;
        }
        return count + 1;
    };
    let mut index = 0;
    while index < actions.len() * inputs.len() {
        let (action, input) = (actions[index / inputs.len()], inputs[index % inputs.len()]);
        if action.accepts(input) {
            count = spell_out(start.and(Step::new(action, input)), rest, all, count);
        }
        index += 1;
    }
    count
}

const SLOTS: usize = 1 << 13;
const VACANT: u16 = u16::MAX;

/// A hash table of the indices of the sequences. The compiler fills it, so that a small run need not.
static INDICES: [u16; SLOTS] = {
    let (mut indices, mut index) = ([VACANT; SLOTS], 0);
    while index < SEQUENCES.len() {
        let mut slot = SEQUENCES[index].first_slot();
        while indices[slot] != VACANT {
            slot = (slot + 1) % SLOTS;
        }
        indices[slot] = index as u16;
        index += 1;
    }
    indices
};

fn index_of(sequence: Sequence) -> Option<u16> {
    let indices = (sequence.first_slot()..).map(|slot| INDICES[slot % SLOTS]);
    indices.take_while(|&index| index != VACANT).find(|&index| SEQUENCES[usize::from(index)] == sequence)
}

/// For each op, the index of the sequence that starts there and leaves the fewest dispatches before
/// the next op that always jumps.
pub fn choose_sequences(steps: &[Step]) -> Vec<u16> {
    let mut chosen = vec![0; steps.len()];
    let mut dispatches = vec![0u32; steps.len() + 1];
    for start in (0..steps.len()).rev() {
        let mut sequence = Sequence::EMPTY;
        let candidates = steps[start..].iter().take(MAX_STEPS).zip(start + 1..).filter_map(|(&step, end)| {
            sequence = sequence.and(step);
            let after = if step.action().work().falls_through() { dispatches[end] } else { 0 };
            Some((1 + after, index_of(sequence)?))
        });
        // Of two that are as good, the longer gains also if a branch leaves early.
        let best = candidates.reduce(|best, longer| if longer.0 <= best.0 { longer } else { best });
        (dispatches[start], chosen[start]) = best.expect("the first pattern has every step");
    }
    chosen
}
