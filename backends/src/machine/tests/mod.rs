//! The layer is tested on a machine that is nothing like x86.

mod allocate;
mod check;
mod programs;
mod schedule;
mod simulator;
mod support;
