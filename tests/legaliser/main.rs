//! The legaliser and the library: the reference must give the same for a program before and after.

#[path = "../common/mod.rs"]
mod common;
mod harness;
mod ops;
mod programs;
mod shapes;
