//! What each step did, as data. `--emit` writes it as text, and `kir explain` draws it.

use std::fmt::{self, Write};

use kir::ir::Loc;

/// The kinds of `--emit` that [`FunctionView::text`] writes.
pub const KINDS: [&str; 3] = ["tiles", "schedule", "interference"];

/// One for each register of a class, light enough to write on.
const FILLS: [&str; 16] = [
    "#8dd3c7", "#ffffb3", "#bebada", "#fdb462", "#80b1d3", "#b3de69", "#fccde5", "#d9d9d9", "#bc80bd",
    "#ccebc5", "#ffed6f", "#a6cee3", "#e5c494", "#66c2a5", "#c6b7f5", "#f4cae4",
];

#[derive(Default)]
pub struct FunctionView {
    pub name: String,
    pub tiles: Vec<TiledBlock>,
    pub schedules: Vec<RegionSchedule>,
    /// The graph of each round of allocation. Only the last has no spills.
    pub interference: Vec<Interference>,
}

pub struct TiledBlock {
    pub label: String,
    pub trees: Vec<TiledTree>,
}

pub struct TiledTree {
    /// The tree, and what it is for.
    pub text: String,
    pub loc: Loc,
    /// In preorder.
    pub tiles: Vec<ChosenTile>,
}

pub struct ChosenTile {
    pub name: &'static str,
    /// How many tiles stand between it and the root.
    pub depth: usize,
    pub cost: u16,
    /// The form in which it gives the value of `subtree`.
    pub goal: String,
    pub subtree: String,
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

pub struct Interference {
    pub values: Vec<ColouredValue>,
    /// The pairs that are live at once, as indices into `values`.
    pub edges: Vec<(usize, usize)>,
    /// The pairs of which one is a copy of the other.
    pub copies: Vec<(usize, usize)>,
}

pub struct ColouredValue {
    pub name: String,
    /// The name of its register and the number of that in its class, unless it is spilled.
    pub register: Option<(String, u8)>,
}

impl FunctionView {
    /// `kind` is one of [`KINDS`].
    pub fn text(&self, kind: &str) -> String {
        let name = &self.name;
        let body: String = match kind {
            "tiles" => self.tile_lines().map(|(line, _)| line + "\n").collect(),
            "schedule" => self.schedules.iter().map(ToString::to_string).collect(),
            _ => return (1..).zip(&self.interference).map(|(round, graph)| graph.dot(name, round)).collect(),
        };
        format!("func @{name}\n{body}\n")
    }

    /// Each tree with its cost and under it the tiles that cover it, with where they came from.
    pub fn tile_lines(&self) -> impl Iterator<Item = (String, Loc)> {
        self.tiles.iter().flat_map(|block| {
            let trees = block.trees.iter().flat_map(|tree| {
                let cost: u32 = tree.tiles.iter().map(|tile| u32::from(tile.cost)).sum();
                // Tiles with no name only pass a value on.
                let tiles = tree.tiles.iter().filter(|tile| !tile.name.is_empty()).map(ToString::to_string);
                [format!("  {}  # cost {cost}", tree.text)]
                    .into_iter()
                    .chain(tiles)
                    .map(|line| (line, tree.loc))
            });
            [(format!("{}:", block.label), Loc::NONE)].into_iter().chain(trees)
        })
    }
}

impl fmt::Display for ChosenTile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = "  ".repeat(self.depth) + self.name;
        write!(f, "    {:>3}  {name:24} {} <- {}", self.cost, self.goal, self.subtree)
    }
}

impl Schedule {
    /// The cycles before the last start in which nothing starts.
    pub fn stalls(&self) -> u32 {
        self.insts.windows(2).map(|pair| (pair[1].cycle - pair[0].cycle).saturating_sub(1)).sum()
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

impl ColouredValue {
    /// Its register, or `spilled`.
    pub fn place(&self) -> &str {
        self.register.as_ref().map_or("spilled", |(name, _)| name)
    }
}

impl Interference {
    /// The graph for Graphviz.
    fn dot(&self, function: &str, round: u32) -> String {
        let mut dot = format!("graph \"{function}\" {{\n  label=\"@{function}, round {round}\";\n");
        for (index, value) in self.values.iter().enumerate() {
            let (shape, fill) = match value.register {
                Some((_, number)) => ("ellipse", FILLS[usize::from(number) % FILLS.len()]),
                None => ("box", "#fb8072"),
            };
            let label = format!("{}\\n{}", value.name, value.place());
            _ = writeln!(
                dot,
                "  r{index} [label=\"{label}\", shape={shape}, style=filled, fillcolor=\"{fill}\"];"
            );
        }
        self.edges.iter().for_each(|(a, b)| _ = writeln!(dot, "  r{a} -- r{b};"));
        self.copies.iter().for_each(|(a, b)| _ = writeln!(dot, "  r{a} -- r{b} [style=dashed];"));
        dot + "}\n"
    }
}
