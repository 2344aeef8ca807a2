//! Chooses which values share a register, so that few edges need a copy.
//!
//! A parameter and its argument share one if they are never live at once. The points of the function
//! are numbered, a value's life is a set of spans of them, and classes of values are merged, the
//! smaller into the larger, starting with the edges in the deepest loops.
//!
//! The work has a budget in proportion to the function. Past it, lives are overestimated and merges
//! are refused, which only costs copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Edge, Function, Operand, Terminator, Value};
use crate::analysis::{Cfg, Lists};
use crate::ir::{BlockId, IndexVec};

const STEPS_PER_POINT: usize = 16;
const STEPS_IN_ANY_FUNCTION: usize = 1 << 16;
/// A search or a merge this short is made even when the budget is spent.
const FREE_STEPS: usize = 32;

/// A block's parameters are defined at its first point. Each instruction then reads at one point and
/// writes at the next, and the terminator reads at the last.
type Point = u32;

/// Disjoint half-open spans, as start and end.
type Life = BTreeMap<Point, Point>;

pub(super) struct Classes {
    /// A union-find forest.
    leader: IndexVec<Value, Value>,
    /// For a leader that some edge concerns, the life of its class. Otherwise empty.
    lives: IndexVec<Value, Life>,
    /// The first point of each block, and one past the last.
    starts: IndexVec<BlockId, Point>,
}

impl Classes {
    pub(super) fn of(function: &Function) -> Self {
        let (leader, lives, starts) = (function.values.indices().collect(), IndexVec::new(), IndexVec::new());
        let mut classes = Self { leader, lives, starts };
        let mut edges: Vec<_> = function.edges().filter(|(_, edge)| !edge.args.is_empty()).collect();
        if edges.is_empty() {
            return classes;
        }
        let flow = function.flow();
        let loops = function.has_cycle().then(|| flow.loops());
        edges.sort_by_key(|&(from, edge)| {
            let depth = loops.map_or(0, |loops| loops.depth(from).min(loops.depth(edge.target)));
            // A copy on the edge of a branch costs a jump as well.
            Reverse((
                depth,
                edge.target <= from,
                !matches!(function.blocks[from].terminator, Terminator::Jump(_)),
            ))
        });

        let mut search = Search::new(function, &flow.cfg);
        classes.lives = function.value_table(Life::new());
        for (_, edge) in edges {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                let param = classes.measured(param, &mut search);
                if let Operand::Reg(arg) = arg {
                    let arg = classes.measured(arg, &mut search);
                    classes.try_merge(param, arg, &mut search.steps_left);
                }
            }
        }
        classes.starts = search.starts;
        classes
    }

    /// The value that stands for the class of `value`.
    pub(super) fn leader(&self, mut value: Value) -> Value {
        // Merging the smaller into the larger keeps this path short.
        while self.leader[value] != value {
            value = self.leader[value];
        }
        value
    }

    /// Whether taking `edge` needs what the register of `param`, a parameter of any block, holds.
    pub(super) fn is_needed_on(&self, param: Value, edge: &Edge, target_params: &[Value]) -> bool {
        let class = self.leader(param);
        let start = self.starts[edge.target];
        edge.args.iter().filter_map(|arg| arg.as_reg()).any(|arg| self.leader(arg) == class)
            || overlaps(&self.lives[class], start, start + 1)
                && target_params.iter().all(|&other| self.leader(other) != class)
    }

    /// The leader of `value`, once its life is known.
    fn measured(&mut self, value: Value, search: &mut Search) -> Value {
        let leader = self.leader(value);
        if self.lives[leader].is_empty() {
            self.lives[leader] = search.life_of(value);
        }
        leader
    }

    fn try_merge(&mut self, a: Value, b: Value, steps_left: &mut usize) {
        let (small, large) = if self.lives[a].len() < self.lives[b].len() { (a, b) } else { (b, a) };
        let steps = self.lives[small].len();
        if a == b || steps > *steps_left + FREE_STEPS {
            return;
        }
        *steps_left = steps_left.saturating_sub(steps);
        if !self.lives[small].iter().any(|(&start, &end)| overlaps(&self.lives[large], start, end)) {
            let spans = std::mem::take(&mut self.lives[small]);
            self.lives[large].extend(spans);
            self.leader[small] = large;
        }
    }
}

fn overlaps(life: &Life, start: Point, end: Point) -> bool {
    life.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start)
}

/// Finds the life of a value by walking backwards from its uses to its definition.
struct Search<'a> {
    cfg: &'a Cfg,
    starts: IndexVec<BlockId, Point>,
    definitions: IndexVec<Value, (BlockId, Point)>,
    uses: Lists<Value, (BlockId, Point)>,
    /// The last value found to be live into each block.
    entered: IndexVec<BlockId, Option<Value>>,
    steps_left: usize,
    /// Blocks where the value in hand is live, each up to a point.
    reaches: Vec<(BlockId, Point)>,
}

impl<'a> Search<'a> {
    fn new(function: &Function, cfg: &'a Cfg) -> Self {
        let mut definitions = function.value_table((BlockId::ENTRY, 0));
        let mut uses = Vec::with_capacity(2 * function.values.len());
        let (mut starts, mut point) = (IndexVec::with_capacity(function.blocks.len() + 1), 0);
        for (id, block) in function.blocks.iter_enumerated() {
            starts.push(point);
            block.params.iter().for_each(|&param| definitions[param] = (id, point));
            for inst in &block.insts {
                inst.kind.for_each_use(|value| uses.push((value, (id, point + 1))));
                point += 2;
                inst.kind.dsts().iter().for_each(|&value| definitions[value] = (id, point));
            }
            block.terminator.for_each_use(|value| uses.push((value, (id, point + 1))));
            point += 2;
        }
        starts.push(point);
        Self {
            cfg,
            starts,
            definitions,
            uses: Lists::group(function.values.len(), &uses),
            entered: function.block_table(None),
            steps_left: STEPS_IN_ANY_FUNCTION + STEPS_PER_POINT * point as usize,
            reaches: Vec::new(),
        }
    }

    fn life_of(&mut self, value: Value) -> Life {
        let (home, defined) = self.definitions[value];
        self.reaches.clear();
        self.reaches.push((home, defined + 1));
        self.reaches.extend(self.uses[value].iter().map(|&(block, point)| (block, point + 1)));
        let (limit, mut next) = (self.reaches.len() + self.steps_left + FREE_STEPS, 0);
        while let Some(&(block, _)) = self.reaches.get(next) {
            next += 1;
            if block != home && self.entered[block].replace(value) != Some(value) {
                if self.reaches.len() + self.cfg.preds(block).len() > limit {
                    // A definition dominates all of its life, and so comes before it.
                    self.steps_left = 0;
                    return Life::from([(defined, Point::MAX)]);
                }
                self.reaches.extend(self.cfg.preds(block).iter().map(|&pred| (pred, self.starts[pred + 1])));
            }
        }
        self.steps_left = self.steps_left.saturating_sub(self.reaches.len());

        self.reaches.sort_unstable_by_key(|&(_, end)| end);
        let mut life = Life::new();
        for &(block, end) in &self.reaches {
            let start = if block == home { defined } else { self.starts[block] };
            match life.last_entry() {
                Some(mut last) if *last.get() >= start => *last.get_mut() = end,
                _ => drop(life.insert(start, end)),
            }
        }
        life
    }
}
