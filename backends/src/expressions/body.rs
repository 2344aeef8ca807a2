//! A whole function as trees, in which the registers that are left have slots.

use index_vec::{IndexVec, index_vec};
use kir::analysis::{Cfg, Dominators, Liveness, Loops};
use kir::ir::{BlockId, Function, Inst, InstKind, Operand, Reg};

use super::fold::Folder;
use super::rules::Rules;
use super::slots::{Lifetimes, Slot, Slots};
use super::tree::{NodeId, Nodes, Tree, TreeBlock, Value};

pub struct Body<'f> {
    pub function: &'f Function,
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub nodes: Nodes,
    /// Each node as the function has it, with its place in the source.
    pub origins: IndexVec<NodeId, &'f Inst>,
    /// Empty where a block is unreachable.
    pub blocks: IndexVec<BlockId, TreeBlock>,
    pub slots: Slots,
}

impl<'f> Body<'f> {
    pub fn new(function: &'f Function, rules: &impl Rules) -> Self {
        let cfg = Cfg::of(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let liveness = Liveness::of(function, &cfg);

        let (mut folder, mut nodes, mut origins) = (Folder::new(function), Nodes::new(), IndexVec::new());
        let mut blocks = index_vec![TreeBlock::default(); function.blocks.len()];
        let mut moving: IndexVec<Reg, Option<NodeId>> = index_vec![None; function.regs.len()];
        for &id in cfg.rpo() {
            let block = &function.blocks[id];
            let moves = folder.choose(block, |reg| liveness.is_live_out(id, reg), rules);
            for (inst, &moves) in block.insts.iter().zip(moves) {
                let node = nodes.push(inst.kind.map(|reg| read(&mut moving, reg), Value::Reg));
                match inst.kind.sole_dst().filter(|_| moves) {
                    Some(dst) => moving[dst] = Some(node),
                    None => blocks[id].statements.push(node),
                }
            }
            let operands = block.terminator.operands().iter();
            blocks[id].operands = operands.map(|operand| operand.map(|reg| read(&mut moving, reg))).collect();
            origins.extend(&block.insts);
        }

        let lifetimes = Lifetimes::of(function, &cfg, &loops, &liveness, &nodes, &blocks);
        let slots = Slots::assign(function, &liveness, &lifetimes, rules);
        Self { function, cfg, dominators, loops, nodes, origins, blocks, slots }
    }

    /// Whether anything reads each slot. A move from a slot to itself does not count.
    pub fn read_slots(&self) -> IndexVec<Slot, bool> {
        let mut is_read = index_vec![false; self.slots.all.len()];
        let mut read = |reg| is_read[self.slots.of(reg)] = true;
        for block in &self.blocks {
            let statements = block.statements.iter().filter(|&&node| !self.is_idle_move(node));
            let operands = block.operands.iter().filter_map(|operand| operand.as_reg());
            statements
                .map(|&node| Value::Node(node))
                .chain(operands)
                .for_each(|value| value.for_each_read(&self.nodes, &mut read));
        }
        is_read
    }

    fn is_idle_move(&self, node: NodeId) -> bool {
        let mut source = Operand::Reg(Value::Node(node));
        while let Some(&InstKind::Mov { src, .. }) = self.top(source) {
            source = src;
        }
        matches!((source, self.dst(node)), (Operand::Reg(Value::Reg(from)), Some(to)) if self.slots.of(from) == self.slots.of(to))
    }

    /// The register that an instruction writes, or would write if it had not moved, unless it has several.
    pub fn dst(&self, node: NodeId) -> Option<Reg> {
        self.nodes[node].sole_dst().map(Value::written)
    }

    /// The operand as the function has it, which is what analyses of the function know.
    pub fn original(&self, tree: Tree) -> Operand {
        match tree {
            Operand::Const(value) => Operand::Const(value),
            Operand::Reg(Value::Reg(reg)) => reg.into(),
            Operand::Reg(Value::Node(node)) => self.dst(node).expect("what moves has a result").into(),
        }
    }

    /// The instruction at the top of `tree`, unless it is only a register or a constant.
    pub fn top(&self, tree: Tree) -> Option<&InstKind<Value>> {
        match tree {
            Operand::Reg(Value::Node(node)) => Some(&self.nodes[node]),
            Operand::Reg(Value::Reg(_)) | Operand::Const(_) => None,
        }
    }
}

fn read(moving: &mut IndexVec<Reg, Option<NodeId>>, reg: Reg) -> Tree {
    Operand::Reg(moving[reg].take().map_or(Value::Reg(reg), Value::Node))
}
