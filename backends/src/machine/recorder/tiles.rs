//! Records the trees, and the tiles that cover them.

use kir::ir::Loc;

use super::state::Recorder;
use crate::machine::description::Machine;
use crate::machine::mir::{BlockId, Function, Origin};
use crate::machine::print;
use crate::machine::select::{Forest, Leaf, NodeId, Observer, Purpose, Want};
use crate::machine::views::{ChosenTile, TiledBlock, TiledTree};

/// Stands for a tile with no name, where a variable would otherwise not be seen.
const NO_CODE: &str = "no code";

impl Recorder<'_> {
    fn expression<M: Machine>(&self, function: &Function<M::Op>, forest: &Forest<M>, tree: NodeId) -> String {
        let (node, module) = (&forest[tree], self.printer.module);
        let children: Vec<_> =
            node.children().iter().map(|&child| self.expression(function, forest, child)).collect();
        let children = children.join(", ");
        match node.leaf {
            Leaf::Reg(reg) => self.printer.reg(function, reg),
            Leaf::Const(value) => print::constant(value),
            Leaf::Global(global) => format!("@{}", module.globals[global].name),
            Leaf::Length(array) => format!("@{}.length", module.arrays[array].name),
            Leaf::Array(array) => format!("@{}[{children}]", module.arrays[array].name),
            Leaf::None | Leaf::Element(_) | Leaf::Trap(_) => format!("{}({children})", node.operator.name()),
        }
    }
}

impl<M: Machine> Observer<M> for Recorder<'_> {
    fn block(&mut self, function: &Function<M::Op>, block: BlockId) {
        let label = self.printer.block(function, block).into();
        self.view.tiles.push(TiledBlock { label, trees: Vec::new() });
    }

    fn tree(
        &mut self,
        function: &Function<M::Op>,
        forest: &Forest<M>,
        root: NodeId,
        purpose: Purpose,
        loc: Loc,
    ) {
        let (mut tiles, mut pending) =
            (Vec::new(), vec![(root, Want::As(purpose.goal::<M>()), 0, loc, false)]);
        while let Some((tree, want, depth, loc, is_shown)) = pending.pop() {
            let (source, mut subtree) = (forest.source(tree), self.expression(function, forest, tree));
            let loc = source.map(|source| source.loc).filter(|loc| loc.is_known()).unwrap_or(loc);
            if let Some(source) = source {
                subtree = format!("{} = {subtree}", self.printer.origin(Origin::Kir(source.dst)));
            }
            let Want::As(goal) = want else {
                let tile =
                    ChosenTile { name: NO_CODE, depth, cost: 0, goal: "Constant".into(), subtree, loc };
                tiles.extend((source.is_some() && !is_shown).then_some(tile));
                continue;
            };
            let (tile, parts): (_, Vec<_>) = (forest.tile(tree, goal), forest.parts(tree, goal).collect());
            let is_last_of_node = parts.iter().all(|&(part, _)| part != tree);
            let name = match tile.name_for(forest[tree].operator) {
                "" if source.is_some() && is_last_of_node && !is_shown => NO_CODE,
                name => name,
            };
            tiles.push(ChosenTile { name, depth, cost: tile.cost, goal: format!("{goal:?}"), subtree, loc });
            let (depth, is_shown) = (depth + usize::from(!name.is_empty()), is_shown || !name.is_empty());
            pending.extend(
                parts
                    .into_iter()
                    .rev()
                    .map(|(part, want)| (part, want, depth, loc, is_shown && part == tree)),
            );
        }
        let lead = match purpose {
            Purpose::Assign(reg) => self.printer.reg(function, reg) + " = ",
            Purpose::Operand(of) => format!("{of} "),
            Purpose::Effect => String::new(),
        };
        let text = lead + &self.expression(function, forest, root);
        self.view.tiles.last_mut().expect("a tree is in a block").trees.push(TiledTree { text, loc, tiles });
    }
}
