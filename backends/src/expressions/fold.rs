//! Chooses the instructions of a block that move into their one reader.
//!
//! Trees grow from the last statement to the first and from the last operand to the first, which is the
//! reverse of the order of evaluation. So whatever has no place yet will run before the instruction that
//! moves now, and that may move only if it can change places with all such that used to follow it.

use index_vec::IndexVec;
use kir::ir::{Block, Function, Operand, Reg};

use super::rules::{Effect, Move, Rules};

/// What is known of an instruction. The terminator has one too.
#[derive(Clone)]
struct Fact {
    /// Its operands' part of [`Folder::sources`].
    operands: std::ops::Range<usize>,
    /// How often its result is read. It counts as twice if it outlives the block, or is one of several.
    reads: u32,
    /// The next instruction that overwrites one of its operands.
    deadline: usize,
    effect: Effect,
}

/// Counts the instructions that are not pure, and those of them that act.
#[derive(Clone, Copy, Default)]
struct Tally {
    impure: u32,
    acting: u32,
}

impl Tally {
    fn with(self, effect: Effect) -> Self {
        Self {
            impure: self.impure + u32::from(effect >= Effect::Reads),
            acting: self.acting + u32::from(effect == Effect::Acts),
        }
    }
}

/// The tree that is being grown.
struct Statement<'a, R> {
    block: &'a Block,
    rules: &'a R,
    root: usize,
    room: usize,
    tally: Tally,
}

/// Serves all the blocks of one function, and keeps its tables from one to the next.
#[derive(Default)]
pub struct Folder {
    /// An instruction of this block that writes the register. It is empty between the walks of a block.
    writers: IndexVec<Reg, Option<u32>>,
    facts: Vec<Fact>,
    /// For each operand, the instruction of this block whose result it reads.
    sources: Vec<Option<u32>>,
    /// The instructions that are not pure, and those that act. The last are dropped once they have a place.
    impure: Vec<usize>,
    acting: Vec<usize>,
    moves: Vec<bool>,
    /// For each instruction, the one at whose place it is worked out.
    roots: Vec<usize>,
}

impl Folder {
    pub fn new(function: &Function) -> Self {
        let mut folder = Self::default();
        folder.turn_to(function);
        folder
    }

    /// Keeps the tables for another function.
    pub fn turn_to(&mut self, function: &Function) {
        self.writers.resize(function.regs.len(), None);
    }

    /// For each instruction, whether it moves. `is_live_out` may also hold for a register that is dead.
    pub fn choose(
        &mut self,
        block: &Block,
        is_live_out: impl Fn(Reg) -> bool,
        rules: &impl Rules,
    ) -> &[bool] {
        let count = block.insts.len();
        self.find_sources(block, rules);
        self.find_deadlines(block, is_live_out);
        self.moves.clear();
        self.moves.resize(count, false);
        self.roots.clear();
        self.roots.extend(0..count);
        for root in (0..=count).rev() {
            if root == count || !self.moves[root] {
                let mut statement =
                    Statement { block, rules, root, room: rules.max_size(), tally: Tally::default() };
                self.place(root, &mut statement, Effect::Acts, Tally::default());
            }
        }
        &self.moves
    }

    /// For each instruction of the last block, the one whose tree it has become part of, or else itself.
    pub fn roots(&self) -> &[usize] {
        &self.roots
    }

    fn find_sources(&mut self, block: &Block, rules: &impl Rules) {
        self.facts.clear();
        self.sources.clear();
        self.impure.clear();
        self.acting.clear();
        for (index, inst) in block.insts.iter().enumerate() {
            inst.kind.for_each_operand(|&operand| self.read(operand));
            let effect = rules.effect(block, index);
            self.add_fact(effect);
            self.impure.extend((effect >= Effect::Reads).then_some(index));
            self.acting.extend((effect == Effect::Acts).then_some(index));
            inst.kind.dsts().iter().for_each(|&dst| self.writers[dst] = Some(index as u32));
        }
        block.terminator.operands().iter().for_each(|&operand| self.read(operand));
        self.add_fact(Effect::Pure);
        self.forget_writers(block);
    }

    fn read(&mut self, operand: Operand) {
        let source = operand.as_reg().and_then(|reg| self.writers[reg]);
        source.into_iter().for_each(|source| self.facts[source as usize].reads += 1);
        self.sources.push(source);
    }

    fn add_fact(&mut self, effect: Effect) {
        let operands = self.facts.last().map_or(0, |last| last.operands.end)..self.sources.len();
        self.facts.push(Fact { operands, reads: 0, deadline: usize::MAX, effect });
    }

    fn find_deadlines(&mut self, block: &Block, is_live_out: impl Fn(Reg) -> bool) {
        for (index, inst) in block.insts.iter().enumerate().rev() {
            let fact = &mut self.facts[index];
            inst.kind.for_each_use(|reg| {
                fact.deadline = fact.deadline.min(self.writers[reg].map_or(usize::MAX, |next| next as usize));
            });
            for &dst in inst.kind.dsts() {
                let is_last_write = self.writers[dst].replace(index as u32).is_none();
                if inst.kind.dsts().len() > 1 || (is_last_write && fact.reads == 1 && is_live_out(dst)) {
                    fact.reads = 2;
                }
            }
        }
        self.forget_writers(block);
    }

    fn forget_writers(&mut self, block: &Block) {
        block.insts.iter().flat_map(|inst| inst.kind.dsts()).for_each(|&dst| self.writers[dst] = None);
    }

    /// Makes an instruction part of `statement`, and then as many of its operands as can be. They may have
    /// no effect above `ceiling`, and `above` counts the instructions that this one is an operand of.
    fn place(&mut self, reader: usize, statement: &mut Statement<impl Rules>, ceiling: Effect, above: Tally) {
        let Fact { operands, effect, .. } = self.facts[reader].clone();
        statement.tally = statement.tally.with(effect);
        let above = above.with(effect);
        for (position, operand) in operands.enumerate().rev() {
            let Some(source) = self.sources[operand].map(|source| source as usize) else { continue };
            let Fact { operands, reads, deadline, effect } = self.facts[source].clone();
            let size = 1 + operands.len();
            if reads == 1
                && statement.root <= deadline
                && size <= statement.room
                && self.keeps_order(source, statement, above)
                && let Some(admitted) =
                    statement.rules.admits(Move { block: statement.block, source, reader, position })
                && effect <= admitted.min(ceiling)
            {
                statement.room -= size;
                (self.moves[source], self.roots[source]) = (true, statement.root);
                self.place(source, statement, admitted.min(ceiling), above);
            }
        }
    }

    fn keeps_order(&mut self, source: usize, statement: &Statement<impl Rules>, above: Tally) -> bool {
        let (conflicting, has_none_beside) = match self.facts[source].effect {
            Effect::Pure => return true,
            Effect::Reads => (&mut self.acting, statement.tally.acting == above.acting),
            Effect::Acts => (&mut self.impure, statement.tally.impure == above.impure),
        };
        while conflicting.pop_if(|last| *last >= statement.root || self.moves[*last]).is_some() {}
        conflicting.last().is_none_or(|&last| last <= source)
            && (has_none_beside || statement.rules.is_ordered())
    }
}
