//! Turns a block's instructions into expression trees.
//!
//! A value becomes a subtree of the one instruction that reads it, if computing it there gives the
//! same result: none of its registers has been written in between, and no memory that it may read.
//! A comparison is cheaper to repeat than to keep, so every `select` and `branch` gets a copy.
//!
//! ```text
//! %1 = mul %i, 8
//! %2 = add %1, %j      =>      store(element @a(%k), add(mul(%i, 8), %j))
//! store @a[%k], %2
//! ```

use index_vec::{IndexVec, index_vec};
use kir::ir::{self, InstKind, Operand, Terminator};
use smallvec::SmallVec;

use super::cover::{Forest, Leaf, NodeId, Operator};
use crate::x64::compile::Context;

/// Bounds the recursion over a tree.
const MAX_TREE_SIZE: u32 = 32;

/// A value from further back stays where it is, lest its operands hold registers for long.
const MAX_DISTANCE: usize = 12;

/// What is to be done at an instruction's place.
#[derive(Default)]
pub struct Statement {
    /// A tree for each operand of a call or a terminator. Anything else is one tree.
    pub trees: SmallVec<[NodeId; 2]>,
    /// Whether its index or divisor has to be checked.
    pub needs_guard: bool,
    /// Reads of its result that take it from its register.
    readers: u32,
    /// Whether its result is read once and nowhere else.
    is_private: bool,
}

impl Statement {
    pub fn is_read(&self) -> bool {
        self.readers > 0
    }
}

/// Places count instructions from 1 through the whole function, so no table is ever cleared.
pub struct TreeBuilder<'a> {
    context: &'a Context<'a>,
    id: ir::FuncId,
    function: &'a ir::Function,
    /// Whether some block reads what the register held when the block began.
    pub crosses_blocks: IndexVec<ir::Reg, bool>,
    written_at: IndexVec<ir::Reg, usize>,
    /// Where the register was last checked as an index, and against what length.
    checked_at: IndexVec<ir::Reg, (usize, u64)>,
    block_start: usize,
    last_store: usize,
    last_call: usize,
    here: usize,
    pub statements: Vec<Statement>,
    pub forest: Forest<'a>,
}

fn crossing_registers(function: &ir::Function) -> IndexVec<ir::Reg, bool> {
    let mut crosses = index_vec![false; function.regs.len()];
    let mut written_in = index_vec![None; function.regs.len()];
    for (id, block) in function.blocks.iter_enumerated() {
        for inst in &block.insts {
            inst.kind.for_each_use(|reg| crosses[reg] |= written_in[reg] != Some(id));
            inst.kind.sole_dst().into_iter().for_each(|reg| written_in[reg] = Some(id));
        }
        if let Some(Operand::Reg(reg)) = block.terminator.operands().first().copied() {
            crosses[reg] |= written_in[reg] != Some(id);
        }
    }
    crosses
}

fn is_comparison(kind: &InstKind) -> bool {
    matches!(kind, InstKind::Binary { op, .. } if op.is_comparison())
}

impl<'a> TreeBuilder<'a> {
    pub fn new(context: &'a Context<'a>, id: ir::FuncId) -> Self {
        let function = &context.module.functions[id];
        Self {
            context,
            id,
            function,
            crosses_blocks: crossing_registers(function),
            written_at: index_vec![0; function.regs.len()],
            checked_at: index_vec![(0, 0); function.regs.len()],
            block_start: 1,
            last_store: 0,
            last_call: 0,
            here: 0,
            statements: Vec::new(),
            forest: Forest::new(&context.grammar),
        }
    }

    /// Leaves a statement for each instruction, and one for the terminator.
    pub fn build(&mut self, insts: &[ir::Inst], terminator: &Terminator) {
        self.block_start += self.statements.len();
        self.forest.clear();
        self.count_readers(insts, terminator);
        for (index, inst) in insts.iter().enumerate() {
            self.here = self.block_start + index;
            self.statements[index].trees = self.trees_of(&inst.kind, index, insts);
            inst.kind.sole_dst().into_iter().for_each(|reg| self.written_at[reg] = self.here);
            match inst.kind {
                InstKind::Store { .. } | InstKind::StoreGlobal { .. } => self.last_store = self.here,
                InstKind::Call(_) | InstKind::GetC { .. } | InstKind::PutC { .. } | InstKind::PutF { .. } => {
                    self.last_call = self.here
                }
                _ => {}
            }
        }
        self.here = self.block_start + insts.len();
        let is_branch = matches!(terminator, Terminator::Branch { .. });
        let tree =
            terminator.operands().first().copied().map(|operand| self.subtree(operand, is_branch, insts));
        self.statements[insts.len()].trees.extend(tree);
    }

    /// The instruction of this block that last wrote `reg`.
    fn writer(&self, reg: ir::Reg) -> Option<usize> {
        self.written_at[reg].checked_sub(self.block_start)
    }

    fn count_read(&mut self, operand: Operand) {
        if let Some(writer) = operand.as_reg().and_then(|reg| self.writer(reg)) {
            self.statements[writer].readers += 1;
        }
    }

    fn count_readers(&mut self, insts: &[ir::Inst], terminator: &Terminator) {
        self.statements.clear();
        self.statements.resize_with(insts.len() + 1, Statement::default);
        for (index, inst) in insts.iter().enumerate() {
            self.here = self.block_start + index;
            inst.kind.for_each_operand(|&operand| self.count_read(operand));
            if let Some(guarded) = self.operand_to_guard(&inst.kind) {
                self.statements[index].needs_guard = true;
                self.count_read(guarded);
            }
            inst.kind.sole_dst().into_iter().for_each(|reg| self.written_at[reg] = self.here);
        }
        terminator.operands().first().copied().into_iter().for_each(|operand| self.count_read(operand));
        // Backwards, so that a register's last write is met first. This also forgets the writes.
        for (inst, statement) in insts.iter().zip(&mut self.statements).rev() {
            let Some(reg) = inst.kind.sole_dst() else { continue };
            let escapes = std::mem::take(&mut self.written_at[reg]) != 0 && self.crosses_blocks[reg];
            statement.is_private = statement.readers == 1 && !escapes;
            statement.readers += u32::from(escapes);
        }
    }

    fn operand_to_guard(&mut self, kind: &InstKind) -> Option<Operand> {
        match *kind {
            InstKind::Binary { rhs, .. } if !kind.is_pure() => Some(rhs),
            InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } => {
                if self.context.ranges.in_bounds(self.id, array, index) {
                    return None;
                }
                let len = self.context.module.arrays[array].len;
                if let Operand::Reg(reg) = index {
                    let (place, bound) = self.checked_at[reg];
                    if place >= self.block_start && place > self.written_at[reg] && bound <= len {
                        return None;
                    }
                    self.checked_at[reg] = (self.here, len);
                }
                Some(index)
            }
            _ => None,
        }
    }

    fn trees_of(&mut self, kind: &InstKind, index: usize, insts: &[ir::Inst]) -> SmallVec<[NodeId; 2]> {
        // A comparison that may be repeated must not repeat more than itself.
        let is_shared = is_comparison(kind) && !self.statements[index].is_private;
        let mut operands: SmallVec<[NodeId; 2]> = SmallVec::new();
        kind.for_each_operand(|&operand| {
            let is_condition = operands.is_empty() && matches!(kind, InstKind::Select(_));
            operands.push(if is_shared {
                self.leaf(operand)
            } else {
                self.subtree(operand, is_condition, insts)
            });
        });
        let forest = &mut self.forest;
        let root = match *kind {
            InstKind::Unary { op, .. } => forest.node(Operator::Unary(op), &operands),
            InstKind::Binary { op, .. } => forest.node(Operator::Binary(op), &operands),
            InstKind::Select(ref select) if let kir::ir::Select { dst, .. } = **select => {
                forest.node(Operator::Select(self.function.regs[dst].ty), &operands)
            }
            InstKind::Load { array, .. } => {
                let place = forest.element(array, operands[0]);
                let is_wide = self.context.arrays.width(array) == 8;
                forest.node(if is_wide { Operator::Load } else { Operator::LoadNarrow }, &[place])
            }
            InstKind::Store { array, .. } => {
                let place = forest.element(array, operands[0]);
                forest.node(Operator::Store, &[place, operands[1]])
            }
            InstKind::LoadGlobal { global, .. } => {
                let place = forest.leaf(Leaf::Global(global));
                forest.node(Operator::Load, &[place])
            }
            InstKind::StoreGlobal { global, .. } => {
                let place = forest.leaf(Leaf::Global(global));
                forest.node(Operator::Store, &[place, operands[0]])
            }
            InstKind::Mov { .. }
            | InstKind::Call(_)
            | InstKind::GetC { .. }
            | InstKind::PutC { .. }
            | InstKind::PutF { .. } => return operands,
            _ => unreachable!("only `kir 1` comes here"),
        };
        smallvec::smallvec![root]
    }

    pub fn leaf(&mut self, operand: Operand) -> NodeId {
        self.forest.leaf(match operand {
            Operand::Reg(reg) => Leaf::Reg(reg),
            Operand::Const(known) if let Some(value) = known.as_int() => Leaf::Int(value),
            Operand::Const(known) if let Some(value) = known.as_float() => Leaf::Float(value),
            _ => unreachable!("only `kir 1` comes here"),
        })
    }

    fn subtree(&mut self, operand: Operand, is_condition: bool, insts: &[ir::Inst]) -> NodeId {
        let writer = operand.as_reg().and_then(|reg| self.writer(reg));
        let tree = match writer.filter(|&writer| self.can_take(writer, &insts[writer].kind, is_condition)) {
            Some(writer) => {
                self.statements[writer].readers -= 1;
                self.statements[writer].trees[0]
            }
            None => self.leaf(operand),
        };
        self.forest.nodes[tree].is_natural = self.context.ranges.bits(self.id, operand) < 64;
        tree
    }

    fn can_take(&self, writer: usize, kind: &InstKind, is_condition: bool) -> bool {
        let (statement, place) = (&self.statements[writer], self.block_start + writer);
        let is_test = is_condition && is_comparison(kind);
        let is_wanted = is_test || (statement.is_private && self.here - place <= MAX_DISTANCE);
        // An instruction that is not left in its place does not overwrite its own operand.
        let unwritten_from = place + usize::from(statement.is_private);
        self.context.config.tiling
            && is_wanted
            && self.last_call < place
            && self.forest.nodes[statement.trees[0]].size < MAX_TREE_SIZE
            && self.is_unchanged(statement.trees[0], unwritten_from)
    }

    /// Whether nothing that `tree` reads has been written at `place` or later.
    fn is_unchanged(&self, tree: NodeId, place: usize) -> bool {
        let node = &self.forest.nodes[tree];
        match (node.leaf, node.operator) {
            (Some(Leaf::Reg(reg)), _) => self.written_at[reg] < place,
            (_, Operator::Load | Operator::LoadNarrow) if self.last_store >= place => false,
            _ => node.children.iter().all(|&child| self.is_unchanged(child, place)),
        }
    }
}
