//! The types of values, of arrays' elements and of C's parameters.

use std::fmt;

use smallvec::SmallVec;

/// The type of a register, a constant or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    I64,
    F64,
    I32,
    F32,
    /// A reference to a function, or `null`.
    Func,
}

pub type Types = SmallVec<[Type; 8]>;

impl Type {
    pub const ALL: [Type; 5] = [Type::I64, Type::F64, Type::I32, Type::F32, Type::Func];

    pub const fn name(self) -> &'static str {
        Element::of(self).name()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Element::from_name(name)?.ty()
    }

    #[inline(always)]
    pub const fn is_int(self) -> bool {
        matches!(self, Type::I64 | Type::I32)
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F64 | Type::F32)
    }

    /// In bits.
    #[inline(always)]
    pub const fn width(self) -> u32 {
        if matches!(self, Type::I32 | Type::F32) { 32 } else { 64 }
    }

    /// The integer type of the same width.
    #[inline(always)]
    pub const fn int(self) -> Type {
        if self.width() == 32 { Type::I32 } else { Type::I64 }
    }

    /// The float type of the same width.
    #[inline(always)]
    pub const fn float(self) -> Type {
        if self.width() == 32 { Type::F32 } else { Type::F64 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How a value lies in memory. The first four are *narrow*: no register has such a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    U8,
    I8,
    U16,
    I16,
    I32,
    I64,
    F32,
    F64,
    Func,
}

impl Element {
    pub const ALL: [Element; 9] =
        [Self::U8, Self::I8, Self::U16, Self::I16, Self::I32, Self::I64, Self::F32, Self::F64, Self::Func];

    pub const fn of(ty: Type) -> Self {
        match ty {
            Type::I64 => Self::I64,
            Type::F64 => Self::F64,
            Type::I32 => Self::I32,
            Type::F32 => Self::F32,
            Type::Func => Self::Func,
        }
    }

    pub const fn name(self) -> &'static str {
        ["u8", "i8", "u16", "i16", "i32", "i64", "f32", "f64", "func"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.name() == name)
    }

    /// In bytes.
    #[inline(always)]
    pub const fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Func => 8,
        }
    }

    /// The type of its values, unless it is narrow.
    #[inline(always)]
    pub const fn ty(self) -> Option<Type> {
        match self {
            Self::U8 | Self::I8 | Self::U16 | Self::I16 => None,
            Self::I32 => Some(Type::I32),
            Self::I64 => Some(Type::I64),
            Self::F32 => Some(Type::F32),
            Self::F64 => Some(Type::F64),
            Self::Func => Some(Type::Func),
        }
    }

    #[inline(always)]
    pub const fn is_narrow(self) -> bool {
        self.ty().is_none()
    }

    /// What a load gives. A narrow element takes the type of the index, so that a program of one width
    /// never meets the other.
    #[inline(always)]
    pub const fn loaded_type(self, index: Type) -> Type {
        if let Some(ty) = self.ty() { ty } else { index }
    }
}

impl From<Type> for Element {
    fn from(ty: Type) -> Self {
        Self::of(ty)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A parameter of an extern or of a host call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    Value(Type),
    /// A place in an array of `u8`. The argument is the index, and the call names the array.
    Ptr,
}

impl Param {
    pub const fn name(self) -> &'static str {
        match self {
            Param::Value(ty) => ty.name(),
            Param::Ptr => "ptr",
        }
    }
}

/// What a call through a reference must agree with.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Signature {
    pub params: Types,
    pub results: Types,
}
