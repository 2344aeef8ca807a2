//! The names of one function's registers and blocks, as the text format shows them.

use compact_str::ToCompactString;
use index_vec::IndexVec;

use super::function::Function;
use super::ids::{BlockId, Reg};
use super::names::{Name, Uniquer};

/// The names under which the text format shows a function's registers and blocks.
///
/// They follow the order of appearance and not the indices, so printing is stable. Temporaries are
/// numbered, and a register that appears nowhere has no name.
pub struct LocalNames {
    pub regs: IndexVec<Reg, Name>,
    pub blocks: IndexVec<BlockId, Name>,
    /// The registers that the text reads before it assigns them.
    pub read_first: Vec<Reg>,
    uniquer: Uniquer,
    /// The names of temporaries, kept from one function to the next.
    numerals: Vec<Name>,
}

impl Default for LocalNames {
    fn default() -> Self {
        Self {
            regs: IndexVec::new(),
            blocks: IndexVec::new(),
            read_first: Vec::new(),
            uniquer: Uniquer::new('.'),
            numerals: Vec::new(),
        }
    }
}

impl LocalNames {
    pub fn of(function: &Function) -> Self {
        let mut names = Self::default();
        names.assign(function);
        names
    }

    /// Names another function, in the memory of the last.
    pub fn assign(&mut self, function: &Function) {
        let Self { regs, blocks, read_first, uniquer, numerals } = self;
        uniquer.reset();
        blocks.clear();
        for block in &function.blocks {
            blocks.push(uniquer.claim(if block.label.is_empty() { "b" } else { &block.label }));
        }

        uniquer.reset();
        read_first.clear();
        regs.clear();
        regs.resize(function.regs.len(), Name::default());
        let mut temporaries = 0;
        let mut meet = |reg: Reg, is_read: bool| {
            if !regs[reg].is_empty() {
                return;
            }
            let wanted = &function.regs[reg].name;
            regs[reg] = if wanted.is_empty() {
                if temporaries == numerals.len() {
                    numerals.push((temporaries + 1).to_compact_string());
                }
                temporaries += 1;
                numerals[temporaries - 1].clone()
            } else {
                uniquer.claim(wanted)
            };
            if is_read {
                read_first.push(reg);
            }
        };
        function.params().for_each(|param| meet(param, false));
        for block in &function.blocks {
            for inst in &block.insts {
                inst.kind.for_each_use(|reg| meet(reg, true));
                inst.kind.dsts().iter().for_each(|&reg| meet(reg, false));
            }
            block.terminator.for_each_use(|reg| meet(reg, true));
        }
    }
}
