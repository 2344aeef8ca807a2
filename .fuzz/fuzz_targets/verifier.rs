//! Damages a generated module in ways that no text can express, such as an index that names nothing.
//! Whatever the verifier still accepts must be safe in the optimiser and the fast interpreter.

#![no_main]

use kir::Program;
use kir::ir::*;
use kir::ops::BinaryOp;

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

fn damage(module: &mut Module, [how, function, block, inst, value]: [usize; 5]) -> Option<()> {
    let ty = [Type::I64, Type::F64][value % 2];
    let function = nth(&mut module.functions.raw, function)?;
    match how % 16 {
        0 => module.entry = Some(FuncId::new(value)),
        1 => nth(&mut module.arrays.raw, block)?.len = value as u64,
        2 => nth(&mut module.arrays.raw, block)?.element = ty,
        3 => nth(&mut module.globals.raw, block)?.initial = ty.zero(),
        4 => nth(&mut module.externs.raw, block)?.param_count = value,
        5 => function.param_count = value,
        6 => function.result = (value > 1).then_some(ty),
        7 => nth(&mut function.regs.raw, block)?.ty = ty,
        8 => function.blocks.truncate(value),
        how => damage_block(nth(&mut function.blocks.raw, block)?, how, inst, value)?,
    }
    Some(())
}

fn damage_block(block: &mut Block, how: usize, inst: usize, value: usize) -> Option<()> {
    let operand = match value {
        0..192 => Operand::Reg(Reg::new(value)),
        192..224 => Operand::int(value as i64 - 200),
        _ => Operand::float(value as f64 - 240.0),
    };
    match how {
        9 => block.terminator.for_each_successor_mut(|target| *target = BlockId::new(value)),
        10 => *block.terminator.operand_mut()? = operand,
        11 => block.terminator = Terminator::Return((inst > 0).then_some(operand)),
        12 => block.insts.truncate(inst),
        13 => nth(&mut block.insts, inst)?.kind.for_each_operand_mut(|old| *old = operand),
        14 => {
            let kind = &mut nth(&mut block.insts, inst)?.kind;
            *kind = kind.map(Operand::Reg, |_| Reg::new(value));
        }
        _ => match &mut nth(&mut block.insts, inst)?.kind {
            InstKind::Binary { op, .. } => *op = BinaryOp::ALL[value % BinaryOp::ALL.len()],
            InstKind::Load { array, .. } | InstKind::Store { array, .. } => *array = ArrayId::new(value),
            InstKind::LoadGlobal { global, .. } | InstKind::StoreGlobal { global, .. } => {
                *global = GlobalId::new(value)
            }
            InstKind::Call { callee, .. } if value < 64 => *callee = Callee::Func(FuncId::new(value)),
            InstKind::Call { callee, .. } if value < 128 => {
                *callee = Callee::Extern(ExternId::new(value - 64))
            }
            InstKind::Call { args, .. } => args.resize(value % 8, operand),
            _ => {}
        },
    }
    Some(())
}
