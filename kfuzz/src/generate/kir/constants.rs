//! Constants that our optimiser cannot see but a later compiler can, and functions that have more
//! constants than a target's instructions can name.

use kir::eval;
use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::{Body, Generator, Parameter, Routine};

impl Generator {
    /// `value`, or else something that computes it from memory that nothing writes.
    pub fn disguised(&mut self, value: Const) -> Operand {
        if self.body.is_pure {
            return value.into();
        }
        let (name, ty) = (self.new_name("fixed"), value.ty());
        match (self.random.below(7), value.as_int(), value.as_float()) {
            (0, ..) => {
                let global = self.module.globals.push(Global::new(name, value));
                self.load_global(global)
            }
            (1, ..) => {
                let array = self.module.arrays.push(Array::new(name, ty, 2, [value]));
                // Our optimiser would fold a load at a constant index.
                let zero = self.module.globals.push(Global::new(self.new_name("fixed"), Const::i64(0)));
                let index = self.load_global(zero);
                self.load_from(array, index)
            }
            (2 | 3, _, Some(whole)) if whole.is_normal() => {
                let half = Const::float_of(ty, whole / 2.0);
                if eval::binary(FAdd, half, half) != Ok(value) {
                    return value.into();
                }
                let half = self.disguised(half);
                self.binary(FAdd, half, half)
            }
            (2 | 3, Some(whole), _) => {
                let part = self.random.int();
                let rest = self.disguised(Const::int_of(ty, whole.wrapping_sub(part)));
                self.binary(Add, rest, Operand::int(part))
            }
            // A reference that stayed a constant would make its call a direct one.
            _ if ty == Type::Func => self.disguised(value),
            _ => value.into(),
        }
    }

    /// A function that only adds, and that is large by code which never runs. A later compiler may find
    /// that out and inline it, where ours does not.
    pub fn add_bulky_adder(&mut self, ty: Type) {
        let id = self.module.functions.next_idx();
        let routine =
            Routine { id, params: vec![Parameter::variable(ty); 2], results: vec![ty], ..Routine::entry() };
        self.body = Body::new("add", &routine);
        let never = self.module.globals.push(Global::new(self.new_name("never"), Const::i64(0)));
        let never = self.load_global(never);
        self.only_if(never, |this| {
            (0..170).for_each(|byte| this.emit(InstKind::PutC { value: Operand::int(byte) }));
        });
        let [a, b] = [0, 1].map(|param| Reg::new(param).into());
        let sum = self.binary(if ty.is_int() { Add } else { FAdd }, a, b);
        self.finish(Terminator::ret([sum]));
        self.adders.push(Routine { steps: 4, ..routine });
    }

    /// Lua's instructions can name 256 constants, and other targets' short forms give out about there too.
    pub fn many_constants(&mut self) {
        let (ty, room) = (self.any_type(), self.body.room);
        let first = self.body.function.params().find(|&param| self.type_of(param) == ty);
        let total = self.named("total", first.map_or(self.body.sum.into(), Operand::Reg));
        for index in 0..self.random.between(250, 300) {
            // Neighbours differ in their op, so that no two fold into one.
            let (ops, constant) = match self.type_of(total).is_int() {
                true => ([Add, Xor], Operand::int(self.random.between(1 << 20, 1 << 40))),
                false => ([FAdd, FSub], Operand::float(self.random.between(1, 1 << 30) as f64 / 1000.0)),
            };
            self.update(total, ops[index as usize % 2], constant);
        }
        self.observe(total.into());
        self.body.repeatable.clear();
        self.body.room = room;
    }
}
