//! Single instructions. An operand of the wrong width is converted, so a shape that is written once comes
//! in both widths and in mixtures of them.

use kir::ir::Type::{F32, F64, I32, I64};
use kir::ir::*;
use kir::ops::{BinaryOp, UnaryOp};

use super::state::Generator;
use crate::random::float_of;

impl Generator {
    /// Holds for this percentage of the choices in a program of KIR 2, and for none in another.
    pub fn in_kir_2(&mut self, percent: u32) -> bool {
        self.is_kir_2 && self.random.chance(percent)
    }

    pub fn slips(&mut self) -> bool {
        self.random.chance(self.slips)
    }

    pub fn int_type(&mut self) -> Type {
        if self.random.chance(self.narrow) { I32 } else { I64 }
    }

    pub fn float_type(&mut self) -> Type {
        self.int_type().float()
    }

    /// Any but `func`.
    pub fn any_type(&mut self) -> Type {
        if self.random.chance(self.floats) { self.float_type() } else { self.int_type() }
    }

    pub fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.body.function.type_of(operand.into())
    }

    /// That of the first register, or else of the narrower constant.
    pub fn common_type(&self, a: Operand, b: Operand) -> Type {
        let is_decided = a.as_reg().is_some() || (b.as_reg().is_none() && self.type_of(a).width() == 32);
        self.type_of(if is_decided { a } else { b })
    }

    pub fn unary_ops(&self) -> impl Iterator<Item = UnaryOp> + use<> {
        let is_kir_2 = self.is_kir_2;
        UnaryOp::ALL.iter().copied().filter(move |op| is_kir_2 || op.since() == 1)
    }

    /// A small number that is not negative keeps its value.
    pub fn convert(&mut self, value: Operand, ty: Type) -> Operand {
        let from = self.type_of(value);
        match (value.as_int(), value.as_float(), ty) {
            _ if from == ty => value,
            (Some(whole), _, I64 | I32) => Const::int_of(ty, whole).into(),
            (_, Some(number), F64 | F32) => float_of(ty, number).into(),
            _ => {
                let converts = |op: &UnaryOp| {
                    let keeps_bits = matches!(op, UnaryOp::ToBits | UnaryOp::FromBits);
                    op.operand_types().contains(&from) && op.result_type(from) == ty && !keeps_bits
                };
                let op = self.random.pick_any(self.unary_ops().filter(converts)).expect("numbers convert");
                self.unary(op, value)
            }
        }
    }

    pub fn emit(&mut self, kind: InstKind) {
        let body = &mut self.body;
        body.steps += body.repeats;
        body.room -= 1;
        if kind.is_pure() {
            body.repeatable.push(kind.clone());
        }
        body.function.blocks[body.block].insts.push(Inst { kind, loc: Loc::NONE });
    }

    /// Emits an instruction that writes a new register.
    pub fn compute(&mut self, ty: Type, make: impl FnOnce(Reg) -> InstKind) -> Operand {
        let dst = self.body.function.add_reg(ty, "");
        self.emit(make(dst));
        self.body.results.push(dst);
        dst.into()
    }

    /// `value`, but with bits of our choosing if it is a NaN. Those that arithmetic gives it may differ
    /// between targets, and must not show.
    pub fn settled(&mut self, value: Operand) -> Operand {
        let ty = self.type_of(value);
        if !ty.is_float() || value.as_const().is_some() {
            return value;
        }
        let (is_number, nan) = (self.binary(BinaryOp::FEq, value, value), self.random.nan(ty));
        self.select(is_number, value, nan.into())
    }

    pub fn unary(&mut self, op: UnaryOp, arg: Operand) -> Operand {
        let arg = if op == UnaryOp::ToBits { self.settled(arg) } else { arg };
        self.compute(op.result_type(self.type_of(arg)), |dst| InstKind::Unary { op, dst, arg })
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let ty = self.common_type(lhs, rhs);
        let [lhs, rhs] = [lhs, rhs].map(|operand| self.convert(operand, ty));
        let rhs = if op == BinaryOp::CopySign { self.settled(rhs) } else { rhs };
        self.compute(op.result_type(ty), |dst| InstKind::Binary { op, dst, lhs, rhs })
    }

    pub fn select(&mut self, cond: Operand, then: Operand, otherwise: Operand) -> Operand {
        let ty = self.common_type(then, otherwise);
        let [then, otherwise] = [then, otherwise].map(|operand| self.convert(operand, ty));
        self.compute(ty, |dst| InstKind::select(dst, cond, then, otherwise))
    }

    pub fn mov(&mut self, dst: Reg, src: Operand) {
        let src = self.convert(src, self.type_of(dst));
        self.emit(InstKind::Mov { dst, src });
    }

    /// `dst = op dst, rhs`.
    pub fn update(&mut self, dst: Reg, op: BinaryOp, rhs: Operand) {
        let rhs = self.convert(rhs, self.type_of(dst));
        self.emit(InstKind::Binary { op, dst, lhs: dst.into(), rhs });
    }

    pub fn named(&mut self, name: &str, initial: Operand) -> Reg {
        let reg = self.body.function.add_reg(self.type_of(initial), name);
        self.mov(reg, initial);
        reg
    }

    /// An integer constant of either width.
    pub fn small_int(&mut self, value: i64) -> Operand {
        Const::int_of(self.int_type(), value).into()
    }

    /// A name that no global or array has yet.
    pub fn new_name(&self, stem: &str) -> String {
        format!("{stem}{}", self.module.globals.len() + self.module.arrays.len())
    }
}
