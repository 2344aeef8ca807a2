//! Appends instructions on integers to a KIR function.

use kir::ir::{BlockId, Callee, FuncId, Function, GlobalId, Inst, InstKind, Loc, Operand, Reg};
use kir::ir::{Switch, Terminator, Type};
use kir::ops::BinaryOp;

pub fn int(value: u32) -> Operand {
    Operand::int(value.into())
}

pub struct Builder {
    pub function: Function,
    /// Where instructions go.
    pub block: BlockId,
    /// The place that they are given.
    pub loc: Loc,
}

impl Builder {
    pub fn new(name: &str, result: Option<Type>, loc: Loc) -> Self {
        let mut function = Function { loc, ..Function::new(name, result) };
        let block = function.add_block("entry");
        Self { function, block, loc }
    }

    pub fn param(&mut self, name: &str) -> Reg {
        self.function.add_param(Type::I64, name)
    }

    pub fn variable(&mut self, name: &str) -> Reg {
        self.function.add_reg(Type::I64, name)
    }

    pub fn push(&mut self, kind: InstKind) {
        self.function.blocks[self.block].insts.push(Inst { kind, loc: self.loc });
    }

    /// Pushes an instruction that writes a new temporary.
    pub fn compute(&mut self, make: impl FnOnce(Reg) -> InstKind) -> Operand {
        let dst = self.variable("");
        self.push(make(dst));
        dst.into()
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        self.compute(|dst| InstKind::Binary { op, dst, lhs, rhs })
    }

    pub fn load(&mut self, global: GlobalId) -> Operand {
        self.compute(|dst| InstKind::LoadGlobal { dst, global })
    }

    pub fn call(&mut self, callee: FuncId, args: Vec<Operand>) -> Operand {
        self.compute(|dst| InstKind::Call { dst: Some(dst), callee: Callee::Func(callee), args })
    }

    pub fn end(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.terminator_loc) = (terminator, self.loc);
    }

    pub fn give(&mut self, result: Operand) {
        self.end(Terminator::Return(Some(result)));
    }

    pub fn switch(&mut self, value: Operand, cases: Vec<(i64, BlockId)>, default: BlockId) {
        self.end(match cases.is_empty() {
            true => Terminator::Jump(default),
            false => Terminator::Switch(Switch { value, cases, default }),
        });
    }

    /// Goes on in a new block if `cond` holds, and else jumps to `otherwise`.
    pub fn require(&mut self, cond: Operand, otherwise: BlockId) {
        let then = self.function.add_block("");
        self.end(Terminator::Branch { cond, then, otherwise });
        self.block = then;
    }

    /// A new block, which `fill` writes before the current one goes on.
    pub fn aside(&mut self, label: &str, fill: impl FnOnce(&mut Self)) -> BlockId {
        let block = self.function.add_block(label);
        let current = std::mem::replace(&mut self.block, block);
        fill(self);
        self.block = current;
        block
    }
}
