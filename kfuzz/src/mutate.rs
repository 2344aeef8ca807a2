//! Random edits to a real program, which has shapes that a generator lacks.
//!
//! Every edit keeps the types, and KIR has nothing undefined, so a mutant has a right result like any
//! other program. It need not end, though. Whoever runs it can find a place to [`stop`] it.

use kir::Program;
use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

use crate::random::Random;
use crate::renumber::{for_each_call, substitute};

type Edit = fn(&mut Mutator);

const EDITS: &[(usize, Edit)] = &[
    (3, Mutator::change_operand),
    (3, Mutator::change_op),
    (3, Mutator::print_result),
    (2, Mutator::mask_result),
    (1, Mutator::change_result),
    (1, Mutator::remove_or_repeat),
    (2, Mutator::move_instruction),
    (2, Mutator::change_edge),
    (1, Mutator::add_parameter),
    (1, Mutator::fix_argument),
];

/// Picks one of `originals`, with a leaning to the larger, and gives its index with a mutant of it.
pub fn mutant(originals: &[&Program], seed: u64) -> (usize, Program) {
    let mut random = Random::new(seed, 3);
    let size = |&index: &usize| originals[index].functions.iter().map(Function::size).sum::<usize>();
    let candidates = [(); 2].map(|()| random.below(originals.len()));
    let chosen = candidates.into_iter().max_by_key(size).expect("there are two");
    let mut module = Module::clone(originals[chosen]);
    replace_externs(&mut module);

    let count = random.between(1, 4 + size(&chosen).isqrt() as i64);
    let (menu, reachable) = (random.menu(EDITS), module.reachable_functions());
    let mut mutator = Mutator { module, random, id: FuncId::new(0), block: BlockId::ENTRY, index: 0 };
    for _ in 0..count {
        let functions = mutator.module.functions.iter_enumerated().filter(|&(id, _)| reachable[id]);
        let places = functions.flat_map(|(id, function)| {
            let blocks = function.blocks.iter_enumerated();
            blocks.flat_map(move |(at, block)| (0..block.insts.len()).map(move |index| (id, at, index)))
        });
        let Some(place) = mutator.random.pick_any(places) else { break };
        (mutator.id, mutator.block, mutator.index) = place;
        mutator.random.pick(&menu)(&mut mutator);
    }
    (chosen, Program::made_by("mutation", mutator.module))
}

/// Makes the program print the registers of `block` and exit, when it comes there for the `visit`th time.
pub fn stop(program: Program, id: FuncId, block: BlockId, visit: u64) -> Program {
    let mut module = program.into_module();
    let names = module.globals.iter().map(|global| &global.name);
    let names = names.chain(module.arrays.iter().map(|array| &array.name));
    let longest = names.chain(module.functions.iter().map(|function| &function.name)).map(Name::len).max();
    // No other item has a name of this length.
    let name = format!("{:_<1$}", "visits", longest.unwrap_or(0) + 1);
    let global = module.globals.push(Global::new(name, Const::i64(0)));

    let function = &mut module.functions[id];
    let mut shown = Vec::new();
    function.blocks[block].insts.iter().for_each(|inst| inst.kind.for_each_use(|reg| shown.push(reg)));
    let (otherwise, then) = (function.add_block("rest"), function.add_block("stop"));
    function.blocks.swap(block, otherwise);
    function.blocks[then].insts =
        shown.into_iter().take(8).map(|reg| unlocated(print(function, reg))).collect();
    function.blocks[then].terminator = Terminator::Exit(Operand::int(0));
    let [visits, is_due] = [(); 2].map(|()| function.add_reg(Type::I64, ""));
    let binary = |op, dst, rhs| InstKind::Binary { op, dst, lhs: visits.into(), rhs: Operand::int(rhs) };
    let insts = [
        InstKind::LoadGlobal { dst: visits, global },
        binary(BinaryOp::Add, visits, 1),
        InstKind::StoreGlobal { global, value: visits.into() },
        binary(BinaryOp::Eq, is_due, visit as i64),
    ];
    function.blocks[block].insts = insts.map(unlocated).into();
    function.blocks[block].terminator = Terminator::Branch { cond: is_due.into(), then, otherwise };
    Program::made_by("mutation", module)
}

/// The last bit of the maths library is the platform's, and other externs may do anything.
fn replace_externs(module: &mut Module) {
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.insts.retain_mut(|inst| {
            let Some(call) = inst.kind.as_call().filter(|call| matches!(call.callee, Callee::Extern(_)))
            else {
                return true;
            };
            let (dst, args) = (inst.kind.sole_dst(), call.args());
            let (Some(dst), lhs) = (dst, args.first().copied().unwrap_or(Operand::float(1.0))) else {
                return false;
            };
            let rhs = args.get(1).copied().unwrap_or(Operand::float(0.7));
            inst.kind = InstKind::Binary { op: BinaryOp::FMod, dst, lhs, rhs };
            true
        });
    }
    module.externs.clear();
}

fn unlocated(kind: InstKind) -> Inst {
    Inst { kind, loc: Loc::NONE }
}

fn print(function: &Function, reg: Reg) -> InstKind {
    match function.regs[reg].ty {
        Type::I64 => InstKind::PutC { value: reg.into() },
        Type::F64 => InstKind::PutF { value: reg.into() },
        _ => unreachable!("only `kir 1` comes here"),
    }
}

/// Each edit is made at, or near, one instruction.
struct Mutator {
    module: Module,
    random: Random,
    id: FuncId,
    block: BlockId,
    index: usize,
}

impl Mutator {
    fn function(&self) -> &Function {
        &self.module.functions[self.id]
    }

    fn insts(&mut self) -> &mut Vec<Inst> {
        &mut self.module.functions[self.id].blocks[self.block].insts
    }

    fn inst(&mut self) -> &mut InstKind {
        &mut self.module.functions[self.id].blocks[self.block].insts[self.index].kind
    }

    fn insert_after(&mut self, kind: InstKind) {
        let index = self.index;
        let loc = self.insts()[index].loc;
        self.insts().insert(index + 1, Inst { kind, loc });
    }

    /// A register of the function, which leans to those that the block in hand assigns.
    fn register(&mut self, ty: Type) -> Option<Reg> {
        let function = &self.module.functions[self.id];
        let assigned = function.blocks[self.block].insts.iter().filter_map(|inst| inst.kind.sole_dst());
        let regs: Vec<_> =
            if self.random.chance(60) { assigned.collect() } else { function.regs.indices().collect() };
        self.random.pick_any(regs.into_iter().filter(|&reg| function.regs[reg].ty == ty))
    }

    fn other_than(&mut self, operand: Operand) -> Operand {
        let ty = self.function().type_of(operand);
        match (self.random.below(3), operand) {
            (0, _) => self.random.constant(ty).into(),
            (1, _) if let Some(old) = operand.as_int() => {
                Operand::int(old.wrapping_add(self.random.pick(&[-1, 1])))
            }
            (1, _) if let Some(old) = operand.as_float() => {
                Operand::float(old + self.random.pick(&[-1.0, 1.0]))
            }
            _ => self.register(ty).map_or(operand, Operand::Reg),
        }
    }

    fn change_operand(&mut self) {
        let (mut kind, mut count) = (self.inst().clone(), 0);
        kind.for_each_operand(|_| count += 1);
        let (chosen, mut positions) = (self.random.below(count.max(1)), 0..);
        kind.for_each_operand_mut(|operand| {
            if positions.next() == Some(chosen) {
                *operand = self.other_than(*operand);
            }
        });
        *self.inst() = kind;
    }

    fn change_op(&mut self) {
        let mut kind = self.inst().clone();
        match &mut kind {
            InstKind::Unary { op, .. } => {
                let fits = |other: &UnaryOp| {
                    (other.operand_types()[0], other.result_type(Type::I64))
                        == (op.operand_types()[0], op.result_type(Type::I64))
                };
                *op = self
                    .random
                    .pick_any(UnaryOp::ALL.iter().copied().filter(|op| op.since() == 1).filter(fits))
                    .expect("it fits itself");
            }
            InstKind::Binary { op, lhs, rhs, .. } => {
                let class = |op: BinaryOp| (op.operand_types()[0], op.is_comparison());
                let others = BinaryOp::ALL
                    .iter()
                    .copied()
                    .filter(|op| op.since() == 1)
                    .filter(|&other| class(other) == class(*op));
                *op = self.random.pick_any(others).expect("it fits itself");
                if self.random.chance(30) {
                    std::mem::swap(lhs, rhs);
                }
            }
            _ => {}
        }
        *self.inst() = kind;
    }

    /// Real programs show few of their values, and a wrong one must show to be found.
    fn print_result(&mut self) {
        if let Some(dst) = self.inst().sole_dst() {
            self.insert_after(print(self.function(), dst));
        }
    }

    fn mask_result(&mut self) {
        let Some(dst) = self.inst().sole_dst() else { return };
        let kind = match self.function().regs[dst].ty {
            Type::I64 => {
                let mask = (1 << self.random.pick(&[1, 3, 8, 16, 24, 25, 32])) - 1;
                InstKind::Binary { op: BinaryOp::And, dst, lhs: dst.into(), rhs: Operand::int(mask) }
            }
            Type::F64 => InstKind::Unary { op: UnaryOp::Floor, dst, arg: dst.into() },
            _ => unreachable!("only `kir 1` comes here"),
        };
        self.insert_after(kind);
    }

    fn change_result(&mut self) {
        let Some(old) = self.inst().sole_dst() else { return };
        let new = self.register(self.function().regs[old].ty).unwrap_or(old);
        *self.inst() = self.inst().map(Operand::Reg, |_| new);
    }

    fn remove_or_repeat(&mut self) {
        let (index, kind) = (self.index, self.inst().clone());
        if self.random.chance(50) { drop(self.insts().remove(index)) } else { self.insert_after(kind) }
    }

    fn move_instruction(&mut self) {
        let (from, count) = (self.index, self.insts().len());
        let to = from.saturating_add_signed(self.random.between(-3, 3) as isize).min(count - 1);
        let inst = self.insts().remove(from);
        self.insts().insert(to, inst);
    }

    fn change_edge(&mut self) {
        let blocks = &mut self.module.functions[self.id].blocks;
        let count = blocks.len();
        blocks[self.block].terminator.for_each_successor_mut(|target| {
            let near =
                target.index().saturating_add_signed(self.random.between(-2, 2) as isize).min(count - 1);
            let (any, old) = (self.random.below(count), target.index());
            *target = BlockId::new(self.random.pick(&[old, old, near, any]));
        });
    }

    /// One that nothing reads, anywhere among the others.
    fn add_parameter(&mut self) {
        if self.module.entry == Some(self.id) {
            return;
        }
        let ty = self.random.pick(&[Type::I64, Type::F64]);
        let (value, place) = (self.random.constant(ty), self.random.below(self.function().param_count + 1));
        for_each_call(&mut self.module, self.id, |call| call.operands.insert(place, value.into()));
        let function = &mut self.module.functions[self.id];
        function.regs.insert(Reg::new(place), RegInfo { ty, name: "idle".into() });
        function.param_count += 1;
        let moved = |reg: Reg| Reg::new(reg.index() + usize::from(reg.index() >= place));
        substitute(function, |reg| moved(reg).into(), moved);
    }

    /// Every call passes the same constant for one parameter.
    fn fix_argument(&mut self) {
        let Some(param) = self.random.pick_any(self.module.functions[self.id].params()) else { return };
        let value = self.random.constant(self.function().regs[param].ty);
        for_each_call(&mut self.module, self.id, |call| call.operands[param.index()] = value.into());
    }
}
