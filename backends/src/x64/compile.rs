//! The pipeline. Callees are compiled before their callers, who then know what they clobber.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{CallGraph, Ranges};
use kir::ir::{FuncId, Module};

use super::Config;
use super::allocate::{self, Colours};
use super::arrays::Arrays;
use super::assemble::{Assembler, Label};
use super::check::{check_allocation, check_schedule};
use super::mir::{Function, Printer};
use super::registers::RegSet;
use super::runtime::{self, StackNeeds};
use super::schedule::{self, model};
use super::select::{self, Grammar};
use super::symbols::Symbols;
use super::views::Recorder;

/// Takes the record of each function's steps.
pub type Show<'a> = &'a mut dyn FnMut(FuncId, Recorder);

/// What is known of the whole module.
pub struct Context<'a> {
    pub module: &'a Module,
    pub config: &'a Config,
    pub grammar: Grammar,
    pub calls: CallGraph,
    pub ranges: Ranges,
    pub arrays: Arrays,
    /// The registers that each function may write: all of them, until it is compiled.
    pub clobbers: IndexVec<FuncId, RegSet>,
    /// Whether C gets to call the functions that the module exports.
    pub has_exports: bool,
}

impl<'a> Context<'a> {
    pub fn new(module: &'a Module, config: &'a Config, has_exports: bool) -> Self {
        let ranges = Ranges::of(module);
        Self {
            module,
            config,
            grammar: Grammar::new(config),
            calls: CallGraph::of(module),
            arrays: Arrays::new(module, &ranges),
            ranges,
            clobbers: index_vec![RegSet::ALL; module.functions.len()],
            has_exports,
        }
    }

    /// Writes the module and its runtime to `asm`, and gives `main` if there is one. Each function's
    /// steps are recorded for `show`, if it is given.
    pub fn compile(mut self, asm: &mut Assembler, mut show: Option<Show>) -> Option<Label> {
        let mut symbols = Symbols::new(self.module, asm);
        let mut needs = StackNeeds::default();
        let order: Vec<FuncId> = self.calls.components.bottom_up().flatten().copied().collect();
        for id in order {
            let is_shown = show.is_some() || asm.listing.is_some();
            let printer = is_shown.then(|| Printer::new(self.module, &self.module.functions[id]));
            let mut recorder = printer.as_ref().filter(|_| show.is_some()).map(Recorder::new);
            let allocated = self.lower(id, recorder.as_mut());
            let emitted = super::emit::emit(&self, id, allocated, asm, &mut symbols, printer.as_ref());
            show.iter_mut().zip(recorder).for_each(|(show, recorder)| show(id, recorder));
            self.clobbers[id] = emitted.clobbers;
            needs.add(emitted.stack_bytes, self.calls.is_recursive(id));
        }
        runtime::write(&self, &needs, asm, &mut symbols)
    }

    /// Selects, schedules and allocates.
    pub fn lower(&self, id: FuncId, mut recorder: Option<&mut Recorder>) -> (Function, Colours) {
        let (config, name) = (self.config, &self.module.functions[id].name);
        let insist = |step: &str, verdict: super::check::Verdict| {
            verdict.unwrap_or_else(|error| panic!("the {step} of @{name} is wrong: {error}"))
        };
        let mut function = select::select(self, id, recorder.as_mut().map(|recorder| &mut recorder.tiles));
        function.number_insts();

        if config.scheduling {
            let selected = config.verify.then(|| function.clone());
            let observer = recorder.as_deref_mut().map(|recorder| recorder as _);
            schedule::schedule(&mut function, &model::MODERN, config.registers, observer);
            selected.iter().for_each(|selected| insist("schedule", check_schedule(selected, &function)));
        }

        let scheduled = config.verify.then(|| function.clone());
        let colours = allocate::allocate(&mut function, config, recorder.map(|recorder| recorder as _));
        if let Some(scheduled) = scheduled {
            insist("allocation", check_allocation(&scheduled, &function, &colours, config.registers));
        }
        (function, colours)
    }
}
