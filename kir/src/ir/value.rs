//! Types, constants and operands.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::Reg;

/// The type of a register, a global or an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    I64,
    F64,
}

impl Type {
    pub const fn name(self) -> &'static str {
        match self {
            Type::I64 => "i64",
            Type::F64 => "f64",
        }
    }

    pub const fn zero(self) -> Const {
        match self {
            Type::I64 => Const::Int(0),
            Type::F64 => Const::Float(0.0),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A value. Two are equal when no program can tell them apart: -0 is not 0, and all NaNs are one.
#[derive(Clone, Copy, Debug)]
pub enum Const {
    Int(i64),
    Float(f64),
}

impl Const {
    pub const fn ty(self) -> Type {
        match self {
            Const::Int(_) => Type::I64,
            Const::Float(_) => Type::F64,
        }
    }

    #[inline(always)]
    pub fn int(self) -> i64 {
        match self {
            Const::Int(value) => value,
            Const::Float(_) => unreachable!("the verifier gave this operand the type i64"),
        }
    }

    #[inline(always)]
    pub fn float(self) -> f64 {
        match self {
            Const::Float(value) => value,
            Const::Int(_) => unreachable!("the verifier gave this operand the type f64"),
        }
    }

    /// The value as memory holds it, with one pattern for every NaN.
    pub fn bits(self) -> u64 {
        match self {
            Const::Int(value) => value as u64,
            Const::Float(value) if value.is_nan() => f64::NAN.to_bits(),
            Const::Float(value) => value.to_bits(),
        }
    }

    #[inline(always)]
    pub const fn from_bits(ty: Type, bits: u64) -> Self {
        match ty {
            Type::I64 => Const::Int(bits as i64),
            Type::F64 => Const::Float(f64::from_bits(bits)),
        }
    }
}

impl PartialEq for Const {
    fn eq(&self, other: &Self) -> bool {
        self.ty() == other.ty() && self.bits() == other.bits()
    }
}

impl Eq for Const {}

impl Hash for Const {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Round floats differ only in their high bits, which a multiplicative hash would lose.
        let bits = self.bits();
        state.write_u64(bits ^ (bits >> 32));
    }
}

/// What an instruction reads. `R` is a mutable [`Reg`], or a value inside the optimiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand<R = Reg> {
    Reg(R),
    Const(Const),
}

impl<R> Operand<R> {
    pub const fn int(value: i64) -> Self {
        Operand::Const(Const::Int(value))
    }

    pub const fn float(value: f64) -> Self {
        Operand::Const(Const::Float(value))
    }

    pub fn as_reg(self) -> Option<R> {
        match self {
            Operand::Reg(reg) => Some(reg),
            Operand::Const(_) => None,
        }
    }

    pub fn as_const(self) -> Option<Const> {
        match self {
            Operand::Reg(_) => None,
            Operand::Const(value) => Some(value),
        }
    }
}

impl<R> From<Const> for Operand<R> {
    fn from(value: Const) -> Self {
        Operand::Const(value)
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Operand::Reg(reg)
    }
}
