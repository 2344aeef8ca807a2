//! Values that are taken for their bits: conversions at their limits, the idioms that compilers know for
//! rotation and extension, and NaNs that must arrive as they set out.

use kir::ir::*;
use kir::ops::BinaryOp::*;
use kir::ops::UnaryOp::{self, *};

use super::state::{Generator, Shape};

pub const SHAPES: &[(usize, Shape)] = &[
    (6, Generator::conversion_at_a_limit),
    (3, Generator::there_and_back),
    (2, Generator::shift_idiom),
    (3, Generator::bytes_value),
];

impl Generator {
    /// Hidden from our optimiser, or made near by a small variable.
    fn near(&mut self, limit: Const) -> Operand {
        if self.random.chance(50) {
            return self.disguised(limit);
        }
        let step = self.masked(3);
        let step = self.convert(step, limit.ty());
        let op = self.random.pick(if limit.ty().is_int() { &[Add, Sub] } else { &[FAdd, FSub] });
        self.binary(op, limit.into(), step)
    }

    fn conversion_at_a_limit(&mut self, ty: Type, _: u32) -> Operand {
        let from = self.int_type();
        if ty.is_int() {
            let limit = self.random.edge_of(from.float());
            let (op, value) = (self.random.pick(&[FToI, FToU, FToI32, FToU32]), self.near(limit));
            return self.unary(op, value);
        }
        if self.random.chance(50) {
            let limit = self.random.edge_of(from.float());
            let change_of_width = if from == Type::I64 { Demote } else { Promote };
            let op = self.random.pick(&[Floor, Ceil, Trunc, Round, Nearest, Nearest, Sqrt, change_of_width]);
            let value = self.near(limit);
            return self.unary(op, value);
        }
        // Halfway between two floats, where a low bit decides the way, and rounding twice loses that bit.
        let top = self.random.between(24, i64::from(from.width()) - 1);
        let precision = if top >= 53 && self.random.chance(50) { 53 } else { 24 };
        let halfway = 1 << top | self.random.pick(&[1, 3]) << (top - precision);
        let op = self.random.pick(if precision == 53 { &[IToF, UToF] } else { &[IToF32, UToF32] });
        let limit = Const::int_of(from, i64::wrapping_mul(halfway, self.random.pick(&[1, 1, -1])));
        let value = self.near(limit);
        self.unary(op, value)
    }

    /// An op between two conversions, of which an optimiser may drop both only for some.
    fn there_and_back(&mut self, ty: Type, depth: u32) -> Operand {
        let other = match ty {
            _ if self.random.chance(30) => {
                if ty.is_int() {
                    ty.float()
                } else {
                    ty.int()
                }
            }
            Type::I64 => Type::I32,
            Type::I32 => Type::I64,
            Type::F64 => Type::F32,
            _ => Type::F64,
        };
        let is_cast = other.is_int() != ty.is_int() && self.random.chance(70);
        let cross = |this: &mut Self, value, to: Type| match is_cast {
            true => this.unary(if to.is_int() { ToBits } else { FromBits }, value),
            false => this.convert(value, to),
        };
        let start = self.value(ty, depth);
        let mut middle = cross(self, start, other);
        if self.random.chance(65) {
            let (op, second) = (self.op_on(other), self.operand(ty));
            let second = cross(self, second, other);
            middle = self.guarded(op, middle, second);
            middle = self.convert(middle, other);
        }
        cross(self, middle, ty)
    }

    /// Two shifts that rotate, extend or extract a field, or only just fail to.
    fn shift_idiom(&mut self, ty: Type, depth: u32) -> Operand {
        let (x, width) = (self.value(ty.int(), depth), i64::from(ty.width()));
        let by = match self.random.chance(40) {
            true => self.operand(ty.int()),
            false => Const::int_of(ty.int(), width - self.random.pick(&[8, 16, 32, 1, 7, 31])).into(),
        };
        let (left, right) = (self.binary(Shl, x, by), self.random.pick(&[Shr, Shr, Sar]));
        if self.random.chance(50) {
            return self.binary(right, left, by);
        }
        let whole = Operand::int(self.random.pick(&[width, width, 0, 32, width - 1]));
        let rest = self.binary(Sub, whole, by);
        let (right, join) = (self.binary(right, x, rest), self.random.pick(&[Or, Or, Xor, Add]));
        self.binary(join, left, right)
    }

    /// Unlike [`Self::unary`], this takes the operand's bits to be the same on every target.
    fn exact_unary(&mut self, op: UnaryOp, arg: Operand) -> Operand {
        self.compute(op.result_type(self.type_of(arg)), |dst| InstKind::Unary { op, dst, arg })
    }

    /// A float that is often a NaN, and that no arithmetic made.
    fn exact_float(&mut self, ty: Type) -> Operand {
        let nan = self.random.nan(ty);
        if self.random.chance(50) {
            return self.disguised(nan);
        }
        let (bits, any) = (Const::from_bits(ty.int(), nan.bits()), self.operand(ty.int()));
        let op = self.random.pick(&[Or, Xor]);
        let bits = self.binary(op, any, bits.into());
        self.unary(FromBits, bits)
    }

    /// One step that must keep every bit, or every bit but the sign.
    fn exact_step(&mut self, value: Operand) -> Operand {
        let ty = self.type_of(value);
        match self.random.below(if self.body.is_pure { 6 } else { 9 }) {
            0 => {
                let op = self.random.pick(&[FNeg, FAbs]);
                self.unary(op, value)
            }
            1 => {
                let other = self.exact_float(ty);
                let (lhs, rhs) = self.random.pick(&[(value, other), (other, value)]);
                self.compute(ty, |dst| InstKind::Binary { op: CopySign, dst, lhs, rhs })
            }
            2 => {
                let (cond, other) = (self.condition(0), self.exact_float(ty));
                self.select(cond, value, other)
            }
            // Two variables that trade places in a loop, with other work between that may spill them.
            3 => {
                let other = self.exact_float(ty);
                let [a, b] = [value, other].map(|value| self.named("exact", value));
                self.maybe_in_loop(|this| {
                    this.statements(1);
                    let saved = this.named("saved", a.into());
                    this.mov(a, b.into());
                    this.mov(b, saved.into());
                });
                a.into()
            }
            4 | 5 => self.relayed(value),
            6 => {
                let global = Global::new(self.new_name("exact"), self.random.nan(ty));
                let (global, cond) = (self.module.globals.push(global), self.condition(0));
                self.only_if(cond, |this| this.emit(InstKind::StoreGlobal { global, value }));
                self.load_global(global)
            }
            7 => {
                let array = Array::new(self.new_name("exact"), ty, 4, [self.random.nan(ty)]);
                let (array, index, other) = (self.module.arrays.push(array), self.masked(1), self.masked(3));
                match self.random.chance(50) {
                    true => self.emit(InstKind::store(array, index, value)),
                    false => self.fill(array, index, value, other),
                }
                self.load_from(array, other)
            }
            _ => self.through_bytes(value),
        }
    }

    pub fn travelling_nan(&mut self) {
        let ty = self.float_type();
        let mut value = self.exact_float(ty);
        for _ in 0..self.random.between(1, 3) {
            value = self.exact_step(value);
        }
        let bits = self.exact_unary(ToBits, value);
        self.observe(bits);
    }
}
