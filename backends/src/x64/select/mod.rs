//! Instruction selection: from KIR to machine IR.
//!
//! [`trees`] joins each block's instructions into expression trees, and [`cover`] covers each tree
//! at least cost with the [`tiles`]. KIR's registers keep their numbers.

mod builder;
mod cover;
mod sequences;
mod switch;
mod tiles;
mod trees;
mod view;
mod weights;

use kir::eval::Trap;
use kir::ir::{self, Callee, InstKind, Operand, Terminator, Type};
use smallvec::SmallVec;

use self::builder::Builder;
pub use self::cover::Grammar;
use self::cover::{Goal, NodeId, Value};
use self::trees::TreeBuilder;
pub use self::view::TileView;
use super::compile::Context;
use super::mir::*;
use super::registers::{CLOBBERED_BY_C, Convention, Passed, RAX, result_register};

pub fn select(context: &Context, id: ir::FuncId, view: Option<&mut TileView>) -> Function {
    let source = &context.module.functions[id];
    let regs = source.regs.iter_enumerated();
    let regs =
        regs.map(|(reg, info)| RegInfo { ty: info.ty, source: Some(reg), is_carrier: false }).collect();
    let sources = [None].into_iter().chain(source.blocks.indices().map(Some));
    let blocks = sources.map(|source| Block { source, ..Block::default() }).collect();
    let builder = Builder {
        config: context.config,
        module: context.module,
        function: Function { blocks, regs, ..Function::default() },
        block: BlockId::new(0),
        loc: source.loc,
        order: vec![BlockId::new(0)],
    };
    let mut selector = Selector { context, source, trees: TreeBuilder::new(context, id), builder, view };
    selector.start();
    source.blocks.indices().for_each(|block| selector.block(block));
    let Builder { mut function, order, .. } = selector.builder;
    function.reorder(order);
    weights::estimate(&mut function);
    function
}

struct Selector<'a, 'v, 'p> {
    context: &'a Context<'a>,
    source: &'a ir::Function,
    trees: TreeBuilder<'a>,
    builder: Builder<'a>,
    view: Option<&'v mut TileView<'p>>,
}

fn machine_reg(reg: ir::Reg) -> Reg {
    Reg::new(reg.index())
}

fn machine_block(block: ir::BlockId) -> BlockId {
    BlockId::new(block.index() + 1)
}

impl Selector<'_, '_, '_> {
    /// Takes the parameters and zeroes the other registers. The allocator drops what nobody reads.
    fn start(&mut self) {
        let mut convention = Convention::default();
        let mut copies = Vec::new();
        for (reg, info) in self.source.regs.iter_enumerated() {
            let dst = Arg::Reg(machine_reg(reg));
            if reg.index() < self.source.param_count {
                match convention.pass(info.ty) {
                    Passed::In(phys) => self.builder.push(Op::Param(phys), Some(dst), &[]),
                    Passed::OnStack(word) => copies.push((dst, Arg::Incoming(word))),
                }
            } else if self.trees.crosses_blocks[reg] {
                copies.push((dst, if info.ty == Type::I64 { Arg::Imm(0) } else { Arg::float(0.0) }));
            }
        }
        copies.into_iter().for_each(|(dst, src)| self.builder.mov(dst, src));
        self.builder.end(Op::Jump, &[], &[machine_block(ir::BlockId::ENTRY)]);
    }

    fn block(&mut self, id: ir::BlockId) {
        let block = &self.source.blocks[id];
        // A jump to a bare `return` is that `return`.
        let last = match block.terminator {
            Terminator::Jump(target) => match &self.source.blocks[target] {
                bare @ ir::Block { terminator: Terminator::Return(_), .. } if bare.insts.is_empty() => bare,
                _ => block,
            },
            _ => block,
        };
        self.view.iter_mut().for_each(|view| view.block(id));
        self.builder.begin(machine_block(id));
        self.trees.build(&block.insts, &last.terminator);
        for (index, inst) in block.insts.iter().enumerate() {
            self.builder.loc = inst.loc;
            self.inst(&inst.kind, index);
        }
        self.builder.loc = last.terminator_loc;
        let tree = self.trees.statements[block.insts.len()].trees.first().copied();
        self.terminator(id, &last.terminator, tree);
    }

    fn reduce(&mut self, tree: NodeId, goal: Goal, purpose: Purpose) -> Value {
        self.view.iter_mut().for_each(|view| view.tree(&self.trees.forest, tree, goal, purpose));
        self.trees.forest.reduce(tree, goal, &mut self.builder)
    }

    fn operand(&mut self, tree: NodeId, goal: Goal, purpose: Purpose) -> Arg {
        let Value::Arg(arg) = self.reduce(tree, goal, purpose) else {
            unreachable!("{goal:?} is an operand")
        };
        arg
    }

    fn inst(&mut self, kind: &InstKind, index: usize) {
        let statement = &self.trees.statements[index];
        let (trees, is_read) = (statement.trees.clone(), statement.is_read());
        if statement.needs_guard {
            self.guard(kind);
        }
        let target = match *kind {
            InstKind::Mov { .. }
            | InstKind::Unary { .. }
            | InstKind::Binary { .. }
            | InstKind::Select(_)
            | InstKind::Load { .. }
            | InstKind::LoadGlobal { .. } => {
                let dst = kind.dsts()[0];
                if is_read {
                    let value = self.operand(trees[0], Goal::Reg, Purpose::Assign(dst));
                    self.builder.assign(machine_reg(dst), value);
                }
                return;
            }
            InstKind::Store { .. } | InstKind::StoreGlobal { .. } => {
                self.reduce(trees[0], Goal::Done, Purpose::Other(""));
                return;
            }
            InstKind::Call(ref call) if let Callee::Func(id) = call.callee => Target::Func(id),
            InstKind::Call(ref call) if let Callee::Extern(id) = call.callee => Target::Extern(id),
            InstKind::GetC { .. } => Target::GetC,
            InstKind::PutC { .. } => Target::PutC,
            InstKind::PutF { .. } => Target::PutF,
            _ => unreachable!("only `kir 1` comes here"),
        };
        self.call(target, kind, &trees);
    }

    fn call(&mut self, target: Target, kind: &InstKind, trees: &[NodeId]) {
        let mut args: SmallVec<[(Type, Arg); 4]> = SmallVec::new();
        kind.for_each_operand(|&operand| {
            // An element would need a register for its index while the arguments take their places.
            let goal = if operand.as_const().is_some() { Goal::Any } else { Goal::RegOrImm };
            let arg = self.operand(trees[args.len()], goal, Purpose::Other("argument "));
            args.push((self.source.type_of(operand), arg));
        });
        let clobbers = if let Target::Func(id) = target { self.context.clobbers[id] } else { CLOBBERED_BY_C };
        let result =
            self.builder.call(target, clobbers, &args, kind.sole_dst().map(|dst| self.source.regs[dst].ty));
        if let Some((dst, result)) = kind.sole_dst().zip(result) {
            self.builder.assign(machine_reg(dst), result);
        }
    }

    fn guard(&mut self, kind: &InstKind) {
        let mut in_register = |operand: Operand| match operand {
            Operand::Reg(reg) => Arg::Reg(machine_reg(reg)),
            Operand::Const(value) => self.builder.in_register(Type::I64, Arg::int(value.int())),
        };
        let (test, trap, args) = match *kind {
            InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } => {
                // As an unsigned number, a negative index is too large.
                let len = Arg::int(self.context.module.arrays[array].len as i64);
                (Test(Comparison::Cmp, Cond::Ae), Trap::IndexOutOfRange, [in_register(index), len])
            }
            InstKind::Binary { rhs, .. } => {
                (Test(Comparison::Test, Cond::E), Trap::DivisionByZero, [in_register(rhs); 2])
            }
            _ => unreachable!("only elements and divisions are guarded"),
        };
        self.builder.push(Op::Guard(test, trap), None, &args);
    }

    fn terminator(&mut self, id: ir::BlockId, terminator: &Terminator, tree: Option<NodeId>) {
        let tree = || tree.expect("the terminator has an operand");
        match *terminator {
            Terminator::Jump(target) => self.builder.end(Op::Jump, &[], &[machine_block(target)]),
            Terminator::Branch { then, otherwise, .. } => {
                let Value::Test(test, lhs, rhs) = self.reduce(tree(), Goal::Truth, Purpose::Other("branch "))
                else {
                    unreachable!("a truth is a test")
                };
                self.builder.end(Op::Branch(test), &[lhs, rhs], &[then, otherwise].map(machine_block));
            }
            Terminator::Switch(ref switch) => {
                let value = self.operand(tree(), Goal::Reg, Purpose::Other("switch "));
                let mut cases: Vec<_> =
                    switch.cases.iter().map(|&(key, to)| (key, machine_block(to))).collect();
                cases.sort_unstable();
                self.builder.switch(value, &cases, machine_block(switch.default));
            }
            Terminator::Return(ref values) if values.is_empty() => {
                self.builder.end(Op::Return(RAX), &[], &[])
            }
            Terminator::Return(ref values) if let [operand] = values[..] => {
                let value = self.operand(tree(), Goal::Any, Purpose::Other("return "));
                self.builder.end(Op::Return(result_register(self.source.type_of(operand))), &[value], &[]);
            }
            Terminator::Exit(_) => {
                let status = self.operand(tree(), Goal::Any, Purpose::Other("exit "));
                self.builder.end(Op::Exit, &[status], &[]);
            }
            Terminator::Trap(_) => self.builder.end(Op::Trap(id), &[], &[]),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }
}

/// What a tree is for, as the view says it.
#[derive(Clone, Copy)]
enum Purpose {
    Assign(ir::Reg),
    Other(&'static str),
}
