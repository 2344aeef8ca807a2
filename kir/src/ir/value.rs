//! Constants and operands.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::ids::{FuncId, Reg};
use super::types::{Element, Type};

/// A value: its type and its bits. Two are equal when both of those are, so -0 is not 0 and a NaN
/// equals itself. It is packed to keep instructions small.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, packed)]
pub struct Const {
    /// The high half is zero in a value of 32 bits. A reference is its function's index plus one.
    bits: u64,
    ty: Type,
}

impl Type {
    /// What a register of this type starts with.
    #[inline(always)]
    pub const fn zero(self) -> Const {
        Const::from_bits(self, 0)
    }
}

impl Const {
    pub const NULL: Const = Type::Func.zero();

    /// A type of 32 bits takes the low half.
    #[inline(always)]
    pub const fn from_bits(ty: Type, bits: u64) -> Self {
        Self { ty, bits: if ty.width() == 32 { bits as u32 as u64 } else { bits } }
    }

    #[inline(always)]
    pub const fn i64(value: i64) -> Self {
        Self::from_bits(Type::I64, value as u64)
    }

    #[inline(always)]
    pub const fn i32(value: i32) -> Self {
        Self::from_bits(Type::I32, value as u64)
    }

    #[inline(always)]
    pub const fn f64(value: f64) -> Self {
        Self::from_bits(Type::F64, value.to_bits())
    }

    #[inline(always)]
    pub const fn f32(value: f32) -> Self {
        Self::from_bits(Type::F32, value.to_bits() as u64)
    }

    pub fn func(id: FuncId) -> Self {
        Self::from_bits(Type::Func, u64::from(id.raw()) + 1)
    }

    /// `value`, wrapped to the integer type `ty`.
    #[inline(always)]
    pub const fn int_of(ty: Type, value: i64) -> Self {
        Self::from_bits(ty, value as u64)
    }

    /// `value`, rounded to the float type `ty`.
    #[inline(always)]
    pub const fn float_of(ty: Type, value: f64) -> Self {
        if ty.width() == 32 { Self::f32(value as f32) } else { Self::f64(value) }
    }

    #[inline(always)]
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// The value as memory holds it. For an integer, that is its unsigned value.
    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// The signed value of an integer of either width.
    #[inline(always)]
    pub const fn int(self) -> i64 {
        debug_assert!(!self.ty.is_float(), "the verifier gave this operand an integer type");
        if self.ty.width() == 32 { self.bits as i32 as i64 } else { self.bits as i64 }
    }

    /// The value of a float of either width. The bits of a NaN of 32 bits do not survive this.
    #[inline(always)]
    pub const fn float(self) -> f64 {
        debug_assert!(self.ty.is_float(), "the verifier gave this operand a float type");
        if self.ty.width() == 32 {
            f32::from_bits(self.bits as u32) as f64
        } else {
            f64::from_bits(self.bits)
        }
    }

    /// [`Self::int`], if this is an integer.
    #[inline]
    pub const fn as_int(self) -> Option<i64> {
        if self.ty.is_int() { Some(self.int()) } else { None }
    }

    /// [`Self::float`], if this is a float.
    #[inline]
    pub const fn as_float(self) -> Option<f64> {
        if self.ty.is_float() { Some(self.float()) } else { None }
    }

    /// The function, if this is a reference and not `null`.
    #[inline]
    pub fn as_func(self) -> Option<FuncId> {
        (self.ty == Type::Func && self.bits != 0).then(|| FuncId::from_raw((self.bits - 1) as u32))
    }

    /// What a load gives for the little-endian `bytes` of an element, as a value of the type `ty`.
    #[inline(always)]
    pub fn read(element: Element, ty: Type, bytes: &[u8]) -> Self {
        let mut padded = [0; 8];
        padded[..element.size()].copy_from_slice(&bytes[..element.size()]);
        let bits = u64::from_le_bytes(padded);
        match element {
            Element::I8 => Self::int_of(ty, (bits as i8).into()),
            Element::I16 => Self::int_of(ty, (bits as i16).into()),
            _ => Self::from_bits(ty, bits),
        }
    }

    /// Fills `bytes` with the value's lowest, in little-endian order.
    #[inline(always)]
    pub fn write(self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.bits().to_le_bytes()[..bytes.len()]);
    }
}

impl Hash for Const {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Round floats differ only in their high bits, which a multiplicative hash would lose.
        let bits = self.bits();
        state.write_u64(bits ^ (bits >> 32));
    }
}

impl fmt::Debug for Const {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::I64 | Type::I32 => write!(f, "{}:{}", self.int(), self.ty),
            Type::F64 | Type::F32 => write!(f, "{:?}:{}", self.float(), self.ty),
            Type::Func => write!(f, "{:?}", self.as_func()),
        }
    }
}

/// What an instruction reads. `R` is a mutable [`Reg`], or a value inside the optimiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand<R = Reg> {
    Reg(R),
    Const(Const),
}

impl<R> Operand<R> {
    /// An `i64`.
    pub const fn int(value: i64) -> Self {
        Operand::Const(Const::i64(value))
    }

    /// An `f64`.
    pub const fn float(value: f64) -> Self {
        Operand::Const(Const::f64(value))
    }

    #[inline]
    pub fn as_reg(self) -> Option<R> {
        match self {
            Operand::Reg(reg) => Some(reg),
            Operand::Const(_) => None,
        }
    }

    #[inline]
    pub fn as_const(self) -> Option<Const> {
        match self {
            Operand::Reg(_) => None,
            Operand::Const(value) => Some(value),
        }
    }

    /// The signed value, if this is an integer constant of either width.
    #[inline]
    pub fn as_int(self) -> Option<i64> {
        self.as_const()?.as_int()
    }

    /// The value, if this is a float constant of either width.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        self.as_const()?.as_float()
    }

    /// The same operand over other registers.
    #[inline]
    pub fn map<S>(self, read: impl FnOnce(R) -> Operand<S>) -> Operand<S> {
        match self {
            Operand::Reg(reg) => read(reg),
            Operand::Const(value) => Operand::Const(value),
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
