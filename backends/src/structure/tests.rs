//! The steps of random graphs are read back as a language would read them, and must give the same graph.

use kir::analysis::{Cfg, Dominators, Loops};
use kir::ir::*;

use super::*;

const C: Language = Language {
    jumps: Jumps::Goto,
    has_break: true,
    has_continue: true,
    has_until: false,
    has_case_bodies: true,
    jumps_after_if: false,
    max_depth: 27,
};

fn function(successors: impl IntoIterator<Item = Vec<usize>>) -> Function {
    let mut function = Function::new("f", None);
    let value = Operand::int(0);
    for targets in successors {
        let targets: Vec<_> = targets.into_iter().map(BlockId::new).collect();
        let id = function.add_block("");
        function.blocks[id].terminator = match targets[..] {
            [] => Terminator::Exit(value),
            [to] => Terminator::Jump(to),
            [then, otherwise] => Terminator::Branch { cond: value, then, otherwise },
            [ref cases @ .., default] => Terminator::Switch(Switch {
                value,
                cases: (0..).zip(cases.iter().copied()).collect(),
                default,
            }),
        };
    }
    function
}

/// None if the language cannot take the graph.
fn steps_of(function: &Function, language: &Language) -> Option<Vec<Step>> {
    let cfg = Cfg::of(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    (language.jumps == Jumps::Goto || loops.is_reducible())
        .then(|| steps(function, &cfg, &dominators, &loops, language))
}

struct Reader<'a> {
    steps: &'a [Step],
    language: &'a Language,
    /// For each step, the constructs that are open before it, by the indices of their first steps.
    open: Vec<Vec<usize>>,
}

impl<'a> Reader<'a> {
    fn new(steps: &'a [Step], language: &'a Language) -> Self {
        use Step::*;
        let mut open = vec![Vec::new()];
        for (index, step) in steps.iter().enumerate() {
            let mut now = open[index].clone();
            if matches!(step, End | Until(_) | Else) {
                now.pop().unwrap();
            }
            if matches!(step, If(_) | IfFlag(_) | Else | Loop(_) | Repeat(_) | Switch(_) | Block(_) | Flat) {
                now.push(index);
            }
            match language.jumps {
                Jumps::Flagged { max_loops } => {
                    assert!(now.iter().filter(|&&start| matches!(steps[start], Loop(_))).count() <= max_loops)
                }
                _ => assert!(now.len() <= language.max_depth),
            }
            open.push(now);
        }
        assert!(open[steps.len()].is_empty());
        Self { steps, language, open }
    }

    /// The index after the step that closes the construct.
    fn after(&self, start: usize) -> usize {
        (start + 1..).find(|&index| !self.open[index].contains(&start)).unwrap()
    }

    fn around(&self, at: usize, wanted: impl Fn(&Step) -> bool) -> usize {
        *self.open[at].iter().rfind(|&&start| wanted(&self.steps[start])).unwrap()
    }

    fn jump(&self, at: usize, jump: Jump) -> usize {
        use Step::*;
        match jump {
            super::Jump::Goto(to) => {
                let label = self.steps.iter().position(|step| *step == Label(to)).unwrap();
                assert!(self.open[at].starts_with(&self.open[label]), "a goto enters nothing");
                assert!(
                    self.language.jumps == Jumps::Goto
                        || self.steps[*self.open[label].last().unwrap()] == Flat
                );
                label
            }
            super::Jump::Break => {
                let start = self.around(at, |step| matches!(step, Loop(_) | Repeat(_) | Switch(_) | Flat));
                assert!(self.language.has_break && self.steps[start] != Flat);
                self.after(start)
            }
            super::Jump::Continue => {
                let start = self.around(at, |step| matches!(step, Loop(_) | Repeat(_) | Flat));
                assert!(self.language.has_continue && self.steps[start] != Flat);
                start
            }
            super::Jump::Leave(to) => self.after(self.around(at, |step| *step == Block(to))),
            super::Jump::Restart(to) => self.around(at, |step| *step == Loop(to) || *step == Repeat(to)),
        }
    }

    /// The first block whose code runs from this step on.
    fn reached(&self, mut at: usize) -> BlockId {
        let (mut leaving, mut stretch) = (0, 0);
        loop {
            at = match self.steps[at] {
                Step::Code(block) => {
                    assert_eq!(leaving, 0);
                    return block;
                }
                Step::Set(flag, number) => {
                    *(if flag == Flag::Leaving { &mut leaving } else { &mut stretch }) = number;
                    at + 1
                }
                Step::IfFlag(FlagTest::LeavingAtAll) if leaving != 0 => at + 1,
                Step::IfFlag(FlagTest::LeavingBy(number)) if leaving == number => at + 1,
                Step::IfFlag(FlagTest::StretchBelow(number)) if stretch < number => at + 1,
                Step::IfFlag(_) => self.after(at),
                Step::Jump(jump) => self.jump(at, jump),
                Step::Else => self.after(at),
                Step::End => match self.steps[self.around(at, |_| true)] {
                    Step::Loop(_) => self.around(at, |_| true),
                    Step::Switch(_) | Step::Flat => panic!("control falls out of a switch or of flat code"),
                    _ => at + 1,
                },
                Step::Label(_) | Step::Loop(_) | Step::Repeat(_) | Step::Block(_) | Step::Flat => at + 1,
                ref step => panic!("control falls into {step:?}"),
            };
        }
    }

    /// Where the block whose code is at this step goes on to, in the order of its successors.
    fn successors(&self, at: usize, function: &Function, block: BlockId) -> Vec<BlockId> {
        let arms = |test: Test, holds: usize, fails: usize| {
            assert_eq!(test.block, block);
            let arms = if test.is_negated { [fails, holds] } else { [holds, fails] };
            arms.map(|arm| self.reached(arm)).into()
        };
        match (&self.steps[at + 1], &function.blocks[block].terminator) {
            (&Step::Finish(own), _) if own == block => Vec::new(),
            (&Step::If(test), _) => arms(test, at + 2, self.after(at + 1)),
            (&Step::Until(test), _) => arms(test, at + 2, self.around(at, |_| true)),
            (&Step::Switch(own), Terminator::Switch(switch)) if own == block => {
                let case = |key: Option<i64>| {
                    let is_it = |&index: &usize| match &self.steps[index] {
                        _ if self.open[index].last() != Some(&(at + 1)) => false,
                        Step::Case(keys) => key.is_some_and(|key| keys.contains(&key)),
                        step => *step == Step::Default,
                    };
                    let body = (at + 2..).find(is_it).unwrap() + 1;
                    assert!(self.language.has_case_bodies || matches!(self.steps[body], Step::Jump(_)));
                    self.reached(body)
                };
                switch.cases.iter().map(|&(key, _)| case(Some(key))).chain([case(None)]).collect()
            }
            (_, Terminator::Jump(_)) => vec![self.reached(at + 1)],
            (step, _) => panic!("{step:?} does not end {block:?}"),
        }
    }
}

#[test]
fn steps_give_back_the_graph() {
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for _ in 0..20_000 {
        let (count, is_flagged) = (1 + below(16), below(3) == 0);
        let function = function((0..count).map(|block| {
            let degree = [0, 1, 1, 2, 2, 2, 2, 4][below(8 - usize::from(is_flagged))];
            let mut target =
                || if below(5) == 0 { below(count) } else { (block + 1 + below(3)).min(count - 1) };
            (0..degree).map(|_| target()).collect()
        }));
        let language = Language {
            jumps: [Jumps::Goto, Jumps::Labelled][below(2)],
            has_break: below(2) == 0,
            has_continue: below(2) == 0,
            has_until: below(2) == 0,
            has_case_bodies: below(2) == 0,
            jumps_after_if: below(2) == 0,
            max_depth: [4, 5, 7, 100][below(4)],
        };
        let flagged = Language {
            jumps: Jumps::Flagged { max_loops: 2 + below(6) },
            max_depth: language.max_depth,
            ..C
        };
        let language = if is_flagged { flagged } else { language };
        let Some(steps) = steps_of(&function, &language) else { continue };
        let reader = Reader::new(&steps, &language);
        assert_eq!(reader.reached(0), BlockId::ENTRY);
        let mut written = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            if let Step::Code(block) = *step {
                let expected: Vec<_> = function.blocks[block].terminator.successors().collect();
                assert_eq!(reader.successors(at, &function, block), expected, "{language:?} {steps:?}");
                written.push(block);
            }
        }
        assert_eq!(written.len(), Cfg::of(&function).rpo().len());
    }
}

#[test]
fn a_loop_with_two_arms_needs_no_goto() {
    use Step::*;
    let function = function([vec![1, 5], vec![2, 3], vec![4], vec![4], vec![0], vec![6], vec![]]);
    let (b, jump) = (BlockId::new, |jump| Step::Jump(jump));
    let test = |block, is_negated| If(Test { block: b(block), is_negated });
    #[rustfmt::skip]
    let expected = [
        Loop(b(0)),
            Code(b(0)), test(0, true), jump(super::Jump::Break), End,
            Code(b(1)), test(1, false), Code(b(2)), Else, Code(b(3)), End,
            Code(b(4)),
        End,
        Code(b(5)), Code(b(6)), Finish(b(6)),
    ];
    assert_eq!(steps_of(&function, &C).unwrap(), expected);
}

#[test]
fn a_deep_nest_with_many_ways_out_needs_little_stack() {
    const DEPTH: usize = 50_000;
    let headers = (0..DEPTH).map(|level| vec![level + 1]);
    let latches = (0..DEPTH).map(|level| vec![DEPTH - 1 - level, DEPTH + level + 1, 2 * DEPTH + level]);
    let function = function(headers.chain(latches).chain(vec![Vec::new(); DEPTH]));
    for language in [C, Language { jumps: Jumps::Labelled, max_depth: usize::MAX, ..C }] {
        let steps = steps_of(&function, &language).unwrap();
        assert_eq!(steps.iter().filter(|step| matches!(step, Step::Code(_))).count(), 3 * DEPTH);
    }
}
