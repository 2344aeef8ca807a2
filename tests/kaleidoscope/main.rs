//! The Kaleidoscope front end.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod forms;
mod imports;
mod limits;
mod mistakes;
mod numbers;
mod support;
mod targets;
mod tutorial;
