//! The table of computing ops: their names, types and algebra. [`crate::eval`] holds what they mean.

use crate::ir::Type;

macro_rules! op_table {
    ($Kind:ident { $($Op:ident $name:literal $operand:ident -> $result:ident;)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $Kind { $($Op,)* }

        impl $Kind {
            pub const ALL: &[Self] = &[$(Self::$Op,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$Op => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$Op),)* _ => None }
            }

            /// The type of every operand.
            #[inline]
            pub const fn operand_type(self) -> Type {
                match self { $(Self::$Op => Type::$operand,)* }
            }

            #[inline]
            pub const fn result_type(self) -> Type {
                match self { $(Self::$Op => Type::$result,)* }
            }
        }
    };
}

op_table!(UnaryOp {
    FNeg  "fneg"  F64 -> F64;
    FAbs  "fabs"  F64 -> F64;
    Sqrt  "sqrt"  F64 -> F64;
    Floor "floor" F64 -> F64;
    Ceil  "ceil"  F64 -> F64;
    Trunc "trunc" F64 -> F64;
    Round "round" F64 -> F64;
    IToF  "itof"  I64 -> F64;
    FToI  "ftoi"  F64 -> I64;
});

op_table!(BinaryOp {
    FAdd "fadd" F64 -> F64;
    FSub "fsub" F64 -> F64;
    FMul "fmul" F64 -> F64;
    FDiv "fdiv" F64 -> F64;
    FMod "fmod" F64 -> F64;
    FMin "fmin" F64 -> F64;
    FMax "fmax" F64 -> F64;
    FEq  "feq"  F64 -> I64;
    FNe  "fne"  F64 -> I64;
    FLt  "flt"  F64 -> I64;
    FLe  "fle"  F64 -> I64;
    FUEq "fueq" F64 -> I64;
    FUNe "fune" F64 -> I64;
    FULt "fult" F64 -> I64;
    FULe "fule" F64 -> I64;
    Add  "add"  I64 -> I64;
    Sub  "sub"  I64 -> I64;
    Mul  "mul"  I64 -> I64;
    Div  "div"  I64 -> I64;
    Rem  "rem"  I64 -> I64;
    And  "and"  I64 -> I64;
    Or   "or"   I64 -> I64;
    Xor  "xor"  I64 -> I64;
    Shl  "shl"  I64 -> I64;
    Shr  "shr"  I64 -> I64;
    Sar  "sar"  I64 -> I64;
    Eq   "eq"   I64 -> I64;
    Ne   "ne"   I64 -> I64;
    Lt   "lt"   I64 -> I64;
    Le   "le"   I64 -> I64;
});

impl BinaryOp {
    pub const fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            FAdd | FMul | FMin | FMax | FEq | FNe | FUEq | FUNe | Add | Mul | And | Or | Xor | Eq | Ne
        )
    }

    /// Whether a right operand of zero traps.
    pub const fn traps_on_zero(self) -> bool {
        matches!(self, Self::Div | Self::Rem)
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
