//! The operators that most languages share with C.

use kir::ops::BinaryOp::{self, *};

/// It is empty if there is none. That of an unsigned op is right once its operands are unsigned.
pub fn sign(op: BinaryOp) -> &'static str {
    match op {
        FAdd | Add => "+",
        FSub | Sub => "-",
        FMul | Mul => "*",
        FDiv | Div | UDiv => "/",
        FMod | Rem | URem => "%",
        FEq | Eq => "==",
        FUNe | Ne => "!=",
        FLt | Lt | ULt => "<",
        FLe | Le | ULe => "<=",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr | Sar => ">>",
        FMin | FMax | FMinimum | FMaximum | CopySign | FNe | FUEq | FULt | FULe | RotL | RotR => "",
    }
}

/// The template of `fne`, `fueq`, `fult` or `fule`, each of which treats NaN otherwise than its operator.
pub fn unordered(op: BinaryOp) -> &'static str {
    match op {
        FNe => "$a < $b || $a > $b",
        FUEq => "!($a < $b || $a > $b)",
        FULt => "!($a >= $b)",
        _ => "!($a > $b)",
    }
}
