//! What the recorder keeps from step to step.

use kir::ir::FuncId;

use crate::machine::description::Machine;
use crate::machine::facts::Facts;
use crate::machine::print::Printer;
use crate::machine::views::FunctionView;

pub struct Recorder<'a> {
    pub(super) printer: Printer<'a>,
    /// How many slots the rounds so far have told of.
    pub(super) known_slots: usize,
    pub view: FunctionView,
}

impl<'a> Recorder<'a> {
    pub fn new<M: Machine>(facts: &Facts<'a>, id: FuncId) -> Self {
        let name = facts.module.functions[id].name.to_string();
        let view = FunctionView { name, keeps_order: !M::GAINS_FROM_SCHEDULING, ..FunctionView::default() };
        Self { printer: Printer::new(facts, id), known_slots: 0, view }
    }
}
