//! Turns a switch of very many keys into a look-up in an array and a switch on the number of its target.
//! The C compilers and LLVM take quadratic time in the keys, unless each has a target of its own and they
//! have no gaps.
//!
//! ```text
//! switch %k, d [10: a, 11: b, 13: a, ...]      %index = sub %k, 10         # and to d if it is outside
//!                                              %target = load @targets[%index]     # [1, 2, 0, 1, ...]
//!                                              switch %target, d [1: a, 2: b]
//! ```
//!
//! Where the keys are far apart, the index comes from a binary search of a second array.

use std::borrow::Cow;

use kir::ir::*;
use kir::ops::BinaryOp;
use rustc_hash::FxHashMap;

const MOST_PLAIN_CASES: usize = 1000;
/// A table with a place for every key between the least and the greatest may have this many for each case.
const MOST_PLACES_PER_CASE: u64 = 16;

pub(super) fn as_tables(module: &Module) -> Cow<'_, Module> {
    let mut result = Cow::Borrowed(module);
    for (id, function) in module.functions.iter_enumerated() {
        for (block, contents) in function.blocks.iter_enumerated() {
            if let Terminator::Switch(switch) = &contents.terminator
                && switch.cases.len() > MOST_PLAIN_CASES
            {
                let Module { functions, arrays, .. } = result.to_mut();
                let loc = contents.terminator_loc;
                Writer { function: &mut functions[id], arrays, block, loc }.look_up(switch);
            }
        }
    }
    result
}

/// Adds code to the end of `block`.
struct Writer<'a> {
    function: &'a mut Function,
    arrays: &'a mut IndexVec<ArrayId, Array>,
    block: BlockId,
    loc: Loc,
}

impl Writer<'_> {
    fn look_up(&mut self, switch: &Switch) {
        let mut numbers = FxHashMap::default();
        let mut targets = Vec::new();
        let mut number_of = |target| {
            *numbers.entry(target).or_insert_with(|| {
                targets.push((targets.len() as i64 + 1, target));
                targets.len() as i64
            })
        };
        let mut cases: Vec<_> = switch.cases.iter().map(|&(key, target)| (key, number_of(target))).collect();
        cases.sort_unstable();
        let (least, greatest) = (cases[0].0, cases[cases.len() - 1].0);

        let (index, table) = if greatest.abs_diff(least) / MOST_PLACES_PER_CASE < cases.len() as u64 {
            let mut table = vec![0; (greatest - least) as usize + 1];
            cases.iter().for_each(|&(key, number)| table[(key - least) as usize] = number);
            let above = self.compute(BinaryOp::Le, Operand::int(least), switch.value);
            let below = self.compute(BinaryOp::Le, switch.value, Operand::int(greatest));
            let is_within = self.compute(BinaryOp::And, above, below);
            self.go_on_if(is_within, switch.default);
            (self.compute(BinaryOp::Sub, switch.value, Operand::int(least)), table)
        } else {
            let (keys, table) = cases.into_iter().unzip();
            (self.search(keys, switch), table)
        };
        let table = self.array("switch.targets", table);
        let value = self.load(table, index);
        self.end(Terminator::Switch(Switch { value, cases: targets, default: switch.default }));
    }

    /// The index of the switch's value among the sorted `keys`. Control goes to its default if there is none.
    fn search(&mut self, keys: Vec<i64>, switch: &Switch) -> Operand {
        let (mut first, mut count) = (Operand::int(0), keys.len() as i64);
        let keys = self.array("switch.keys", keys);
        while count > 1 {
            let middle = self.compute(BinaryOp::Add, first, Operand::int(count / 2));
            let key = self.load(keys, middle);
            let cond = self.compute(BinaryOp::Le, key, switch.value);
            first = self.add(|dst| InstKind::select(dst, cond, middle, first));
            count -= count / 2;
        }
        let key = self.load(keys, first);
        let is_found = self.compute(BinaryOp::Eq, key, switch.value);
        self.go_on_if(is_found, switch.default);
        first
    }

    /// Each backend makes the name unique.
    fn array(&mut self, name: &str, values: Vec<i64>) -> ArrayId {
        let (len, initial) = (values.len() as u64, values.into_iter().map(Const::i64));
        self.arrays.push(Array::new(name, Type::I64, len, initial))
    }

    fn add(&mut self, kind: impl FnOnce(Reg) -> InstKind) -> Operand {
        let dst = self.function.add_reg(Type::I64, "");
        self.function.blocks[self.block].insts.push(Inst { kind: kind(dst), loc: self.loc });
        dst.into()
    }

    fn compute(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        self.add(|dst| InstKind::Binary { op, dst, lhs, rhs })
    }

    fn load(&mut self, array: ArrayId, index: Operand) -> Operand {
        self.add(|dst| InstKind::Load { dst, array, index })
    }

    fn end(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.terminator_loc) = (terminator, self.loc);
    }

    fn go_on_if(&mut self, cond: Operand, otherwise: BlockId) {
        let then = self.function.add_block("lookup");
        self.end(Terminator::Branch { cond, then, otherwise });
        self.block = then;
    }
}
