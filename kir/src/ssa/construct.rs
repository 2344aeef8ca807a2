//! From registers to SSA, after Cytron and others: a register gets a block parameter on the iterated
//! dominance frontier of its assignments, and a walk of the dominator tree then renames it. Copies
//! disappear on the way, and a register that is read before it is assigned becomes zero.
//!
//! ```text
//!   %i = mov 0                 jump loop(0)
//!   jump loop                loop(%i.1: i64):
//! loop:                 =>     %i.2 = add %i.1, 1
//!   %i = add %i, 1             jump loop(%i.2)
//!   jump loop
//! ```

use index_vec::{IndexVec, index_vec};

use super::{Block, Edge, Function, Inst, Operand, Terminator};
use crate::analysis::{Accesses, Cfg, Dominators, Lists};
use crate::ir::{self, BlockId, InstKind, Reg};

/// How many blocks, for each that mentions a register, may be searched to learn where it is live.
const SEARCH_PER_MENTION: usize = 16;
const ARGS_PER_INSTRUCTION: usize = 32;
const ARGS_IN_ANY_FUNCTION: usize = 1 << 17;

/// Gives `None` if the edges would need more arguments than the limits above allow.
pub(super) fn run(source: &ir::Function) -> Option<Function> {
    let cfg = Cfg::of(source);
    let dominators = Dominators::new(&cfg);
    let merges = merging_registers(source, &cfg, &dominators)?;
    let has_prologue = !cfg.preds(BlockId::ENTRY).is_empty();
    let mut renamer = Renamer {
        source,
        cfg: &cfg,
        merges: &merges,
        first_block: usize::from(has_prologue),
        function: Function::default(),
        current: source.regs.iter().map(|reg| reg.ty.zero().into()).collect(),
        shadowed: Vec::new(),
    };
    renamer.function.values.reserve(source.regs.len());
    renamer.function.blocks.resize(renamer.first_block + cfg.rpo().len(), Block::new("start"));
    let params = source.params().map(|param| renamer.define(param)).collect();
    if has_prologue {
        let terminator = Terminator::Jump(renamer.edge(BlockId::ENTRY));
        renamer.function.blocks[0] = Block { terminator, terminator_loc: source.loc, ..Block::new("start") };
    }
    // The dominators of the block in hand, each with the length of `shadowed` when it was entered.
    let mut scopes: Vec<(BlockId, usize)> = Vec::new();
    for &block in dominators.preorder() {
        while let Some((_, mark)) = scopes.pop_if(|(scope, _)| Some(*scope) != dominators.idom(block)) {
            renamer.shadowed.drain(mark..).rev().for_each(|(reg, value)| renamer.current[reg] = value);
        }
        scopes.push((block, renamer.shadowed.len()));
        renamer.block(block);
    }
    renamer.function.blocks[0].params = params;
    Some(renamer.function)
}

/// For each block, the registers that need a parameter there.
///
/// A parameter is left out where its register is dead. To find that out for a register with a long
/// life would take too long, so such a register may get parameters that nothing uses.
fn merging_registers(
    source: &ir::Function,
    cfg: &Cfg,
    dominators: &Dominators,
) -> Option<Lists<BlockId, Reg>> {
    let mut merges = Vec::new();
    if cfg.rpo().iter().all(|&block| cfg.preds(block).len() <= usize::from(block != BlockId::ENTRY)) {
        return Some(Lists::group(cfg.node_count(), &merges));
    }
    let frontiers = dominators.frontiers(cfg);
    let (reads, writes) =
        Accesses::gather(cfg, source.regs.len(), |id, accesses| accesses.scan(&source.blocks[id]));
    // Each holds the last register that the block was found to write, to need, or to merge.
    let mut written: IndexVec<BlockId, Option<Reg>> = index_vec![None; cfg.node_count()];
    let (mut live, mut merged) = (written.clone(), written.clone());
    let mut args_left = ARGS_IN_ANY_FUNCTION + ARGS_PER_INSTRUCTION * source.size();
    let mut pending = Vec::new();
    for reg in source.regs.indices().filter(|&reg| !reads[reg].is_empty() && !writes[reg].is_empty()) {
        let (reads, writes) = (&reads[reg], &writes[reg]);
        // Outside what its first assignment dominates, a properly scoped variable is dead.
        let within = |scope, block| scope != block && dominators.dominates(scope, block);
        let scope = Some(writes[0]).filter(|&first| reads.iter().all(|&block| within(first, block)));
        if scope.is_some() && writes.len() == 1 {
            continue;
        }

        writes.iter().for_each(|&block| written[block] = Some(reg));
        let mut search_left = SEARCH_PER_MENTION * (reads.len() + writes.len());
        pending.extend_from_slice(reads);
        while let Some(block) = pending.pop_if(|&mut block| cfg.preds(block).len() < search_left) {
            if live[block].replace(reg) != Some(reg) {
                search_left -= cfg.preds(block).len();
                pending.extend(cfg.preds(block).iter().filter(|&&pred| written[pred] != Some(reg)));
            }
        }
        let knows_liveness = pending.is_empty();
        let may_be_live = |block: BlockId| match knows_liveness {
            true => live[block] == Some(reg),
            false => scope.is_none_or(|scope| within(scope, block)),
        };

        pending.clear();
        pending.extend_from_slice(writes);
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if may_be_live(join) && merged[join].replace(reg) != Some(reg) {
                    args_left = args_left.checked_sub(cfg.preds(join).len())?;
                    merges.push((join, reg));
                    pending.push(join);
                }
            }
        }
    }
    Some(Lists::group(cfg.node_count(), &merges))
}

struct Renamer<'a> {
    source: &'a ir::Function,
    cfg: &'a Cfg,
    merges: &'a Lists<BlockId, Reg>,
    /// 1 if the source jumps to its entry, so that a new block must come before it.
    first_block: usize,
    function: Function,
    /// What each register holds at the point in hand.
    current: IndexVec<Reg, Operand>,
    /// What assignments have replaced, to be put back on leaving their blocks' subtrees.
    shadowed: Vec<(Reg, Operand)>,
}

impl Renamer<'_> {
    fn assign(&mut self, reg: Reg, value: Operand) {
        self.shadowed.push((reg, std::mem::replace(&mut self.current[reg], value)));
    }

    fn define(&mut self, reg: Reg) -> super::Value {
        let value = self.function.values.push(self.source.regs[reg].clone());
        self.assign(reg, value.into());
        value
    }

    fn read(&self, operand: ir::Operand) -> Operand {
        match operand {
            ir::Operand::Reg(reg) => self.current[reg],
            ir::Operand::Const(value) => value.into(),
        }
    }

    fn renumbered(&self, block: BlockId) -> BlockId {
        BlockId::new(self.first_block + self.cfg.rpo_index(block))
    }

    fn edge(&self, target: BlockId) -> Edge {
        let args = self.merges[target].iter().map(|&reg| self.current[reg]).collect();
        Edge { target: self.renumbered(target), args }
    }

    fn block(&mut self, id: BlockId) {
        let source = &self.source.blocks[id];
        let params = self.merges[id].iter().map(|&reg| self.define(reg)).collect();
        let mut insts = Vec::with_capacity(source.insts.len());
        for inst in &source.insts {
            if let InstKind::Mov { dst, src } = inst.kind {
                let src = self.read(src);
                if let Operand::Reg(value) = src
                    && self.function.values[value].name.is_empty()
                {
                    self.function.values[value].name = self.source.regs[dst].name.clone();
                }
                self.assign(dst, src);
            } else {
                let kind = inst.kind.map(|reg| self.current[reg], |_| self.function.values.next_idx());
                insts.push(Inst { kind, loc: inst.loc });
                inst.kind.dst().map(|dst| self.define(dst));
            }
        }
        let terminator = match source.terminator {
            ir::Terminator::Jump(target) => Terminator::Jump(self.edge(target)),
            ir::Terminator::Branch { cond, then, otherwise } => {
                Terminator::Branch { cond: self.read(cond), edges: [self.edge(then), self.edge(otherwise)] }
            }
            ir::Terminator::Switch(ref switch) => Terminator::Switch {
                value: self.read(switch.value),
                keys: switch.cases.iter().map(|&(key, _)| key).collect(),
                edges: source.terminator.successors().map(|target| self.edge(target)).collect(),
            },
            ir::Terminator::Return(value) => Terminator::Return(value.map(|value| self.read(value))),
            ir::Terminator::Exit(status) => Terminator::Exit(self.read(status)),
            ir::Terminator::Trap(ref reason) => Terminator::Trap(reason.clone()),
        };
        let (id, label) = (self.renumbered(id), source.label.clone());
        self.function.blocks[id] =
            Block { label, params, insts, terminator, terminator_loc: source.terminator_loc };
    }
}
