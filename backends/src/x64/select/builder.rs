//! What the tiles write their instructions with. Each result gets a new register.

use kir::ir::{Loc, Module, Type};

use super::cover::Sum;
use crate::x64::Config;
use crate::x64::mir::*;
use crate::x64::registers::{Convention, Passed, RAX, RegSet, result_register};

pub struct Builder<'a> {
    pub config: &'a Config,
    pub module: &'a Module,
    pub function: Function,
    pub block: BlockId,
    pub loc: Loc,
    /// The blocks in the order in which they were begun.
    pub order: Vec<BlockId>,
}

impl Builder<'_> {
    pub fn begin(&mut self, block: BlockId) {
        self.block = block;
        self.order.push(block);
    }

    pub fn add_block(&mut self) -> BlockId {
        self.function.blocks.push(Block::default())
    }

    pub fn push(&mut self, op: Op, dst: Option<Arg>, args: &[Arg]) {
        self.function.blocks[self.block].insts.push(Inst::new(op, dst, args, self.loc));
    }

    pub fn end(&mut self, op: Op, args: &[Arg], succs: &[BlockId]) {
        self.push(op, None, args);
        self.function.blocks[self.block].succs = succs.into();
    }

    pub fn mov(&mut self, dst: Arg, src: Arg) {
        self.push(Op::Mov, Some(dst), &[src]);
    }

    /// Puts a tree's value into `dst`, if possible by having the last instruction write it there.
    pub fn assign(&mut self, dst: Reg, value: Arg) {
        let is_temporary = value.as_reg().is_some_and(|reg| self.function.regs[reg].source.is_none());
        match self.function.blocks[self.block].insts.last_mut() {
            Some(last) if is_temporary && last.dst == Some(value) => last.dst = Some(Arg::Reg(dst)),
            _ => self.mov(Arg::Reg(dst), value),
        }
    }

    pub fn compute(&mut self, ty: Type, op: Op, args: &[Arg]) -> Arg {
        let dst = Arg::Reg(self.function.add_reg(ty));
        self.push(op, Some(dst), args);
        dst
    }

    pub fn in_register(&mut self, ty: Type, arg: Arg) -> Arg {
        if arg.as_reg().is_some() { arg } else { self.compute(ty, Op::Mov, &[arg]) }
    }

    pub fn load(&mut self, place: Arg) -> Arg {
        let ty = match place {
            Arg::Global(global) => self.module.globals[global].initial.ty(),
            Arg::Element { array, .. } => self.module.arrays[array].element.loaded_type(Type::I64),
            other => unreachable!("{other:?} is no place"),
        };
        self.in_register(ty, place)
    }

    pub fn int(&mut self, op: IntOp, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Type::I64, Op::Int(op), &[lhs, rhs])
    }

    pub fn float(&mut self, op: FloatOp, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Type::F64, Op::Float(op), &[lhs, rhs])
    }

    pub fn bits(&mut self, op: BitOp, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Type::F64, Op::Bits(op), &[lhs, rhs])
    }

    pub fn compare(&mut self, predicate: Predicate, lhs: Arg, rhs: Arg) -> Arg {
        self.compute(Type::F64, Op::Compare(predicate), &[lhs, rhs])
    }

    pub fn lea(&mut self, Sum { base, index, scale, offset }: Sum) -> Arg {
        let args: smallvec::SmallVec<[Arg; 2]> = index.into_iter().chain(base).map(Arg::Reg).collect();
        self.compute(Type::I64, Op::Lea { scale, offset }, &args)
    }

    /// Gives the result, if there is one.
    pub fn call(
        &mut self,
        target: Target,
        clobbers: RegSet,
        args: &[(Type, Arg)],
        result: Option<Type>,
    ) -> Option<Arg> {
        let mut convention = Convention::default();
        let mut in_registers = Vec::with_capacity(args.len());
        for &(ty, arg) in args {
            match convention.pass(ty) {
                Passed::In(reg) => in_registers.push((reg, arg)),
                Passed::OnStack(word) => self.mov(Arg::Outgoing(word), arg),
            }
        }
        self.function.outgoing_count = self.function.outgoing_count.max(convention.stack_words);
        in_registers.sort_by_key(|(reg, _)| reg.is_float());
        let int_count = in_registers.partition_point(|(reg, _)| !reg.is_float()) as u8;
        let clobbers = clobbers | in_registers.iter().map(|&(reg, _)| reg).collect();
        let call = Call { target, int_count, result: result.map_or(RAX, result_register), clobbers };
        let dst = result.map(|ty| Arg::Reg(self.function.add_reg(ty)));
        let args: Vec<Arg> = in_registers.into_iter().map(|(_, arg)| arg).collect();
        self.push(Op::Call(call), dst, &args);
        dst
    }
}
