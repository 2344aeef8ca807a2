//! Damages a generated module in ways that no text can express, such as an index that names nothing.
//! Whatever the verifier still accepts must be safe in the optimiser and the fast interpreter.

#![no_main]

use kir::Program;
use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

libfuzzer_sys::fuzz_target!(|case: (u8, Vec<[u8; 5]>)| {
    let (seed, damages) = case;
    let mut module = kir::parse(&kfuzz::generate::kir(seed.into()).text).expect("it is valid").into_module();
    for choices in damages {
        damage(&mut module, choices.map(usize::from));
    }
    if let Ok(program) = Program::new(module) {
        kir_fuzz_targets::check_program(&program);
    }
});

fn nth<T>(items: &mut [T], choice: usize) -> Option<&mut T> {
    items.get_mut(choice.checked_rem(items.len())?)
}

fn constant(value: usize) -> Const {
    Const::from_bits(Type::ALL[value % Type::ALL.len()], (value / Type::ALL.len()) as u64)
}

fn damage(module: &mut Module, [how, function, block, inst, value]: [usize; 5]) -> Option<()> {
    let (ty, element) = (constant(value).ty(), Element::ALL[value % Element::ALL.len()]);
    let function = nth(&mut module.functions.raw, function)?;
    match how % 24 {
        0 => module.entry = Some(FuncId::new(value)),
        1 => nth(&mut module.arrays.raw, block)?.len = value as u64,
        2 => nth(&mut module.arrays.raw, block)?.max_len = value as u64,
        3 => nth(&mut module.arrays.raw, block)?.element = element,
        4 => nth(&mut module.arrays.raw, block)?.initial.resize(inst, value as u8),
        5 => nth(&mut module.globals.raw, block)?.initial = constant(value),
        6 => nth(&mut module.externs.raw, block)?.params.resize(inst % 4, Param::Value(ty)),
        7 => function.param_count = value,
        8 => function.results.resize(inst % 4, ty),
        9 => nth(&mut function.regs.raw, block)?.ty = ty,
        10 => function.blocks.truncate(value),
        how => damage_block(nth(&mut function.blocks.raw, block)?, how, inst, value)?,
    }
    Some(())
}

fn damage_block(block: &mut Block, how: usize, inst: usize, value: usize) -> Option<()> {
    let operand = if value < 192 { Operand::Reg(Reg::new(value)) } else { constant(value - 192).into() };
    let view = Element::ALL[value % Element::ALL.len()];
    match how {
        11 => block.terminator.for_each_successor_mut(|target| *target = BlockId::new(value)),
        12 => *nth(block.terminator.operands_mut(), inst)? = operand,
        13 => block.terminator = Terminator::ret(vec![operand; inst % 4]),
        14 => {
            let call = block.calls().next()?.clone();
            block.terminator = Terminator::TailCall(Box::new(call));
        }
        15 => block.insts.truncate(inst),
        16 => nth(&mut block.insts, inst)?.kind.for_each_operand_mut(|old| *old = operand),
        17 => {
            let kind = &mut nth(&mut block.insts, inst)?.kind;
            *kind = kind.map(Operand::Reg, |_| Reg::new(value));
        }
        18 | 19 => nth(&mut block.insts, inst)?.kind.for_each_item_mut(&mut |item| match item {
            ItemMut::Func(id) => *id = FuncId::new(value),
            ItemMut::Extern(id) => *id = ExternId::new(value),
            ItemMut::Global(id) => *id = GlobalId::new(value),
            ItemMut::Array(id) => *id = ArrayId::new(value),
        }),
        20 | 21 => {
            let call = block.calls_mut().next()?;
            match inst % 5 {
                0 => call.callee = Callee::Indirect,
                1 => call.callee = Callee::Host(HostCall::ALL[value % HostCall::ALL.len()]),
                2 => call.operands.resize(value % 8, operand),
                3 => call.dsts.resize(value % 4, Reg::new(value / 4)),
                _ => call.arrays.resize(value % 3, ArrayId::new(value / 3)),
            }
        }
        _ => match &mut nth(&mut block.insts, inst)?.kind {
            InstKind::Unary { op, .. } => *op = UnaryOp::ALL[value % UnaryOp::ALL.len()],
            InstKind::Binary { op, .. } => *op = BinaryOp::ALL[value % BinaryOp::ALL.len()],
            InstKind::LoadBytes { view: old, .. } => *old = view,
            InstKind::StoreBytes(store) => (store.view, store.offset) = (view, (value as u32).wrapping_neg()),
            _ => {}
        },
    }
    Some(())
}
