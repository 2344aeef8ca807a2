//! Random programs and mutants for testing compilers, and a reducer. Nothing here runs a program or touches a
//! file. This crate serves the `kir` command and the tests, and offers nothing of its own.

#![doc(hidden)]

pub mod bundle;
mod edits;
pub mod generate;
pub mod mutate;
pub mod nans;
mod random;
pub mod reduce;
