//! The work of `kir check`: `prepare` compiles a program, `examine` runs and judges one of its cases, and `text`
//! and `junit` set out the `report`.

mod examine;
pub mod junit;
mod prepare;
mod report;
mod slots;
pub mod text;

pub use examine::Checker;
pub use prepare::Preparation;
pub use report::{CaseReport, Report, Summary};
pub use slots::Slots;
