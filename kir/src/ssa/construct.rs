//! From registers to SSA, after Cytron and others: a register gets a block parameter on the iterated
//! dominance frontier of its assignments, and a walk of the dominator tree then renames it. Copies
//! disappear on the way unless they are to be shown, and a register that is read before it is assigned becomes zero.
//!
//! ```text
//!   %i = mov 0                 jump loop(0)
//!   jump loop                loop(%i.1: i64):
//! loop:                 =>     %i.2 = add %i.1, 1
//!   %i = add %i, 1             jump loop(%i.2)
//!   jump loop
//! ```

use index_vec::IndexVec;

use super::{Block, Edge, Function, Header, Inst, Operand, Terminator, Value, ValueInfo, merges};
use crate::analysis::{ANY_BITS, Cfg, Dominators, Lists};
use crate::ir::{self, BlockId, InstKind, Reg};

pub(super) fn run(source: ir::Function, keeps_frames: bool, keeps_copies: bool) -> Function {
    let (name, results, export) = (source.name.clone(), source.results.clone(), source.export.clone());
    let header = Header { name, results, export, loc: source.loc, keeps_frames };
    let cfg = Cfg::of(&source);
    let dominators = Dominators::new(&cfg);
    match merges::of(&source, &cfg, &dominators) {
        Some(merges) => rename(&source, header, &cfg, &dominators, &merges, keeps_copies),
        None => stand_in(source, header),
    }
}

/// For a function whose edges would need too many arguments, as when hundreds of variables each merge at
/// hundreds of places.
fn stand_in(source: ir::Function, header: Header) -> Function {
    let mut function = Function::new(header);
    let params = source.params().map(|param| function.add_value(source.regs[param].ty)).collect();
    function.blocks.push(Block {
        params,
        terminator: Terminator::Trap(ir::Trapping::new("")),
        ..Block::new("")
    });
    function.unconverted = Some(Box::new(source));
    function
}

fn rename(
    source: &ir::Function,
    header: Header,
    cfg: &Cfg,
    dominators: &Dominators,
    merges: &Lists<BlockId, Reg>,
    keeps_copies: bool,
) -> Function {
    let has_prologue = !cfg.preds(BlockId::ENTRY).is_empty();
    let mut renamer = Renamer {
        source,
        cfg,
        merges,
        keeps_copies,
        first_block: usize::from(has_prologue),
        function: Function::new(header),
        current: source.regs.iter().map(|reg| reg.ty.zero().into()).collect(),
        shadowed: Vec::with_capacity(source.regs.len()),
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
    renamer.function
}

struct Renamer<'a> {
    source: &'a ir::Function,
    cfg: &'a Cfg,
    merges: &'a Lists<BlockId, Reg>,
    keeps_copies: bool,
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

    fn define(&mut self, reg: Reg) -> Value {
        let ir::RegInfo { ty, name } = self.source.regs[reg].clone();
        let value = self.function.values.push(ValueInfo { ty, name, bits: ANY_BITS });
        self.assign(reg, value.into());
        value
    }

    fn read(&self, operand: ir::Operand) -> Operand {
        operand.map(|reg| self.current[reg])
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
            if let InstKind::Mov { dst, src } = inst.kind
                && !self.keeps_copies
            {
                let src = self.read(src);
                if let Operand::Reg(value) = src
                    && self.function.values[value].name.is_empty()
                {
                    self.function.values[value].name = self.source.regs[dst].name.clone();
                }
                self.assign(dst, src);
            } else {
                let mut new_values = (self.function.values.len()..).map(Value::new);
                let kind = inst
                    .kind
                    .map(|reg| self.current[reg], |_| new_values.next().expect("the range has no end"));
                insts.push(Inst { kind, loc: inst.loc });
                inst.kind.dsts().iter().for_each(|&dst| _ = self.define(dst));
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
            ir::Terminator::Return(ref results) => {
                Terminator::ret(results.iter().map(|&result| self.read(result)))
            }
            ir::Terminator::TailCall(ref call) => Terminator::TailCall(ir::Call::new(
                call.callee,
                None,
                call.operands.iter().map(|&arg| self.read(arg)),
            )),
            ir::Terminator::Exit(status) => Terminator::Exit(self.read(status)),
            ir::Terminator::Trap(ref trap) => Terminator::Trap(trap.map(|value| self.read(value))),
        };
        let (id, label) = (self.renumbered(id), source.label.clone());
        self.function.blocks[id] =
            Block { label, params, insts, terminator, terminator_loc: source.terminator_loc };
    }
}
