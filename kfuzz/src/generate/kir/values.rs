//! Arithmetic, in the shapes that optimisers rewrite and instruction selectors match.

use kir::ir::Type::{F64, I64};
use kir::ir::*;
use kir::ops::BinaryOp::{self, *};
use kir::ops::{PORTABLE_EXTERNS, UnaryOp};

use super::state::{Generator, Shape};

const MATHS_STEPS: i64 = 20;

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

impl Generator {
    pub fn comparisons(&self, ty: Type) -> &'static [BinaryOp] {
        match ty.is_int() {
            true if self.is_kir_2 => &[Eq, Ne, Lt, Lt, Le, Le, ULt, ULe],
            true => &[Eq, Ne, Lt, Lt, Le, Le],
            false => &[FEq, FNe, FLt, FLe, FUEq, FUNe, FULt, FULe],
        }
    }

    /// A variable, a recent result or a constant.
    pub fn operand(&mut self, ty: Type) -> Operand {
        let body = &self.body;
        let recent = &body.results[body.results.len().saturating_sub(12)..];
        let pool = match self.random.below(100) {
            0..15 if !body.settings.is_empty() => &body.settings,
            0..65 => &body.variables,
            _ => recent,
        };
        let of_type = |wanted| pool.iter().copied().filter(move |&reg| body.function.regs[reg].ty == wanted);
        let other_width = Type::ALL
            .into_iter()
            .find(|&other| other != ty && (other.is_int(), other.is_float()) == (ty.is_int(), ty.is_float()));
        // With four types, too many operands would be constants if none were converted.
        let reg = self.random.pick_any(of_type(ty)).or_else(|| self.random.pick_any(of_type(other_width?)));
        match reg {
            Some(reg) if self.random.chance(85) => self.convert(reg.into(), ty),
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

    /// From 0 to `mask`, in either width if that fits.
    pub fn masked(&mut self, mask: i64) -> Operand {
        let ty = if (0..=i32::MAX.into()).contains(&mask) { self.int_type() } else { I64 };
        let value = self.operand(ty);
        self.binary(And, value, Operand::int(mask))
    }

    pub fn comparison(&mut self, ty: Type) -> BinaryOp {
        self.random.pick(self.comparisons(ty))
    }

    fn either_way(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        if self.random.chance(65) { self.guarded(op, a, b) } else { self.guarded(op, b, a) }
    }

    pub fn condition(&mut self, depth: u32) -> Operand {
        match self.random.below(if depth == 0 { 7 } else { 11 }) {
            0 => {
                let mask = self.random.pick(&[1, 1, 2, 6, 0x80, 1 << 31, 1 << 32, i64::MIN]);
                let ty = self.int_type();
                let bits = self.operand(ty);
                let bits =
                    self.binary(And, bits, Operand::int(if ty == I64 { mask } else { mask | mask >> 32 }));
                let test = self.random.pick(&[None, None, Some(Eq), Some(Ne)]);
                test.map_or(bits, |test| self.binary(test, bits, Operand::int(0)))
            }
            1..7 => {
                let ty = self.any_type();
                let (op, a, b) = (self.comparison(ty), self.value(ty, depth), self.operand(ty));
                self.either_way(op, a, b)
            }
            7 => {
                let ty = self.int_type();
                self.value(ty, depth)
            }
            8 => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                let op = self.random.pick(&[And, Or, Xor]);
                self.binary(op, a, b)
            }
            // A truth value that is tested again, perhaps as a double.
            _ => {
                let (ty, truth) = (self.any_type(), self.condition(depth - 1));
                let truth = self.convert(truth, ty);
                let bound = match ty.is_int() {
                    true => Operand::int(self.random.pick(&[0, 0, 1, 1, 2, -1])),
                    false => Operand::float(self.random.pick(&[0.0, 0.0, -0.0, 1.0, 0.5, f64::NAN])),
                };
                let op = self.comparison(ty);
                self.either_way(op, truth, bound)
            }
        }
    }

    /// As `binary`, but keeps a divisor from being zero, unless it slips.
    pub fn guarded(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let ty = self.common_type(lhs, rhs);
        let [lhs, mut rhs] = [lhs, rhs].map(|operand| self.convert(operand, ty));
        let may_be_zero = rhs.as_int().is_none_or(|value| value == 0);
        if op.traps_on_zero() && may_be_zero && !self.slips() {
            rhs = match self.random.chance(50) {
                true => self.binary(Or, rhs, Operand::int(1)),
                false => self.select(rhs, rhs, Operand::int(-1)),
            };
        }
        self.binary(op, lhs, rhs)
    }

    pub fn op_on(&mut self, ty: Type) -> BinaryOp {
        let op =
            self.random.pick_any(self.op_menu.iter().copied().filter(|op| op.operand_types().contains(&ty)));
        op.unwrap_or(if ty.is_int() { Sub } else { FSub })
    }

    fn any_binary(&mut self, ty: Type, depth: u32) -> Operand {
        let op = self.op_on(ty);
        let (a, b) = (self.value(ty, depth), self.value(ty, depth / 2));
        self.either_way(op, a, b)
    }

    fn any_unary(&mut self, ty: Type, depth: u32) -> Operand {
        let forms = self.unary_ops().flat_map(|op| op.operand_types().iter().map(move |&from| (op, from)));
        let fits = |&(op, from): &(UnaryOp, Type)| {
            op.result_type(from) == ty && (self.is_kir_2 || from.width() == 64)
        };
        let (op, from) = self.random.pick_any(forms.filter(fits)).expect("some op gives each type");
        let arg = if self.random.chance(30) { self.any_unary(from, depth) } else { self.value(from, depth) };
        self.unary(op, arg)
    }

    /// `x + 0`, `x * 1`, `x - x` and the like, of which only some are what they seem.
    fn near_identity(&mut self, ty: Type, depth: u32) -> Operand {
        let (op, x) = (self.op_on(ty), self.value(ty, depth));
        let (width, least) = (i64::from(ty.width()), i64::MIN >> (64 - ty.width()));
        let other = match ty.is_int() {
            _ if self.random.chance(20) => x,
            true => Operand::int(self.random.pick(&[0, 0, 1, -1, 2, width - 1, width, 32, least, !least])),
            false if self.random.chance(20) => self.random.edge_of(ty).into(),
            false => Operand::float(self.random.pick(&[0.0, 0.0, -0.0, 1.0, -1.0, 2.0])),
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

    pub fn division(&mut self) -> BinaryOp {
        let ops = if self.in_kir_2(50) { [UDiv, URem] } else { [Div, Rem] };
        self.random.pick(&ops)
    }

    fn division_by_constant(&mut self, ty: Type, depth: u32) -> Operand {
        let (x, divisor) = (self.value(ty, depth), self.random.divisor());
        let (op, divisor, test, zero) = match ty.is_int() {
            true => (self.division(), Operand::int(divisor), Eq, Operand::int(0)),
            false => {
                (self.random.pick(&[FDiv, FMod]), Operand::float(divisor as f64), FEq, Operand::float(0.0))
            }
        };
        let result = self.guarded(op, x, divisor);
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
        let gives_number = |inst: &&InstKind| self.body.function.regs[inst.dsts()[0]].ty != Type::Func;
        let Some(mut earlier) =
            self.random.pick_any(self.body.repeatable.iter().rev().take(20).filter(gives_number)).cloned()
        else {
            return self.operand(ty);
        };
        if let InstKind::Binary { op, lhs, rhs, .. } = &mut earlier
            && !op.traps_on_zero()
            && *op != CopySign
            && self.random.chance(40)
        {
            std::mem::swap(lhs, rhs);
        }
        let ty = self.type_of(earlier.sole_dst().expect("a repeatable instruction has a result"));

        self.compute(ty, |dst| earlier.map(Operand::Reg, |_| dst))
    }

    /// Float arithmetic on integers, which is integer arithmetic but for -0 and rounding.
    fn whole_floats(&mut self, ty: Type, depth: u32) -> Operand {
        let [a, b] = [depth, 0].map(|depth| {
            let whole = if self.random.chance(50) { self.narrowed(depth) } else { self.operand(ty.int()) };
            self.convert(whole, ty.float())
        });
        let op = self.op_on(ty.float());
        self.binary(op, a, b)
    }

    fn narrowed(&mut self, depth: u32) -> Operand {
        let ty = self.int_type();
        if self.in_kir_2(30) {
            return self.any_unary(ty, depth);
        }
        let x = self.value(ty, depth);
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
            let bound = self.random.pick(&[
                0,
                0,
                3,
                7,
                7,
                -4,
                -7,
                32,
                64,
                127,
                -128,
                255,
                0xff_ffff,
                0x7fff_ffff,
                0xffff_ffff,
            ]);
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
        let ((scale, factor), sums) = match ty.is_int() {
            true if self.random.chance(50) => ((Shl, Operand::int(self.random.between(0, 4))), [Add, Sub]),
            true => ((Mul, Operand::int(self.random.between(2, 9))), [Add, Sub]),
            false => ((FMul, self.operand(ty)), [FAdd, FSub]),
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
        self.body.steps += self.body.repeats * MATHS_STEPS;
        self.compute(F64, |dst| InstKind::call(Callee::Extern(id), [dst], args))
    }
}
