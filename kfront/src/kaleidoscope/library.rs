//! The portable library, which every program may call without declaring it.

use kir::builder::{Binary, PORTABLE_EXTERNS, Unary};

/// A library function that is no extern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    PutChar,
    Print,
    GetChar,
    ReadNumber,
    Random,
    Seed,
    Unary(Unary),
    Binary(Binary),
}

const INTRINSICS: [(&str, usize, Intrinsic); 15] = [
    ("putchard", 1, Intrinsic::PutChar),
    ("printd", 1, Intrinsic::Print),
    ("getchard", 0, Intrinsic::GetChar),
    ("readd", 0, Intrinsic::ReadNumber),
    ("random", 0, Intrinsic::Random),
    ("seed", 1, Intrinsic::Seed),
    ("sqrt", 1, Intrinsic::Unary(Unary::Sqrt)),
    ("fabs", 1, Intrinsic::Unary(Unary::FAbs)),
    ("floor", 1, Intrinsic::Unary(Unary::Floor)),
    ("ceil", 1, Intrinsic::Unary(Unary::Ceil)),
    ("trunc", 1, Intrinsic::Unary(Unary::Trunc)),
    ("round", 1, Intrinsic::Unary(Unary::Round)),
    ("fmod", 2, Intrinsic::Binary(Binary::FMod)),
    ("fmin", 2, Intrinsic::Binary(Binary::FMin)),
    ("fmax", 2, Intrinsic::Binary(Binary::FMax)),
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

/// The tutorial's programs declare its library with `extern`. It has none of these, so an `extern` means C's.
pub fn gives_way_to_extern(name: &str) -> bool {
    matches!(name, "readd" | "random" | "seed" | "len" | "print" | "println" | "printf")
}
