//! The loop that runs passes. It changes the module's form when the next pass needs the other one.
//!
//! There is one such loop, and it does the same whether or not anything watches or verifies. So what
//! the checks try is what users run.

use std::borrow::Cow;
use std::ops::Range;

use super::claims::Claims;
use super::effects::Facts;
use super::inline;
use super::passes::{PASSES, PHASES, Run};
use super::self_calls;
use crate::ir::{self, FuncId};
use crate::{Program, ssa, text};

/// Phases whose passes all work on one function at a time take about this many instructions through
/// all of their rounds before they go on to the next, so that they stay in the processor's cache.
const GROUP_SIZE: usize = 2048;
/// A function of this size gets no more rounds of a phase once one has taken less than this part of it away.
const MIN_LARGE_SIZE: usize = 100;
const MIN_GAIN_DIVISOR: usize = 16;

/// A module on its way through the optimiser.
pub enum Form {
    Registers(ir::Module),
    Ssa(ssa::Module),
}

impl Form {
    /// The declarations and the functions' names. Passes remove functions, so only names are stable.
    pub fn outline(&self) -> Cow<'_, ir::Module> {
        match self {
            Form::Registers(module) => Cow::Borrowed(module),
            Form::Ssa(module) => Cow::Owned(module.outline()),
        }
    }

    /// `outline` is that of this form.
    pub fn function_text(&self, outline: &ir::Module, id: FuncId) -> String {
        match self {
            Form::Registers(module) => text::print_function(module, &module.functions[id]),
            Form::Ssa(module) => module.functions[id].text(outline),
        }
    }

    fn verify(&self) -> Result<(), String> {
        match self {
            Form::Registers(module) => crate::verify::verify(module)
                .first()
                .map_or(Ok(()), |violation| Err(format!("{violation:?}"))),
            Form::Ssa(module) => module.verify(),
        }
    }
}

/// What an observer is told after each pass, and after `self-calls`, `to-ssa` and `from-ssa`. The optimiser has
/// no clock: the time of a step is that between two calls of the observer.
pub struct Step<'a> {
    pub name: &'static str,
    pub changed: bool,
    pub form: &'a Form,
    /// The functions that it worked on, if they are only some of a large module's.
    pub group: Option<Range<FuncId>>,
    facts: Option<&'a Facts>,
}

impl Step<'_> {
    /// The module as it is now, or only the functions of the group.
    pub fn text(&self) -> String {
        match (self.form, &self.group) {
            (Form::Registers(module), _) => text::print(module),
            (Form::Ssa(module), None) => module.to_string(),
            (Form::Ssa(module), Some(group)) => {
                let outline = module.outline();
                module.functions[group.clone()].iter().map(|function| function.text(&outline)).collect()
            }
        }
    }

    /// All that the next pass, or a backend, would take to be true.
    pub fn claims(&self) -> Claims {
        match (self.form, self.facts) {
            (Form::Registers(module), _) => Claims::of_registers(module),
            (Form::Ssa(module), Some(facts)) => Claims::of_ssa(module, facts),
            (Form::Ssa(module), None) => Claims::of_ssa(module, &Facts::of(module)),
        }
    }
}

pub type Observer<'a> = Option<&'a mut dyn FnMut(Step)>;

pub struct Pipeline {
    /// Indices into [`PASSES`], with the most rounds of them.
    phases: Vec<(Vec<usize>, u8)>,
    /// Verifies after each step, and panics with its name if it broke the module.
    pub verify: bool,
    /// Inlining makes no function larger than this.
    pub max_size: usize,
}

fn find_pass(name: &str) -> Option<usize> {
    PASSES.iter().position(|pass| pass.name == name)
}

impl Pipeline {
    pub fn at_level(level: u8) -> Self {
        let find = |name: &&str| find_pass(name).expect("a phase names passes of the table");
        let phases = PHASES.iter().filter(|phase| phase.level <= level);
        let phases = phases.map(|phase| (phase.passes.iter().map(find).collect(), phase.max_rounds));
        Self { phases: phases.collect(), verify: cfg!(debug_assertions), max_size: inline::MAX_SIZE }
    }

    /// Runs each pass once, in the order given. The error is a name that no pass has.
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self, &'a str> {
        let passes = names.into_iter().map(|name| find_pass(name).ok_or(name)).collect::<Result<_, _>>()?;
        Ok(Self { phases: vec![(passes, 1)], verify: cfg!(debug_assertions), max_size: inline::MAX_SIZE })
    }

    pub fn run(&self, program: Program, observer: Observer) -> Program {
        let mut runner = self.run_while(program, observer, |_| true);
        runner.leave_ssa();
        // Passes can uncover such calls at any time, and backends count on there being none.
        if !self.phases.is_empty() {
            runner.step("self-calls", Runner::loop_self_calls);
        }
        let Form::Registers(module) = runner.form else { unreachable!("the module has left SSA") };
        Program::made_by("the optimiser", module)
    }

    /// Stops before the first pass on register form.
    pub fn run_to_ssa(&self, program: Program, observer: Observer) -> ssa::Module {
        let mut runner = self.run_while(program, observer, |run| !matches!(run, Run::Registers(_)));
        runner.enter_ssa();
        let Form::Ssa(module) = runner.form else { unreachable!("the module has entered SSA") };
        module
    }

    /// As [`Self::run_to_ssa`], for a reader. If no pass runs, the copies stay, so that every variable is there.
    pub fn run_to_shown_ssa(&self, program: Program, observer: Observer) -> ssa::Module {
        if !self.phases.is_empty() {
            return self.run_to_ssa(program, observer);
        }
        ssa::Module::with_copies(self.run(program, observer).into_module())
    }

    fn run_while<'a>(&self, program: Program, observer: Observer<'a>, wanted: fn(Run) -> bool) -> Runner<'a> {
        let (form, verify) = (Form::Registers(program.into_module()), self.verify);
        let mut runner = Runner { form, group: None, facts: None, verify, max_size: self.max_size, observer };
        runner.step("self-calls", Runner::loop_self_calls);
        let is_local = |(passes, _): &(Vec<usize>, u8)| {
            passes.iter().all(|&index| matches!(PASSES[index].run, Run::Function(_)))
        };
        for phases in self.phases.chunk_by(|first, second| is_local(first) && is_local(second)) {
            for group in if is_local(&phases[0]) { runner.groups() } else { vec![None] } {
                runner.group = group;
                for (passes, max_rounds) in phases {
                    let passes: Vec<_> =
                        passes.iter().copied().take_while(|&index| wanted(PASSES[index].run)).collect();
                    runner.rounds(&passes, *max_rounds);
                }
                // They are cheap to find while the code is still in the cache.
                runner.functions().iter().for_each(|function| _ = function.mentions());
            }
            if runner.group.take().is_some() && self.verify {
                runner.form.verify().unwrap_or_else(|problem| panic!("a pass broke the module: {problem}"));
            }
        }
        runner
    }
}

struct Runner<'a> {
    form: Form,
    /// The functions that passes work on, if not all.
    group: Option<Range<FuncId>>,
    /// Dropped when items may have been renumbered, and found again on demand.
    facts: Option<Facts>,
    verify: bool,
    max_size: usize,
    observer: Observer<'a>,
}

impl Runner<'_> {
    fn step(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> bool) -> bool {
        let changed = work(self);
        if self.verify && changed {
            let verified = match (&self.form, &self.group) {
                // Types take the whole module to check, so they wait for the end of the phase.
                (Form::Ssa(module), Some(group)) => module.verify_structure(group.clone()),
                (form, _) => form.verify(),
            };
            verified.unwrap_or_else(|problem| panic!("`{name}` broke the module: {problem}"));
        }
        if let Some(observer) = &mut self.observer {
            let (form, group, facts) = (&self.form, self.group.clone(), self.facts.as_ref());
            observer(Step { name, changed, form, group, facts });
        }
        changed
    }

    fn loop_self_calls(&mut self) -> bool {
        match &mut self.form {
            Form::Registers(module) => self_calls::run(module),
            Form::Ssa(_) => unreachable!("a program starts and ends in register form"),
        }
    }

    fn enter_ssa(&mut self) {
        if matches!(self.form, Form::Registers(_)) {
            self.step("to-ssa", Self::convert);
        }
    }

    fn leave_ssa(&mut self) {
        if matches!(self.form, Form::Ssa(_)) {
            self.step("from-ssa", Self::convert);
        }
    }

    fn convert(&mut self) -> bool {
        self.facts = None;
        self.form = match std::mem::replace(&mut self.form, Form::Registers(ir::Module::default())) {
            Form::Ssa(module) => Form::Registers(module.into_registers()),
            Form::Registers(module) => Form::Ssa(ssa::Module::new(module)),
        };
        true
    }

    /// The runs of functions that go through passes one after another. `None` is the whole module.
    fn groups(&mut self) -> Vec<Option<Range<FuncId>>> {
        self.enter_ssa();
        let (functions, mut groups, mut start, mut size) = (self.functions(), Vec::new(), FuncId::new(0), 0);
        for (end, function) in (1..).zip(&*functions) {
            size += function.size();
            if size >= GROUP_SIZE || end == functions.len() {
                groups.push(Some(start..FuncId::new(end)));
                (start, size) = (FuncId::new(end), 0);
            }
        }
        if groups.len() > 1 { groups } else { vec![None] }
    }

    /// Those of the group, if the module is in SSA form.
    fn functions(&mut self) -> &mut [ssa::Function] {
        match (&mut self.form, self.group.clone()) {
            (Form::Ssa(module), Some(group)) => &mut module.functions[group].raw,
            (Form::Ssa(module), None) => &mut module.functions.raw,
            (Form::Registers(_), _) => &mut [],
        }
    }

    fn rounds(&mut self, passes: &[usize], max_rounds: u8) {
        for _ in 0..max_rounds {
            let watched = if max_rounds > 1 { &*self.functions() } else { &[] };
            let sizes: Vec<_> = watched.iter().map(ssa::Function::size).collect();
            if passes.iter().filter(|&&index| self.pass(index)).count() == 0 {
                break;
            }
            for (function, before) in self.functions().iter_mut().zip(sizes) {
                if before >= MIN_LARGE_SIZE && function.size() > before - before / MIN_GAIN_DIVISOR {
                    passes.iter().for_each(|index| function.settled |= 1 << index);
                }
            }
        }
    }

    fn pass(&mut self, index: usize) -> bool {
        let pass = &PASSES[index];
        match pass.run {
            Run::Function(_) | Run::Module(_) | Run::Growing(_) => self.enter_ssa(),
            Run::Registers(_) => self.leave_ssa(),
        }
        self.step(pass.name, |runner| match (pass.run, &mut runner.form) {
            (Run::Function(run), Form::Ssa(module)) => {
                let facts = runner.facts.get_or_insert_with(|| Facts::of(module));
                let group = runner.group.clone().unwrap_or(FuncId::new(0)..module.functions.next_idx());
                module.functions[group].iter_mut().fold(false, |any, function| {
                    // A pass that found nothing to do will find nothing until the function changes.
                    let changed = function.settled & 1 << index == 0 && run(function, facts);
                    if changed {
                        function.unsettle()
                    } else {
                        function.settled |= 1 << index
                    }
                    changed | any
                })
            }
            (Run::Module(run), Form::Ssa(module)) => {
                let changed = run(module);
                runner.facts.take_if(|_| changed);
                changed
            }
            (Run::Growing(run), Form::Ssa(module)) => {
                let changed = run(module, runner.max_size);
                runner.facts.take_if(|_| changed);
                changed
            }
            (Run::Registers(run), Form::Registers(module)) => {
                module.functions.iter_mut().fold(false, |any, function| run(function) | any)
            }
            _ => unreachable!("the module is in the form that the pass needs"),
        })
    }
}
