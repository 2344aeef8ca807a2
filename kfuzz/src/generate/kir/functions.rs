//! Functions, recursion, and the entry point that tries them all.

use kir::ir::Type::I64;
use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::Statement::{Effect, Pure};
use super::state::{Body, Generator, Parameter, Role, Routine};
use super::statements::STATEMENTS;
use crate::generate::budget::rounds_for;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Recursion {
    /// A `tailcall`, or a `call` whose results are returned.
    Tail,
    /// One call, whose results are worked on.
    Linear,
    /// Two calls.
    Tree,
    /// A jump to the first block, which unlike a tail call leaves the registers as they are.
    Restart,
}

impl Generator {
    pub fn add_functions(&mut self) {
        if self.random.chance(15) {
            let ty = self.any_type();
            self.add_bulky_adder(ty);
        }
        if self.in_kir_2(45) {
            self.add_relay();
        }
        let mut room = self.random.pick(&[20, 20, 40, 40, 60, 120]);
        while room > 0 {
            let before = self.module.functions.len();
            let size = self.random.pick(&[3, 10, 25, 50, 90]).min(room);
            if self.random.chance(35) {
                self.add_recursion(size)
            } else {
                self.add_function(size, None)
            }
            if self.in_kir_2(30) {
                let model = self.callable.last().filter(|model| model.depth.is_none()).cloned();
                model.into_iter().for_each(|model| self.add_function(size.min(10), Some(model)));
                self.add_family();
            }
            room -= self.module.functions.iter().skip(before).map(Function::size).sum::<usize>() as i64;
        }
        if !self.storage.vectors.is_empty() {
            self.add_study(Self::vector_arithmetic);
        }
        if !self.families.is_empty() {
            self.add_study(Self::call_by_reference);
        }
        if self.random.chance(25) {
            self.add_study(Self::loop_near_a_limit);
        }
        if self.random.chance(if self.is_kir_2 { 20 } else { 40 }) {
            let (Pure(statement) | Effect(statement)) = self.random.pick(STATEMENTS).1;
            self.add_study(statement);
        }
        if self.is_kir_2 {
            self.add_study(|this| (0..this.random.between(1, 2)).for_each(|_| this.statement_of_kir_2()));
        }
        self.add_entry();
    }

    /// A function of one kind of statement. Programs are small and there are many kinds, so in an even
    /// mix each would be rare.
    fn add_study(&mut self, statement: fn(&mut Self)) {
        let routine = Routine { is_pure: false, ..self.routine(None) };
        self.begin(&routine, 0);
        (0..self.random.between(2, 3)).for_each(|_| statement(self));
        self.observe_variables();
        let terminator = self.leave();
        self.finish(terminator);
        self.callable.push(Routine { steps: self.body.steps, ..routine });
    }

    fn parameters(&mut self) -> Vec<Parameter> {
        let count = match self.random.below(100) {
            0 => self.random.between(40, 70),
            1..12 => self.random.between(7, 22),
            _ => self.random.between(1, 4),
        };
        let mut params: Vec<_> = (0..count).map(|_| Parameter::variable(self.any_type())).collect();
        for _ in 0..self.random.pick(&[0, 0, 0, 1, 1, 2, 3]) {
            let ty = self.any_type();
            let role = match self.random.below(3) {
                0 => Role::Unused,
                1 if ty.is_int() => Role::Masked(self.random.pick(&[1, 7, 255, 0xff_ffff])),
                _ => Role::Fixed(self.random.constant(ty)),
            };
            params.insert(self.random.below(params.len() + 1), Parameter { ty, role });
        }
        if let Some(family) = self.random.pick_any(0..self.families.len()).filter(|_| self.random.chance(50))
        {
            let callback = Parameter { ty: Type::Func, role: Role::Callback(family) };
            params.insert(self.random.below(params.len() + 1), callback);
        }
        params
    }

    /// Plans the next function.
    fn routine(&mut self, depth: Option<i64>) -> Routine {
        let counters = depth.map(|_| [self.int_type(), I64].map(Parameter::variable));
        let params = counters.into_iter().flatten().chain(self.parameters()).collect();
        let is_pure = self.random.chance(40);
        let count = match self.in_kir_2(30) {
            true => self.random.pick(&[2, 2, 2, 2, 2, 3, 3, 3, 4, 5, 9, 24]),
            false => usize::from(is_pure || self.random.chance(80)),
        };
        // Only a function with the same results can be tail-called.
        let results = match self.callable.last().map(|last| last.results.clone()) {
            Some(results) if !results.is_empty() && self.in_kir_2(35) => results,
            _ => (0..count).map(|_| self.any_type()).collect(),
        };
        Routine { id: self.module.functions.next_idx(), params, results, depth, is_pure, steps: 0 }
    }

    fn begin(&mut self, routine: &Routine, size: i64) {
        self.body = Body::new(&format!("f{}", routine.id.index()), routine);
        self.body.room = size;
        for _ in 0..self.random.between(0, 1 + size / 15) {
            let ty = self.any_type();
            let variable = self.body.function.add_reg(ty, "v");
            // The others start at zero, also after a tail call and in an inlined body that runs again.
            if self.random.chance(65) {
                let initial = self.value(ty, 1);
                self.mov(variable, initial);
            }
            self.body.variables.push(variable);
        }
        if size >= 25 && self.random.chance(5) {
            self.many_constants();
        }
    }

    pub fn finish(&mut self, terminator: Terminator) -> FuncId {
        self.end_block(terminator);
        self.module.functions.push(self.body.function.clone())
    }

    /// It is called as `model` is, if there is one.
    fn add_function(&mut self, size: i64, model: Option<Routine>) {
        let id = self.module.functions.next_idx();
        let routine = Routine { id, ..model.unwrap_or_else(|| self.routine(None)) };
        self.begin(&routine, size);
        self.body.is_leaf = self.random.chance(30);
        let terminator = if size < 10 && (1..=3).contains(&routine.results.len()) {
            Terminator::ret(routine.results.iter().map(|&ty| self.value(ty, 3)))
        } else {
            self.statements(size);
            self.observe_variables();
            self.leave()
        };
        self.finish(terminator);
        // Some targets refuse an export with a great many parameters.
        let suits_c =
            routine.params.len() < 30 && routine.results.len() < 2 && self.body.callbacks.is_empty();
        if suits_c && self.random.chance(5) {
            self.module.functions[id].export = Some(Export::C(format!("exported{}", id.index()).into()));
        }
        self.callable.push(Routine { steps: self.body.steps, ..routine });
    }

    /// One function that calls itself, or two that call each other.
    fn add_recursion(&mut self, size: i64) {
        use Recursion::*;
        let kind = self.random.pick(&[Tail, Tail, Tail, Linear, Linear, Tree, Tree, Restart]);
        let (depth, calls) = if kind == Tree { (3, 15) } else { (7, 8) };
        let first = self.routine(Some(depth));
        let mut group = vec![first.clone()];
        if kind != Restart && self.random.chance(if kind == Tail && self.is_kir_2 { 60 } else { 25 }) {
            group.push(Routine {
                id: first.id + 1,
                params: self.routine(Some(depth)).params,
                ..first.clone()
            });
        }
        let mut steps = 0;
        for (own, callee) in group.iter().zip(group.iter().rev()) {
            self.begin(own, size / group.len() as i64);
            self.body.repeats = calls;
            self.body.steps *= calls;
            let terminator = self.recursive_body(kind, callee);
            self.finish(terminator);
            steps += self.body.steps;
        }
        self.callable.push(Routine { steps, ..first });
    }

    fn recursive_arguments(&mut self, callee: &Routine, descent: i64) -> Vec<Operand> {
        let depth = self.binary(Sub, Reg::new(0).into(), Operand::int(descent));
        // Widening must keep the sign of a depth that has gone below zero.
        let depth = match (self.type_of(depth), callee.params[0].ty) {
            (Type::I32, I64) => self.unary(kir::ops::UnaryOp::SExt, depth),
            (_, ty) => self.convert(depth, ty),
        };
        let mut args = vec![depth, self.body.sum.into()];
        args.extend(self.permuted_arguments(&callee.params[2..]));
        if callee.id == self.module.functions.next_idx() {
            for (own, param) in self.body.function.params().zip(&callee.params) {
                if param.role != Role::Variable && self.random.chance(60) {
                    args[own.index()] = own.into();
                }
            }
        }
        args
    }

    fn recursive_body(&mut self, kind: Recursion, callee: &Routine) -> Terminator {
        let depth = Reg::new(0);
        let is_base = self.binary(Le, depth.into(), Operand::int(0));
        self.end_if(is_base, |this| {
            this.observe_variables();
            this.leave()
        });
        self.statements(self.body.room);
        if kind == Recursion::Restart {
            self.update(depth, Sub, Operand::int(1));
            return Terminator::Jump(BlockId::ENTRY);
        }
        let args = self.recursive_arguments(callee, 1);
        if kind == Recursion::Tail && self.in_kir_2(70) {
            return self.tail_call(callee, args);
        }
        let mut results = self.call(callee, args);
        let others: Vec<_> = match kind {
            Recursion::Tree => {
                let args = self.recursive_arguments(callee, 2);
                self.call(callee, args)
            }
            Recursion::Linear => callee.results.iter().take(2).map(|&ty| self.value(ty, 1)).collect(),
            _ => return self.almost_tail_call(results),
        };
        if results.is_empty() {
            return self.return_sum();
        }
        for (result, other) in results.iter_mut().zip(others) {
            let op = self.random.pick(if self.type_of(other).is_int() {
                &[Add, Mul, Sub]
            } else {
                &[FAdd, FMul, FSub]
            });
            *result = self.binary(op, other, *result);
        }
        Terminator::ret(results)
    }

    /// Returns the results of the call just made. An optimiser may be left with a tail call that was none,
    /// or take for one what gives them back in another order.
    fn almost_tail_call(&mut self, mut results: Vec<Operand>) -> Terminator {
        match results[..] {
            [first, .., last] if self.type_of(first) == self.type_of(last) && self.random.chance(50) => {
                let end = results.len() - 1;
                results.swap(0, end);
            }
            [first, ..] if self.random.chance(25) => {
                let (op, one) = if self.type_of(first).is_int() {
                    (Mul, Operand::int(1))
                } else {
                    (FMul, Operand::float(1.0))
                };
                results[0] = self.binary(op, first, one);
            }
            _ => {}
        }
        Terminator::ret(results)
    }

    /// Calls each function on many arguments, and prints what it gives.
    fn add_entry(&mut self) {
        self.body = Body::new("main", &Routine::entry());
        let first_round = self.compute(I64, |dst| InstKind::GetC { dst });
        let first_round = self.binary(And, first_round, Operand::int(3));
        for callee in self.callable.clone() {
            let rounds = rounds_for(callee.steps);
            let end = self.binary(Add, first_round, Operand::int(rounds));
            self.count(first_round, end, rounds, |this, round| {
                this.body.variables.clear();
                for param in callee.params.iter().rev().filter(|param| param.ty != Type::Func).take(5) {
                    let entry = this.table_entry(param.ty, round);
                    this.body.variables.extend(entry.as_reg());
                }
                let args = this.arguments(&callee);
                this.call(&callee, args).into_iter().for_each(|result| this.show(result));
            });
        }
        self.observe_memory();
        let terminator = self.return_sum();
        self.module.entry = Some(self.finish(terminator));
    }
}
