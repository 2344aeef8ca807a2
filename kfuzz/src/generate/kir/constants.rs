//! Constants that our optimiser cannot see but a later compiler can, and functions that have more
//! constants than a target's instructions can name.

use kir::ir::Type::{F64, I64};
use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::{Body, Generator, Param, Signature};

impl Generator {
    /// `value`, or else something that computes it from memory that nothing writes.
    pub fn disguised(&mut self, value: Const) -> Operand {
        if self.body.is_pure {
            return value.into();
        }
        let name = format!("fixed{}", self.module.globals.len() + self.module.arrays.len());
        match (self.random.below(7), value) {
            (0, _) => {
                let global = self.module.globals.push(Global::new(name, value));
                self.load_global(global)
            }
            (1, _) => {
                let array = Array::new(name, value.ty(), 2, vec![value]);
                let array = self.module.arrays.push(array);
                self.load_from(array, Operand::int(0))
            }
            (2 | 3, _)
                if let Some(whole) = value.as_float()
                    && whole.is_normal()
                    && (whole / 2.0).is_normal() =>
            {
                let half = self.disguised(Const::f64(whole / 2.0));
                self.binary(FAdd, half, half)
            }
            (2 | 3, _) if let Some(whole) = value.as_int() => {
                let part = self.random.int();
                let rest = self.disguised(Const::i64(whole.wrapping_sub(part)));
                self.binary(Add, rest, Operand::int(part))
            }
            _ => value.into(),
        }
    }

    /// A function that only adds, and that is large by code which never runs. A later compiler may find
    /// that out and inline it, where ours does not.
    pub fn add_bulky_adder(&mut self, ty: Type) {
        let id = self.module.functions.next_idx();
        let signature =
            Signature { id, params: vec![Param::variable(ty); 2], result: Some(ty), ..Signature::ENTRY };
        self.body = Body::new("add", &signature);
        let never = self.module.globals.push(Global::new(format!("never{}", id.index()), Const::i64(0)));
        let never = self.load_global(never);
        self.only_if(never, |this| {
            (0..170).for_each(|byte| this.emit(InstKind::PutC { value: Operand::int(byte) }));
        });
        let [a, b] = [0, 1].map(|param| Reg::new(param).into());
        let sum = self.binary(if ty == I64 { Add } else { FAdd }, a, b);
        self.finish(Terminator::ret(Some(sum)));
        self.adders.push(Signature { steps: 4, ..signature });
    }

    /// Lua's instructions can name 256 constants, and other targets' short forms give out about there too.
    pub fn many_constants(&mut self) {
        let (ty, room) = (self.any_type(), self.body.room);
        let first = self.body.function.params().find(|&param| self.type_of(param) == ty);
        let total = self.named("total", first.map_or(self.body.sum.into(), Operand::Reg));
        for index in 0..self.random.between(250, 300) {
            // Neighbours differ in their op, so that no two fold into one.
            let (ops, constant) = match self.type_of(total) {
                I64 => ([Add, Xor], Operand::int(self.random.between(1 << 20, 1 << 40))),
                F64 => ([FAdd, FSub], Operand::float(self.random.between(1, 1 << 30) as f64 / 1000.0)),
                _ => unreachable!("only `kir 1` comes here"),
            };
            self.update(total, ops[index as usize % 2], constant);
        }
        self.observe(total.into());
        self.body.repeatable.clear();
        self.body.room = room;
    }
}
