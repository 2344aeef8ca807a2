//! Moves the keys of a huge switch into memory, where many of them share a target. V8 makes an edge of
//! each entry of a `br_table`, and takes seconds to optimise a block that thousands lead to.
//!
//! ```text
//! switch %k, other [7: a, 8: b, 9: a, ...]    ->    %i = sub %k, 7        (to `other` if out of range)
//!                                                   %i = load @cases[%i]
//!                                                   switch %i, other [1: a, 2: b]
//! ```

use kir::ir::*;
use kir::ops::BinaryOp;
use rustc_hash::FxHashMap;

use super::control::MAX_ENTRIES_PER_CASE;

/// With fewer entries than this that repeat a target, a `br_table` is quick to compile, and quicker to run.
const MIN_REPEATS: usize = 256;

pub fn look_up_cases(module: &mut Module) {
    for function in &mut module.functions {
        for block in function.blocks.indices() {
            let Terminator::Switch(switch) = &function.blocks[block].terminator else { continue };
            let Some(table) = Table::of(&switch.cases) else { continue };
            let (value, default, len) = (switch.value, switch.default, table.entries.len());
            let array = module.arrays.push(Array::new("cases", Type::I64, len as u64, table.entries));
            let [index, from_start, before_end] = [(); 3].map(|()| function.add_reg(Type::I64, ""));
            let inst = |kind| Inst { kind, loc: Loc::NONE };
            let binary = |op, dst, lhs, rhs| inst(InstKind::Binary { op, dst, lhs, rhs });

            let lookup = function.add_block("lookup");
            function.blocks[block].insts.extend([
                binary(BinaryOp::Sub, index, value, Operand::int(table.first_key)),
                binary(BinaryOp::Le, from_start, Operand::int(0), index.into()),
                binary(BinaryOp::Lt, before_end, index.into(), Operand::int(len as i64)),
                binary(BinaryOp::And, before_end, from_start.into(), before_end.into()),
            ]);
            function.blocks[block].terminator =
                Terminator::Branch { cond: before_end.into(), then: lookup, otherwise: default };
            function.blocks[lookup].insts.push(inst(InstKind::Load {
                dst: index,
                array,
                index: index.into(),
            }));
            function.blocks[lookup].terminator =
                Terminator::Switch(Switch { value: index.into(), cases: table.targets, default });
        }
    }
}

struct Table {
    first_key: i64,
    /// For each key from the first, its target's number, or 0 for the default.
    entries: Vec<Const>,
    targets: Vec<(i64, BlockId)>,
}

impl Table {
    fn of(cases: &[(i64, BlockId)]) -> Option<Self> {
        let keys = || cases.iter().map(|&(key, _)| key);
        let first_key = keys().min()?;
        let span = keys().max()?.abs_diff(first_key);
        if cases.len() < MIN_REPEATS || span >= MAX_ENTRIES_PER_CASE * cases.len() as u64 {
            return None;
        }
        let mut table =
            Self { first_key, entries: vec![Const::i64(0); span as usize + 1], targets: Vec::new() };
        let mut numbers = FxHashMap::default();
        for &(key, target) in cases {
            let number = *numbers.entry(target).or_insert_with(|| {
                table.targets.push((table.targets.len() as i64 + 1, target));
                table.targets.len() as i64
            });
            table.entries[key.abs_diff(first_key) as usize] = Const::i64(number);
        }
        (table.entries.len() - table.targets.len() >= MIN_REPEATS).then_some(table)
    }
}
