//! The way from a value to the output.

use kir::ir::Type::{F64, I64};
use kir::ir::*;
use kir::ops::BinaryOp::*;
use kir::ops::UnaryOp;

use super::state::Generator;

// The functions of the prelude.
const DIGEST: FuncId = FuncId::from_raw_unchecked(0);
const SHOW: FuncId = FuncId::from_raw_unchecked(1);
pub const PRELUDE_FUNCTIONS: usize = 2;
const DIGEST_STEPS: i64 = 20;

pub fn prelude() -> Module {
    kir::parse(include_str!("prelude.kir")).expect("the prelude is valid").into_module()
}

impl Generator {
    pub fn show(&mut self, value: Operand) {
        let digest = self.digest(value);
        self.emit(InstKind::call(Callee::Func(SHOW), None, [digest]));
    }

    fn digest(&mut self, value: Operand) -> Operand {
        let digest = match self.type_of(value) {
            ty if ty.is_int() => value,
            Type::Func => {
                let newest = self.callable.last().map_or(SHOW, |routine| routine.id);
                self.binary(Eq, value, Const::func(newest).into())
            }
            _ if self.is_kir_2 && (self.body.is_leaf || self.random.chance(25)) => {
                self.unary(UnaryOp::ToBits, value)
            }
            _ if self.body.is_leaf => {
                // Without a call or a cast, one view must do: the bits around the point, or small values and zeros.
                let view = match self.random.chance(60) {
                    true => self.binary(FMul, value, Operand::float(1099511627776.0)),
                    false => self.binary(FDiv, Operand::float(1e17), value),
                };
                self.unary(UnaryOp::FToI, view)
            }
            _ => {
                let value = self.convert(value, F64);
                self.body.steps += self.body.repeats * DIGEST_STEPS;
                self.compute(I64, |dst| InstKind::call(Callee::Func(DIGEST), [dst], [value]))
            }
        };
        self.convert(digest, I64)
    }

    /// Folds `value` into the checksum. An odd factor loses no bit of what is there.
    pub fn observe(&mut self, value: Operand) {
        let digest = self.digest(value);
        self.update(self.body.sum, Mul, Operand::int(1_000_003));
        self.update(self.body.sum, Add, digest);
    }

    pub fn observe_variables(&mut self) {
        self.body.variables.clone().into_iter().for_each(|variable| self.observe(variable.into()));
    }

    /// The checksum as a value of any type, to which each of its bits still matters.
    pub fn sum_as(&mut self, ty: Type) -> Operand {
        let sum = self.body.sum.into();
        let modulus = if ty == Type::F32 { 16_777_213 } else { 1_000_000_007 };
        let folded = if ty == I64 { sum } else { self.binary(Rem, sum, Operand::int(modulus)) };
        match ty {
            Type::F64 => self.unary(UnaryOp::IToF, folded),
            Type::F32 => self.unary(UnaryOp::IToF32, folded),
            _ => self.convert(folded, ty),
        }
    }

    /// Returns the checksum as one of the results, or prints it.
    pub fn return_sum(&mut self) -> Terminator {
        let types = self.body.function.results.clone();
        let is_silent = self.body.is_pure || self.body.is_leaf;
        let carrier = self.random.pick_any((0..types.len()).filter(|&at| is_silent || types[at].is_int()));
        if carrier.is_none() {
            self.show(self.body.sum.into());
        }
        let depth = u32::from(types.len() < 4);
        let result = |(at, &ty)| if Some(at) == carrier { self.sum_as(ty) } else { self.value(ty, depth) };
        Terminator::ret(types.iter().enumerate().map(result))
    }
}
