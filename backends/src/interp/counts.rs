//! `--count`: the instructions that a run executed, as a score for a pass.
//!
//! Value numbering turns a recomputation into a `mov`, which a register allocator then removes. So copies
//! stand apart from the total, or a correct pass would gain nothing. The library's routines are in it, since
//! a pass may move work into them or out of them.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

use kir::ir::{ADDED_PREFIX, Block, Module};
use kir::library::Library;
use serde::{Deserialize, Serialize};

use super::plain::Position;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// The sum of `kinds`.
    pub total: u64,
    pub kinds: BTreeMap<String, u64>,
    pub copies: u64,
    /// The part of the total that is in the library's routines.
    pub library: u64,
}

impl Counts {
    pub(super) fn of(module: &Module, steps: impl Iterator<Item = (Position, u64)>) -> Self {
        let mut counts = Self::default();
        for (at, count) in steps.filter(|&(_, count)| count > 0) {
            let function = &module.functions[at.function];
            match kind(&function.blocks[at.block], at.index) {
                "mov" => counts.copies += count,
                kind => {
                    counts.add(kind, count);
                    if function.name.strip_prefix(ADDED_PREFIX).is_some_and(Library::has) {
                        counts.library += count;
                    }
                }
            }
        }
        counts
    }

    /// With the copies, which the total leaves out.
    pub fn steps(&self) -> u64 {
        self.total + self.copies
    }

    fn add(&mut self, kind: &str, count: u64) {
        self.total += count;
        *self.kinds.entry(kind.into()).or_default() += count;
    }
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        other.kinds.iter().for_each(|(kind, &count)| self.add(kind, count));
        self.copies += other.copies;
        self.library += other.library;
    }
}

/// Each line is `NAME: NUMBER`.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "total: {}", self.total)?;
        self.kinds.iter().try_for_each(|(kind, count)| writeln!(f, "  {kind}: {count}"))?;
        writeln!(f, "copies, not in the total: {}", self.copies)?;
        writeln!(f, "library, part of the total: {}", self.library)
    }
}

/// The `op` that the instruction has in JSON.
fn kind(block: &Block, index: usize) -> &'static str {
    block.insts.get(index).map_or(block.terminator.op_name(), |inst| inst.kind.op_name())
}
