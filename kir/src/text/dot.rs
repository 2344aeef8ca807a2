//! Draws control-flow graphs and dominator trees in Graphviz's DOT language.
//!
//! Each function is a cluster. Labels hold the KIR text of the blocks.

use std::fmt::Write;

use crate::analysis::{Cfg, Dominators};
use crate::ir::*;
use crate::text::Printer;

/// The blocks with their instructions, and the edges. One that closes a cycle is dashed.
pub fn control_flow(module: &Module, functions: impl IntoIterator<Item = FuncId>) -> String {
    draw(module, "cfg", functions, |graph, function, cfg| {
        let mut printer = Printer::within(module, function);
        for (id, block) in function.blocks.iter_enumerated() {
            printer.out = format!("{}:\n", printer.names.blocks[id]);
            for inst in &block.insts {
                printer.out.push_str("  ");
                printer.inst(function, &inst.kind).out.push('\n');
            }
            printer.out.push_str("  ");
            printer.terminator(&block.terminator).out.push('\n');
            graph.node(id, &printer.out);
            for (index, target) in block.terminator.successors().enumerate() {
                let label = match &block.terminator {
                    Terminator::Branch { .. } => ["true", "false"][index].to_owned(),
                    Terminator::Switch(switch) => {
                        switch.cases.get(index).map_or("default".into(), |case| case.0.to_string())
                    }
                    _ => String::new(),
                };
                let style =
                    if cfg.is_reachable(id) && cfg.is_retreating(id, target) { "dashed" } else { "solid" };
                graph.edge(id, target, &format!(" [label=\"{label}\", style={style}]"));
            }
        }
    })
}

/// The reachable blocks, each below its immediate dominator and with its dominance frontier.
pub fn dominator_tree(module: &Module, functions: impl IntoIterator<Item = FuncId>) -> String {
    draw(module, "dom", functions, |graph, function, cfg| {
        let (names, dominators) = (LocalNames::of(function).blocks, Dominators::new(cfg));
        let frontiers = dominators.frontiers(cfg);
        for &id in dominators.preorder() {
            let frontier: Vec<_> = frontiers[id].iter().map(|&join| names[join].as_str()).collect();
            match frontier.is_empty() {
                true => graph.node(id, &names[id]),
                false => graph.node(id, &format!("{}\nfrontier: {}\n", names[id], frontier.join(", "))),
            }
            dominators.idom(id).into_iter().for_each(|parent| graph.edge(parent, id, ""));
        }
    })
}

struct Graph {
    text: String,
    /// The function in hand, whose number makes its nodes' names unique.
    function: usize,
}

impl Graph {
    fn node(&mut self, block: BlockId, label: &str) {
        // `\l` ends a line that is set flush left, and Graphviz reads `&` as the start of an entity.
        let label =
            label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l");
        _ = writeln!(self.text, "    f{}b{} [label=\"{label}\"];", self.function, block.index());
    }

    fn edge(&mut self, from: BlockId, to: BlockId, attributes: &str) {
        _ = writeln!(
            self.text,
            "    f{0}b{1} -> f{0}b{2}{attributes};",
            self.function,
            from.index(),
            to.index()
        );
    }
}

fn draw(
    module: &Module,
    name: &str,
    functions: impl IntoIterator<Item = FuncId>,
    fill: impl Fn(&mut Graph, &Function, &Cfg),
) -> String {
    let text = format!("digraph {name} {{\n  node [shape=box, fontname=\"monospace\"];\n");
    let mut graph = Graph { text, function: 0 };
    for id in functions {
        let function = &module.functions[id];
        graph.function = id.index();
        _ = writeln!(graph.text, "  subgraph cluster_{} {{\n    label=\"@{}\";", id.index(), function.name);
        fill(&mut graph, function, &Cfg::of(function));
        graph.text.push_str("  }\n");
    }
    graph.text + "}\n"
}
