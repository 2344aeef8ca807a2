//! Sparse conditional constant propagation, after Wegman and Zadeck.
//!
//! It assumes that no edge is taken and no value varies until shown otherwise. So it finds constants
//! that depend on themselves round a loop, or on a branch that they decide.

use super::effects::Facts;
use crate::analysis::Lists;
use crate::eval;
use crate::ir::{BlockId, Const, IndexVec};
use crate::ssa::{Function, InstKind, Operand, Substitution, Value};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Constant(Const),
    Varies,
}

impl State {
    fn join(self, other: State) -> State {
        match (self, other) {
            (State::Unseen, only) | (only, State::Unseen) => only,
            _ if self == other => self,
            _ => State::Varies,
        }
    }
}

/// A place in a block that reads a value.
#[derive(Clone, Copy)]
enum Use {
    Inst(u32),
    Terminator,
    Arg { edge: u32, arg: u32 },
}

pub(super) fn run(function: &mut Function, _: &Facts) -> bool {
    let states = Solver::solve(function);
    let mut substitution = Substitution::default();
    for (value, state) in states.iter_enumerated() {
        if let State::Constant(constant) = *state {
            substitution.replace(value, constant.into());
        }
    }
    let mut changed = substitution.apply(function);
    if changed {
        function.retain_params(|param| !substitution.is_replaced(param));
        for block in &mut function.blocks {
            block.insts.retain(|inst| !inst.kind.sole_dst().is_some_and(|dst| substitution.is_replaced(dst)));
        }
    }
    function.blocks.iter_mut().for_each(|block| changed |= block.terminator.fold());
    if changed {
        function.reorder();
    }
    changed
}

struct Solver<'a> {
    function: &'a Function,
    states: IndexVec<Value, State>,
    reached: IndexVec<BlockId, bool>,
    /// Where each block's edges start in `taken`.
    first_edge: IndexVec<BlockId, usize>,
    taken: Vec<bool>,
    new_blocks: Vec<BlockId>,
    changed_values: Vec<Value>,
}

impl<'a> Solver<'a> {
    fn solve(function: &'a Function) -> IndexVec<Value, State> {
        let mut uses = Vec::with_capacity(2 * function.values.len());
        let (mut first_edge, mut edge_count) = (IndexVec::with_capacity(function.blocks.len()), 0);
        for (id, block) in function.blocks.iter_enumerated() {
            let mut note =
                |operand: Operand, place| uses.extend(operand.as_reg().map(|value| (value, (id, place))));
            for (index, inst) in (0..).zip(&block.insts) {
                inst.kind.for_each_operand(|&operand| note(operand, Use::Inst(index)));
            }
            block.terminator.tested().into_iter().for_each(|operand| note(operand, Use::Terminator));
            for (edge, args) in (0..).zip(block.terminator.edges()) {
                (0..).zip(&args.args).for_each(|(arg, &operand)| note(operand, Use::Arg { edge, arg }));
            }
            first_edge.push(edge_count);
            edge_count += block.terminator.edges().len();
        }
        let uses = Lists::group(function.values.len(), &uses);
        let mut solver = Solver {
            function,
            states: function.value_table(State::Unseen),
            reached: function.block_table(false),
            first_edge,
            taken: vec![false; edge_count],
            new_blocks: vec![BlockId::ENTRY],
            changed_values: Vec::new(),
        };
        function.params().iter().for_each(|&param| solver.states[param] = State::Varies);
        loop {
            if let Some(value) = solver.changed_values.pop() {
                uses[value].iter().for_each(|&(block, place)| solver.revisit(block, place));
            } else if let Some(block) = solver.new_blocks.pop() {
                solver.enter(block);
            } else {
                return solver.states;
            }
        }
    }

    fn state(&self, operand: Operand) -> State {
        match operand {
            Operand::Reg(value) => self.states[value],
            Operand::Const(value) => State::Constant(value),
        }
    }

    fn raise(&mut self, value: Value, state: State) {
        let joined = self.states[value].join(state);
        let before = std::mem::replace(&mut self.states[value], joined);
        // The uses of an unseen value are still to be visited, since its definition dominates them.
        if before != joined && before != State::Unseen {
            self.changed_values.push(value);
        }
    }

    fn enter(&mut self, block: BlockId) {
        if !std::mem::replace(&mut self.reached[block], true) {
            self.function.blocks[block].insts.iter().for_each(|inst| self.visit(&inst.kind));
            self.visit_terminator(block);
        }
    }

    fn revisit(&mut self, id: BlockId, place: Use) {
        let block = &self.function.blocks[id];
        match place {
            _ if !self.reached[id] => {}
            Use::Inst(index) => self.visit(&block.insts[index as usize].kind),
            Use::Terminator => self.visit_terminator(id),
            Use::Arg { edge, arg } if self.taken[self.first_edge[id] + edge as usize] => {
                let (edge, arg) = (&block.terminator.edges()[edge as usize], arg as usize);
                self.raise(self.function.blocks[edge.target].params[arg], self.state(edge.args[arg]));
            }
            Use::Arg { .. } => {}
        }
    }

    /// A reached instruction has no unseen operand, since their definitions dominate it.
    fn visit(&mut self, inst: &InstKind) {
        use State::{Constant, Varies};
        let Some(dst) = inst.sole_dst().filter(|&dst| self.states[dst] != Varies) else {
            return inst.dsts().iter().for_each(|&dst| self.raise(dst, Varies));
        };
        let state = match *inst {
            InstKind::Mov { src, .. } => self.state(src),
            InstKind::Unary { op, arg, .. } => match self.state(arg) {
                Constant(arg) => Constant(eval::unary(op, arg)),
                _ => Varies,
            },
            InstKind::Binary { op, lhs, rhs, .. } => match (self.state(lhs), self.state(rhs)) {
                (Constant(lhs), Constant(rhs)) => eval::binary(op, lhs, rhs).map_or(Varies, Constant),
                _ => Varies,
            },
            InstKind::Select(ref select) => match self.state(select.cond) {
                Constant(cond) => self.state(if cond.int() != 0 { select.then } else { select.otherwise }),
                _ => self.state(select.then).join(self.state(select.otherwise)),
            },
            _ => Varies,
        };
        self.raise(dst, state);
    }

    fn visit_terminator(&mut self, id: BlockId) {
        let terminator = &self.function.blocks[id].terminator;
        let only = match terminator.tested().map(|operand| self.state(operand)) {
            Some(State::Constant(value)) => terminator.edge_for(value),
            _ => None,
        };
        for index in only.map_or(0..terminator.edges().len(), |only| only..only + 1) {
            if !std::mem::replace(&mut self.taken[self.first_edge[id] + index], true) {
                let edge = &terminator.edges()[index];
                for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
                    self.raise(param, self.state(arg));
                }
                self.new_blocks.push(edge.target);
            }
        }
    }
}
