//! Rewrites, from KIR to KIR, of what a target lacks: long parameter lists and sparse switches.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use kir::ir::*;
use kir::ops::BinaryOp;

/// Passes each function's arguments beyond the first `limit` through globals, which the function
/// reads before it does anything else.
pub fn limit_params(module: &mut Module, limit: usize) -> Result<()> {
    let mut carriers: IndexVec<FuncId, Vec<GlobalId>> = IndexVec::new();
    for function in &mut module.functions {
        let surplus = function.params().skip(limit);
        let carrier = |param: Reg| Global::new("argument", function.regs[param].ty.zero());
        let globals: Vec<_> = surplus.clone().map(|param| module.globals.push(carrier(param))).collect();
        if !globals.is_empty() {
            let name = kir::abridge(&function.name);
            ensure!(
                function.export.is_none(),
                "`{name}` is exported with over {limit} parameters, this target's limit"
            );
            function.param_count = limit;
            prepend_block(function).insts = surplus
                .zip(&globals)
                .map(|(dst, &global)| inst(InstKind::LoadGlobal { dst, global }))
                .collect();
        }
        carriers.push(globals);
    }
    if carriers.iter().all(Vec::is_empty) {
        return Ok(());
    }
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut old in std::mem::take(&mut block.insts) {
            if let InstKind::Call(call) = &mut old.kind
                && let Call { callee: Callee::Func(callee), operands: args, .. } = &mut **call
            {
                let surplus = args.drain(limit.min(args.len())..).zip(&carriers[*callee]);
                block
                    .insts
                    .extend(surplus.map(|(value, &global)| inst(InstKind::StoreGlobal { global, value })));
            }
            block.insts.push(old);
        }
    }
    Ok(())
}

fn inst(kind: InstKind) -> Inst {
    Inst { kind, loc: Loc::NONE }
}

/// A new entry block, which jumps to the old one and which nothing jumps to.
fn prepend_block(function: &mut Function) -> &mut Block {
    let moved = function.add_block("arguments");
    function.blocks.swap(BlockId::ENTRY, moved);
    for block in &mut function.blocks {
        block.terminator.for_each_successor_mut(|target| {
            if *target == BlockId::ENTRY {
                *target = moved;
            }
        });
    }
    let entry = &mut function.blocks[BlockId::ENTRY];
    entry.terminator = Terminator::Jump(moved);
    entry
}

type Case = (i64, BlockId);

/// Turns each switch into a binary search. A run of cases for which `suits_table` holds stays a
/// switch, with its keys in order.
pub fn split_switches(function: &mut Function, suits_table: fn(&[Case]) -> bool) {
    for id in function.blocks.indices() {
        if let Terminator::Switch(Switch { value, cases, default }) = &mut function.blocks[id].terminator {
            let (value, mut cases, default) = (*value, std::mem::take(cases), *default);
            cases.sort_unstable();
            let test = function.add_reg(Type::I64, "");
            Search { function, suits_table, value, default, test }.fill(id, &cases, i64::MIN..=i64::MAX);
        }
    }
}

struct Search<'f> {
    function: &'f mut Function,
    suits_table: fn(&[Case]) -> bool,
    value: Operand,
    default: BlockId,
    test: Reg,
}

impl Search<'_> {
    /// Where to go to choose among `cases`, given that the value is within `bounds`.
    fn target(&mut self, cases: &[Case], bounds: RangeInclusive<i64>) -> BlockId {
        match *cases {
            [] => self.default,
            [(_, only)] if bounds.start() == bounds.end() => only,
            _ => {
                let block = self.function.add_block("search");
                self.fill(block, cases, bounds);
                block
            }
        }
    }

    fn fill(&mut self, block: BlockId, cases: &[Case], bounds: RangeInclusive<i64>) {
        self.function.blocks[block].terminator = match *cases {
            [] => Terminator::Jump(self.default),
            [(key, then)] | [(key, then), _] => {
                let low = if key == *bounds.start() { key.saturating_add(1) } else { *bounds.start() };
                let otherwise = self.target(&cases[1..], low..=*bounds.end());
                self.branch(block, BinaryOp::Eq, key, then, otherwise)
            }
            _ if (self.suits_table)(cases) => {
                Terminator::Switch(Switch { value: self.value, cases: cases.to_vec(), default: self.default })
            }
            _ => {
                let (below, above) = cases.split_at(cases.len() / 2);
                let pivot = above[0].0;
                let then = self.target(below, *bounds.start()..=pivot - 1);
                let otherwise = self.target(above, pivot..=*bounds.end());
                self.branch(block, BinaryOp::Lt, pivot, then, otherwise)
            }
        };
    }

    fn branch(
        &mut self,
        block: BlockId,
        op: BinaryOp,
        key: i64,
        then: BlockId,
        otherwise: BlockId,
    ) -> Terminator {
        let compare = InstKind::Binary { op, dst: self.test, lhs: self.value, rhs: Operand::int(key) };
        self.function.blocks[block].insts.push(inst(compare));
        Terminator::Branch { cond: self.test.into(), then, otherwise }
    }
}
