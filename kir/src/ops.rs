//! The table of computing ops: their names, types and algebra. [`crate::eval`] holds what they mean.

use crate::ir::Type;

/// The types that an op takes or gives.
#[derive(Clone, Copy)]
enum Class {
    /// An integer of either width. As a result, it has the width of the operands.
    Int,
    /// Likewise a float.
    Float,
    /// An integer or a reference.
    Equatable,
    I64,
    I32,
    F64,
    F32,
}

impl Class {
    /// The widest comes first.
    const fn types(self) -> &'static [Type] {
        match self {
            Class::Int => &[Type::I64, Type::I32],
            Class::Float => &[Type::F64, Type::F32],
            Class::Equatable => &[Type::I64, Type::I32, Type::Func],
            Class::I64 => &[Type::I64],
            Class::I32 => &[Type::I32],
            Class::F64 => &[Type::F64],
            Class::F32 => &[Type::F32],
        }
    }

    #[inline(always)]
    const fn result(self, operand: Type) -> Type {
        match self {
            Class::Int => operand.int(),
            Class::Float => operand.float(),
            _ => self.types()[0],
        }
    }
}

macro_rules! op_table {
    ($Kind:ident, $Public:ident { $($Op:ident $name:literal $operand:ident -> $result:ident, $since:literal;)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $Kind { $($Op,)* }

        /// An op, for a [`Body`](crate::builder::Body) to compute. Unlike an enum, it can gain ops without
        /// breaking a `match`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $Public(pub(crate) $Kind);

        #[allow(non_upper_case_globals)]
        impl $Public {
            $(#[doc = concat!("`", $name, "`")] pub const $Op: Self = Self($Kind::$Op);)*
        }

        impl $Kind {
            pub const ALL: &[Self] = &[$(Self::$Op,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$Op => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$Op),)* _ => None }
            }

            /// The types that its operands may have, with the widest first. Two operands have the same.
            #[inline(always)]
            pub const fn operand_types(self) -> &'static [Type] {
                match self { $(Self::$Op => Class::$operand.types(),)* }
            }

            #[inline(always)]
            pub const fn result_type(self, operand: Type) -> Type {
                match self { $(Self::$Op => Class::$result.result(operand),)* }
            }

            /// The first format version that has it.
            pub const fn since(self) -> u32 {
                match self { $(Self::$Op => $since,)* }
            }
        }
    };
}

op_table!(UnaryOp, Unary {
    FNeg     "fneg"     Float -> Float, 1;
    FAbs     "fabs"     Float -> Float, 1;
    Sqrt     "sqrt"     Float -> Float, 1;
    Floor    "floor"    Float -> Float, 1;
    Ceil     "ceil"     Float -> Float, 1;
    Trunc    "trunc"    Float -> Float, 1;
    Round    "round"    Float -> Float, 1;
    IToF     "itof"     Int   -> F64,   1;
    FToI     "ftoi"     Float -> I64,   1;
    Nearest  "nearest"  Float -> Float, 2;
    Clz      "clz"      Int   -> Int,   2;
    Ctz      "ctz"      Int   -> Int,   2;
    Popcnt   "popcnt"   Int   -> Int,   2;
    SExt8    "sext8"    Int   -> Int,   2;
    SExt16   "sext16"   Int   -> Int,   2;
    UToF     "utof"     Int   -> F64,   2;
    IToF32   "itof32"   Int   -> F32,   2;
    UToF32   "utof32"   Int   -> F32,   2;
    FToU     "ftou"     Float -> I64,   2;
    FToI32   "ftoi32"   Float -> I32,   2;
    FToU32   "ftou32"   Float -> I32,   2;
    Wrap     "wrap"     I64   -> I32,   2;
    SExt     "sext"     I32   -> I64,   2;
    ZExt     "zext"     I32   -> I64,   2;
    Demote   "demote"   F64   -> F32,   2;
    Promote  "promote"  F32   -> F64,   2;
    ToBits   "tobits"   Float -> Int,   2;
    FromBits "frombits" Int   -> Float, 2;
    ToIndex  "toindex"  F64   -> I64,   2;
});

op_table!(BinaryOp, Binary {
    FAdd     "fadd"     Float     -> Float, 1;
    FSub     "fsub"     Float     -> Float, 1;
    FMul     "fmul"     Float     -> Float, 1;
    FDiv     "fdiv"     Float     -> Float, 1;
    FMod     "fmod"     Float     -> Float, 1;
    FMin     "fmin"     Float     -> Float, 1;
    FMax     "fmax"     Float     -> Float, 1;
    FEq      "feq"      Float     -> Int,   1;
    FNe      "fne"      Float     -> Int,   1;
    FLt      "flt"      Float     -> Int,   1;
    FLe      "fle"      Float     -> Int,   1;
    FUEq     "fueq"     Float     -> Int,   1;
    FUNe     "fune"     Float     -> Int,   1;
    FULt     "fult"     Float     -> Int,   1;
    FULe     "fule"     Float     -> Int,   1;
    Add      "add"      Int       -> Int,   1;
    Sub      "sub"      Int       -> Int,   1;
    Mul      "mul"      Int       -> Int,   1;
    Div      "div"      Int       -> Int,   1;
    Rem      "rem"      Int       -> Int,   1;
    And      "and"      Int       -> Int,   1;
    Or       "or"       Int       -> Int,   1;
    Xor      "xor"      Int       -> Int,   1;
    Shl      "shl"      Int       -> Int,   1;
    Shr      "shr"      Int       -> Int,   1;
    Sar      "sar"      Int       -> Int,   1;
    Eq       "eq"       Equatable -> Int,   1;
    Ne       "ne"       Equatable -> Int,   1;
    Lt       "lt"       Int       -> Int,   1;
    Le       "le"       Int       -> Int,   1;
    CopySign "copysign" Float     -> Float, 2;
    FMinimum "fminimum" Float     -> Float, 2;
    FMaximum "fmaximum" Float     -> Float, 2;
    UDiv     "udiv"     Int       -> Int,   2;
    URem     "urem"     Int       -> Int,   2;
    RotL     "rotl"     Int       -> Int,   2;
    RotR     "rotr"     Int       -> Int,   2;
    ULt      "ult"      Int       -> Int,   2;
    ULe      "ule"      Int       -> Int,   2;
});

impl BinaryOp {
    pub const fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, FAdd | FMul | FMin | FMax | FMinimum | FMaximum | FEq | FNe | FUEq | FUNe)
            || matches!(self, Add | Mul | And | Or | Xor | Eq | Ne)
    }

    /// Whether a right operand of zero traps.
    pub const fn traps_on_zero(self) -> bool {
        matches!(self, Self::Div | Self::Rem | Self::UDiv | Self::URem)
    }

    pub const fn is_comparison(self) -> bool {
        self.negated().is_some()
    }

    /// The comparison with the opposite answer, and whether it takes the operands swapped.
    pub const fn negated(self) -> Option<(Self, bool)> {
        use BinaryOp::*;
        Some(match self {
            FEq => (FUNe, false),
            FUNe => (FEq, false),
            FNe => (FUEq, false),
            FUEq => (FNe, false),
            FLt => (FULe, true),
            FULe => (FLt, true),
            FLe => (FULt, true),
            FULt => (FLe, true),
            Eq => (Ne, false),
            Ne => (Eq, false),
            Lt => (Le, true),
            Le => (Lt, true),
            ULt => (ULe, true),
            ULe => (ULt, true),
            _ => return None,
        })
    }
}

/// The externs that every target has, with their parameter counts. They have no effects, but their
/// last bit is the platform's, so they are never folded or rewritten.
pub const PORTABLE_EXTERNS: &[(&str, usize)] = &[
    ("sin", 1),
    ("cos", 1),
    ("tan", 1),
    ("asin", 1),
    ("acos", 1),
    ("atan", 1),
    ("atan2", 2),
    ("exp", 1),
    ("log", 1),
    ("log2", 1),
    ("log10", 1),
    ("pow", 2),
];
