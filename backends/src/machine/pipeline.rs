//! Takes each function of a module through the steps. Callees come before their callers, who then know what
//! they clobber. The steps keep their tables from one function to the next.

use index_vec::{IndexVec, index_vec};
use kir::ir::FuncId;
use rustc_hash::FxHashMap;

use super::allocate::Allocator;
use super::check::{Verdict, check_allocation, check_schedule};
use super::description::Machine;
use super::facts::Facts;
use super::hoist::hoist;
use super::layout::Layout;
use super::mir::{Colours, Function, Op, Operation, Target};
use super::names::tell_pieces_apart;
use super::recorder::Recorder;
use super::registers::RegSet;
use super::schedule::Scheduler;
use super::select::{Grammar, Selector};
use super::settings::Settings;
use super::views::FunctionView;

/// A function that is ready to be encoded.
pub struct Compiled<'a, O> {
    pub id: FuncId,
    pub function: &'a Function<O>,
    pub colours: &'a Colours,
    pub layout: &'a Layout,
}

pub struct Compiler<'a, M: Machine> {
    machine: &'a M,
    facts: &'a Facts<'a>,
    settings: Settings,
    /// The registers that each function may write: all of them, until it is compiled.
    clobbers: IndexVec<FuncId, RegSet>,
    selector: Selector<'a, M>,
    scheduler: Scheduler,
    allocator: Allocator,
    layout: Layout,
}

impl<'a, M: Machine> Compiler<'a, M> {
    pub fn new(machine: &'a M, grammar: Grammar<M>, facts: &'a Facts<'a>, settings: Settings) -> Self {
        let clobbers = index_vec![RegSet::ALL; facts.module.functions.len()];
        let selector = Selector::new(machine, grammar, facts, &settings);
        let (scheduler, allocator, layout) = Default::default();
        Self { machine, facts, settings, clobbers, selector, scheduler, allocator, layout }
    }

    /// Hands each function to `emit`, and gives the registers that a call of each may write. The machine writes
    /// those from `end` on by itself, and they keep what C's functions do.
    pub fn compile(mut self, end: FuncId, mut emit: impl FnMut(Compiled<M::Op>)) -> IndexVec<FuncId, RegSet> {
        self.clobbers.raw[end.index()..].fill(M::ABI.clobbered_by_c);
        for id in self.order(end) {
            let colours = self.function(id, None);
            emit(Compiled {
                id,
                function: self.selector.function(),
                colours: &colours,
                layout: &self.layout,
            });
        }
        self.clobbers
    }

    /// What the steps do to each of `shown`. `end` is as for [`Self::compile`].
    pub fn views(mut self, end: FuncId, shown: &[FuncId]) -> Vec<FunctionView> {
        self.clobbers.raw[end.index()..].fill(M::ABI.clobbered_by_c);
        let mut views: FxHashMap<FuncId, _> = shown.iter().map(|&id| (id, None)).collect();
        let mut missing = views.len();
        for id in self.order(end) {
            if missing == 0 {
                break;
            }
            let mut recorder = views.contains_key(&id).then(|| Recorder::new::<M>(self.facts, id));
            self.function(id, recorder.as_mut());
            if let Some(recorder) = recorder {
                views.insert(id, Some(recorder.view));
                missing -= 1;
            }
        }
        shown.iter().filter_map(|id| views.remove(id)?).collect()
    }

    fn order(&self, end: FuncId) -> impl Iterator<Item = FuncId> + use<'a, M> {
        self.facts.calls.components.bottom_up().flatten().copied().filter(move |&id| id < end)
    }

    fn function(&mut self, id: FuncId, mut recorder: Option<&mut Recorder>) -> Colours {
        let (settings, name) = (&self.settings, &self.facts.module.functions[id].name);
        let insist = |step: &str, verdict: Verdict| {
            verdict.unwrap_or_else(|error| panic!("the {step} of @{name} is wrong: {error}"))
        };
        let snapshot = |function: &mut Function<M::Op>| {
            function.number_insts();
            function.clone()
        };
        let cfg = self.selector.select(id, &self.clobbers, recorder.as_deref_mut().map(|it| it as _));
        let function = self.selector.function();
        if settings.hoisting && M::GAINS_FROM_HOISTING {
            hoist(function, &cfg, settings.registers);
        }
        if settings.is_traced {
            tell_pieces_apart(function, 0);
        }

        if settings.scheduling && (M::GAINS_FROM_SCHEDULING || settings.verify || recorder.is_some()) {
            let selected = (settings.verify || !M::GAINS_FROM_SCHEDULING).then(|| snapshot(function));
            self.scheduler.schedule::<M>(
                function,
                settings.registers,
                recorder.as_deref_mut().map(|it| it as _),
            );
            selected.iter().for_each(|selected| insist("schedule", check_schedule(selected, function)));
            selected
                .filter(|_| !M::GAINS_FROM_SCHEDULING)
                .into_iter()
                .for_each(|selected| *function = selected);
        }

        let scheduled = settings.verify.then(|| snapshot(function));
        let colours =
            self.allocator.allocate(self.machine, function, &cfg, settings, recorder.map(|it| it as _));
        if let Some(scheduled) = scheduled {
            insist("allocation", check_allocation(&scheduled, function, &colours, settings.registers));
        }

        self.layout.arrange(function, cfg, &colours, &M::ABI);
        self.clobbers[id] = clobbers(id, function, &colours);
        colours
    }
}

/// The registers that a call of `function` may write.
fn clobbers<O: Operation>(id: FuncId, function: &Function<O>, colours: &Colours) -> RegSet {
    let written = function.insts().map(|inst| match inst.op {
        // Its call of itself was taken to write all, but writes only its arguments and what the rest does.
        Op::Call(call) if function.tables.calls[call].target == Target::Func(id) => {
            function.tables.calls[call].registers.iter().copied().collect()
        }
        op => {
            function.tables.clobbers(op) | inst.def().map_or(RegSet::EMPTY, |reg| RegSet::one(colours[reg]))
        }
    });
    written.fold(RegSet::EMPTY, |all, some| all | some)
}
