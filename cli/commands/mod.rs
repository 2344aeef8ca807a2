//! One module a command, each with its `Args` and an `execute` that gives the exit status.

pub mod kbackend;
pub mod kfront;
pub mod kir;

mod build;
mod check;
mod compare;
mod explain;
mod fuzz;
mod inspect;
mod manuals;
mod opt;
mod reduce;
mod repl;
mod run;
