//! Gives each *web* a register of its own. A web joins the writes that reach a common read, so a
//! variable that is used for two things, or loaded again after a call, need not keep one colour.

use index_vec::{IndexVec, index_vec};

use super::liveness::Liveness;
use crate::x64::mir::{Arg, BlockId, Function, Reg, RegInfo};

/// Disjoint sets of registers.
pub struct Unions(IndexVec<Reg, Reg>);

impl Unions {
    pub fn new(count: usize) -> Self {
        Self((0..count).map(Reg::new).collect())
    }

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
    pub fn join(&mut self, kept: Reg, other: Reg) {
        let (kept, other) = (self.leader(kept), self.leader(other));
        self.0[other] = kept;
    }

    fn add(&mut self) -> Reg {
        self.0.push(self.0.next_idx())
    }
}

pub fn renumber(function: &mut Function, liveness: &Liveness) {
    // First each write gets a name, and so does each value that enters a block.
    let mut named: IndexVec<Reg, RegInfo> = IndexVec::new();
    let mut first_entering: IndexVec<BlockId, Reg> = IndexVec::new();
    for entering in liveness.live_in.iter() {
        first_entering.push(named.next_idx());
        named.extend(entering.iter().map(|&reg| function.regs[reg]));
    }
    let entering = |block: BlockId| {
        let first = first_entering[block];
        liveness.live_in[block].iter().enumerate().map(move |(place, &reg)| (reg, first + place))
    };
    let mut webs = Unions::new(named.len());
    let mut current: IndexVec<Reg, Reg> = function.regs.indices().collect();
    for (id, block) in function.blocks.iter_mut_enumerated() {
        entering(id).for_each(|(reg, name)| current[reg] = name);
        for inst in &mut block.insts {
            inst.uses_mut().for_each(|reg| *reg = current[*reg]);
            if let Some(Arg::Reg(reg)) = &mut inst.dst {
                named.push(function.regs[*reg]);
                current[*reg] = webs.add();
                *reg = current[*reg];
            }
        }
        block
            .succs
            .iter()
            .flat_map(|&succ| entering(succ))
            .for_each(|(reg, name)| webs.join(name, current[reg]));
    }

    function.regs.clear();
    let mut numbers = index_vec![None; named.len()];
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        for reg in inst.args.iter_mut().chain(&mut inst.dst).filter_map(Arg::reg_mut) {
            let web = webs.leader(*reg);
            *reg = *numbers[web].get_or_insert_with(|| function.regs.push(named[web]));
        }
    }
}
