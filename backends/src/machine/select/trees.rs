//! Turns a block's instructions into expression trees.
//!
//! [`Folder`] says which values can move into the one instruction that reads them. A guard stays where its
//! instruction was, so a load or a division moves as if it could not trap. A comparison is cheaper to repeat
//! than to keep, so every `select` and `branch` that reads one gets a copy.
//!
//! ```text
//! %1 = mul %i, 8
//! %2 = add %1, %j      =>      store(@a[%k], add(mul(%i, 8), %j))
//! store @a[%k], %2
//! ```

use index_vec::IndexVec;
use kir::ir::{self, Element, FuncId, InstKind, Operand, Terminator};
use kir::ops::BinaryOp;
use kir::ops::UnaryOp::{SExt8, SExt16, Wrap};

use super::checks::{Access, Checked};
use super::forest::{Forest, Source};
use super::grammar::Grammar;
use super::node::{Leaf, NodeId};
use crate::expressions::{Effect, Folder, Move, Rules};
use crate::machine::description::Machine;
use crate::machine::facts::Facts;
use crate::machine::mir::Reg;
use crate::machine::settings::Settings;

/// Bounds the recursion over a tree.
const MAX_TREE_SIZE: usize = 48;

/// A value from further back stays where it is, lest its operands hold registers for long.
const MAX_DISTANCE: usize = 12;

/// What is to be done at the place of an instruction, or of the terminator.
#[derive(Clone, Copy)]
pub struct Statement {
    /// Where its trees start in [`Trees::roots`].
    first_root: u32,
    /// The calls before it in the block. Beside a fence, the guards of divisions count too, so that traps keep their order.
    calls: u32,
    /// Whether its index or its divisor has to be checked.
    pub needs_guard: bool,
    /// Whether its tree has an access that a fence covers, which may fault in place of a guard.
    may_fault: bool,
    /// How many instructions later it is worked out, as part of another's tree. 0 if it has not moved.
    delay: u32,
}

impl Statement {
    fn has_moved(self) -> bool {
        self.delay > 0
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// In the whole function, less those that a repeated comparison serves.
    reads: u32,
    is_condition: bool,
    /// Whether some block reads what the register held when the block began.
    crosses_blocks: bool,
    /// Places count instructions from 1 through the whole function, so this is never cleared.
    written_at: u32,
}

pub struct Trees<'a, M: Machine> {
    facts: &'a Facts<'a>,
    is_tiling: bool,
    is_traced: bool,
    id: FuncId,
    usage: IndexVec<ir::Reg, Usage>,
    checked: Checked,
    /// The place of the block's first instruction.
    start: u32,
    pub statements: Vec<Statement>,
    roots: Vec<NodeId>,
    pub forest: Forest<M>,
}

pub fn machine_reg(reg: ir::Reg) -> Reg {
    Reg::new(reg.index())
}

fn is_comparison(kind: &InstKind) -> bool {
    matches!(kind, InstKind::Binary { op, .. } if op.is_comparison())
}

fn is_call(kind: &InstKind) -> bool {
    use InstKind::*;
    matches!(kind, Call(_) | Grow { .. } | Copy(_) | Fill(_) | GetC { .. } | PutC { .. } | PutF { .. })
}

impl<M: Machine> Rules for Trees<'_, M> {
    fn admits(&self, Move { block, source, reader, position }: Move) -> Option<Effect> {
        let (statement, kind) = (self.statements[reader], block.insts.get(reader).map(|inst| &inst.kind));
        let is_read_again = match kind {
            Some(InstKind::Binary { dst, op, .. }) if op.is_comparison() => {
                self.usage[*dst].is_condition && self.usage[*dst].reads > 1
            }
            Some(InstKind::Binary { .. }) => statement.needs_guard && position == 1,
            Some(InstKind::Copy(_) | InstKind::Fill(_)) => true,
            Some(InstKind::Call(call)) => !call.arrays.is_empty(),
            Some(_) | None => statement.needs_guard && position == 0,
        };
        let is_near = reader - source <= MAX_DISTANCE || is_comparison(&block.insts[source].kind);
        let is_wanted = self.is_tiling && is_near && self.statements[source].calls == statement.calls;
        // These could read just a part of the memory, and the rest may be what is out of range.
        let narrows =
            matches!(kind, Some(InstKind::Mov { .. } | InstKind::Unary { op: Wrap | SExt8 | SExt16, .. }));
        (is_wanted && !is_read_again && !(narrows && self.statements[source].may_fault))
            .then_some(Effect::Reads)
    }

    fn effect(&self, block: &ir::Block, index: usize) -> Effect {
        use InstKind::*;
        match block.insts[index].kind {
            Mov { .. } | Unary { .. } | Binary { .. } | Select(_) => Effect::Pure,
            Load { .. } | LoadBytes { .. } | LoadGlobal { .. } | Len { .. } => Effect::Reads,
            Store { .. } | StoreBytes(_) | StoreGlobal { .. } | Grow { .. } | Copy(_) | Fill(_) => {
                Effect::Acts
            }
            Call(_) | GetC { .. } | PutC { .. } | PutF { .. } => Effect::Acts,
        }
    }

    fn max_size(&self) -> usize {
        MAX_TREE_SIZE
    }
}

impl<'a, M: Machine> Trees<'a, M> {
    pub fn new(grammar: Grammar<M>, facts: &'a Facts<'a>, settings: &Settings) -> Self {
        let Settings { tiling: is_tiling, is_traced, .. } = *settings;
        let (usage, checked, statements, roots) = Default::default();
        let (id, forest) = (FuncId::new(0), Forest::new(grammar));
        Self { facts, is_tiling, is_traced, id, usage, checked, start: 1, statements, roots, forest }
    }

    fn function(&self) -> &'a ir::Function {
        &self.facts.module.functions[self.id]
    }

    pub fn begin_function(&mut self, id: FuncId) {
        self.id = id;
        let (function, usage) = (self.function(), &mut self.usage);
        self.checked.reset(function);
        usage.clear();
        usage.resize(function.regs.len(), Usage::default());
        for (number, block) in (1..).zip(&function.blocks) {
            let read = |usage: &mut Usage| {
                usage.reads += 1;
                usage.crosses_blocks |= usage.written_at != number;
            };
            for inst in &block.insts {
                inst.kind.for_each_use(|reg| read(&mut usage[reg]));
                inst.kind.dsts().iter().for_each(|&reg| usage[reg].written_at = number);
                if let InstKind::Select(select) = &inst.kind {
                    select.cond.as_reg().into_iter().for_each(|reg| usage[reg].is_condition = true);
                }
            }
            block.terminator.for_each_use(|reg| read(&mut usage[reg]));
            if let Terminator::Branch { cond: Operand::Reg(reg), .. } = block.terminator {
                usage[reg].is_condition = true;
            }
        }
        usage.iter_mut().for_each(|usage| usage.written_at = 0);
        self.start = 1;
        self.statements.clear();
    }

    pub fn crosses_blocks(&self, reg: ir::Reg) -> bool {
        self.usage[reg].crosses_blocks
    }

    /// Whether the instruction at `index`, which only gives `dst` a value, has to be written at its place.
    pub fn is_needed(&self, index: usize, dst: ir::Reg) -> bool {
        let statement = self.statements[index];
        !statement.has_moved() && (self.usage[dst].reads > 0 || statement.may_fault)
    }

    /// A tree for each operand of a call or of the terminator. Any other instruction is one tree.
    pub fn root(&self, index: usize, position: usize) -> NodeId {
        self.roots[self.statements[index].first_root as usize + position]
    }

    /// Leaves a statement for each instruction, and one for `terminator`, which is the block's own unless
    /// that has no operands.
    pub fn build(&mut self, folder: &mut Folder, id: ir::BlockId, terminator: &Terminator) {
        let block = &self.function().blocks[id];
        self.start += self.statements.len() as u32;
        self.statements.clear();
        self.roots.clear();
        self.forest.clear();
        let mut statement =
            Statement { first_root: 0, calls: 0, needs_guard: false, may_fault: false, delay: 0 };
        for inst in &block.insts {
            let may_fault = self.facts.fence.is_some_and(|fence| fence.covers(self.function(), &inst.kind));
            let needs_guard = if may_fault {
                self.checked.forget(&inst.kind);
                false
            } else {
                self.checked.needs_guard(self.facts, self.id, id, &inst.kind)
            };
            let guards_division = needs_guard && matches!(inst.kind, InstKind::Binary { .. });
            statement.calls += u32::from(guards_division && self.facts.fence.is_some());
            self.statements.push(Statement { needs_guard, may_fault, ..statement });
            statement.calls += u32::from(is_call(&inst.kind));
        }
        self.statements.push(statement);
        if !block.insts.is_empty() {
            folder.choose(block, |reg| self.usage[reg].crosses_blocks, self);
            for (index, &root) in folder.roots().iter().enumerate() {
                self.statements[index].delay = (root - index) as u32;
                self.statements[root].may_fault |= self.statements[index].may_fault;
            }
        }
        for (index, inst) in block.insts.iter().enumerate() {
            self.statements[index].first_root = self.roots.len() as u32;
            self.add_roots(block, index);
            if self.is_traced && self.statements[index].has_moved() {
                self.trace(inst, self.root(index, 0));
            }
            inst.kind.dsts().iter().for_each(|&dst| self.usage[dst].written_at = self.start + index as u32);
        }
        self.statements[block.insts.len()].first_root = self.roots.len() as u32;
        for &operand in terminator.operands() {
            let is_branch = matches!(terminator, Terminator::Branch { .. });
            let tree = if is_branch {
                self.condition(operand, block, block.insts.len())
            } else {
                self.subtree(operand)
            };
            self.roots.push(tree);
        }
    }

    /// A copy has the same tree as its operand. The code is the operand's, and the name too if it has one.
    fn trace(&mut self, inst: &ir::Inst, tree: NodeId) {
        let Some(dst) = inst.kind.sole_dst() else { return };
        let source = match self.forest.source(tree) {
            None => Source { dst, loc: inst.loc },
            Some(copied) if self.function().regs[copied.dst].name.is_empty() => Source { dst, ..copied },
            Some(copied) => copied,
        };
        self.forest.set_source(tree, source);
    }

    fn add_roots(&mut self, block: &ir::Block, index: usize) {
        let (module, function) = (self.facts.module, self.function());
        let kind = &block.insts[index].kind;
        let root = match *kind {
            InstKind::Mov { src, .. } => self.subtree(src),
            InstKind::Unary { op, arg, .. } => {
                let arg = self.subtree(arg);
                self.forest.unary(op, arg)
            }
            InstKind::Binary { op, lhs, rhs, .. } => {
                let operands = (self.subtree(lhs), self.subtree(rhs));
                let tree = self.forest.binary(op, operands.0, operands.1);
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) && rhs.as_const().is_some() {
                    self.forest.bound_dividend(tree, self.facts.bits(self.id, lhs));
                }
                tree
            }
            InstKind::Select(ref select) => {
                let cond = self.condition(select.cond, block, index);
                let (then, otherwise) = (self.subtree(select.then), self.subtree(select.otherwise));
                self.forest.select(cond, then, otherwise)
            }
            InstKind::Load { dst, array, .. } => {
                let place = self.element(kind, 0);
                self.forest.load(place, module.arrays[array].element, function.regs[dst].ty)
            }
            InstKind::LoadBytes { dst, view, offset, .. } => {
                let place = self.element(kind, offset);
                self.forest.load(place, view, function.regs[dst].ty)
            }
            InstKind::LoadGlobal { dst, global } => {
                let (place, ty) = (self.forest.word(Leaf::Global(global)), function.regs[dst].ty);
                self.forest.load(place, Element::of(ty), ty)
            }
            InstKind::Store { array, value, .. } => {
                let (place, value) = (self.element(kind, 0), self.subtree(value));
                self.forest.store(place, module.arrays[array].element, value)
            }
            InstKind::StoreBytes(ref store) => {
                let (place, value) = (self.element(kind, store.offset), self.subtree(store.value));
                self.forest.store(place, store.view, value)
            }
            InstKind::StoreGlobal { global, value } => {
                let (place, tree) = (self.forest.word(Leaf::Global(global)), self.subtree(value));
                self.forest.store(place, Element::of(function.type_of(value)), tree)
            }
            InstKind::Len { array, .. } => self.forest.length(self.facts, array),
            InstKind::Grow { .. }
            | InstKind::Copy(_)
            | InstKind::Fill(_)
            | InstKind::Call(_)
            | InstKind::GetC { .. }
            | InstKind::PutC { .. }
            | InstKind::PutF { .. } => {
                return kind.for_each_operand(|&operand| {
                    let tree = self.subtree(operand);
                    self.roots.push(tree);
                });
            }
        };
        self.roots.push(root);
    }

    fn element(&mut self, kind: &InstKind, offset: u32) -> NodeId {
        let Access { array, index, .. } = Access::of(kind).expect("it is a load or a store");
        let index = self.subtree(index);
        self.forest.element(array, index, offset)
    }

    pub fn leaf(&mut self, operand: Operand) -> NodeId {
        match operand {
            Operand::Reg(reg) => self.forest.register(machine_reg(reg), self.function().regs[reg].ty),
            Operand::Const(value) => self.forest.constant(self.facts.held(value)),
        }
    }

    /// The instruction of this block that last wrote `operand`.
    fn writer(&self, operand: Operand) -> Option<usize> {
        Some(self.usage[operand.as_reg()?].written_at.checked_sub(self.start)? as usize)
    }

    fn subtree(&mut self, operand: Operand) -> NodeId {
        match self.writer(operand) {
            Some(writer) if self.statements[writer].has_moved() => self.root(writer, 0),
            _ => self.leaf(operand),
        }
    }

    fn condition(&mut self, operand: Operand, block: &ir::Block, reader: usize) -> NodeId {
        // The copy goes wherever its reader has moved, so its operands must last until there.
        let passed = &block.insts[reader..reader + self.statements[reader].delay as usize];
        let can_repeat = |&writer: &usize| {
            let is_unchanged = |&child: &NodeId| match self.forest[child].leaf {
                Leaf::Reg(reg) => {
                    let mut written = passed.iter().flat_map(|inst| inst.kind.dsts());
                    self.usage[reg.index()].written_at < self.start + writer as u32
                        && passed.len() <= MAX_TREE_SIZE
                        && written.all(|&dst| machine_reg(dst) != reg)
                }
                leaf => matches!(leaf, Leaf::Const(_)),
            };
            self.is_tiling
                && !self.statements[writer].has_moved()
                && is_comparison(&block.insts[writer].kind)
                && self.statements[writer].calls == self.statements[reader].calls
                && self.forest[self.root(writer, 0)].children().iter().all(is_unchanged)
        };
        match (self.writer(operand).filter(can_repeat), operand) {
            (Some(writer), Operand::Reg(reg)) => {
                self.usage[reg].reads -= 1;
                self.root(writer, 0)
            }
            _ => self.subtree(operand),
        }
    }
}
