//! Finds each node's cheapest tile for each goal, by dynamic programming (Aho and Johnson; Fraser's iburg).
//!
//! That answer, the node's *state*, depends only on its operator, its type and the states of its children.
//! So it is worked out once and looked up after that, which builds a tree automaton on demand (Ertl, Casey
//! and Gregg). Costs are kept relative to the node's cheapest goal, so that few states are distinct.

use index_vec::{IndexVec, define_index_type};
use kir::ir::{Const, Type};
use rustc_hash::FxHashMap;

use super::node::Operator;
use super::tile::{Shape, Tile, Want};
use crate::machine::description::{Goal, MAX_GOALS, Machine};

define_index_type! { pub struct StateId = u32; }

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Choice {
    tile: u16,
    /// Of the tile and all below it.
    cost: u16,
    is_swapped: bool,
}

type Choices = [Option<Choice>; MAX_GOALS];

struct State {
    best: Choices,
    /// One of the constants that have this state. No tile can tell them apart.
    sample: Option<Const>,
}

pub struct Grammar<M: Machine> {
    tiles: Vec<&'static Tile<M>>,
    /// The tiles that start from each goal.
    chains: [Vec<u16>; MAX_GOALS],
    /// All that the tiles ask of constants.
    int_tests: Vec<fn(i64) -> bool>,
    float_tests: Vec<fn(f64) -> bool>,
    states: IndexVec<StateId, State>,
    distinct: FxHashMap<Choices, StateId>,
    /// By the states of the children, side by side. For a constant, by the tests that it passes.
    transitions: FxHashMap<(Operator, Type, u128), StateId>,
}

impl<M: Machine> Grammar<M> {
    /// Of two tiles that cost the same, the first is chosen.
    pub fn new(tiles: impl IntoIterator<Item = &'static Tile<M>>) -> Self {
        let (chains, int_tests, float_tests, states, distinct, transitions) = Default::default();
        let tiles = tiles.into_iter().collect();
        let mut grammar = Self { tiles, chains, int_tests, float_tests, states, distinct, transitions };
        for (index, tile) in (0..).zip(&grammar.tiles) {
            let wants = match &tile.shape {
                Shape::Node(_, wants) => wants,
                Shape::Constant(want) => std::slice::from_ref(want),
                Shape::Chain(from) => {
                    grammar.chains[from.index()].push(index);
                    continue;
                }
            };
            for &want in wants {
                match want {
                    Want::Int(test) => grammar.int_tests.push(test),
                    Want::Float(test) => grammar.float_tests.push(test),
                    Want::As(_) => {}
                }
            }
        }
        assert!(grammar.int_tests.len().max(grammar.float_tests.len()) <= 128, "a test has a bit of the key");
        grammar
    }

    /// The cheapest tile that gives a node as `goal`, and whether it takes the children swapped.
    #[inline]
    pub fn choice(&self, state: StateId, goal: M::Goal) -> Option<(&'static Tile<M>, bool)> {
        let choice = self.states[state].best[goal.index()]?;
        Some((self.tiles[usize::from(choice.tile)], choice.is_swapped))
    }

    pub fn state(&mut self, operator: Operator, ty: Type, children: &[StateId]) -> StateId {
        let key = (operator, ty, children.iter().fold(0, |key, child| key << 32 | u128::from(child.raw())));
        if let Some(&state) = self.transitions.get(&key) {
            return state;
        }
        let mut best = self.search(operator, ty, children, None);
        let least = best.iter().flatten().map(|choice| choice.cost).min().unwrap_or(0);
        best.iter_mut().flatten().for_each(|choice| choice.cost -= least);
        let state =
            *self.distinct.entry(best).or_insert_with(|| self.states.push(State { best, sample: None }));
        self.transitions.insert(key, state);
        state
    }

    /// Its costs stay as they are, since a tile may take a constant for nothing in place of any goal.
    pub fn state_of_constant(&mut self, value: Const) -> StateId {
        let note = |passed: u128, passes: bool| passed << 1 | u128::from(passes);
        let passed = match value.as_float() {
            Some(value) => self.float_tests.iter().map(|test| test(value)).fold(0, note),
            None => self.int_tests.iter().map(|test| test(value.int())).fold(0, note),
        };
        let key = (Operator::Constant, value.ty(), passed);
        if let Some(&state) = self.transitions.get(&key) {
            return state;
        }
        let best = self.search(Operator::Constant, value.ty(), &[], Some(value));
        let state = self.states.push(State { best, sample: Some(value) });
        self.transitions.insert(key, state);
        state
    }

    #[cold]
    fn search(&self, operator: Operator, ty: Type, children: &[StateId], value: Option<Const>) -> Choices {
        let mut best = [None; MAX_GOALS];
        let can_swap = matches!(operator, Operator::Binary(op) if op.is_commutative());
        for (index, tile) in
            (0..).zip(&self.tiles).filter(|(_, tile)| tile.only.is_none_or(|only| only == ty))
        {
            match tile.shape {
                Shape::Node(operators, wants) if operators.contains(&operator) => {
                    for swap in 0..=usize::from(can_swap) {
                        let costs = wants.iter().enumerate().map(|(position, &want)| {
                            let child = &self.states[children[position ^ swap]];
                            cost_of(want, &child.best, child.sample)
                        });
                        if let Some(below) = costs.sum() {
                            self.consider(&mut best, index, below, swap == 1);
                        }
                    }
                }
                Shape::Constant(want) if cost_of(want, &best, value).is_some() => {
                    self.consider(&mut best, index, 0, false)
                }
                Shape::Node(..) | Shape::Constant(_) | Shape::Chain(_) => {}
            }
        }
        best
    }

    /// Takes `tile` if it is the cheapest way to its goal so far, and then tries what follows from it.
    fn consider(&self, best: &mut Choices, tile: u16, below: u16, is_swapped: bool) {
        let &Tile { goal, cost, .. } = self.tiles[usize::from(tile)];
        let cost = below + cost;
        if best[goal.index()].is_none_or(|known| cost < known.cost) {
            best[goal.index()] = Some(Choice { tile, cost, is_swapped });
            self.chains[goal.index()].iter().for_each(|&chain| self.consider(best, chain, cost, false));
        }
    }
}

fn cost_of(want: Want<impl Goal>, best: &Choices, value: Option<Const>) -> Option<u16> {
    match want {
        Want::As(goal) => best[goal.index()].map(|choice| choice.cost),
        Want::Int(test) => test(value?.as_int()?).then_some(0),
        Want::Float(test) => test(value?.as_float()?).then_some(0),
    }
}
