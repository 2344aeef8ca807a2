//! The control-flow graph and the dominator tree of optimised KIR.

use kir::analysis::{Cfg, Dominators};
use kir::ir::{BlockId, Function, LocalNames, Module, Terminator};
use kir::text::Printer;

use super::line::Line;
use super::selection::{Selection, figures};
use super::values::{Drawing, Edge, Graph, Pane, Wanted};

const MAX_LINES_PER_BLOCK: usize = 24;

pub fn panes(module: &Module, selection: &Selection, wanted: &Wanted) -> Vec<Pane> {
    let cfg = "Optimised KIR as a graph. A branch takes green if true and red if false; dashes close a loop.";
    let dom = "Every path to a block passes through those above it. Its frontier is where that hold ends.";
    let shown: Vec<_> = selection.functions(module).collect();
    let flows = || figures(module, &shown, |id| Drawing::Graph(control_flow(module, &module.functions[id])));
    let trees = || figures(module, &shown, |id| Drawing::Graph(dominator_tree(&module.functions[id])));
    vec![wanted.pane("cfg", "Control flow", cfg, flows), wanted.pane("dominators", "Dominators", dom, trees)]
}

fn control_flow(module: &Module, function: &Function) -> Graph {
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
            outcome: outcome(&block.terminator, target),
            closes_loop: cfg.is_retreating(id, target),
        };
        edges.extend(targets.into_iter().map(edge));
    }
    Graph { nodes, edges, kind: "cfg" }
}

fn take_line(printer: &mut Printer) -> String {
    std::mem::take(&mut printer.out).lines().next().unwrap_or_default().into()
}

fn outcome(terminator: &Terminator, target: BlockId) -> Option<bool> {
    match *terminator {
        Terminator::Branch { then, otherwise, .. } if then != otherwise => Some(target == then),
        _ => None,
    }
}

fn dominator_tree(function: &Function) -> Graph {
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
            outcome: None,
            closes_loop: false,
        }));
    }
    Graph { nodes, edges, kind: "dom" }
}
