//! What each step did, for people to look at.

use std::fmt::{self, Write};

use anyhow::Result;
use index_vec::IndexVec;
use kir::Program;
use kir::ir::FuncId;

use super::Config;
use super::allocate::{self, Colouring, Graph};
use super::assemble::Assembler;
use super::compile::Context;
use super::mir::{BlockId, Function, Inst, Printer};
use super::registers::Phys;
use super::schedule::{self, Timeline};
use super::select::TileView;
use crate::Options;

/// One for each register of a class, light enough to write on.
const FILLS: [&str; 16] = [
    "#8dd3c7", "#ffffb3", "#bebada", "#fdb462", "#80b1d3", "#b3de69", "#fccde5", "#d9d9d9", "#bc80bd",
    "#ccebc5", "#ffed6f", "#a6cee3", "#e5c494", "#66c2a5", "#c6b7f5", "#f4cae4",
];

pub struct FunctionView {
    pub name: String,
    /// Each tree, the tiles chosen and their cost.
    pub tiles: String,
    pub schedules: Vec<RegionSchedule>,
    /// The interference graph of each round of allocation, in DOT. Only the last has no spills.
    pub interference: Vec<String>,
}

/// A run of instructions between calls.
pub struct RegionSchedule {
    pub block: String,
    pub before: Schedule,
    pub after: Schedule,
}

pub struct Schedule {
    pub insts: Vec<ScheduledInst>,
    pub cycles: u32,
}

pub struct ScheduledInst {
    pub text: String,
    /// In which it starts, from 1.
    pub cycle: u32,
    pub latency: u32,
}

impl Schedule {
    /// The cycles before the last start in which nothing starts.
    pub fn stalls(&self) -> u32 {
        self.insts.windows(2).map(|pair| (pair[1].cycle - pair[0].cycle).saturating_sub(1)).sum()
    }
}

/// The views of each function, in the module's order.
pub fn views(program: &Program, options: &Options) -> Result<Vec<FunctionView>> {
    let config = Config::new(program, options)?;
    let mut views: IndexVec<FuncId, Option<FunctionView>> = program.functions.iter().map(|_| None).collect();
    let mut keep = |id: FuncId, recorder: Recorder| {
        let (name, Recorder { tiles, schedules, graphs, .. }) =
            (program.functions[id].name.to_string(), recorder);
        let titled =
            |(round, body)| format!("graph \"{name}\" {{\n  label=\"@{name}, round {round}\";\n{body}}}\n");
        let interference = (1..).zip(graphs).map(titled).collect();
        views[id] = Some(FunctionView { name, tiles: tiles.text, schedules, interference });
    };
    Context::new(program, &config, false).compile(&mut Assembler::new(None), Some(&mut keep));
    Ok(views.into_iter().flatten().collect())
}

impl FunctionView {
    pub(super) fn text(&self, kind: &str) -> String {
        match kind {
            "tiles" => format!("func @{}\n{}\n", self.name, self.tiles),
            "schedule" => format!(
                "func @{}\n{}\n",
                self.name,
                self.schedules.iter().map(ToString::to_string).collect::<String>()
            ),
            _ => self.interference.concat(),
        }
    }
}

impl fmt::Display for RegionSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary =
            |schedule: &Schedule| format!("cycles {}, stalls {}", schedule.cycles, schedule.stalls());
        let (before, after) =
            (format!("before: {}", summary(&self.before)), format!("after: {}", summary(&self.after)));
        let width = self.before.insts.iter().map(|inst| inst.text.len() + 5).fold(before.len(), usize::max);
        writeln!(f, "{}:\n  {before:width$}   {after}", self.block)?;
        for (before, after) in self.before.insts.iter().zip(&self.after.insts) {
            let [before, after] = [before, after].map(|inst| format!("{:3}  {}", inst.cycle, inst.text));
            writeln!(f, "  {before:width$}   {after}")?;
        }
        Ok(())
    }
}

/// Watches the steps of one function.
pub struct Recorder<'a> {
    printer: &'a Printer<'a>,
    pub tiles: TileView<'a>,
    schedules: Vec<RegionSchedule>,
    graphs: Vec<String>,
}

impl<'a> Recorder<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Self {
        Self { printer, tiles: TileView::new(printer), schedules: Vec::new(), graphs: Vec::new() }
    }
}

impl schedule::Observer for Recorder<'_> {
    fn region(&mut self, function: &Function, block: BlockId, insts: &[Inst], timelines: [&Timeline; 2]) {
        let [before, after] = timelines.map(|timeline| {
            let insts = timeline.issues.iter().map(|issue| ScheduledInst {
                text: self.printer.inst(function, &insts[issue.index]),
                cycle: issue.cycle,
                latency: issue.latency,
            });
            Schedule { insts: insts.collect(), cycles: timeline.cycles }
        });
        self.schedules.push(RegionSchedule {
            block: self.printer.block(function, block).into(),
            before,
            after,
        });
    }
}

impl allocate::Observer for Recorder<'_> {
    fn round(&mut self, function: &Function, graph: &Graph, colouring: &Colouring) {
        let mut dot = String::new();
        let shown = || graph.nodes.iter_enumerated().filter(|(_, node)| node.spill_cost > 0.0);
        for (reg, _) in shown() {
            let (place, shape, fill) = match colouring.colours[reg] {
                Some(phys @ Phys(number)) => {
                    (phys.to_string(), "ellipse", FILLS[usize::from(number) % FILLS.len()])
                }
                None => ("spilled".into(), "box", "#fb8072"),
            };
            let label = format!("{}\\n{place}", self.printer.reg(function, reg));
            _ = writeln!(
                dot,
                "  {reg:?} [label=\"{label}\", shape={shape}, style=filled, fillcolor=\"{fill}\"];"
            );
        }
        for (reg, node) in shown() {
            node.neighbours
                .iter()
                .filter(|&&other| reg < other)
                .for_each(|other| _ = writeln!(dot, "  {reg:?} -- {other:?};"));
        }
        for (dst, src, _) in graph.copies.iter().filter(|(dst, src, _)| dst != src) {
            _ = writeln!(dot, "  {dst:?} -- {src:?} [style=dashed];");
        }
        self.graphs.push(dot);
    }
}
