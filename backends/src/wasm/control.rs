//! The structurer's steps as blocks, loops and branches.

use index_vec::{IndexVec, index_vec};
use kir::ir::{BlockId, Const, Terminator, Type};
use wasm_encoder::BlockType;
use wasm_encoder::Instruction::{I32Sub, I64Sub};

use super::spelling::by_width;
use super::writer::{Scratch, Writer};
use crate::structure::{self, Jump, Jumps, Language, Step, Test};

const LANGUAGE: Language = Language {
    jumps: Jumps::Labelled,
    has_break: false,
    has_continue: false,
    has_until: true,
    has_case_bodies: false,
    jumps_after_if: false,
    max_depth: usize::MAX,
};

/// The constructs that are open.
struct Nest {
    /// For each, whether its end has to branch back to its start.
    repeats: Vec<bool>,
    /// The place in `repeats` of the `block` or `loop` that a branch to each block names. Edges that go
    /// forwards are all written before its loop opens, so one place is enough.
    places: IndexVec<BlockId, usize>,
}

impl Nest {
    fn open(&mut self, block: BlockId, repeats: bool) {
        self.places[block] = self.repeats.len();
        self.repeats.push(repeats);
    }

    fn depth(&self, jump: Jump) -> u32 {
        let (Jump::Leave(to) | Jump::Restart(to)) = jump else { unreachable!("every jump names its target") };
        (self.repeats.len() - 1 - self.places[to]) as u32
    }
}

impl Writer<'_> {
    pub fn write_blocks(&mut self) {
        let body = self.body;
        let steps = structure::steps(body.function, &body.cfg, &body.dominators, &body.loops, &LANGUAGE);
        let mut nest = Nest { repeats: Vec::new(), places: index_vec![0; body.blocks.len()] };
        let mut rest = &steps[..];
        while !rest.is_empty() {
            rest = &rest[self.write_steps(rest, &mut nest)..];
        }
        if steps.last() == Some(&Step::End) {
            // A validator does not know that nothing falls out of the last construct.
            self.sink().unreachable();
        }
    }

    /// Writes the first of `steps`, with any that go with it, and gives their number.
    fn write_steps(&mut self, steps: &[Step], nest: &mut Nest) -> usize {
        let body = self.body;
        if let [Step::If(test), Step::Jump(jump), Step::End, ..] = *steps {
            self.test(test);
            self.sink().br_if(nest.depth(jump));
            return 3;
        }
        match steps[0] {
            Step::Code(block) => body.blocks[block].statements.iter().for_each(|&node| self.statement(node)),
            Step::Finish(block) => self.finish(block),
            Step::Jump(jump) => _ = self.sink().br(nest.depth(jump)),
            Step::If(test) => {
                self.test(test);
                self.sink().if_(BlockType::Empty);
                nest.repeats.push(false);
            }
            Step::Else => _ = self.sink().else_(),
            Step::Loop(header) | Step::Repeat(header) => {
                self.sink().loop_(BlockType::Empty);
                self.count_beat();
                nest.open(header, true);
            }
            Step::Until(test) => {
                self.test(Test { is_negated: !test.is_negated, ..test });
                self.sink().br_if(0).end();
                nest.repeats.pop();
            }
            Step::Block(block) => {
                self.sink().block(BlockType::Empty);
                nest.open(block, false);
            }
            Step::End if nest.repeats.pop() == Some(true) => _ = self.sink().br(0).end(),
            Step::End => _ = self.sink().end(),
            Step::Switch(block) => return self.switch(block, &steps[1..], nest) + 1,
            Step::Case(_) | Step::Default | Step::Label(_) | Step::Flat | Step::Set(..) | Step::IfFlag(_) => {
                unreachable!("a switch takes its cases along, and nothing lies too deep")
            }
        }
        1
    }

    /// Comes at the start of whatever can repeat.
    pub fn count_beat(&mut self) {
        let heartbeat = self.plan.heartbeat.as_ref().filter(|_| !self.unit.is_runtime());
        let Some(left) = heartbeat.map(|heartbeat| heartbeat.beats_left) else { return };
        self.sink().global_get(left).i32_const(1).i32_sub().global_set(left);
        self.sink().global_get(left).i32_eqz().if_(BlockType::Empty);
        self.call_routine("beat").end();
    }

    fn test(&mut self, test: Test) {
        self.locate(self.body.function.blocks[test.block].terminator_loc);
        self.condition(self.body.blocks[test.block].operands[0]);
        if test.is_negated {
            self.sink().i32_eqz();
        }
    }

    /// Gives the number of steps up to and with the switch's `End`.
    fn switch(&mut self, block: BlockId, steps: &[Step], nest: &Nest) -> usize {
        let (mut cases, mut rest) = (Vec::new(), steps);
        while let [Step::Case(keys), Step::Jump(jump), later @ ..] = rest {
            cases.extend(keys.iter().map(|&key| (key, nest.depth(*jump))));
            rest = later;
        }
        let [Step::Default, Step::Jump(jump), Step::End, ..] = *rest else {
            unreachable!("each case is a jump")
        };
        let (default, keys) = (nest.depth(jump), cases.iter().map(|&(key, _)| key));
        let (first, last) = (keys.clone().min().unwrap_or(0), keys.max().unwrap_or(0));
        let mut table = vec![default; last.abs_diff(first) as usize + 1];
        cases.iter().for_each(|&(key, depth)| table[key.abs_diff(first) as usize] = depth);
        let value = self.body.blocks[block].operands[0];
        let ty = self.type_of(value);
        self.locate(self.body.function.blocks[block].terminator_loc);
        self.value(value);
        if first != 0 {
            self.constant(Const::int_of(ty, first));
            self.put(by_width(ty, I64Sub, I32Sub));
        }
        if ty == Type::I64 {
            // `br_table` sees only 32 bits of the key.
            let key = self.scratch(Scratch::Operand(0, ty));
            self.sink().local_tee(key).i64_const(table.len() as i64).i64_ge_u().br_if(default);
            self.sink().local_get(key).i32_wrap_i64();
        }
        self.sink().br_table(table, default);
        steps.len() - rest.len() + 3
    }

    fn finish(&mut self, block: BlockId) {
        let (operands, block) = (&self.body.blocks[block].operands, &self.body.function.blocks[block]);
        self.locate(block.terminator_loc);
        match &block.terminator {
            Terminator::Return(_) => {
                self.values(operands);
                self.drop_frame();
                self.sink().return_();
            }
            Terminator::Exit(_) => {
                self.low_half(operands[0]);
                self.call_routine("exit").unreachable();
            }
            Terminator::Trap(trap) => {
                let (routine, line) = self.unit.report(&trap.reason);
                let address = self.plan.line(&line);
                self.sink().i32_const(address as i32).i32_const(line.len() as i32);
                self.call_routine(routine).unreachable();
            }
            Terminator::TailCall(_) => unreachable!("the legaliser removes tail calls"),
            Terminator::Jump(_) | Terminator::Branch { .. } | Terminator::Switch(_) => {
                unreachable!("the structurer takes the terminators that have successors")
            }
        }
    }
}
