//! Watches the steps of one function, and makes its [`FunctionView`].

use index_vec::IndexVec;
use kir::ir::{Loc, Name};

use super::allocate::{self, Colouring, Graph};
use super::description::Machine;
use super::mir::{BlockId, Function, Inst, Reg};
use super::print::{self, Printer};
use super::schedule::{self, Timeline};
use super::select::{self, Forest, Leaf, NodeId, Purpose, Want};
use super::views::*;

pub struct Recorder<'a> {
    printer: Printer<'a>,
    pub view: FunctionView,
}

impl<'a> Recorder<'a> {
    pub fn new(printer: Printer<'a>, name: &Name) -> Self {
        Self { printer, view: FunctionView { name: name.to_string(), ..FunctionView::default() } }
    }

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

impl<M: Machine> select::Observer<M> for Recorder<'_> {
    fn block(&mut self, function: &Function<M::Op>, block: BlockId) {
        self.view
            .tiles
            .push(TiledBlock { label: self.printer.block(function, block).into(), trees: Vec::new() });
    }

    fn tree(
        &mut self,
        function: &Function<M::Op>,
        forest: &Forest<M>,
        root: NodeId,
        purpose: Purpose,
        loc: Loc,
    ) {
        let (mut tiles, mut pending) = (Vec::new(), vec![(root, purpose.goal::<M>(), 0)]);
        while let Some((tree, goal, depth)) = pending.pop() {
            let tile = forest.tile(tree, goal);
            let name = tile.name_for(forest[tree].operator);
            let subtree = self.expression(function, forest, tree);
            tiles.push(ChosenTile { name, depth, cost: tile.cost, goal: format!("{goal:?}"), subtree });
            for (part, want) in forest.parts(tree, goal).rev() {
                if let Want::As(goal) = want {
                    pending.push((part, goal, depth + usize::from(!name.is_empty())));
                }
            }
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

impl<M: Machine> schedule::Observer<M> for Recorder<'_> {
    fn region(
        &mut self,
        function: &Function<M::Op>,
        block: BlockId,
        insts: &[Inst<M::Op>],
        timelines: [&Timeline; 2],
    ) {
        let [before, after] = timelines.map(|timeline| {
            let insts = timeline.issues.iter().map(|issue| ScheduledInst {
                text: self.printer.inst::<M>(function, &insts[issue.index]),
                cycle: issue.cycle,
                latency: issue.latency,
            });
            Schedule { insts: insts.collect(), cycles: timeline.cycles }
        });
        let block = self.printer.block(function, block).into();
        self.view.schedules.push(RegionSchedule { block, before, after });
    }
}

impl<M: Machine> allocate::Observer<M> for Recorder<'_> {
    fn round(&mut self, function: &Function<M::Op>, graph: &Graph, colouring: &Colouring) {
        let mut values = Vec::new();
        // A register that an earlier round spilled is no longer in the code, and costs nothing.
        let numbers = graph.nodes.iter_enumerated().map(|(reg, node)| {
            (node.spill_cost > 0.0).then(|| {
                let register = colouring.colours[reg].map(|phys| (M::register_name(phys), phys.number()));
                values.push(ColouredValue { name: self.printer.reg(function, reg), register });
                values.len() - 1
            })
        });
        let numbers: IndexVec<Reg, Option<usize>> = numbers.collect();
        let pair = |(a, b): (Reg, Reg)| numbers[a].zip(numbers[b]);
        let edges = graph.nodes.iter_enumerated().flat_map(|(reg, node)| {
            node.neighbours.iter().filter(move |&&other| reg < other).map(move |&other| (reg, other))
        });
        let copies = graph.copies.iter().map(|&(dst, src, _)| (dst, src)).filter(|(dst, src)| dst != src);
        let (edges, copies) = (edges.filter_map(pair).collect(), copies.filter_map(pair).collect());
        self.view.interference.push(Interference { values, edges, copies });
    }
}
