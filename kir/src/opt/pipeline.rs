//! The loop that runs passes. It changes the module's form when the next pass needs the other one.

use std::fmt;
use std::time::{Duration, Instant};

use super::effects::Facts;
use super::passes::{PASSES, PHASES, Run};
use super::self_calls;
use crate::ir::{self, FuncId};
use crate::{Program, ssa, text};

/// A module on its way through the optimiser.
pub enum Form {
    Registers(ir::Module),
    Ssa(ssa::Module),
}

impl Form {
    /// The declarations and the functions' headers. Passes remove functions, so only names are stable.
    pub fn outline(&self) -> &ir::Module {
        match self {
            Form::Registers(module) => module,
            Form::Ssa(module) => &module.outline,
        }
    }

    pub fn function_text(&self, id: FuncId) -> String {
        match self {
            Form::Registers(module) => text::print_function(module, &module.functions[id]),
            Form::Ssa(module) => module.function_text(id),
        }
    }

    /// The number of instructions, terminators included.
    pub fn size(&self) -> usize {
        match self {
            Form::Registers(module) => module.functions.iter().map(ir::Function::size).sum(),
            Form::Ssa(module) => module.bodies.iter().map(ssa::Function::size).sum(),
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

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Form::Registers(module) => f.write_str(&text::print(module)),
            Form::Ssa(module) => module.fmt(f),
        }
    }
}

/// What an observer is told after each pass, and after `self-calls`, `to-ssa` and `from-ssa`.
pub struct Step<'a> {
    pub name: &'static str,
    pub changed: bool,
    pub time: Duration,
    pub form: &'a Form,
}

pub type Observer<'a> = Option<&'a mut dyn FnMut(Step)>;

pub struct Pipeline {
    /// Indices into [`PASSES`], with the most rounds of them.
    phases: Vec<(Vec<usize>, u8)>,
    /// Verifies after each step, and panics with its name if it broke the module.
    pub verify: bool,
}

fn find_pass(name: &str) -> Option<usize> {
    PASSES.iter().position(|pass| pass.name == name)
}

impl Pipeline {
    pub fn at_level(level: u8) -> Self {
        let find = |name: &&str| find_pass(name).expect("a phase names passes of the table");
        let phases = PHASES.iter().filter(|phase| phase.level <= level);
        let phases = phases.map(|phase| (phase.passes.iter().map(find).collect(), phase.most_rounds));
        Self { phases: phases.collect(), verify: cfg!(debug_assertions) }
    }

    /// Runs each pass once, in the order given. The error is a name that no pass has.
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self, &'a str> {
        let passes = names.into_iter().map(|name| find_pass(name).ok_or(name)).collect::<Result<_, _>>()?;
        Ok(Self { phases: vec![(passes, 1)], verify: cfg!(debug_assertions) })
    }

    pub fn run(&self, program: Program, observer: Observer) -> Program {
        let mut runner = self.run_while(program, observer, |_| true);
        runner.leave_ssa();
        let Form::Registers(mut module) = runner.form else { unreachable!("the module has left SSA") };
        // Passes can uncover such calls at any time, and backends count on there being none.
        if !self.phases.is_empty() {
            self_calls::run(&mut module);
        }
        Program::made_by("the optimiser", module)
    }

    /// Stops before the first pass on register form. Gives `None` if the SSA form is too large to build.
    pub fn run_to_ssa(&self, program: Program, observer: Observer) -> Option<ssa::Module> {
        let mut runner = self.run_while(program, observer, |run| !matches!(run, Run::Registers(_)));
        runner.enter_ssa();
        match runner.form {
            Form::Ssa(module) => Some(module),
            Form::Registers(_) => None,
        }
    }

    fn run_while<'a>(&self, program: Program, observer: Observer<'a>, wanted: fn(Run) -> bool) -> Runner<'a> {
        let form = Form::Registers(program.into_module());
        let mut runner = Runner { form, facts: None, too_large: false, verify: self.verify, observer };
        runner.step("self-calls", |runner| match &mut runner.form {
            Form::Registers(module) => self_calls::run(module),
            Form::Ssa(_) => unreachable!("a program starts in register form"),
        });
        for (passes, most_rounds) in &self.phases {
            let is_watched = self.verify || runner.observer.is_some();
            if !is_watched && passes.iter().all(|&index| matches!(PASSES[index].run, Run::Function(_))) {
                runner.phase_by_function(passes, *most_rounds);
                continue;
            }
            for _ in 0..*most_rounds {
                let passes = passes.iter().take_while(|&&index| wanted(PASSES[index].run));
                if passes.filter(|&&index| runner.pass(index)).count() == 0 {
                    break;
                }
            }
        }
        runner
    }
}

struct Runner<'a> {
    form: Form,
    /// Dropped when functions may have been renumbered, and found again on demand.
    facts: Option<Facts>,
    /// The module has no SSA form of a fair size, so the passes that need one are left out.
    too_large: bool,
    verify: bool,
    observer: Observer<'a>,
}

impl Runner<'_> {
    fn step(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = Instant::now();
        let changed = work(self);
        let time = start.elapsed();
        if self.verify && changed {
            self.form.verify().unwrap_or_else(|problem| panic!("`{name}` broke the module: {problem}"));
        }
        if let Some(observer) = &mut self.observer {
            observer(Step { name, changed, time, form: &self.form });
        }
        changed
    }

    fn enter_ssa(&mut self) {
        if matches!(self.form, Form::Registers(_)) && !self.too_large {
            self.step("to-ssa", Self::convert);
        }
    }

    fn leave_ssa(&mut self) {
        if matches!(self.form, Form::Ssa(_)) {
            self.step("from-ssa", Self::convert);
        }
    }

    fn convert(&mut self) -> bool {
        self.form = match std::mem::replace(&mut self.form, Form::Registers(ir::Module::default())) {
            Form::Ssa(module) => Form::Registers(module.into_registers()),
            Form::Registers(module) => ssa::Module::new(module).map(Form::Ssa).unwrap_or_else(|module| {
                self.too_large = true;
                Form::Registers(*module)
            }),
        };
        true
    }

    /// Takes one function at a time through all the rounds, while it is in the cache. The result is the
    /// same, but there is no module after each pass to show or to verify.
    fn phase_by_function(&mut self, passes: &[usize], most_rounds: u8) {
        self.enter_ssa();
        let Form::Ssa(module) = &mut self.form else { return };
        let facts = self.facts.get_or_insert_with(|| Facts::of(module));
        for body in &mut module.bodies {
            for _ in 0..most_rounds {
                if passes.iter().filter(|&&index| run_unless_settled(index, body, facts)).count() == 0 {
                    break;
                }
            }
        }
    }

    fn pass(&mut self, index: usize) -> bool {
        let pass = &PASSES[index];
        match pass.run {
            Run::Function(_) | Run::Module(_) => self.enter_ssa(),
            Run::Registers(_) => self.leave_ssa(),
        }
        self.step(pass.name, |runner| match (pass.run, &mut runner.form) {
            (Run::Function(_), Form::Ssa(module)) => {
                let facts = runner.facts.get_or_insert_with(|| Facts::of(module));
                module.bodies.iter_mut().fold(false, |any, body| run_unless_settled(index, body, facts) | any)
            }
            (Run::Module(run), Form::Ssa(module)) => {
                let changed = run(module);
                runner.facts.take_if(|_| changed);
                changed
            }
            (Run::Registers(run), Form::Registers(module)) => {
                module.functions.iter_mut().fold(false, |any, function| run(function) | any)
            }
            _ => false,
        })
    }
}

/// Runs a function pass, unless it has found nothing to do since `body` last changed.
fn run_unless_settled(index: usize, body: &mut ssa::Function, facts: &Facts) -> bool {
    let Run::Function(run) = PASSES[index].run else { unreachable!("the pass works on one function") };
    let changed = body.settled & 1 << index == 0 && run(body, facts);
    body.settled = if changed { 0 } else { body.settled | 1 << index };
    changed
}
