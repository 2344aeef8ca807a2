//! Does without labels, in a language that has only `break` and `continue`.
//!
//! A block becomes a loop that runs once. A jump that passes a loop sets a flag, which is tested after that loop:
//!
//! ```text
//! done: {                          while true:
//!   for (;;) {                       while true:
//!     if (x) break done;      ->       if x: leaving = 1; break
//!     ...                              ...
//!   }                                if leaving: leaving = 0; break
//!   ...                              ...
//! }                                  break
//! ```
//!
//! Flat code is a loop too. Its labels cut it into *stretches*, and nested `if`s skip those before the one that a
//! jump wants, in as many tests as a binary search.

use std::collections::BTreeSet;
use std::ops::Range;

use kir::ir::BlockId;
use rustc_hash::FxHashMap;

use super::step::{Flag, FlagTest, Jump, Step};

/// A jump, by the loop that it is for, counted from the outermost, and whether it starts that again.
type Aim = (usize, bool);

struct Loop {
    /// What opened it.
    step: Step,
    /// The jumps that leave it on their way further out.
    passing: BTreeSet<Aim>,
}

#[derive(Default)]
struct Rewriter {
    steps: Vec<Step>,
    loops: Vec<Loop>,
    has_flag: bool,
}

pub(super) fn with_flags(steps: Vec<Step>) -> Vec<Step> {
    let mut rewriter = Rewriter::default();
    rewriter.write(&steps, &FxHashMap::default());
    rewriter.has_flag.then_some(Step::Set(Flag::Leaving, 0)).into_iter().chain(rewriter.steps).collect()
}

fn number((depth, restarts): Aim) -> usize {
    1 + 2 * depth + usize::from(restarts)
}

fn plain((_, restarts): Aim) -> Step {
    Step::Jump(if restarts { Jump::Continue } else { Jump::Break })
}

impl Rewriter {
    /// `steps` closes all that it opens. `stretches` numbers the labels of the flat code that it is part of.
    fn write(&mut self, mut steps: &[Step], stretches: &FxHashMap<BlockId, usize>) {
        let mut are_loops = Vec::new();
        while let Some(step) = steps.split_off_first() {
            match *step {
                Step::Flat => {
                    let mut depth = 1;
                    let is_its_end = |step: &Step| {
                        depth += i32::from(matches!(step, Step::If(_))) - i32::from(*step == Step::End);
                        depth == 0
                    };
                    let end = steps.iter().position(is_its_end).expect("flat code has an end");
                    self.flat(&steps[..end]);
                    steps = &steps[end + 1..];
                }
                Step::Loop(block) | Step::Block(block) => {
                    self.open(step.clone(), block);
                    are_loops.push(true);
                }
                Step::If(_) => {
                    self.steps.push(step.clone());
                    are_loops.push(false);
                }
                Step::End if are_loops.pop() == Some(true) => self.close(),
                Step::Jump(Jump::Goto(to)) => {
                    self.steps.extend([Step::Set(Flag::Stretch, stretches[&to]), Step::Jump(Jump::Continue)])
                }
                Step::Jump(jump) => self.jump(jump),
                Step::Label(_) => {}
                _ => self.steps.push(step.clone()),
            }
        }
    }

    fn flat(&mut self, steps: &[Step]) {
        let all: Vec<_> = steps.chunk_by(|_, next| !matches!(next, Step::Label(_))).collect();
        let label = |(number, stretch): (usize, &&[Step])| {
            if let Step::Label(block) = stretch[0] { Some((block, number)) } else { None }
        };
        let first =
            steps.iter().find_map(|step| if let Step::Code(block) = *step { Some(block) } else { None });
        self.steps.push(Step::Set(Flag::Stretch, 0));
        self.open(Step::Flat, first.expect("flat code has a block"));
        self.stretches(&all, 0..all.len(), &all.iter().enumerate().filter_map(label).collect());
        self.close();
    }

    fn stretches(&mut self, all: &[&[Step]], mut part: Range<usize>, numbers: &FxHashMap<BlockId, usize>) {
        while part.len() > 1 {
            let middle = part.start.midpoint(part.end);
            self.steps.push(Step::IfFlag(FlagTest::StretchBelow(middle)));
            self.stretches(all, part.start..middle, numbers);
            self.steps.push(Step::End);
            part.start = middle;
        }
        self.write(all[part.start], numbers);
    }

    fn open(&mut self, step: Step, block: BlockId) {
        self.steps.push(Step::Loop(block));
        self.loops.push(Loop { step, passing: BTreeSet::new() });
    }

    fn jump(&mut self, jump: Jump) {
        let is_its_loop = |open: &Loop| match jump {
            Jump::Leave(to) => open.step == Step::Block(to),
            Jump::Restart(to) => open.step == Step::Loop(to),
            _ => matches!(open.step, Step::Loop(_)),
        };
        let depth = self.loops.iter().rposition(is_its_loop).expect("a jump is inside what it names");
        let aim = (depth, matches!(jump, Jump::Continue | Jump::Restart(_)));
        match &mut self.loops[depth + 1..] {
            [] => self.steps.push(plain(aim)),
            [.., innermost] => {
                innermost.passing.insert(aim);
                self.steps.extend([Step::Set(Flag::Leaving, number(aim)), Step::Jump(Jump::Break)]);
                self.has_flag = true;
            }
        }
    }

    fn close(&mut self) {
        let Loop { step, mut passing } = self.loops.pop().expect("a loop is open");
        if matches!(step, Step::Block(_))
            && !matches!(self.steps.last(), Some(Step::Jump(_) | Step::Finish(_)))
        {
            self.steps.push(Step::Jump(Jump::Break));
        }
        self.steps.push(Step::End);
        if passing.is_empty() {
            return;
        }
        let around = self.loops.len() - 1;
        let mut arriving = passing.split_off(&(around, false));
        // If none goes further, the last needs no test.
        let last = if passing.is_empty() { arriving.pop_last() } else { None };
        self.steps.push(Step::IfFlag(FlagTest::LeavingAtAll));
        for aim in arriving {
            self.steps.extend([
                Step::IfFlag(FlagTest::LeavingBy(number(aim))),
                Step::Set(Flag::Leaving, 0),
                plain(aim),
                Step::End,
            ]);
        }
        self.steps.extend(last.map(|_| Step::Set(Flag::Leaving, 0)));
        self.steps.extend([last.map_or(Step::Jump(Jump::Break), plain), Step::End]);
        self.loops[around].passing.append(&mut passing);
    }
}
