//! Assignments, branches, and input and output.

use kir::ir::Type::{F64, I32, I64};
use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::Statement::{Effect, Pure};
use super::state::{Generator, Statement};

pub const STATEMENTS: &[(usize, Statement)] = &[
    (8, Pure(Generator::assignment)),
    (6, Pure(Generator::observation)),
    (3, Pure(Generator::rotation)),
    (4, Pure(Generator::conditional)),
    (2, Pure(Generator::diamond)),
    (3, Pure(Generator::tested_twice)),
    (2, Pure(Generator::same_operands_twice)),
    (3, Pure(Generator::counted_loop)),
    (3, Pure(Generator::bottom_tested_loop)),
    (3, Pure(Generator::loop_near_a_limit)),
    (2, Pure(Generator::switch)),
    (2, Pure(Generator::tangle)),
    (2, Pure(Generator::early_exit)),
    (2, Pure(Generator::tested_division)),
    (1, Pure(Generator::pressure)),
    (4, Pure(Generator::call_statement)),
    (2, Effect(Generator::global_traffic)),
    (3, Effect(Generator::variable_in_memory)),
    (1, Effect(Generator::deep_nest)),
    (2, Effect(Generator::array_traffic)),
    (2, Effect(Generator::tested_access)),
    (1, Effect(Generator::array_loop)),
    (3, Effect(Generator::vector_arithmetic)),
    (3, Effect(Generator::pointer_traffic)),
    (2, Effect(Generator::input_or_output)),
];

pub const STATEMENTS_OF_KIR_2: &[(usize, Statement)] = &[
    (6, Effect(Generator::byte_traffic)),
    (4, Effect(Generator::host_traffic)),
    (3, Effect(Generator::tested_bytes)),
    (5, Effect(Generator::growth)),
    (5, Effect(Generator::range_traffic)),
    (3, Pure(Generator::call_by_reference)),
    (1, Pure(Generator::relay_statement)),
    (4, Pure(Generator::travelling_nan)),
    (1, Pure(Generator::pressure)),
];

/// They would break a generated string or comment in some target's language.
const TRAP_REASONS: &[&str] = &["stop", "100%s \"sure\" \\n", "*/ ]] ??/ `${x}` é"];

impl Generator {
    /// Up to `most`, while there is room.
    pub fn statements(&mut self, most: i64) {
        for _ in 0..most {
            if self.body.room <= 0 {
                return;
            }
            self.body.room -= 1;
            match self.random.pick(&self.statement_menu) {
                Effect(_) if self.body.is_pure => self.assignment(),
                Pure(add) | Effect(add) => add(self),
            }
        }
    }

    /// One of [`STATEMENTS_OF_KIR_2`], by their weights alone, in a function that may have effects.
    pub fn statement_of_kir_2(&mut self) {
        let all = STATEMENTS_OF_KIR_2
            .iter()
            .flat_map(|&(weight, statement)| std::iter::repeat_n(statement, weight));
        let (Pure(add) | Effect(add)) = self.random.pick_any(all).expect("there are some");
        add(self);
    }

    /// The inside of a branch or a loop, which has an effect even when there is no room.
    pub fn nested(&mut self) {
        if self.body.room <= 0 || self.random.chance(30) {
            self.assignment();
        }
        let count = self.random.between(1, 3);
        self.statements(count);
    }

    pub fn variable(&mut self, ty: Type) -> Option<Reg> {
        let body = &self.body;
        self.random.pick_any(body.variables.iter().copied().filter(|&reg| body.function.regs[reg].ty == ty))
    }

    /// Gives `value` a way to the output.
    pub fn keep(&mut self, value: Operand) {
        match self.variable(self.type_of(value)) {
            Some(variable) if self.random.chance(35) => self.mov(variable, value),
            _ => self.observe(value),
        }
    }

    pub fn assignment(&mut self) {
        let variable = self.random.pick(&self.body.variables);
        let ty = self.type_of(variable);
        let (op, value) = (self.op_on(ty), self.value(ty, 2));
        if op.result_type(ty) != ty || op.traps_on_zero() || op == CopySign || self.random.chance(35) {
            self.mov(variable, value);
        } else if self.random.chance(70) {
            self.update(variable, op, value);
        } else {
            self.emit(InstKind::Binary { op, dst: variable, lhs: value, rhs: variable.into() });
        }
    }

    fn observation(&mut self) {
        let ty = self.any_type();
        let value = if self.random.chance(20) { self.condition(1) } else { self.value(ty, 3) };
        self.observe(value);
    }

    /// Variables trade places. On a back edge, that is a cycle of parallel copies.
    pub fn rotation(&mut self) {
        let ty = self.any_type();
        let ring: Vec<Reg> = (0..self.random.between(2, 4)).filter_map(|_| self.variable(ty)).collect();
        if let (Some(&first), Some(&last)) = (ring.first(), ring.last()) {
            let saved = self.named("saved", first.into());
            ring.windows(2).for_each(|pair| self.mov(pair[0], pair[1].into()));
            self.mov(last, saved.into());
        }
    }

    pub fn if_else(&mut self, cond: Operand, mut fill: impl FnMut(&mut Self)) {
        let [then, otherwise, join] = ["then", "else", "join"].map(|label| self.new_block(label));
        self.go_on(Terminator::Branch { cond, then, otherwise }, then);
        for next in [otherwise, join] {
            self.scoped(&mut fill);
            self.go_on(Terminator::Jump(join), next);
        }
    }

    fn conditional(&mut self) {
        let cond = self.condition(2);
        if self.random.chance(50) {
            self.only_if(cond, Self::nested)
        } else {
            self.if_else(cond, Self::nested)
        }
    }

    /// Arms so short that they may become a `select`. Both may read what comes just before the branch.
    fn diamond(&mut self) {
        self.maybe_in_loop(|this| {
            let (cond, variable) = (this.condition(1), this.random.pick(&this.body.variables));
            let ty = this.type_of(variable);
            let shared = this.random.chance(40).then(|| this.value(ty, 1));
            this.if_else(cond, |this| {
                let mut value = this.value(ty, u32::from(shared.is_none()));
                if let Some(shared) = shared {
                    value = this.binary(if ty.is_int() { Sub } else { FSub }, shared, value);
                }
                this.mov(variable, value);
            });
            this.observe(variable.into());
        });
    }

    /// A branch whose way may be known from an earlier one, as after `&&` and `||`.
    fn tested_twice(&mut self) {
        let first = self.condition(1);
        let ty = self.any_type();
        let start = self.convert(first, ty);
        let flag = self.named("flag", start);
        self.if_else(first, |this| {
            let next = if this.random.chance(50) {
                this.condition(0)
            } else {
                Operand::int(this.random.between(0, 1))
            };
            let next = this.convert(next, ty);
            this.mov(flag, next);
            if this.random.chance(50) {
                this.statements(1);
            }
        });
        let cond = match (self.random.below(3), ty) {
            (0, _) => first,
            (1, I64 | I32) => flag.into(),
            _ => {
                let test = self.comparison(ty);
                self.binary(test, flag.into(), ty.zero().into())
            }
        };
        self.only_if(cond, Self::nested);
    }

    /// Two tests of the same operands, so that the first may decide the second, or the two may be one.
    fn same_operands_twice(&mut self) {
        let ty = self.any_type();
        let (a, b) = (self.operand(ty), self.operand(ty));
        let [shared, other, join] = ["either", "neither", "join"].map(|label| self.new_block(label));
        for is_last in [false, true] {
            let (test, (a, b)) = (self.comparison(ty), self.random.pick(&[(a, b), (b, a)]));
            let cond = self.binary(test, a, b);
            let next = if is_last { other } else { self.new_block("next") };
            let (then, otherwise) = self.random.pick(&[(shared, next), (next, shared)]);
            self.go_on(Terminator::Branch { cond, then, otherwise }, next);
        }
        for next in [shared, join] {
            self.observe(Operand::int(next.index() as i64));
            self.go_on(Terminator::Jump(join), next);
        }
    }

    /// Dense or sparse, on a value that hits the keys, their neighbours, and their low halves.
    pub fn switch_among(&mut self, targets: &[BlockId]) -> Terminator {
        let ty = self.int_type();
        let (least, far) = (i64::MIN >> (64 - ty.width()), 1 << (ty.width() / 2));
        let first = self.random.pick(&[0, 0, 0, 1, -3, 250, far / 2 - 4, far, !least - 4, least]);
        let gap: i64 = self.random.pick(&[1, 1, 1, 2, 1000, far]);
        let count = self.random.between(1, 12);
        let mut cases = Vec::new();
        for position in 0..count {
            if self.random.chance(85) {
                cases.push((
                    Const::int_of(ty, first.wrapping_add(position * gap)).int(),
                    self.random.pick(targets),
                ));
            }
        }
        self.random.shuffle(&mut cases);
        let mask = self.random.pick(&[3, 7, 15, 15, far + 7, -1]);
        let any = self.operand(ty);
        let mut value = self.binary(And, any, Operand::int(mask));
        let start = first.wrapping_sub(self.random.between(0, 1) * gap);
        for (op, constant, neutral) in [(Mul, gap, 1), (Add, start, 0)] {
            if constant != neutral {
                value = self.binary(op, value, Operand::int(constant));
            }
        }
        Terminator::Switch(Switch { value, cases, default: self.random.pick(targets) })
    }

    fn switch(&mut self) {
        let arms: Vec<BlockId> = (0..self.random.between(2, 5)).map(|_| self.new_block("case")).collect();
        let join = arms[arms.len() - 1];
        let switch = self.switch_among(&arms);
        self.go_on(switch, arms[0]);
        for &next in &arms[1..] {
            self.observe(Operand::int(next.index() as i64));
            self.scoped(|this| this.statements(1));
            let target = if self.random.chance(25) { next } else { join };
            self.go_on(Terminator::Jump(target), next);
        }
    }

    fn early_exit(&mut self) {
        let cond = self.condition(1);
        let slips = self.slips();
        if slips || self.random.chance(25) {
            let rare = self.masked(if slips { 3 } else { -1 });
            let rare = self.binary(Eq, rare, Operand::int(if slips { 2 } else { 0x5eed_5eed }));
            let cond = self.select(cond, rare, Operand::int(0));
            self.end_if(cond, |this| match this.random.chance(50) {
                true => {
                    let ty = this.int_type();
                    Terminator::Exit(this.operand(ty))
                }
                false => Terminator::trap(this.random.pick(TRAP_REASONS)),
            });
        } else if let Some(&target) = self.random.pick_any(&self.body.ways_out) {
            self.leave_if(cond, target);
        } else {
            self.end_if(cond, Self::leave);
        }
    }

    /// A division that only a test keeps from trapping, so it must not be hoisted. If the test slips,
    /// it must trap even though its result may be unused.
    fn tested_division(&mut self) {
        let ty = self.int_type();
        let (dividend, divisor) = (self.operand(ty), self.operand(ty));
        let divisor = self.named("divisor", divisor).into();
        let divide = |this: &mut Self| {
            let op = this.division();
            let result = this.binary(op, dividend, divisor);
            if this.random.chance(85) {
                this.keep(result);
            }
        };
        if self.slips() {
            let op = self.division();
            self.binary(op, dividend, divisor);
        } else if self.random.chance(60) {
            self.maybe_in_loop(|this| this.only_if(divisor, divide));
        } else {
            let most = self.rounds();
            let end = self.select(divisor, Operand::int(most), Operand::int(0));
            self.count(Operand::int(0), end, most, |this, _| divide(this));
        }
    }

    fn input_or_output(&mut self) {
        match self.random.below(3) {
            0 => {
                let byte = self.compute(I64, |dst| InstKind::GetC { dst });
                if self.random.chance(85) {
                    self.keep(byte);
                }
            }
            1 => {
                let ty = self.int_type();
                let value = self.value(ty, 1);
                self.emit(InstKind::PutC { value });
            }
            _ => {
                let value = self.value(F64, 1);
                self.emit(InstKind::PutF { value });
            }
        }
    }
}
