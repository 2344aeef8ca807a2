//! What a program can use and a target can take: ops on a type, and forms.

use std::fmt;

use crate::ir::Type;
use crate::ops::{BinaryOp, UnaryOp};

macro_rules! forms {
    ($($(#[$doc:meta])* $Form:ident $name:literal $words:literal;)*) => {
        /// A part of KIR that is outside the core and is no computing op.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Form { $($(#[$doc])* $Form,)* }

        impl Form {
            pub const ALL: &[Self] = &[$(Self::$Form,)*];

            /// As an external backend lists it.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$Form => $name,)* }
            }

            const fn words(self) -> &'static str {
                match self { $(Self::$Form => $words,)* }
            }
        }
    };
}

forms! {
    Select "select" "`select`";
    Switch "switch" "`switch`";
    PutF "putf" "`putf`";
    /// The type in every place that can have an integer, with `wrap` and `zext`.
    I32 "i32" "the type `i32`";
    /// The type, with `demote`, `promote` and its casts of bits. It counts only together with `I32`.
    F32 "f32" "the type `f32`";
    /// The type, with `eq`, `ne` and indirect calls.
    Func "func" "function references";
    TailCall "tailcall" "`tailcall`";
    Results "results" "several results";
    Narrow "narrow" "arrays of narrow elements";
    /// `load.T` and `store.T`, for each type that is taken.
    Bytes "bytes" "loads and stores of several bytes";
    Copy "copy" "`copy`";
    Fill "fill" "`fill`";
    /// With `len`.
    Grow "grow" "arrays that grow";
    TrapValues "trap_values" "traps with values";
    Host "host" "host calls";
    Externs "externs" "externs with other types than `f64`";
    Instances "instances" "imports and quoted exports";
    /// Cycles of blocks that have several ways in.
    Irreducible "irreducible" "irreducible control flow";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// With the type of the operand.
    Unary(UnaryOp, Type),
    Binary(BinaryOp, Type),
    Form(Form),
}

impl Feature {
    pub fn all() -> impl Iterator<Item = Self> {
        let unary = |&op: &UnaryOp| op.operand_types().iter().map(move |&ty| Self::Unary(op, ty));
        let binary = |&op: &BinaryOp| op.operand_types().iter().map(move |&ty| Self::Binary(op, ty));
        let ops = UnaryOp::ALL.iter().flat_map(unary).chain(BinaryOp::ALL.iter().flat_map(binary));
        Form::ALL.iter().copied().map(Self::Form).chain(ops)
    }

    /// The name of the op or the form.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Unary(op, _) => op.name(),
            Self::Binary(op, _) => op.name(),
            Self::Form(form) => form.name(),
        }
    }

    /// The types of an op's operands and of its result.
    pub const fn types(self) -> Option<[Type; 2]> {
        match self {
            Self::Unary(op, ty) => Some([ty, op.result_type(ty)]),
            Self::Binary(op, ty) => Some([ty, op.result_type(ty)]),
            Self::Form(_) => None,
        }
    }

    /// Which word of [`Features`] holds it, and its bit there.
    #[inline]
    const fn place(self) -> (usize, u64) {
        match self {
            Self::Form(form) => (0, 1 << form as u32),
            Self::Unary(op, ty) => (1 + ty as usize, 1 << op as u32),
            Self::Binary(op, ty) => (1 + Type::ALL.len() + ty as usize, 1 << op as u32),
        }
    }
}

const _: () = assert!(UnaryOp::ALL.len() <= 64 && BinaryOp::ALL.len() <= 64 && Form::ALL.len() <= 64);

impl From<Form> for Feature {
    fn from(form: Form) -> Self {
        Self::Form(form)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unary(_, ty) | Self::Binary(_, ty) => write!(f, "`{}` of `{ty}`", self.name()),
            Self::Form(form) => f.write_str(form.words()),
        }
    }
}

impl Form {
    /// What a target must take to have values of `ty`, unless that is in the core.
    pub const fn of(ty: Type) -> Option<Self> {
        match ty {
            Type::I64 | Type::F64 => None,
            Type::I32 => Some(Self::I32),
            Type::F32 => Some(Self::F32),
            Type::Func => Some(Self::Func),
        }
    }
}

/// A set of features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Features([u64; 1 + 2 * Type::ALL.len()]);

impl Features {
    #[inline]
    pub fn has(&self, feature: impl Into<Feature>) -> bool {
        let (word, bit) = feature.into().place();
        self.0[word] & bit != 0
    }

    #[inline]
    pub fn add(&mut self, feature: impl Into<Feature>) {
        let (word, bit) = feature.into().place();
        self.0[word] |= bit;
    }

    pub fn remove(&mut self, feature: impl Into<Feature>) {
        let (word, bit) = feature.into().place();
        self.0[word] &= !bit;
    }

    /// Those that `others` lacks.
    pub fn beyond(&self, others: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !others.0[word]))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn iter(&self) -> impl Iterator<Item = Feature> {
        Feature::all().filter(|&feature| self.has(feature))
    }
}
