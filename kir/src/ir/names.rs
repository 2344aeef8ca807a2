//! Names, and how to make them unique. The verifier keeps every name within `[A-Za-z0-9_.]`, so
//! generated code can hold one without quoting.

use compact_str::{CompactString, ToCompactString, format_compact};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{BlockId, Function, Operand, Reg};

pub type Name = CompactString;

pub const fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

/// Hands out distinct names: `x`, then `x.1`, `x.2` and so on.
pub struct Uniquer {
    separator: char,
    last_suffix: FxHashMap<Name, u32>,
}

impl Uniquer {
    pub fn new(separator: char) -> Self {
        Self { separator, last_suffix: FxHashMap::default() }
    }

    pub fn claim(&mut self, wanted: &str) -> Name {
        let mut name = Name::new(wanted);
        if let Some(&(mut suffix)) = self.last_suffix.get(wanted) {
            while self.last_suffix.contains_key(&name) {
                suffix += 1;
                name = format_compact!("{wanted}{}{suffix}", self.separator);
            }
            self.last_suffix.insert(wanted.into(), suffix);
        }
        self.last_suffix.insert(name.clone(), 0);
        name
    }

    /// Forgets every name. A large table is dropped, since clearing it would tax each later use.
    fn reset(&mut self) {
        self.last_suffix.clear();
        self.last_suffix.shrink_to(64);
    }
}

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
                inst.kind.dst().into_iter().for_each(|reg| meet(reg, false));
            }
            if let Some(Operand::Reg(reg)) = block.terminator.operand() {
                meet(reg, true);
            }
        }
    }
}
