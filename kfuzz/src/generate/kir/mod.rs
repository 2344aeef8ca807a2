//! Random KIR. `functions` makes the functions and the entry point, `statements` their control flow,
//! `memory` their loads and stores, and `values` their arithmetic. `crowds` passes compilers' limits,
//! and `constants` and `lanes` aim at the compilers that come after ours. This module holds what they all share.

mod constants;
mod crowds;
mod functions;
mod lanes;
mod memory;
mod statements;
mod values;

use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

use super::Generated;
use crate::random::Random;

pub fn kir(seed: u64) -> Generated {
    let mut generator = Generator::new(Random::new(seed, 1));
    generator.add_memory();
    generator.add_functions();
    if generator.random.chance(50) {
        generator.add_locations();
    }
    let text = kir::Program::made_by("the generator", generator.module).to_string();
    Generated { text, input: generator.random.input() }
}

/// What a caller must know of a function.
#[derive(Clone)]
struct Signature {
    id: FuncId,
    params: Vec<Param>,
    result: Option<Type>,
    /// If it recurses, the most that its first argument may be. The second is then its checksum.
    depth: Option<i64>,
    /// Whether it leaves memory, input and output alone.
    is_pure: bool,
    steps: i64,
}

#[derive(Clone, Copy)]
struct Param {
    ty: Type,
    role: Role,
}

/// What a function and its callers do with a parameter, which an optimiser may find out.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Variable,
    Unused,
    /// It is never assigned, and nearly always gets this.
    Fixed(Const),
    /// It is never assigned, and gets only values within this mask.
    Narrow(i64),
}

/// The function being made.
struct Body {
    function: Function,
    block: BlockId,
    is_pure: bool,
    /// Whether it makes no calls, since backends treat such functions apart.
    is_leaf: bool,
    /// What statements may assign.
    variables: Vec<Reg>,
    /// The parameters that they may only read.
    settings: Vec<Reg>,
    /// What else they may only read: counters and earlier results.
    results: Vec<Reg>,
    /// The checksum of every value observed.
    sum: Reg,
    /// Addresses in the memory array.
    pointers: Vec<Reg>,
    /// Instructions that are safe to run again anywhere.
    repeatable: Vec<InstKind>,
    /// Where a statement may jump to leave a loop, or one round of it.
    ways_out: Vec<BlockId>,
    /// How often the current block can run in one call, and the steps of one call so far.
    repeats: i64,
    steps: i64,
    /// Statements are added while there is room, which each instruction takes from.
    room: i64,
}

impl Body {
    fn new(name: &str, signature: &Signature) -> Self {
        let mut function = Function::new(name, signature.result);
        let (mut variables, mut settings) = (Vec::new(), Vec::new());
        for param in &signature.params {
            let reg = function.add_param(param.ty, "p");
            match param.role {
                Role::Variable => variables.push(reg),
                Role::Fixed(_) | Role::Narrow(_) => settings.push(reg),
                Role::Unused => {}
            }
        }
        let (results, sum) = match signature.depth {
            Some(_) => (vec![variables.remove(0)], variables.remove(0)),
            None => (Vec::new(), function.add_reg(Type::I64, "sum")),
        };
        Self {
            block: function.add_block("start"),
            function,
            is_pure: signature.is_pure,
            is_leaf: false,
            variables,
            settings,
            results,
            sum,
            pointers: Vec::new(),
            repeatable: Vec::new(),
            ways_out: Vec::new(),
            repeats: 1,
            steps: 0,
            room: 0,
        }
    }
}

struct Generator {
    random: Random,
    module: Module,
    body: Body,
    callable: Vec<Signature>,
    statement_menu: Vec<statements::Statement>,
    value_menu: Vec<values::Shape>,
    op_menu: Vec<BinaryOp>,
    /// The percentage of values that are floats.
    floats: u32,
    /// The percentage of guards against traps that are left out or off by one.
    slips: u32,
    /// A large array whose length is a power of two, used as a machine's memory.
    memory: Option<ArrayId>,
    /// The small arrays and the globals that any statement may use.
    arrays: Vec<ArrayId>,
    globals: Vec<GlobalId>,
    vectors: Vec<ArrayId>,
    /// Functions that give the sum of their two arguments.
    adders: Vec<Signature>,
}

impl Generator {
    fn new(mut random: Random) -> Self {
        let ops = BinaryOp::ALL
            .iter()
            .filter(|op| op.since() == 1)
            .map(|&op| (if op.is_comparison() { 1 } else { 2 }, op));
        Self {
            statement_menu: random.menu(statements::STATEMENTS),
            value_menu: random.menu(values::SHAPES),
            op_menu: random.menu(&ops.collect::<Vec<_>>()),
            floats: random.pick(&[5, 30, 50, 50, 85]),
            slips: random.pick(&[0, 0, 0, 50]),
            module: functions::prelude(),
            body: Body::new("main", &Signature::ENTRY),
            callable: Vec::new(),
            memory: None,
            arrays: Vec::new(),
            globals: Vec::new(),
            vectors: Vec::new(),
            adders: Vec::new(),
            random,
        }
    }

    /// Gives `-g` something to describe. The prelude stays as it is, so that bundles can share it.
    fn add_locations(&mut self) {
        self.module.sources = vec![Source::first("generated.src")];
        let mut line = 1;
        let mut next = || {
            line += u32::from(self.random.chance(40));
            Loc { line, column: self.random.between(1, 80) as u32 }
        };
        for function in self.module.functions.iter_mut().skip(functions::PRELUDE_FUNCTIONS) {
            function.loc = next();
            for block in &mut function.blocks {
                block.insts.iter_mut().for_each(|inst| inst.loc = next());
                block.terminator_loc = next();
            }
        }
    }

    fn any_type(&mut self) -> Type {
        if self.random.chance(self.floats) { Type::F64 } else { Type::I64 }
    }

    fn slips(&mut self) -> bool {
        self.random.chance(self.slips)
    }

    fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.body.function.type_of(operand.into())
    }

    fn emit(&mut self, kind: InstKind) {
        let body = &mut self.body;
        body.steps += body.repeats;
        body.room -= 1;
        if kind.is_pure() {
            body.repeatable.push(kind.clone());
        }
        body.function.blocks[body.block].insts.push(Inst { kind, loc: Loc::NONE });
    }

    /// Emits an instruction that writes a new register.
    fn compute(&mut self, ty: Type, make: impl FnOnce(Reg) -> InstKind) -> Operand {
        let dst = self.body.function.add_reg(ty, "");
        self.emit(make(dst));
        self.body.results.push(dst);
        dst.into()
    }

    fn unary(&mut self, op: UnaryOp, arg: Operand) -> Operand {
        self.compute(op.result_type(Type::I64), |dst| InstKind::Unary { op, dst, arg })
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        self.compute(op.result_type(Type::I64), |dst| InstKind::Binary { op, dst, lhs, rhs })
    }

    fn select(&mut self, cond: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.compute(self.type_of(then), |dst| InstKind::select(dst, cond, then, otherwise))
    }

    fn copy(&mut self, dst: Reg, src: Operand) {
        self.emit(InstKind::Mov { dst, src });
    }

    /// `dst = op dst, rhs`.
    fn update(&mut self, dst: Reg, op: BinaryOp, rhs: Operand) {
        self.emit(InstKind::Binary { op, dst, lhs: dst.into(), rhs });
    }

    fn named(&mut self, name: &str, initial: Operand) -> Reg {
        let reg = self.body.function.add_reg(self.type_of(initial), name);
        self.copy(reg, initial);
        reg
    }

    fn new_block(&mut self, label: &str) -> BlockId {
        self.body.function.add_block(label)
    }

    fn end_block(&mut self, terminator: Terminator) {
        self.body.steps += self.body.repeats;
        self.body.function.blocks[self.body.block].terminator = terminator;
    }

    /// Ends the current block, and goes on in `next`.
    fn go_on(&mut self, terminator: Terminator, next: BlockId) {
        self.end_block(terminator);
        self.body.block = next;
    }

    fn jump_to(&mut self, next: BlockId) {
        self.go_on(Terminator::Jump(next), next);
    }

    /// Goes to `then` if `cond` holds, and else goes on in a new block.
    fn leave_if(&mut self, cond: Operand, then: BlockId) {
        let otherwise = self.new_block("next");
        self.go_on(Terminator::Branch { cond, then, otherwise }, otherwise);
    }

    /// Ends the function or the program with `terminator` if `cond` holds.
    fn end_if(&mut self, cond: Operand, terminator: impl FnOnce(&mut Self) -> Terminator) {
        let (then, otherwise) = (self.new_block("end"), self.new_block("next"));
        self.go_on(Terminator::Branch { cond, then, otherwise }, then);
        let terminator = self.scoped(terminator);
        self.go_on(terminator, otherwise);
    }

    fn only_if(&mut self, cond: Operand, fill: impl FnOnce(&mut Self)) {
        let (then, otherwise) = (self.new_block("then"), self.new_block("join"));
        self.go_on(Terminator::Branch { cond, then, otherwise }, then);
        self.scoped(fill);
        self.jump_to(otherwise);
    }

    /// Mostly forgets the results that `fill` computes. The rest are read where they may be unassigned.
    fn scoped<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.body.results.len();
        let filled = fill(self);
        if self.random.chance(85) {
            self.body.results.truncate(known);
        }
        filled
    }

    /// Makes code that may run `times` as often as the code around it.
    fn repeated(&mut self, times: i64, fill: impl FnOnce(&mut Self)) {
        self.body.repeats *= times;
        self.scoped(fill);
        self.body.repeats /= times;
    }

    /// A loop whose counter takes the values from `start` up to `end`, of which there are at most `most`.
    fn count(&mut self, start: Operand, end: Operand, most: i64, fill: impl FnOnce(&mut Self, Operand)) {
        let counter = self.named("i", start);
        let (test, done) = (self.new_block("test"), self.new_block("done"));
        self.jump_to(test);
        self.repeated(most, |this| {
            let is_done = this.binary(BinaryOp::Le, end, counter.into());
            this.leave_if(is_done, done);
            this.body.results.push(counter);
            fill(this, counter.into());
            this.update(counter, BinaryOp::Add, Operand::int(1));
            this.go_on(Terminator::Jump(test), done);
        });
    }
}
