//! The work of `kir check`: `examine` has `prepare` compile a program, and `exam` or `with_pass` run and judge
//! one of its cases. `text` and `junit` set out the `report`.

mod exam;
mod examine;
pub mod junit;
mod prepare;
mod report;
mod slots;
pub mod text;
mod with_pass;

pub use exam::Checker;
pub use prepare::Preparation;
pub use report::{CaseReport, Report, Summary};
pub use slots::Slots;
