//! Lowers a `switch`: a jump table where the keys are dense, and a binary search down to such runs.

use super::builder::Builder;
use crate::x64::mir::*;

/// Up to this many keys are simply compared in turn.
const FEW_KEYS: usize = 3;

/// A table may have this many entries for each key.
const MAX_SPARSENESS: u64 = 10;

impl Builder<'_> {
    /// Ends the current block. `value` is a register, and `cases` are sorted.
    pub fn switch(&mut self, value: Arg, cases: &[(i64, BlockId)], default: BlockId) {
        if cases.len() <= FEW_KEYS {
            for &(key, target) in cases {
                self.leave_if(Cond::E, value, key, target);
            }
            return self.end(Op::Jump, &[], &[default]);
        }
        let (least, greatest) = (cases[0].0, cases[cases.len() - 1].0);
        let span = greatest.abs_diff(least);
        if span < MAX_SPARSENESS * cases.len() as u64 {
            let index = if least == 0 { value } else { self.int(IntOp::Sub, value, Arg::int(least)) };
            self.leave_if(Cond::A, index, span as i64, default);
            let mut targets = vec![default; span as usize + 1];
            cases.iter().for_each(|&(key, target)| targets[key.abs_diff(least) as usize] = target);
            return self.end(Op::Table, &[index], &targets);
        }
        let (lower, upper) = cases.split_at(cases.len() / 2);
        let upper_half = self.add_block();
        self.leave_if(Cond::Ge, value, upper[0].0, upper_half);
        self.switch(value, lower, default);
        self.begin(upper_half);
        self.switch(value, upper, default);
    }

    /// Goes to `target` if the comparison holds, and else on in a new block.
    fn leave_if(&mut self, cond: Cond, value: Arg, key: i64, target: BlockId) {
        let rest = self.add_block();
        self.end(Op::Branch(Test(Comparison::Cmp, cond)), &[value, Arg::int(key)], &[target, rest]);
        self.begin(rest);
    }
}
