//! The views of one function.

use std::ops::RangeInclusive;

use kir::ir::Loc;

#[derive(Default)]
pub struct FunctionView {
    pub name: String,
    pub tiles: Vec<TiledBlock>,
    pub schedules: Vec<RegionSchedule>,
    /// Whether the schedules are only shown, since the processor reorders instructions by itself.
    pub keeps_order: bool,
    /// These three have an item for each round of allocation, of which only the last has no spills. A huge
    /// function has no liveness and no colouring.
    pub liveness: Vec<Liveness>,
    pub interference: Vec<Interference>,
    pub colouring: Vec<Vec<Table>>,
}

impl FunctionView {
    pub const KEEPS_ORDER: &str =
        "This processor reorders instructions by itself, so the code keeps the order as selected.";
    pub const NOTHING_SCHEDULED: &str = "Nothing is scheduled. Calls and jumps stay where they are.";
    pub const TOO_LARGE: &str = "This function is too large for this view.";

    /// Each tree with its cost and under it the tiles that cover it, with where they came from.
    pub fn tile_lines(&self) -> impl Iterator<Item = (String, Loc)> {
        self.tiles.iter().flat_map(|block| {
            let trees = block.trees.iter().flat_map(|tree| {
                let cost: u32 = tree.tiles.iter().map(|tile| u32::from(tile.cost)).sum();
                // Tiles with no name only pass a value on.
                let tiles = tree.tiles.iter().filter(|tile| !tile.name.is_empty()).map(|tile| {
                    let name = "  ".repeat(tile.depth) + tile.name;
                    (format!("    {:>3}  {name:24} {} <- {}", tile.cost, tile.goal, tile.subtree), tile.loc)
                });
                [(format!("  {}  # cost {cost}", tree.text), tree.loc)].into_iter().chain(tiles)
            });
            [(format!("{}:", block.label), Loc::NONE)].into_iter().chain(trees)
        })
    }
}

/// `index` counts from 0.
pub fn round_title(index: usize) -> String {
    format!("Round {}{}", index + 1, if index > 0 { ", after spilling" } else { "" })
}

pub struct Table {
    pub caption: String,
    pub header: &'static [&'static str],
    /// Each has the place in the source that it is about.
    pub rows: Vec<(Loc, Vec<String>)>,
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
    pub loc: Loc,
}

/// A run of instructions between calls.
#[derive(Clone)]
pub struct RegionSchedule {
    pub block: String,
    /// As selected. Schedules and dependences refer to them by index.
    pub insts: Vec<RegionInst>,
    /// In the order of their starts.
    pub dependences: Vec<Dependence>,
    pub before: Schedule,
    pub after: Schedule,
    /// A sentence on why it has the order that it has.
    pub reason: String,
}

#[derive(Clone)]
pub struct RegionInst {
    pub text: String,
    /// The value that it gives, or else its operation.
    pub label: String,
    pub loc: Loc,
    pub latency: u32,
    /// The cycles on the longest path from its start to the end.
    pub priority: u32,
}

/// `to` comes after `from`, and starts at least `delay` cycles later.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependence {
    pub from: usize,
    pub to: usize,
    /// `true`, `anti`, `output` or `trap`.
    pub kind: &'static str,
    /// The value or the memory that both touch. It is empty for a `trap`.
    pub through: String,
    pub delay: u32,
}

impl Dependence {
    pub fn describe(&self) -> String {
        let on = if self.through.is_empty() { "" } else { " on " };
        format!("{}{on}{}, delay {}", self.kind, self.through, self.delay)
    }
}

impl RegionSchedule {
    pub fn is_reordered(&self) -> bool {
        !self.after.starts.is_sorted()
    }

    /// Each instruction with its priority, and a row for each edge into it.
    pub fn dependence_table(&self) -> Table {
        let mut rows = Vec::new();
        for (index, inst) in self.insts.iter().enumerate() {
            let mut cells = vec![
                (index + 1).to_string(),
                inst.text.clone(),
                inst.latency.to_string(),
                inst.priority.to_string(),
            ];
            let edges = self.dependences.iter().filter(|edge| edge.to == index);
            let mut edges = edges.map(|edge| format!("#{}: {}", edge.from + 1, edge.describe()));
            cells.extend(edges.next());
            rows.push((inst.loc, cells));
            rows.extend(edges.map(|edge| (inst.loc, ["", "", "", "", &edge].map(String::from).into())));
        }
        Table {
            caption: format!("{}:", self.block),
            header: &["#", "instruction", "latency", "priority", "follows"],
            rows,
        }
    }
}

#[derive(Clone)]
pub struct Schedule {
    /// Each instruction, and the cycle in which it starts, from 1.
    pub starts: Vec<(usize, u32)>,
    pub cycles: u32,
}

impl Schedule {
    /// The cycles before the last start in which nothing starts.
    pub fn stalls(&self) -> u32 {
        self.starts.windows(2).map(|pair| (pair[1].1 - pair[0].1).saturating_sub(1)).sum()
    }
}

/// The code as one round of allocation finds it.
pub struct Liveness {
    /// In the order in which the code first writes them. The sets are of indices into this, and sorted.
    pub names: Vec<String>,
    pub blocks: Vec<LiveBlock>,
}

pub struct LiveBlock {
    pub label: String,
    pub successors: Vec<String>,
    pub live_in: Vec<usize>,
    /// There is at least the one that ends the block.
    pub insts: Vec<LiveInst>,
}

pub struct LiveInst {
    pub text: String,
    pub loc: Loc,
    pub live_after: Vec<usize>,
}

impl Liveness {
    pub fn list(&self, values: &[usize]) -> String {
        let names: Vec<_> = values.iter().map(|&value| self.names[value].as_str()).collect();
        if names.is_empty() { "none".into() } else { names.join(" ") }
    }

    /// For each value, the runs of consecutive `sets` that have it.
    pub fn ranges<'s>(
        &self,
        sets: impl IntoIterator<Item = &'s Vec<usize>>,
    ) -> Vec<Vec<RangeInclusive<usize>>> {
        let mut ranges = vec![Vec::<RangeInclusive<usize>>::new(); self.names.len()];
        for (place, set) in sets.into_iter().enumerate() {
            for &value in set {
                let start =
                    ranges[value].pop_if(|last| last.end() + 1 == place).map_or(place, |last| *last.start());
                ranges[value].push(start..=place);
            }
        }
        ranges
    }
}

impl LiveBlock {
    pub fn live_out(&self) -> &[usize] {
        self.insts.last().map_or(&[], |last| &last.live_after)
    }

    pub fn title(&self) -> String {
        match &self.successors[..] {
            [] => format!("{}:", self.label),
            successors => format!("{}: leads to {}", self.label, successors.join(", ")),
        }
    }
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
    /// Of the first instruction that writes it.
    pub loc: Loc,
    /// The name of its register and the number of that in its class, unless it has found none.
    pub register: Option<(String, u8)>,
    /// It is infinite for a value that only goes to or from the frame.
    pub spill_cost: f32,
}

impl ColouredValue {
    /// Its register, or what it gets instead.
    pub fn place(&self) -> &str {
        match &self.register {
            Some((name, _)) => name,
            None if self.spill_cost.is_finite() => "spilled",
            None => "waits",
        }
    }
}

/// A spill cost or a weight, with enough digits to tell those of rare blocks apart.
pub fn figure(value: f32) -> String {
    let digits = if value < 0.1 { format!("{value:.4}") } else { format!("{value:.2}") };
    if value.is_finite() { digits.trim_end_matches('0').trim_end_matches('.').into() } else { "inf".into() }
}
