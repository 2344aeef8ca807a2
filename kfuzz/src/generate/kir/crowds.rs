//! More of something than a compiler keeps track of, so that it must take its other way.

use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::Generator;

impl Generator {
    /// More values live at once than a processor has registers, of mixed types and often across a call. Now and then there
    /// are more than Lua has locals, or than liveness is worked out for.
    pub fn pressure(&mut self) {
        let types = [(); 3].map(|()| self.any_type());
        let types = &types[..self.random.pick(&[1, 1, 2, 3])];
        let is_crowd = self.body.repeats <= 8 && self.random.chance(12);
        let count = if is_crowd {
            self.random.between(100, 300)
        } else {
            self.random.between(6, 10 + 10 * types.len() as i64)
        };
        let mut live = Vec::new();
        for _ in 0..count {
            let ty = self.random.pick(types);
            let op = self.random.pick(if ty.is_int() { &[Add, Xor, Mul] } else { &[FAdd, FSub, FMul] });
            let (lhs, rhs) = (self.operand(ty), self.operand(ty));
            live.push(self.binary(op, lhs, rhs));
        }
        for _ in 0..if is_crowd { 12 } else { 0 } {
            let cond = self.condition(0);
            self.only_if(cond, Self::assignment);
        }
        if self.random.chance(60) {
            self.call_statement()
        } else {
            self.nested()
        }
        self.random.shuffle(&mut live);
        for ty in Type::ALL {
            let op = if ty.is_int() { Sub } else { FSub };
            let alike: Vec<_> = live.iter().copied().filter(|&value| self.type_of(value) == ty).collect();
            let total = alike.into_iter().reduce(|total, value| self.binary(op, value, total));
            total.into_iter().for_each(|total| self.observe(total));
        }
    }

    /// Loops inside one another, deeper than an analysis takes rounds. Only one of them repeats.
    pub fn deep_nest(&mut self) {
        if !self.random.chance(25) {
            return self.nested();
        }
        let (depth, twice) = (self.random.between(9, 12), self.random.between(0, 8));
        self.pointer_traffic();
        self.nest(depth, twice);
    }

    fn nest(&mut self, depth: i64, twice: i64) {
        if depth == 0 {
            self.pointer_traffic();
            return self.nested();
        }
        let most = if depth == twice { self.max_rounds().min(2) } else { 1 };
        let end = self.masked(i64::MAX);
        let end = self.select(end, Operand::int(most), Operand::int(0));
        self.count(Operand::int(0), end, most, |this, _| this.nest(depth - 1, twice));
    }
}
