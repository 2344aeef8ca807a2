//! Functions, calls, recursion, and the way from a value to the output.

use kir::ir::Type::{F64, I64};
use kir::ir::*;
use kir::ops::BinaryOp::*;
use kir::ops::UnaryOp;

use super::statements::STATEMENTS;
use super::statements::Statement::{Effect, Pure};
use super::{Body, Generator, Param, Role, Signature};
use crate::generate::{STEPS_PER_CALL, rounds_for};

// The functions of the prelude.
const DIGEST: FuncId = FuncId::from_raw_unchecked(0);
const SHOW: FuncId = FuncId::from_raw_unchecked(1);
const ROUNDED: FuncId = FuncId::from_raw_unchecked(2);
pub const PRELUDE_FUNCTIONS: usize = 3;
const DIGEST_STEPS: i64 = 20;

pub fn prelude() -> Module {
    kir::parse(include_str!("prelude.kir")).expect("the prelude is valid").into_module()
}

impl Signature {
    pub const ENTRY: Self =
        Self { id: DIGEST, params: Vec::new(), result: None, depth: None, is_pure: false, steps: 0 };
}

impl Param {
    pub const fn variable(ty: Type) -> Self {
        Self { ty, role: Role::Variable }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Recursion {
    Tail,
    /// One call, whose result is worked on.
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
        let mut room = self.random.pick(&[20, 20, 40, 40, 60, 120]);
        while room > 0 {
            let before = self.module.functions.len();
            let size = self.random.pick(&[3, 10, 25, 50, 90]).min(room);
            if self.random.chance(35) {
                self.add_recursion(size)
            } else {
                self.add_function(size)
            }
            room -= self.module.functions.iter().skip(before).map(Function::size).sum::<usize>() as i64;
        }
        if !self.vectors.is_empty() {
            self.add_study(Self::vector_arithmetic);
        }
        if self.random.chance(30) {
            self.add_study(Self::loop_near_a_limit);
        }
        if self.random.chance(40) {
            let (Pure(statement) | Effect(statement)) = self.random.pick(STATEMENTS).1;
            self.add_study(statement);
        }
        self.add_entry();
    }

    /// A function of one kind of statement. Programs are small and there are many kinds, so in an even
    /// mix each would be rare.
    fn add_study(&mut self, statement: fn(&mut Self)) {
        let signature = Signature { is_pure: false, ..self.signature(self.module.functions.len(), None) };
        self.begin(&signature, 0);
        (0..self.random.between(2, 4)).for_each(|_| statement(self));
        self.observe_variables();
        let terminator = self.return_sum();
        self.finish(terminator);
        self.callable.push(Signature { steps: self.body.steps, ..signature });
    }

    fn signature(&mut self, id: usize, depth: Option<i64>) -> Signature {
        let count = match self.random.below(100) {
            0 => self.random.between(40, 70),
            1..12 => self.random.between(7, 22),
            _ => self.random.between(1, 4),
        };
        let mut params = if depth.is_some() { vec![Param::variable(I64); 2] } else { Vec::new() };
        let mut own: Vec<_> = (0..count).map(|_| Param::variable(self.any_type())).collect();
        for _ in 0..self.random.pick(&[0, 0, 0, 1, 1, 2, 3]) {
            let ty = self.any_type();
            let role = match self.random.below(3) {
                0 => Role::Unused,
                1 if ty == I64 => Role::Narrow(self.random.pick(&[1, 7, 255, 0xff_ffff])),
                _ => Role::Fixed(self.random.constant(ty)),
            };
            own.insert(self.random.below(own.len() + 1), Param { ty, role });
        }
        params.extend(own);
        let is_pure = self.random.chance(40);
        let result = (is_pure || self.random.chance(80)).then(|| self.any_type());
        Signature { id: FuncId::new(id), params, result, depth, is_pure, steps: 0 }
    }

    fn begin(&mut self, signature: &Signature, size: i64) {
        self.body = Body::new(&format!("f{}", signature.id.index()), signature);
        self.body.room = size;
        for _ in 0..self.random.between(0, 1 + size / 15) {
            let ty = self.any_type();
            let variable = self.body.function.add_reg(ty, "v");
            // The others start at zero, also after a tail call and in an inlined body that runs again.
            if self.random.chance(65) {
                let initial = self.value(ty, 1);
                self.copy(variable, initial);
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

    fn add_function(&mut self, size: i64) {
        let signature = self.signature(self.module.functions.len(), None);
        self.begin(&signature, size);
        self.body.is_leaf = self.random.chance(30);
        let terminator = match signature.result {
            Some(ty) if size < 10 => Terminator::ret(Some(self.value(ty, 3))),
            _ => {
                self.statements(size);
                self.observe_variables();
                self.return_sum()
            }
        };
        let id = self.finish(terminator);
        // Some targets refuse an export with a great many parameters.
        if signature.params.len() < 30 && self.random.chance(5) {
            self.module.functions[id].export = Some(format!("exported{}", id.index()).into());
        }
        self.callable.push(Signature { steps: self.body.steps, ..signature });
    }

    /// One function that calls itself, or two that call each other.
    fn add_recursion(&mut self, size: i64) {
        use Recursion::*;
        let kind = self.random.pick(&[Tail, Tail, Tail, Linear, Linear, Tree, Tree, Restart]);
        let (depth, calls) = if kind == Tree { (3, 15) } else { (7, 8) };
        let first = self.signature(self.module.functions.len(), Some(depth));
        let mut group = vec![first.clone()];
        if kind != Restart && self.random.chance(25) {
            let partner = self.signature(first.id.index() + 1, Some(depth));
            group.push(Signature { id: partner.id, params: partner.params, ..first.clone() });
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
        self.callable.push(Signature { steps, ..first });
    }

    fn recursive_body(&mut self, kind: Recursion, callee: &Signature) -> Terminator {
        let depth = Reg::new(0);
        let is_base = self.binary(Le, depth.into(), Operand::int(0));
        self.end_if(is_base, |this| {
            this.observe_variables();
            this.return_sum()
        });
        self.statements(self.body.room);
        if kind == Recursion::Restart {
            self.update(depth, Sub, Operand::int(1));
            return Terminator::Jump(BlockId::ENTRY);
        }
        let recurse = |this: &mut Self, by: i64| {
            let mut args = vec![this.binary(Sub, depth.into(), Operand::int(by)), this.body.sum.into()];
            args.extend(this.permuted_arguments(&callee.params[2..]));
            if callee.id == this.module.functions.next_idx() {
                for (own, param) in this.body.function.params().zip(&callee.params) {
                    if param.role != Role::Variable && this.random.chance(60) {
                        args[own.index()] = own.into();
                    }
                }
            }
            this.call(callee, args)
        };
        let first = recurse(self, 1);
        let second = match kind {
            Recursion::Tree => recurse(self, 2),
            Recursion::Linear => callee.result.map(|ty| self.value(ty, 1)),
            // An optimiser drops the product, and is left with a tail call that was none.
            Recursion::Tail if let Some(first) = first.filter(|_| self.random.chance(25)) => {
                let (op, one) = if self.type_of(first) == I64 {
                    (Mul, Operand::int(1))
                } else {
                    (FMul, Operand::float(1.0))
                };
                return Terminator::ret(Some(self.binary(op, first, one)));
            }
            Recursion::Tail | Recursion::Restart => return Terminator::ret(first),
        };
        let (Some(first), Some(second)) = (first, second) else { return self.return_sum() };
        let op =
            self.random.pick(if callee.result == Some(I64) { &[Add, Mul, Sub] } else { &[FAdd, FMul, FSub] });
        Terminator::ret(Some(self.binary(op, second, first)))
    }

    /// Mostly the caller's own variables, each once, in another order.
    fn permuted_arguments(&mut self, params: &[Param]) -> Vec<Operand> {
        let mut unused = self.body.variables.clone();
        self.random.shuffle(&mut unused);
        let argument = |&Param { ty, role }: &Param| match (
            role,
            unused.iter().position(|&reg| self.type_of(reg) == ty),
        ) {
            (Role::Fixed(value), _) if self.random.chance(95) => value.into(),
            (Role::Narrow(mask), _) => self.masked(mask),
            (Role::Unused, _) if self.random.chance(50) => self.random.constant(ty).into(),
            (_, Some(position)) if self.random.chance(80) => unused.remove(position).into(),
            _ => self.value(ty, 1),
        };
        params.iter().map(argument).collect()
    }

    /// Calls each function on many arguments, and prints what it gives.
    fn add_entry(&mut self) {
        self.body = Body::new("main", &Signature::ENTRY);
        let first_round = self.compute(I64, |dst| InstKind::GetC { dst });
        let first_round = self.binary(And, first_round, Operand::int(3));
        for callee in self.callable.clone() {
            let rounds = rounds_for(callee.steps);
            let end = self.binary(Add, first_round, Operand::int(rounds));
            self.count(first_round, end, rounds, |this, round| {
                this.body.variables.clear();
                for param in callee.params.iter().rev().take(5) {
                    let entry = this.table_entry(param.ty, round);
                    this.body.variables.extend(entry.as_reg());
                }
                let args = this.arguments(&callee);
                if let Some(result) = this.call(&callee, args) {
                    let digest = this.digest(result);
                    this.show(digest);
                }
            });
        }
        self.observe_memory();
        let terminator = self.return_sum();
        self.module.entry = Some(self.finish(terminator));
    }

    fn arguments(&mut self, callee: &Signature) -> Vec<Operand> {
        let Some(depth) = callee.depth else { return self.permuted_arguments(&callee.params) };
        let depth = if self.random.chance(50) { self.masked(depth) } else { Operand::int(depth) };
        [vec![depth, Operand::int(1)], self.permuted_arguments(&callee.params[2..])].concat()
    }

    pub fn call(&mut self, callee: &Signature, args: Vec<Operand>) -> Option<Operand> {
        self.body.steps += self.body.repeats * callee.steps;
        let dst = callee.result.map(|ty| self.body.function.add_reg(ty, ""));
        self.emit(InstKind::call(Callee::Func(callee.id), dst, args));
        dst.map(Operand::Reg)
    }

    fn affordable_callee(&mut self) -> Option<Signature> {
        let body = &self.body;
        let is_allowed = |callee: &&Signature| {
            let is_affordable = body.steps + body.repeats * callee.steps <= STEPS_PER_CALL;
            is_affordable && !body.is_leaf && (callee.is_pure || !body.is_pure)
        };
        self.random.pick_any(self.callable.iter().filter(is_allowed)).cloned()
    }

    pub fn call_for_value(&mut self, ty: Type) -> Operand {
        let result = self.affordable_callee().filter(|_| self.body.room > 0).and_then(|callee| {
            // Arguments may be calls in turn, so the room must shrink before they are made.
            self.body.room -= callee.params.len() as i64;
            let args = self.arguments(&callee);
            self.call(&callee, args)
        });
        result.unwrap_or_else(|| self.operand(ty))
    }

    /// A call, perhaps twice with the same arguments, and perhaps for nothing.
    pub fn call_statement(&mut self) {
        let Some(callee) = self.affordable_callee() else { return self.statements(1) };
        let args = self.arguments(&callee);
        for _ in 0..self.random.between(1, 2) {
            if self.random.chance(15) {
                self.body.steps += self.body.repeats * callee.steps;
                self.emit(InstKind::call(Callee::Func(callee.id), None, args.clone()));
            } else if let Some(result) = self.call(&callee, args.clone()) {
                self.keep(result);
            }
        }
    }

    fn call_prelude(&mut self, id: FuncId, result: Type, arg: Operand) -> Operand {
        self.body.steps += self.body.repeats * DIGEST_STEPS;
        self.compute(result, |dst| InstKind::call(Callee::Func(id), Some(dst), vec![arg]))
    }

    pub fn rounded(&mut self, exact: Reg) -> Operand {
        self.call_prelude(ROUNDED, F64, exact.into())
    }

    fn show(&mut self, value: Operand) {
        self.emit(InstKind::call(Callee::Func(SHOW), None, vec![value]));
    }

    fn digest(&mut self, value: Operand) -> Operand {
        if self.type_of(value) == I64 {
            return value;
        }
        if !self.body.is_leaf {
            return self.call_prelude(DIGEST, I64, value);
        }
        // Without a call, one view must do: the bits around the point, or small values and zeros.
        let view = match self.random.chance(60) {
            true => self.binary(FMul, value, Operand::float(1099511627776.0)),
            false => self.binary(FDiv, Operand::float(1e17), value),
        };
        self.unary(UnaryOp::FToI, view)
    }

    /// Folds `value` into the checksum. An odd factor loses no bit of what is there.
    pub fn observe(&mut self, value: Operand) {
        let digest = self.digest(value);
        self.update(self.body.sum, Mul, Operand::int(1_000_003));
        self.update(self.body.sum, Add, digest);
    }

    fn observe_variables(&mut self) {
        self.body.variables.clone().into_iter().for_each(|variable| self.observe(variable.into()));
    }

    /// Returns the checksum, or prints it.
    pub fn return_sum(&mut self) -> Terminator {
        let sum = self.body.sum.into();
        Terminator::ret(match self.body.function.results.first().copied() {
            Some(I64) => Some(sum),
            Some(F64) if self.body.is_pure || self.body.is_leaf => {
                let folded = self.binary(Rem, sum, Operand::int(1_000_000_007));
                Some(self.convert(folded, F64))
            }
            result => {
                self.show(sum);
                result.map(|ty| self.value(ty, 1))
            }
        })
    }
}
