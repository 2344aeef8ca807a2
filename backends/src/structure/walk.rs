//! Writes the steps. What is left to write goes on a stack, since a nest may be as deep as a function is long.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{Cfg, Dominators, Loops};
use kir::ir::{BlockId, Function, Switch, Terminator};
use rustc_hash::FxHashMap;

use super::flags::with_flags;
use super::places::Places;
use super::step::{Jump, Jumps, Language, Step, Test};

/// The depth that a block's terminator may add: its `if` or `switch`, a flat part in that, and an `if` there.
const TERMINATOR_DEPTH: usize = 3;

/// Past this depth, a jump reads better than an `else` or an `if` that only saves that jump.
const MAX_CHOSEN_DEPTH: usize = 16;

/// A `then` arm goes second if it has this many times the blocks of the other.
const LOPSIDED: usize = 8;

/// The surroundings of some code.
#[derive(Clone, Copy, Default)]
struct Context {
    /// Where control goes if it falls off the code's end.
    follow: Option<BlockId>,
    break_to: Option<BlockId>,
    continue_to: Option<BlockId>,
    depth: usize,
    /// How many of the constructs that are open are loops or blocks.
    loops: usize,
    is_flat: bool,
}

impl Context {
    fn inside(self, follow: Option<BlockId>) -> Self {
        Self { follow, depth: self.depth + 1, ..self }
    }
}

enum Task {
    Write(Step),
    /// A block and all that is placed with it.
    Tree(BlockId, Context),
    /// Takes control from the first block to the second.
    Edge(BlockId, BlockId, Context),
    /// Takes control to a block that is written elsewhere.
    Jump(BlockId, Context),
    /// Ends the first arm of a branch in `from`, and writes the second. `falls` is what
    /// [`Walk::falls`] gave before the first.
    SecondArm {
        from: BlockId,
        to: BlockId,
        context: Context,
        falls: usize,
    },
    EndBlock(BlockId),
    /// `start` is the index of the loop's first step, and `follow` is what comes after the loop.
    EndLoop {
        header: BlockId,
        start: usize,
        follow: Option<BlockId>,
    },
}

/// How a block has been reached so far.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    /// Edges that fall to it, or that break out of something and fall to it from there.
    falls: usize,
    by_goto: bool,
    by_leave: bool,
    /// Whether its code has begun, so that a jump to it goes backwards.
    is_started: bool,
    /// From now on only a goto reaches it.
    is_flat: bool,
}

struct Walk<'a> {
    function: &'a Function,
    dominators: &'a Dominators,
    loops: &'a Loops,
    language: &'a Language,
    places: &'a Places,
    arrivals: IndexVec<BlockId, Arrivals>,
    tasks: Vec<Task>,
    steps: Vec<Step>,
}

pub fn steps(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    loops: &Loops,
    language: &Language,
) -> Vec<Step> {
    assert!(
        language.jumps == Jumps::Goto || loops.is_reducible(),
        "every cycle has been given a single entry"
    );
    let places = &Places::new(function, cfg, dominators, loops, language.has_case_bodies);
    let arrivals = index_vec![Arrivals::default(); cfg.node_count()];
    let tasks = vec![Task::Tree(BlockId::ENTRY, Context::default())];
    let mut walk = Walk { function, dominators, loops, language, places, arrivals, tasks, steps: Vec::new() };
    while let Some(task) = walk.tasks.pop() {
        walk.perform(task);
    }
    walk.steps.retain(|step| match *step {
        Step::Label(block) => walk.arrivals[block].by_goto,
        Step::Block(block) => walk.arrivals[block].by_leave,
        _ => true,
    });
    if let Jumps::Flagged { .. } = language.jumps { with_flags(walk.steps) } else { walk.steps }
}

impl Walk<'_> {
    fn perform(&mut self, task: Task) {
        match task {
            Task::Write(step) => self.steps.push(step),
            Task::Tree(block, context) => self.tree(block, context),
            Task::Edge(from, to, context) if self.is_written_at(from, to) => self.tree(to, context),
            Task::Edge(_, to, context) | Task::Jump(to, context) => self.jump(to, context),
            Task::SecondArm { from, to, context, falls } if self.falls(context) == falls => {
                self.steps.push(Step::End);
                self.tasks.push(Task::Edge(from, to, context));
            }
            Task::SecondArm { from, to, context, .. } => {
                self.open(Step::Else);
                self.tasks.push(Task::Edge(from, to, context.inside(context.follow)));
            }
            Task::EndBlock(block) => self.steps.extend(self.arrivals[block].by_leave.then_some(Step::End)),
            Task::EndLoop { .. } => self.steps.push(Step::End),
        }
    }

    fn open(&mut self, step: Step) {
        self.steps.push(step);
        self.tasks.push(Task::Write(Step::End));
    }

    /// Whether the edge is the place where `to` is written.
    fn is_written_at(&self, from: BlockId, to: BlockId) -> bool {
        self.places.is_at_edge(to) && !self.dominators.dominates(to, from)
    }

    /// How many edges have fallen to what follows.
    fn falls(&self, context: Context) -> usize {
        context.follow.map_or(0, |follow| self.arrivals[follow].falls)
    }

    fn tree(&mut self, block: BlockId, mut context: Context) {
        let (after_loop, after_code) = (&self.places.after_loop[block], &self.places.after_code[block]);
        let (is_header, is_labelled) = (self.loops.is_header(block), self.language.jumps != Jumps::Goto);
        let opened =
            usize::from(is_header) + if is_labelled { after_loop.len() + after_code.len() } else { 0 };
        let is_too_deep = context.depth + opened + TERMINATOR_DEPTH > self.language.max_depth
            || matches!(self.language.jumps, Jumps::Flagged { max_loops } if context.loops + opened >= max_loops);
        if !context.is_flat && is_too_deep {
            context.is_flat = true;
            if is_labelled {
                self.open(Step::Flat);
                context = Context { break_to: None, continue_to: None, ..context.inside(None) };
            }
        }
        self.arrivals[block] =
            Arrivals { is_started: true, is_flat: context.is_flat, ..self.arrivals[block] };
        self.steps.push(Step::Label(block));
        context = self.put_before(after_loop, context);
        if is_header && !context.is_flat {
            self.tasks.push(Task::EndLoop { header: block, start: self.steps.len(), follow: context.follow });
            self.steps.push(Step::Loop(block));
            context = Context {
                break_to: context.follow.filter(|_| self.language.has_break),
                continue_to: Some(block).filter(|_| self.language.has_continue),
                loops: context.loops + 1,
                ..context.inside(Some(block))
            };
        }
        context = self.put_before(after_code, context);
        self.steps.push(Step::Code(block));
        match self.function.blocks[block].terminator {
            Terminator::Jump(to) => self.tasks.push(Task::Edge(block, to, context)),
            Terminator::Branch { then, otherwise, .. } => self.branch(block, then, otherwise, context),
            Terminator::Switch(ref switch) => self.switch(block, switch, context),
            _ => self.steps.push(Step::Finish(block)),
        }
    }

    /// Arranges for `followers` to be written later, and gives the context of the code before them.
    fn put_before(&mut self, followers: &[BlockId], mut context: Context) -> Context {
        for &follower in followers.iter().rev() {
            self.tasks.push(Task::Tree(follower, context));
            self.arrivals[follower].is_flat = context.is_flat;
            context.follow = Some(follower);
            if self.language.jumps != Jumps::Goto && !context.is_flat {
                self.steps.push(Step::Block(follower));
                self.tasks.push(Task::EndBlock(follower));
                (context.depth, context.loops) = (context.depth + 1, context.loops + 1);
            }
        }
        context
    }

    fn jump(&mut self, to: BlockId, context: Context) {
        let arrivals = &mut self.arrivals[to];
        let jump = if context.follow == Some(to) {
            arrivals.falls += 1;
            return;
        } else if context.continue_to == Some(to) {
            Jump::Continue
        } else if context.break_to == Some(to) {
            arrivals.falls += 1;
            Jump::Break
        } else if self.language.jumps == Jumps::Goto || arrivals.is_flat {
            arrivals.by_goto = true;
            Jump::Goto(to)
        } else if arrivals.is_started {
            Jump::Restart(to)
        } else {
            arrivals.by_leave = true;
            Jump::Leave(to)
        };
        self.steps.push(Step::Jump(jump));
    }

    fn branch(&mut self, block: BlockId, then: BlockId, otherwise: BlockId, context: Context) {
        let test = |arm: BlockId| Test { block, is_negated: arm != then };
        let is_inline = |arm| self.is_written_at(block, arm);
        let may_choose_depth =
            !context.is_flat && context.depth < MAX_CHOSEN_DEPTH.min(self.language.max_depth / 2);
        // The first arm goes inside the `if`, and the second after it.
        let (first, second) = match (is_inline(then), is_inline(otherwise)) {
            (true, true) if context.is_flat => {
                let context = self.put_before(&[otherwise], context);
                return self.jump_if(test(otherwise), otherwise, then, context);
            }
            (true, true) => {
                let is_lopsided = self.places.sizes[then] > LOPSIDED * self.places.sizes[otherwise];
                let leaves_loop = |arm| self.leaves_loop(block, arm);
                let is_swapped = !leaves_loop(then) && (is_lopsided || leaves_loop(otherwise));
                let (first, to) = if is_swapped { (otherwise, then) } else { (then, otherwise) };
                self.steps.push(Step::If(test(first)));
                self.tasks.push(Task::SecondArm { from: block, to, context, falls: self.falls(context) });
                let follow = context.follow.filter(|_| may_choose_depth);
                return self.tasks.push(Task::Tree(first, context.inside(follow)));
            }
            (false, false) => {
                let (first, second) =
                    if context.follow == Some(then) { (otherwise, then) } else { (then, otherwise) };
                if !self.end_in_until(test(first), first, second) {
                    self.jump_if(test(first), first, second, context);
                }
                return;
            }
            (true, false) => (then, otherwise),
            (false, true) => (otherwise, then),
        };
        let is_cheaper_after = self.language.jumps_after_if && !self.leaves_loop(block, second);
        let is_free_after = context.follow == Some(second) && may_choose_depth;
        if !context.is_flat && (is_free_after || is_cheaper_after || self.leaves_loop(block, first)) {
            self.tasks.push(Task::Edge(block, second, context));
            self.open(Step::If(test(first)));
            self.tasks.push(Task::Tree(first, context.inside(Some(second))));
        } else {
            self.jump_if(test(second), second, first, context);
        }
    }

    fn leaves_loop(&self, from: BlockId, to: BlockId) -> bool {
        self.loops.innermost(from).is_some_and(|id| !self.loops.contains(id, to))
    }

    /// Jumps to `taken` if the test holds, and else goes on to `other`.
    fn jump_if(&mut self, test: Test, taken: BlockId, other: BlockId, context: Context) {
        self.steps.push(Step::If(test));
        self.jump(taken, context.inside(None));
        self.steps.push(Step::End);
        self.tasks.push(Task::Edge(test.block, other, context));
    }

    /// Makes the test the end of the loop, if it is the last thing there and chooses between leaving the
    /// loop for `taken` and starting it again.
    fn end_in_until(&mut self, test: Test, taken: BlockId, other: BlockId) -> bool {
        let Some(&Task::EndLoop { header, start, follow }) = self.tasks.last() else { return false };
        let fits = self.language.has_until && header == other && follow == Some(taken);
        if fits {
            self.tasks.pop();
            self.steps[start] = Step::Repeat(header);
            self.steps.push(Step::Until(test));
            self.arrivals[taken].falls += 1;
        }
        fits
    }

    fn switch(&mut self, block: BlockId, switch: &Switch, mut context: Context) {
        let (mut arms, mut arm_of) = (Vec::new(), FxHashMap::default());
        for &(key, to) in switch.cases.iter().filter(|&&(_, to)| to != switch.default) {
            let index = *arm_of.entry(to).or_insert_with(|| {
                arms.push((to, Vec::new()));
                arms.len() - 1
            });
            arms[index].1.push(key);
        }
        let arms = arms.into_iter().map(|(to, keys)| (to, Step::Case(keys)));
        let arms: Vec<_> = arms.chain([(switch.default, Step::Default)]).collect();
        if context.is_flat {
            let inline: Vec<_> =
                arms.iter().map(|arm| arm.0).filter(|&to| self.is_written_at(block, to)).collect();
            context = self.put_before(&inline, context);
        }
        self.open(Step::Switch(block));
        let inside =
            Context { break_to: context.follow.filter(|_| self.language.has_break), ..context.inside(None) };
        for (to, case) in arms.into_iter().rev() {
            let body = if context.is_flat { Task::Jump(to, inside) } else { Task::Edge(block, to, inside) };
            self.tasks.extend([body, Task::Write(case)]);
        }
    }
}
