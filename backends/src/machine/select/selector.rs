//! Writes the statements of a function, block by block.

use index_vec::IndexVec;
use kir::analysis::Cfg;
use kir::eval::Trap;
use kir::ir::{self, Callee, Const, FuncId, InstKind, Loc, Param, Terminator, Type};
use kir::ops::{BinaryOp, UnaryOp};
use smallvec::SmallVec;

use super::builder::Builder;
use super::calls::Values;
use super::checks::Access;
use super::forest::Forest;
use super::grammar::Grammar;
use super::node::{Leaf, NodeId};
use super::tile::Value;
use super::trees::{Trees, machine_reg};
use super::weights;
use crate::expressions::Folder;
use crate::machine::abi::Convention;
use crate::machine::description::{Goal, Machine};
use crate::machine::facts::Facts;
use crate::machine::mir::{Arg, BlockId, Function, Helper, Op, Origin, Reg, RegInfo, Target};
use crate::machine::registers::{Class, RegSet};
use crate::machine::settings::Settings;

/// What a tree is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Assign(Reg),
    /// An operand of what this names.
    Operand(&'static str),
    Effect,
}

impl Purpose {
    pub fn goal<M: Machine>(self) -> M::Goal {
        if let Self::Effect = self { M::Goal::EFFECT } else { M::Goal::REGISTER }
    }
}

pub trait Observer<M: Machine> {
    fn block(&mut self, function: &Function<M::Op>, block: BlockId);
    fn tree(
        &mut self,
        function: &Function<M::Op>,
        forest: &Forest<M>,
        root: NodeId,
        purpose: Purpose,
        loc: Loc,
    );
}

pub struct Selector<'a, M: Machine> {
    trees: Trees<'a, M>,
    builder: Builder<'a, M>,
    blocks: IndexVec<ir::BlockId, BlockId>,
    folder: Folder,
}

impl<'a, M: Machine> Selector<'a, M> {
    pub fn new(machine: &'a M, grammar: Grammar<M>, facts: &'a Facts<'a>, settings: &Settings) -> Self {
        let builder =
            Builder { machine, facts, function: Function::default(), block: BlockId::new(0), loc: Loc::NONE };
        Self {
            trees: Trees::new(grammar, facts, settings),
            builder,
            blocks: IndexVec::new(),
            folder: Folder::default(),
        }
    }

    /// The one that was last selected.
    pub fn function(&mut self) -> &mut Function<M::Op> {
        &mut self.builder.function
    }

    /// `clobbers` has the registers that a call of each function may write.
    pub fn select(
        &mut self,
        id: FuncId,
        clobbers: &IndexVec<FuncId, RegSet>,
        observer: Option<&mut dyn Observer<M>>,
    ) -> Cfg<BlockId> {
        let Self { trees, builder, blocks, folder } = self;
        let facts = builder.facts;
        let source = &facts.module.functions[id];
        // The parameters have a block of their own, and so has the table of each switch.
        let mut count = 1;
        blocks.clear();
        for block in &source.blocks {
            blocks.push(BlockId::new(count));
            count += 1 + usize::from(matches!(block.terminator, Terminator::Switch(_)));
        }
        builder.function.reset(count);
        let regs = source.regs.iter_enumerated();
        let info = |(reg, info): (_, &ir::RegInfo)| RegInfo::new(Class::of(info.ty), Origin::Kir(reg));
        builder.function.regs.extend(regs.map(info));
        trees.begin_function(id);

        let mut walk = Walk { facts, id, source, clobbers, blocks, trees, builder, observer };
        folder.turn_to(source);
        walk.start();
        source.blocks.indices().for_each(|block| walk.block(folder, block));

        let function = &mut self.builder.function;
        let cfg = function.cfg();
        for (_, block) in function.blocks.iter_mut_enumerated().filter(|&(id, _)| !cfg.is_reachable(id)) {
            block.insts.clear();
            block.succs.clear();
        }
        weights::estimate(function, source, &cfg);
        cfg
    }
}

struct Walk<'w, 'a, 'o, M: Machine> {
    facts: &'a Facts<'a>,
    id: FuncId,
    source: &'a ir::Function,
    clobbers: &'w IndexVec<FuncId, RegSet>,
    blocks: &'w IndexVec<ir::BlockId, BlockId>,
    trees: &'w mut Trees<'a, M>,
    builder: &'w mut Builder<'a, M>,
    observer: Option<&'o mut dyn Observer<M>>,
}

impl<M: Machine> Walk<'_, '_, '_, M> {
    /// Takes the parameters and zeroes the other registers. The allocator drops what nobody reads.
    fn start(&mut self) {
        (self.builder.block, self.builder.loc) = (BlockId::new(0), self.source.loc);
        self.builder.receive(M::ABI.arguments, Arg::Incoming, self.source.params().map(machine_reg));
        for (reg, info) in self.source.regs.iter_enumerated().skip(self.source.param_count) {
            if self.trees.crosses_blocks(reg) {
                let zero = self.builder.constant(info.ty.zero());
                self.builder.mov(Arg::Reg(machine_reg(reg)), zero);
            }
        }
        self.jump(ir::BlockId::ENTRY);
    }

    fn block(&mut self, folder: &mut Folder, id: ir::BlockId) {
        let block = &self.source.blocks[id];
        // A jump to a bare `return` is that `return`.
        let last = match block.terminator {
            Terminator::Jump(target) => match &self.source.blocks[target] {
                bare @ ir::Block { terminator: Terminator::Return(results), .. }
                    if bare.insts.is_empty() && results.len() < 2 =>
                {
                    bare
                }
                _ => block,
            },
            _ => block,
        };
        self.builder.block = self.blocks[id];
        self.builder.function.blocks[self.blocks[id]].source = Some(id);
        self.observer.iter_mut().for_each(|observer| observer.block(&self.builder.function, self.blocks[id]));
        self.trees.build(folder, id, &last.terminator);
        for (index, inst) in block.insts.iter().enumerate() {
            self.builder.loc = inst.loc;
            self.inst(&inst.kind, index);
        }
        self.builder.loc = last.terminator_loc;
        self.terminator(id, &last.terminator, block.insts.len());
    }

    fn reduce(&mut self, tree: NodeId, purpose: Purpose) -> Value<M::Form> {
        if let Some(observer) = &mut self.observer {
            observer.tree(&self.builder.function, &self.trees.forest, tree, purpose, self.builder.loc);
        }
        self.trees.forest.reduce(tree, purpose.goal::<M>(), self.builder)
    }

    fn effect(&mut self, tree: NodeId) {
        self.reduce(tree, Purpose::Effect);
    }

    fn in_register(&mut self, tree: NodeId, purpose: Purpose) -> Arg {
        let Value::Arg(arg) = self.reduce(tree, purpose) else { unreachable!("a register is an operand") };
        arg
    }

    fn assign(&mut self, dst: Reg, tree: NodeId) {
        let value = self.in_register(tree, Purpose::Assign(dst));
        self.builder.assign(dst, value);
    }

    /// A value to pass to `receiver`. A constant needs no register, since it goes straight to its place.
    fn value(&mut self, tree: NodeId, receiver: &'static str) -> (Class, Arg) {
        let node = self.trees.forest[tree];
        let arg = match node.leaf {
            Leaf::Const(value) => self.builder.constant(value),
            _ => self.in_register(tree, Purpose::Operand(receiver)),
        };
        (Class::of(node.result()), arg)
    }

    /// The first `count` trees of the statement at `index`.
    fn values(&mut self, index: usize, count: usize, receiver: &'static str) -> Values {
        (0..count).map(|position| self.value(self.trees.root(index, position), receiver)).collect()
    }

    fn inst(&mut self, kind: &InstKind, index: usize) {
        if self.trees.statements[index].needs_guard {
            self.guard(kind);
        }
        let root = |position| self.trees.root(index, position);
        match *kind {
            InstKind::Mov { dst, .. }
            | InstKind::Unary { dst, .. }
            | InstKind::Binary { dst, .. }
            | InstKind::Load { dst, .. }
            | InstKind::LoadBytes { dst, .. }
            | InstKind::LoadGlobal { dst, .. }
            | InstKind::Len { dst, .. } => self.compute(dst, index),
            InstKind::Select(ref select) => self.compute(select.dst, index),
            InstKind::Store { .. } | InstKind::StoreBytes(_) | InstKind::StoreGlobal { .. } => {
                self.effect(root(0))
            }
            InstKind::Grow { dst, array, .. } => self.grow(machine_reg(dst), array, root(0)),
            InstKind::Copy(ref copy) => self.copy(copy, [0, 1, 2].map(root)),
            InstKind::Fill(ref fill) => self.fill(fill.array, [0, 1, 2].map(root)),
            InstKind::Call(ref call) => self.call(call, index),
            InstKind::GetC { dst } => self.helper(Helper::GetC, &[], &[machine_reg(dst)]),
            InstKind::PutC { .. } => self.helper(Helper::PutC, &[root(0)], &[]),
            InstKind::PutF { .. } => self.helper(Helper::PutF, &[root(0)], &[]),
        }
    }

    fn compute(&mut self, dst: ir::Reg, index: usize) {
        if self.trees.is_needed(index, dst) {
            self.assign(machine_reg(dst), self.trees.root(index, 0));
        }
    }

    fn guard(&mut self, kind: &InstKind) {
        let InstKind::Binary { rhs, .. } = *kind else {
            return self.guard_access(Access::of(kind).expect("only elements and divisions are guarded"));
        };
        let (divisor, forest) = (self.trees.leaf(rhs), &mut self.trees.forest);
        let zero = forest.constant(self.source.type_of(rhs).zero());
        let guard = forest.guard(Trap::DivisionByZero, BinaryOp::Eq, divisor, zero);
        self.effect(guard);
    }

    fn guard_access(&mut self, access: Access) {
        let index = self.trees.leaf(access.index);
        let guards = self.trees.forest.access_guards(self.facts, self.id, access, index);
        guards.into_iter().flatten().for_each(|guard| self.effect(guard));
    }

    fn grow(&mut self, dst: Reg, array: ir::ArrayId, count: NodeId) {
        if self.facts.module.arrays[array].can_grow() {
            return self.helper(Helper::Grow(array), &[count], &[dst]);
        }
        let forest = &mut self.trees.forest;
        let (failure, length) = (forest.number(u64::MAX), forest.length(self.facts, array));
        let result = forest.select(count, failure, length);
        self.assign(dst, result);
    }

    /// Checks a range, and gives the tree of its address.
    fn range(&mut self, array: ir::ArrayId, index: NodeId, count: NodeId) -> NodeId {
        let guards = self.trees.forest.range_guards(self.facts, array, index, count);
        guards.into_iter().for_each(|guard| self.effect(guard));
        self.trees.forest.address(array, index)
    }

    fn copy(&mut self, copy: &ir::CopyRange, [to, from, count]: [NodeId; 3]) {
        let (to, from) = (self.range(copy.to, to, count), self.range(copy.from, from, count));
        let (size, forest) = (self.facts.module.arrays[copy.to].element.size(), &mut self.trees.forest);
        let mut bytes = forest.widened(count, 0);
        if size > 1 {
            let shift = forest.number(size.ilog2().into());
            bytes = forest.binary(BinaryOp::Shl, bytes, shift);
        }
        self.helper(Helper::Copy, &[to, from, bytes], &[]);
    }

    fn fill(&mut self, array: ir::ArrayId, [index, mut value, count]: [NodeId; 3]) {
        let start = self.range(array, index, count);
        if self.trees.forest[value].result().is_float() {
            value = self.trees.forest.unary(UnaryOp::ToBits, value);
        }
        let size = self.facts.module.arrays[array].element.size();
        self.helper(Helper::Fill(size as u8), &[start, value, count], &[]);
    }

    fn helper(&mut self, helper: Helper, trees: &[NodeId], results: &[Reg]) {
        let args: Values = trees.iter().map(|&tree| self.value(tree, "argument")).collect();
        self.builder.call(Target::Helper(helper), M::ABI.clobbered_by_c, 0, &args, results);
    }

    /// Where a call goes, and the registers that it may write.
    fn target(&self, call: &ir::Call, is_tail_call: bool) -> (Target, RegSet) {
        match call.callee {
            Callee::Func(id) => (Target::Func(id), self.clobbers[id]),
            Callee::Extern(id) => (Target::Extern(id), M::ABI.clobbered_by_c),
            Callee::Indirect => {
                let numbers = self.facts.references().run(&self.source.signature_of(call, is_tail_call));
                (Target::Reference { first: numbers.start, count: numbers.len() as u32 }, RegSet::ALL)
            }
            Callee::Host(_) => unreachable!("a machine does not take host calls"),
        }
    }

    fn call(&mut self, call: &ir::Call, index: usize) {
        let module = self.facts.module;
        let args = match call.callee {
            Callee::Extern(id) if !call.arrays.is_empty() => self.with_addresses(&module.externs[id], call),
            _ => self.values(index, call.operands.len(), "argument"),
        };
        let asked: ir::Types = call.dsts.iter().map(|&dst| self.source.regs[dst].ty).collect();
        let types = module.callee_results(call.callee).unwrap_or(&asked);
        let room = match call.callee {
            Callee::Func(_) | Callee::Indirect => self.facts.tail_words(call.callee.as_func(), types),
            Callee::Extern(_) | Callee::Host(_) => 0,
        };
        let room = room.max(Convention::words(M::ABI.results, types.iter().copied().map(Class::of)));
        let (target, clobbers) = self.target(call, false);
        let results: SmallVec<[Reg; 4]> = call.dsts.iter().copied().map(machine_reg).collect();
        self.builder.call(target, clobbers, room, &args, &results);
        if let (Callee::Extern(_), [Type::I32]) = (call.callee, &asked[..]) {
            // C may leave anything above the 32 bits.
            let wide = self.trees.forest.register(results[0], Type::I64);
            let tree = self.trees.forest.unary(UnaryOp::Wrap, wide);
            self.assign(results[0], tree);
        }
    }

    /// The arguments of an extern that has `ptr` parameters.
    fn with_addresses(&mut self, item: &ir::Extern, call: &ir::Call) -> Values {
        let mut arrays = call.arrays.iter().copied();
        let mut trees = Vec::new();
        for (&param, &operand) in item.params.iter().zip(&call.operands) {
            let leaf = self.trees.leaf(operand);
            trees.push(if param == Param::Ptr {
                let array = arrays.next().expect("each `ptr` has an array");
                let access = Access { array, index: operand, extent: 0 };
                if !access.is_always_in_range(self.facts, self.id) {
                    self.guard_access(access);
                }
                self.trees.forest.address(array, leaf)
            } else {
                leaf
            });
        }
        trees.into_iter().map(|tree| self.value(tree, "argument")).collect()
    }

    fn jump(&mut self, target: ir::BlockId) {
        self.builder.push(Op::Jump, None, &[]);
        self.builder.lead_to([self.blocks[target]]);
    }

    fn branch(&mut self, cond: NodeId, succs: [BlockId; 2]) {
        let branch = self.trees.forest.branch(cond);
        self.effect(branch);
        self.builder.lead_to(succs);
    }

    fn terminator(&mut self, id: ir::BlockId, terminator: &Terminator, index: usize) {
        let (receiver, (target, clobbers)) = match *terminator {
            Terminator::Jump(target) => return self.jump(target),
            Terminator::Branch { then, otherwise, .. } => {
                return self.branch(self.trees.root(index, 0), [self.blocks[then], self.blocks[otherwise]]);
            }
            Terminator::Switch(ref switch) => return self.switch(switch, self.trees.root(index, 0)),
            Terminator::Return(_) => ("return", (Target::Caller, RegSet::EMPTY)),
            Terminator::TailCall(ref call) => ("argument", self.target(call, true)),
            Terminator::Exit(_) => ("exit", (Target::Exit, RegSet::EMPTY)),
            Terminator::Trap(_) => ("trap", (Target::Trap(id), RegSet::EMPTY)),
        };
        let values = self.values(index, terminator.operands().len(), receiver);
        self.builder.leave(target, clobbers, &values);
    }

    /// The legaliser has left only switches whose keys are sorted and fit one table.
    fn switch(&mut self, switch: &ir::Switch, mut value: NodeId) {
        let (least, greatest) = (switch.cases[0].0, switch.cases[switch.cases.len() - 1].0);
        let (ty, default) = (self.source.type_of(switch.value), self.blocks[switch.default]);
        if least != 0 {
            let least = self.trees.forest.constant(Const::int_of(ty, least));
            value = self.trees.forest.binary(BinaryOp::Sub, value, least);
        }
        let position = self.in_register(value, Purpose::Operand("switch"));
        let forest = &mut self.trees.forest;
        let (last, leaf) =
            (greatest.abs_diff(least), forest.register(position.as_reg().expect("it is one"), Type::I64));
        let limit = forest.number(last);
        let (is_outside, table) = (forest.binary(BinaryOp::ULt, limit, leaf), self.builder.block + 1);
        self.branch(is_outside, [default, table]);

        let mut targets = vec![default; last as usize + 1];
        switch
            .cases
            .iter()
            .for_each(|&(key, target)| targets[key.abs_diff(least) as usize] = self.blocks[target]);
        self.builder.block = table;
        self.builder.push(Op::Table, None, &[position]);
        self.builder.lead_to(targets);
    }
}
