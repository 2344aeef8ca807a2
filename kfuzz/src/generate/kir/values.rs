//! Arithmetic, in the shapes that optimisers rewrite and instruction selectors match.

use kir::ir::Type::{F64, I64};
use kir::ir::*;
use kir::ops::BinaryOp::{self, *};
use kir::ops::{PORTABLE_EXTERNS, UnaryOp};

use super::Generator;

/// Computes a value from operands that nest so deep. It may have another type than the one wished for.
pub type Shape = fn(&mut Generator, Type, u32) -> Operand;

pub const SHAPES: &[(usize, Shape)] = &[
    (12, Generator::any_binary),
    (4, Generator::any_unary),
    (3, Generator::near_identity),
    (2, Generator::chain_of_constants),
    (2, Generator::division_by_constant),
    (2, Generator::choice),
    (2, Generator::repetition),
    (2, Generator::whole_floats),
    (2, Generator::narrow_range),
    (2, Generator::truth_as_number),
    (1, Generator::scaled_sum),
    (1, Generator::maths_call),
    (3, |this, ty, _| this.load(ty)),
    (3, |this, ty, _| this.call_for_value(ty)),
];

pub fn comparisons(ty: Type) -> &'static [BinaryOp] {
    match ty {
        I64 => &[Eq, Ne, Lt, Lt, Le, Le],
        F64 => &[FEq, FNe, FLt, FLe, FUEq, FUNe, FULt, FULe],
        _ => unreachable!("only `kir 1` comes here"),
    }
}

impl Generator {
    /// A variable, a recent result or a constant.
    pub fn operand(&mut self, ty: Type) -> Operand {
        let body = &self.body;
        let recent = &body.results[body.results.len().saturating_sub(12)..];
        let pool = match self.random.below(100) {
            0..15 if !body.settings.is_empty() => &body.settings,
            0..65 => &body.variables,
            _ => recent,
        };
        let reg = self.random.pick_any(pool.iter().filter(|&&reg| body.function.regs[reg].ty == ty));
        match reg {
            Some(&reg) if self.random.chance(85) => reg.into(),
            _ => {
                let value = self.random.constant(ty);
                if self.random.chance(10) { self.disguised(value) } else { value.into() }
            }
        }
    }

    pub fn value(&mut self, ty: Type, depth: u32) -> Operand {
        if depth == 0 || self.random.chance(15) {
            return self.operand(ty);
        }
        let shape = self.random.pick(&self.value_menu);
        let value = shape(self, ty, depth - 1);
        self.convert(value, ty)
    }

    pub fn convert(&mut self, value: Operand, ty: Type) -> Operand {
        match (self.type_of(value), ty) {
            (I64, F64) => self.unary(UnaryOp::IToF, value),
            (F64, I64) => self.unary(UnaryOp::FToI, value),
            _ => value,
        }
    }

    /// From 0 to `mask`.
    pub fn masked(&mut self, mask: i64) -> Operand {
        let value = self.operand(I64);
        self.binary(And, value, Operand::int(mask))
    }

    fn comparison(&mut self, ty: Type) -> BinaryOp {
        self.random.pick(comparisons(ty))
    }

    fn either_way(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        if self.random.chance(65) { self.guarded(op, a, b) } else { self.guarded(op, b, a) }
    }

    pub fn condition(&mut self, depth: u32) -> Operand {
        match self.random.below(if depth == 0 { 7 } else { 11 }) {
            0 => {
                let mask = self.random.pick(&[1, 1, 2, 6, 0x80, 1 << 31, 1 << 32, i64::MIN]);
                let bits = self.masked(mask);
                let test = self.random.pick(&[None, None, Some(Eq), Some(Ne)]);
                test.map_or(bits, |test| self.binary(test, bits, Operand::int(0)))
            }
            1..7 => {
                let ty = self.any_type();
                let (op, a, b) = (self.comparison(ty), self.value(ty, depth), self.operand(ty));
                self.either_way(op, a, b)
            }
            7 => self.value(I64, depth),
            8 => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                let op = self.random.pick(&[And, Or, Xor]);
                self.binary(op, a, b)
            }
            // A truth value that is tested again, perhaps as a double.
            _ => {
                let (ty, truth) = (self.any_type(), self.condition(depth - 1));
                let truth = self.convert(truth, ty);
                let bound = match ty {
                    I64 => Operand::int(self.random.pick(&[0, 0, 1, 1, 2, -1])),
                    F64 => Operand::float(self.random.pick(&[0.0, 0.0, -0.0, 1.0, 0.5, f64::NAN])),
                    _ => unreachable!("only `kir 1` comes here"),
                };
                let op = self.comparison(ty);
                self.either_way(op, truth, bound)
            }
        }
    }

    /// As `binary`, but keeps a divisor from being zero, unless it slips.
    fn guarded(&mut self, op: BinaryOp, lhs: Operand, mut rhs: Operand) -> Operand {
        let may_be_zero = rhs.as_const().is_none_or(|value| value == Const::i64(0));
        if op.traps_on_zero() && may_be_zero && !self.slips() {
            rhs = match self.random.chance(50) {
                true => self.binary(Or, rhs, Operand::int(1)),
                false => self.select(rhs, rhs, Operand::int(-1)),
            };
        }
        self.binary(op, lhs, rhs)
    }

    pub fn op_on(&mut self, ty: Type) -> BinaryOp {
        let op = self.random.pick_any(self.op_menu.iter().copied().filter(|op| op.operand_types()[0] == ty));
        op.unwrap_or(if ty == I64 { Sub } else { FSub })
    }

    fn any_binary(&mut self, ty: Type, depth: u32) -> Operand {
        let op = self.op_on(ty);
        let (a, b) = (self.value(ty, depth), self.value(ty, depth / 2));
        self.either_way(op, a, b)
    }

    fn any_unary(&mut self, ty: Type, depth: u32) -> Operand {
        let op = if ty == I64 {
            UnaryOp::FToI
        } else {
            self.random.pick(&UnaryOp::ALL[..=UnaryOp::FToI as usize])
        };
        let arg = if self.random.chance(30) {
            self.any_unary(op.operand_types()[0], depth)
        } else {
            self.value(op.operand_types()[0], depth)
        };
        let arg = self.convert(arg, op.operand_types()[0]);
        self.unary(op, arg)
    }

    /// `x + 0`, `x * 1`, `x - x` and the like, of which only some are what they seem.
    fn near_identity(&mut self, ty: Type, depth: u32) -> Operand {
        let (op, x) = (self.op_on(ty), self.value(ty, depth));
        let other = match ty {
            _ if self.random.chance(20) => x,
            I64 => Operand::int(self.random.pick(&[0, 0, 1, -1, 2, 63, 64, i64::MIN, i64::MAX])),
            F64 if self.random.chance(20) => Operand::float(self.random.edge_float()),
            F64 => Operand::float(self.random.pick(&[0.0, 0.0, -0.0, 1.0, -1.0, 2.0])),
            _ => unreachable!("only `kir 1` comes here"),
        };
        self.either_way(op, x, other)
    }

    /// `(x op a) op b`, which tempts to combine the constants.
    fn chain_of_constants(&mut self, ty: Type, depth: u32) -> Operand {
        let (mut op, mut x) = (self.op_on(ty), self.value(ty, depth));
        for _ in 0..2 {
            let constant = self.random.constant(ty).into();
            x = self.either_way(op, x, constant);
            x = self.convert(x, ty);
            if self.random.chance(50) {
                op = self.op_on(ty);
            }
        }
        x
    }

    fn division_by_constant(&mut self, ty: Type, depth: u32) -> Operand {
        let (x, divisor) = (self.value(ty, depth), self.random.divisor());
        let (op, divisor, test, zero) = match ty {
            I64 => (self.random.pick(&[Div, Rem]), Operand::int(divisor), Eq, Operand::int(0)),
            F64 => {
                (self.random.pick(&[FDiv, FMod]), Operand::float(divisor as f64), FEq, Operand::float(0.0))
            }
            _ => unreachable!("only `kir 1` comes here"),
        };
        let result = self.binary(op, x, divisor);
        if self.random.chance(20) { self.binary(test, result, zero) } else { result }
    }

    /// A `select`, often between the values compared, which is almost a minimum or a maximum.
    fn choice(&mut self, ty: Type, depth: u32) -> Operand {
        let (a, b) = (self.value(ty, depth), self.operand(ty));
        let cond = if self.random.chance(40) {
            let op = self.comparison(ty);
            self.either_way(op, a, b)
        } else {
            self.condition(depth)
        };
        self.select(cond, a, b)
    }

    /// An earlier instruction again, or its mirror image. Its operands may have changed since.
    fn repetition(&mut self, ty: Type, _: u32) -> Operand {
        let Some(mut earlier) = self.random.pick_any(self.body.repeatable.iter().rev().take(20)).cloned()
        else {
            return self.operand(ty);
        };
        if let InstKind::Binary { op, lhs, rhs, .. } = &mut earlier
            && !op.traps_on_zero()
            && self.random.chance(40)
        {
            std::mem::swap(lhs, rhs);
        }
        let ty = self.type_of(earlier.sole_dst().expect("a repeatable instruction has a result"));
        self.compute(ty, |dst| earlier.map(Operand::Reg, |_| dst))
    }

    /// Float arithmetic on integers, which is integer arithmetic but for -0 and rounding.
    fn whole_floats(&mut self, _: Type, depth: u32) -> Operand {
        let [a, b] = [depth, 0].map(|depth| {
            let whole = if self.random.chance(50) { self.narrowed(depth) } else { self.operand(I64) };
            self.convert(whole, F64)
        });
        let op = self.op_on(F64);
        self.binary(op, a, b)
    }

    fn narrowed(&mut self, depth: u32) -> Operand {
        let x = self.value(I64, depth);
        let (op, by) = self.random.pick(&[
            (And, 7),
            (And, 255),
            (And, 0xff_ffff),
            (And, 0xffff_ffff),
            (Rem, 8),
            (Shr, 61),
            (Sar, 61),
            (Shr, 32),
            (Shr, 1),
        ]);
        self.binary(op, x, Operand::int(by))
    }

    /// An op on a value of known range, with a constant near the ends of that range.
    fn narrow_range(&mut self, _: Type, depth: u32) -> Operand {
        let mut x = self.narrowed(depth);
        for _ in 0..self.random.between(1, 2) {
            let bound = self.random.pick(&[0, 0, 3, 7, 7, -4, -7, 255, 0xff_ffff, 0x7fff_ffff, 0xffff_ffff]);
            let (op, bound) = (self.op_on(I64), bound + self.random.between(-1, 1));
            x = self.either_way(op, x, Operand::int(bound));
        }
        x
    }

    /// Arithmetic on a 0 or 1, which most targets' languages keep apart from numbers.
    fn truth_as_number(&mut self, ty: Type, depth: u32) -> Operand {
        let truth = self.condition(depth);
        let (op, truth) = (self.op_on(ty), self.convert(truth, ty));
        let other = if self.random.chance(60) { self.random.constant(ty).into() } else { self.operand(ty) };
        if self.random.chance(50) { self.guarded(op, truth, other) } else { self.guarded(op, other, truth) }
    }

    /// `a * k + b + c`: an address mode, or a multiply and add that must not be fused.
    fn scaled_sum(&mut self, ty: Type, depth: u32) -> Operand {
        let (a, b, c) = (self.value(ty, depth), self.operand(ty), self.random.constant(ty));
        let ((scale, factor), sums) = match ty {
            I64 if self.random.chance(50) => ((Shl, Operand::int(self.random.between(0, 4))), [Add, Sub]),
            I64 => ((Mul, Operand::int(self.random.between(2, 9))), [Add, Sub]),
            F64 => ((FMul, self.operand(F64)), [FAdd, FSub]),
            _ => unreachable!("only `kir 1` comes here"),
        };
        let mut sum = self.binary(scale, a, factor);
        for term in [b, c.into()] {
            let op = self.random.pick(&sums);
            sum = self.either_way(op, sum, term);
        }
        sum
    }

    fn maths_call(&mut self, ty: Type, depth: u32) -> Operand {
        if self.body.is_leaf {
            return self.operand(ty);
        }
        let (name, param_count) = self.random.pick(PORTABLE_EXTERNS);
        let externs = &mut self.module.externs;
        let known = externs.position(|item| item.name == name);
        let id = known.unwrap_or_else(|| externs.push(Extern::of_doubles(name, param_count, Loc::NONE)));
        let args: Vec<_> = (0..param_count).map(|_| self.value(F64, depth)).collect();
        let exact = self.body.function.add_reg(F64, "");
        self.emit(InstKind::call(Callee::Extern(id), Some(exact), args));
        self.rounded(exact)
    }
}
