//! Gives each *web* a register of its own. A web joins the writes that reach a common read, so a
//! variable that is used for two things, or loaded again after a call, need not keep one colour.

use index_vec::{IndexVec, index_vec};
use kir::analysis::Lists;

use super::liveness::Liveness;
use crate::machine::mir::{Arg, BlockId, Function, Operation, Reg, RegInfo};

/// Disjoint sets of registers.
pub struct Unions(IndexVec<Reg, Reg>);

impl Unions {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).map(Reg::from_raw).collect())
    }

    #[inline]
    pub fn leader(&mut self, mut reg: Reg) -> Reg {
        while self.0[reg] != reg {
            self.0[reg] = self.0[self.0[reg]];
            reg = self.0[reg];
        }
        reg
    }

    pub fn leads(&self, reg: Reg) -> bool {
        self.0[reg] == reg
    }

    /// The leader of `kept` leads both sets.
    #[inline]
    pub fn join(&mut self, kept: Reg, other: Reg) {
        let (kept, other) = (self.leader(kept), self.leader(other));
        self.0[other] = kept;
    }
}

/// Gives the liveness of the new registers.
pub fn renumber<O: Operation>(function: &mut Function<O>, liveness: &Liveness) -> Liveness {
    // First each value that enters a block gets a name, and so does each write.
    let entering_count: usize = liveness.live_in.iter().map(<[Reg]>::len).sum();
    let inst_count: usize = function.blocks.iter().map(|block| block.insts.len()).sum();
    let mut named: IndexVec<Reg, RegInfo> = IndexVec::with_capacity(entering_count + inst_count);
    let mut first_entering: IndexVec<BlockId, Reg> = IndexVec::with_capacity(function.blocks.len());
    for entering in liveness.live_in.iter() {
        first_entering.push(named.next_idx());
        named.extend(entering.iter().map(|&reg| function.regs[reg]));
    }
    let entering = |block: BlockId| {
        let first = first_entering[block];
        liveness.live_in[block].iter().enumerate().map(move |(place, &reg)| (reg, first + place))
    };
    let mut webs = Unions::new(entering_count + inst_count);
    let mut current: IndexVec<Reg, Reg> = function.regs.indices().collect();
    for (id, block) in function.blocks.iter_mut_enumerated() {
        entering(id).for_each(|(reg, name)| current[reg] = name);
        for inst in &mut block.insts {
            inst.uses_mut().for_each(|reg| *reg = current[*reg]);
            if let Some(Arg::Reg(reg)) = &mut inst.dst {
                current[*reg] = named.push(function.regs[*reg]);
                *reg = current[*reg];
            }
        }
        for &succ in &block.succs {
            entering(succ).for_each(|(reg, name)| webs.join(current[reg], name));
        }
    }

    function.regs.clear();
    let mut numbers = index_vec![None; named.len()];
    let mut number = |name: Reg| {
        let web = webs.leader(name);
        *numbers[web].get_or_insert_with(|| function.regs.push(named[web]))
    };
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        inst.uses_mut().for_each(|reg| *reg = number(*reg));
        if let Some(Arg::Reg(reg)) = &mut inst.dst {
            *reg = number(*reg);
        }
    }
    let renamed: Vec<Reg> = (0..entering_count).map(Reg::new).map(number).collect();
    let live_in = |block: BlockId| {
        renamed[first_entering[block].index()..][..liveness.live_in[block].len()].iter().copied()
    };
    Liveness { live_in: Lists::build(function.blocks.len(), live_in) }
}
