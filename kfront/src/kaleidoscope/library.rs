//! The portable library, which every program may call without declaring it.

use kir::ops::{BinaryOp, PORTABLE_EXTERNS, UnaryOp};

/// A library function that is KIR instructions and no call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    PutChar,
    Print,
    GetChar,
    Unary(UnaryOp),
    Binary(BinaryOp),
}

const INTRINSICS: [(&str, usize, Intrinsic); 12] = [
    ("putchard", 1, Intrinsic::PutChar),
    ("printd", 1, Intrinsic::Print),
    ("getchard", 0, Intrinsic::GetChar),
    ("sqrt", 1, Intrinsic::Unary(UnaryOp::Sqrt)),
    ("fabs", 1, Intrinsic::Unary(UnaryOp::FAbs)),
    ("floor", 1, Intrinsic::Unary(UnaryOp::Floor)),
    ("ceil", 1, Intrinsic::Unary(UnaryOp::Ceil)),
    ("trunc", 1, Intrinsic::Unary(UnaryOp::Trunc)),
    ("round", 1, Intrinsic::Unary(UnaryOp::Round)),
    ("fmod", 2, Intrinsic::Binary(BinaryOp::FMod)),
    ("fmin", 2, Intrinsic::Binary(BinaryOp::FMin)),
    ("fmax", 2, Intrinsic::Binary(BinaryOp::FMax)),
];

/// Each function's name and parameter count.
pub fn functions() -> impl Iterator<Item = (&'static str, usize)> {
    INTRINSICS.iter().map(|&(name, count, _)| (name, count)).chain(PORTABLE_EXTERNS.iter().copied())
}

pub fn param_count(name: &str) -> Option<usize> {
    functions().find(|function| function.0 == name).map(|(_, count)| count)
}

pub fn intrinsic(name: &str) -> Option<Intrinsic> {
    INTRINSICS.iter().find(|row| row.0 == name).map(|row| row.2)
}
