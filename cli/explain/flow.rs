//! The control-flow graph and the dominator tree of optimised KIR.

use kir::analysis::{Cfg, Dominators};
use kir::ir::{BlockId, FuncId, Function, LocalNames, Module, Terminator};
use kir::text::Printer;

use super::layers::{self, Edge};
use super::listing::Line;
use super::{Pane, note};

const MAX_LINES_PER_BLOCK: usize = 24;

pub fn panes(module: &Module, draw: impl Fn(&dyn Fn(FuncId) -> String) -> String) -> Vec<Pane> {
    let cfg = "Optimised KIR as a graph. A branch takes green if true and red if false; dashes close a loop.";
    let dom = "Every path to a block passes through those above it. Its frontier is where that hold ends.";
    vec![
        Pane::new("cfg", "Control flow", cfg, draw(&|id| control_flow(module, &module.functions[id]))),
        Pane::new("dominators", "Dominators", dom, draw(&|id| dominator_tree(&module.functions[id]))),
    ]
}

fn drawing(nodes: &[Vec<Line>], edges: Vec<Edge>, kind: &str) -> String {
    layers::draw(nodes, edges).unwrap_or_else(|| {
        note(format!(
            "With {} blocks, this is too large to draw. `kir opt --emit {kind}` writes it for Graphviz.",
            nodes.len()
        ))
    })
}

fn control_flow(module: &Module, function: &Function) -> String {
    let cfg = Cfg::of(function);
    let mut printer = Printer::within(module, function);
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for (from, &id) in cfg.rpo().iter().enumerate() {
        let block = &function.blocks[id];
        let mut lines = vec![Line::new(&printer.names.blocks[id], 0)];
        for inst in block.insts.iter().take(MAX_LINES_PER_BLOCK) {
            lines.push(Line::new(&take_line(printer.inst(function, &inst.kind)), inst.loc.line));
        }
        if block.insts.len() > MAX_LINES_PER_BLOCK {
            lines.push(Line::new(&format!("⋯ {} more", block.insts.len() - MAX_LINES_PER_BLOCK), 0));
        }
        lines.push(Line::new(&take_line(printer.terminator(&block.terminator)), block.terminator_loc.line));
        nodes.push(lines);

        let mut targets = cfg.succs(id).to_vec();
        targets.sort_unstable();
        targets.dedup();
        let edge = |target| Edge {
            from,
            to: cfg.rpo_index(target),
            class: edge_class(&block.terminator, target, cfg.is_retreating(id, target)),
        };
        edges.extend(targets.into_iter().map(edge));
    }
    drawing(&nodes, edges, "cfg")
}

fn take_line(printer: &mut Printer) -> String {
    std::mem::take(&mut printer.out).lines().next().unwrap_or_default().into()
}

fn edge_class(terminator: &Terminator, target: BlockId, closes_loop: bool) -> &'static str {
    let outcome = match *terminator {
        Terminator::Branch { then, otherwise, .. } if then != otherwise => Some(target == then),
        _ => None,
    };
    match (outcome, closes_loop) {
        (Some(true), false) => "true",
        (Some(true), true) => "true back",
        (Some(false), false) => "false",
        (Some(false), true) => "false back",
        (None, false) => "",
        (None, true) => "back",
    }
}

fn dominator_tree(function: &Function) -> String {
    let (cfg, labels) = (Cfg::of(function), LocalNames::of(function).blocks);
    let dominators = Dominators::new(&cfg);
    let frontiers = dominators.frontiers(&cfg);
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for (to, &id) in dominators.preorder().iter().enumerate() {
        let block = &function.blocks[id];
        let mut lines = vec![Line::new(
            &labels[id],
            block.insts.first().map_or(block.terminator_loc, |inst| inst.loc).line,
        )];
        let frontier: Vec<_> = frontiers[id].iter().map(|&join| labels[join].as_str()).collect();
        if !frontier.is_empty() {
            lines.push(Line::new(&format!("frontier: {}", frontier.join(", ")), 0));
        }
        nodes.push(lines);
        edges.extend(dominators.idom(id).map(|idom| Edge {
            from: dominators.preorder_index(idom),
            to,
            class: "",
        }));
    }
    drawing(&nodes, edges, "dom")
}
