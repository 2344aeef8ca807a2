//! Random edits to a real program, which has shapes that a generator lacks.
//!
//! Every edit keeps the types, and KIR has nothing undefined, so a mutant has a right result like any
//! other program. It need not end, though. Whoever runs it can find a place to [`stop`] it.

mod forms;
mod mutator;

use kir::Program;
use kir::ir::*;
use kir::ops::BinaryOp;

use self::forms::EDITS_OF_KIR_2;
use self::mutator::{EDITS, Mutator};
use crate::edits::{printing, unlocated, unused_name};
use crate::nans;
use crate::random::Random;

/// So that a mutant asks for no more than every host can give, and soon.
const MAX_GROWTH: u64 = 1 << 18;

/// Picks one of `originals`, with a leaning to the larger, and gives its index with a mutant of it.
pub fn mutant(originals: &[&Program], seed: u64) -> (usize, Program) {
    let mut random = Random::new(seed, 3);
    let size = |&index: &usize| originals[index].functions.iter().map(Function::size).sum::<usize>();
    let candidates = [(); 2].map(|()| random.below(originals.len()));
    let chosen = candidates.into_iter().max_by_key(size).expect("there are two");
    let mut module = Module::clone(originals[chosen]);
    forget_the_host(&mut module);

    let count = random.between(1, 4 + size(&chosen).isqrt() as i64);
    let version = if random.chance(50) { 2 } else { module.version() };
    let edits = [EDITS, if version == 2 { EDITS_OF_KIR_2 } else { &[] }].concat();
    let (menu, reachable) = (random.menu(&edits), module.reachable_functions());
    let mut mutator =
        Mutator { module, random, version, id: FuncId::new(0), block: BlockId::ENTRY, index: 0 };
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
    if nans::can_show(&mutator.module) {
        nans::pin(&mut mutator.module, seed << 1 | 1);
    }
    (chosen, Program::made_by("mutation", mutator.module))
}

/// Makes the program print the registers of `block` and exit, when it comes there for the `visit`th time.
pub fn stop(program: Program, id: FuncId, block: BlockId, visit: u64) -> Program {
    let mut module = program.into_module();
    let global = module.globals.push(Global::new(unused_name(&module, "visits"), Const::i64(0)));

    let function = &mut module.functions[id];
    let mut shown = Vec::new();
    function.blocks[block].insts.iter().for_each(|inst| inst.kind.for_each_use(|reg| shown.push(reg)));
    let (otherwise, then) = (function.add_block("rest"), function.add_block("stop"));
    function.blocks.swap(block, otherwise);
    function.blocks[then].insts =
        shown.into_iter().take(8).flat_map(|reg| printing(function, reg)).map(unlocated).collect();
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

/// A foreign extern or a host call may do anything, so each gives a constant instead.
fn forget_the_host(module: &mut Module) {
    for Function { regs, blocks, .. } in &mut module.functions {
        for block in blocks {
            block.insts.retain_mut(|inst| {
                match inst.kind.as_call().map(|call| call.callee) {
                    Some(Callee::Extern(id)) if !module.externs[id].is_portable() => {}
                    Some(Callee::Host(_)) => {}
                    _ => return true,
                }
                let Some(dst) = inst.kind.sole_dst() else { return false };
                let ty = regs[dst].ty;
                let value = if ty.is_int() { Const::int_of(ty, 1) } else { Const::float_of(ty, 0.7) };
                inst.kind = InstKind::Mov { dst, src: value.into() };
                true
            });
        }
    }
    module.arrays.iter_mut().for_each(|array| array.max_len = array.max_len.min(array.len + MAX_GROWTH));
}
