//! The small values by which a front end speaks of types, items, registers and operands.

use crate::ir::{self, Callee, Const, Operand};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(super) ir::Type);

impl Type {
    /// A 64-bit integer that wraps.
    pub const I64: Type = Type(ir::Type::I64);
    /// An IEEE 754 double.
    pub const F64: Type = Type(ir::Type::F64);
    /// A 32-bit integer that wraps.
    pub const I32: Type = Type(ir::Type::I32);
    /// An IEEE 754 float of 32 bits.
    pub const F32: Type = Type(ir::Type::F32);
    /// A reference to a function, or [`Value::NULL`].
    pub const FUNC: Type = Type(ir::Type::Func);
}

/// How a value lies in an array: as any [`Type`], or as a narrow integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element(pub(super) ir::Element);

impl Element {
    /// 8 bits, unsigned.
    pub const U8: Element = Element(ir::Element::U8);
    /// 8 bits, signed.
    pub const I8: Element = Element(ir::Element::I8);
    /// 16 bits, unsigned.
    pub const U16: Element = Element(ir::Element::U16);
    /// 16 bits, signed.
    pub const I16: Element = Element(ir::Element::I16);
}

impl From<Type> for Element {
    fn from(ty: Type) -> Self {
        Element(ty.0.into())
    }
}

/// A parameter of a C function: any [`Type`] of number, or an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param(pub(super) ir::Param);

impl Param {
    /// The address of a byte of an array.
    pub const PTR: Param = Param(ir::Param::Ptr);
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Param(ir::Param::Value(ty.0))
    }
}

/// A function or an extern of the module being built, or a host call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(super) Callee);

/// A scalar global of the module being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global(pub(super) ir::GlobalId);

/// An array of the module being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array(pub(super) ir::ArrayId);

/// A mutable register. It belongs to the function that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub(super) ir::Reg);

/// A block. It belongs to the function that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(super) ir::BlockId);

/// An operand, made from a [`Register`], an `i64` or an `f64`. Numbers of 32 bits do not convert, so that a
/// bare literal always has 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) Operand);

impl Value {
    /// The reference to no function. [`Builder::reference`](super::Builder::reference) gives the others.
    pub const NULL: Value = Value(Operand::Const(Const::NULL));

    /// A constant of the type [`Type::I64`].
    pub const fn i64(value: i64) -> Self {
        Value(Operand::int(value))
    }

    /// A constant of the type [`Type::F64`], with just the bits of `value`.
    pub const fn f64(value: f64) -> Self {
        Value(Operand::float(value))
    }

    /// A constant of the type [`Type::I32`].
    pub const fn i32(value: i32) -> Self {
        Value(Operand::Const(Const::i32(value)))
    }

    /// A constant of the type [`Type::F32`], with just the bits of `value`.
    pub const fn f32(value: f32) -> Self {
        Value(Operand::Const(Const::f32(value)))
    }

    /// The register, unless it is a constant.
    #[inline]
    pub fn as_register(self) -> Option<Register> {
        self.0.as_reg().map(Register)
    }

    /// The signed number, if it is an integer constant of either width.
    #[inline]
    pub fn as_int(self) -> Option<i64> {
        self.0.as_int()
    }

    /// The number, if it is a float constant of either width.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        self.0.as_float()
    }
}

impl From<Register> for Value {
    #[inline]
    fn from(register: Register) -> Self {
        Value(Operand::Reg(register.0))
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(value: i64) -> Self {
        Value::i64(value)
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(value: f64) -> Self {
        Value::f64(value)
    }
}
