//! `--emit tiles`: each tree with its cost, and under it the tiles that cover it.

use super::Purpose;
use super::cover::{Forest, Goal, Leaf, NodeId, Operator, Want};
use crate::x64::mir::Printer;

pub struct TileView<'a> {
    printer: &'a Printer<'a>,
    pub text: String,
}

impl<'a> TileView<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Self {
        Self { printer, text: String::new() }
    }

    pub(super) fn block(&mut self, block: kir::ir::BlockId) {
        self.text += &format!("{}:\n", self.printer.source_block(block));
    }

    pub(super) fn tree(&mut self, forest: &Forest, tree: NodeId, goal: Goal, purpose: Purpose) {
        let lead = match purpose {
            Purpose::Assign(reg) => self.printer.source_reg(reg) + " = ",
            Purpose::Other(lead) => lead.into(),
        };
        let cost = forest.nodes[tree].choice(goal).cost;
        self.text += &format!("  {lead}{}  # cost {cost}\n", self.expression(forest, tree));
        self.tiles(forest, tree, goal, 0);
    }

    /// Tiles with no name only pass a value on, and are left out.
    fn tiles(&mut self, forest: &Forest, tree: NodeId, goal: Goal, mut depth: usize) {
        let tile = forest.nodes[tree].choice(goal).tile;
        if !tile.name.is_empty() {
            let name = format!("{}{}", "  ".repeat(depth), tile.name_for(forest.nodes[tree].operator));
            let covered = self.expression(forest, tree);
            self.text += &format!("    {:>3}  {name:24} {goal:?} <- {covered}\n", tile.cost);
            depth += 1;
        }
        for (part, want) in forest.parts(tree, goal) {
            if let Want::As(goal) = want {
                self.tiles(forest, part, goal, depth);
            }
        }
    }

    fn expression(&self, forest: &Forest, tree: NodeId) -> String {
        let (node, module) = (&forest.nodes[tree], self.printer.module());
        let children: Vec<_> = node.children.iter().map(|&child| self.expression(forest, child)).collect();
        let children = children.join(", ");
        match (node.leaf, node.operator) {
            (Some(Leaf::Reg(reg)), _) => self.printer.source_reg(reg),
            (Some(Leaf::Int(value)), _) => value.to_string(),
            (Some(Leaf::Float(value)), _) => format!("{value:?}"),
            (Some(Leaf::Global(global)), _) => format!("@{}", module.globals[global].name),
            (Some(Leaf::Array(array)), _) => format!("@{}[{children}]", module.arrays[array].name),
            (None, Operator::Unary(op)) => format!("{}({children})", op.name()),
            (None, Operator::Binary(op)) => format!("{}({children})", op.name()),
            (None, Operator::Select(_)) => format!("select({children})"),
            (None, Operator::Store) => format!("store({children})"),
            (None, _) => format!("load({children})"),
        }
    }
}
