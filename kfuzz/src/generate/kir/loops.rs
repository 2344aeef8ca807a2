//! Loops, whose counters end them.

use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::Generator;
use crate::generate::budget::MAX_REPEATS;
use crate::generate::counters::Counter;

impl Generator {
    pub fn max_rounds(&self) -> i64 {
        (MAX_REPEATS / self.body.repeats).max(1)
    }

    pub fn rounds(&mut self) -> i64 {
        self.random.between(2, 9).min(self.max_rounds())
    }

    pub fn maybe_in_loop(&mut self, fill: impl FnOnce(&mut Self)) {
        if self.random.chance(40) {
            return fill(self);
        }
        let most = self.rounds();
        let end = self.masked(most);
        self.count(Operand::int(0), end, most, |this, _| fill(this));
    }

    fn loop_body(&mut self, done: BlockId) {
        let next_round = self.new_block("again");
        self.body.ways_out.extend([next_round, done]);
        self.nested();
        if self.random.chance(25) {
            self.rotation();
        }
        self.body.ways_out.truncate(self.body.ways_out.len() - 2);
        self.jump_to(next_round);
    }

    pub fn counted_loop(&mut self) {
        let (most, done) = (self.rounds(), self.new_block("out"));
        let ty = self.int_type();
        let (least, middle) = (i64::MIN >> (64 - ty.width()), 1 << (ty.width() / 2 - 1));
        let start = self.random.pick(&[0, 0, 0, 1, -3, middle - 2, !least - most, least]);
        let end = if self.random.chance(50) {
            Const::int_of(ty, start + most).into()
        } else {
            let rounds = self.masked(most);
            let rounds = self.convert(rounds, ty);
            self.binary(Add, rounds, Operand::int(start))
        };
        self.count(Const::int_of(ty, start).into(), end, most, |this, _| this.loop_body(done));
        self.jump_to(done);
    }

    /// Its counter may wrap or be a float, and the value from before the last step is used afterwards,
    /// which a copy placed too early on the back edge would lose.
    pub fn bottom_tested_loop(&mut self) {
        let (most, ty) = (self.rounds(), self.any_type());
        let (start, step, add, test, end) = match ty.is_int() {
            true => {
                let (start, step) =
                    (self.operand(ty), self.random.pick(&[1, 1, -1, 2, 3, 1 << (ty.width() * 5 / 8)]));
                (start, Operand::int(step), Add, Ne, self.binary(Add, start, Operand::int(step * most)))
            }
            false => {
                let large = if ty == Type::F64 { 2147483646.0 } else { 32766.0 };
                let start = self.random.pick(&[0.0, -0.0, 1.0, -2.0, 0.5, large]);
                let step = self.random.pick(&[1.0, 1.0, 2.0, 0.1]);
                let (test, end) = (self.random.pick(&[FLt, FULt, FLe]), start + step * (most - 1) as f64);
                (Const::float_of(ty, start).into(), Operand::float(step), FAdd, test, Operand::float(end))
            }
        };
        let (counter, previous) = (self.named("i", start), self.body.function.add_reg(ty, "previous"));
        let (then, otherwise) = (self.new_block("loop"), self.new_block("out"));
        self.jump_to(then);
        self.repeated(most, |this| {
            this.body.results.push(counter);
            this.loop_body(otherwise);
            this.mov(previous, counter.into());
            this.update(counter, add, step);
            let cond = this.binary(test, counter.into(), end);
            this.go_on(Terminator::Branch { cond, then, otherwise }, otherwise);
        });
        self.observe(previous.into());
    }

    /// Its start, step and bound may be known only to a later compiler, and a callee may take the step.
    pub fn loop_near_a_limit(&mut self) {
        let (most, ty) = (self.rounds(), self.int_type());
        let ty = self.random.pick(&[ty, ty.float()]);
        let tests = self.comparisons(ty);
        let plan = Counter::near_a_limit(&mut self.random, ty, tests, most);
        let adder = self.adders.iter().find(|adder| adder.results == [ty]).cloned();
        let adder = adder.filter(|_| !self.body.is_pure && !self.body.is_leaf);
        let start = self.disguised(plan.start);
        let (counter, then, otherwise) =
            (self.named("i", start), self.new_block("loop"), self.new_block("out"));
        self.jump_to(then);
        self.repeated(most, |this| {
            this.body.results.push(counter);
            if this.random.chance(50) {
                this.loop_body(otherwise)
            } else {
                this.observe(Operand::int(1))
            }
            let (old, step) = (this.named("old", counter.into()), this.disguised(plan.step));
            let sum = adder.and_then(|adder| this.call(&adder, vec![old.into(), step]).pop());
            match sum {
                Some(sum) => this.mov(counter, sum),
                None => this.update(counter, plan.addition(), step),
            }
            let (tested, bound) =
                (if plan.tests_old_value { old } else { counter }.into(), this.disguised(plan.bound));
            let (a, b) = if plan.is_bound_on_left { (bound, tested) } else { (tested, bound) };
            let cond = this.binary(plan.test, a, b);
            this.go_on(Terminator::Branch { cond, then, otherwise }, otherwise);
        });
    }

    /// Blocks that jump to each other at will until their fuel runs out: loops with several entries.
    pub fn tangle(&mut self) {
        let most = self.rounds();
        let fuel = self.small_int(most);
        let fuel = self.named("fuel", fuel);
        let knots: Vec<BlockId> = (0..self.random.between(2, 4)).map(|_| self.new_block("knot")).collect();
        let done = self.new_block("out");
        let any_way = |this: &mut Self| {
            if this.random.chance(25) {
                return this.switch_among(&knots);
            }
            let cond = this.condition(0);
            Terminator::Branch { cond, then: this.random.pick(&knots), otherwise: this.random.pick(&knots) }
        };
        let way_in = any_way(self);
        self.end_block(way_in);
        for &knot in &knots {
            self.body.block = knot;
            self.repeated(most, |this| {
                this.update(fuel, Sub, Operand::int(1));
                if this.random.chance(30) {
                    this.rotation()
                } else {
                    this.assignment()
                }
                this.statements(1);
                let is_spent = this.binary(Le, fuel.into(), Operand::int(0));
                this.leave_if(is_spent, done);
                let way_on = any_way(this);
                this.go_on(way_on, done);
            });
        }
    }
}
