//! The machine layer: all of making machine code that is the same for every processor.
//!
//! | Step | Module | What a machine supplies |
//! | --- | --- | --- |
//! | Tile expression trees at least cost | [`select`] | its tiles and its [`abi`] |
//! | List-schedule each block | `schedule` | units and latencies |
//! | Colour the interference graph | `allocate` | its registers, and what each operation asks of them |
//! | Place blocks, the frame and parallel moves | [`layout`], [`moves`] | |
//! | Encode | | its emitter |
//! | Write an object, or load the code | [`object`] | its jumps, relocations and frame registers |
//!
//! A machine describes itself in a [`description::Machine`]. [`pipeline`] takes functions through the steps,
//! in the form of [`mir`]. `check` verifies the steps, and [`views`] shows them. `tests/toy.rs` is a small
//! machine to start a new one from.

pub(crate) mod abi;
mod allocate;
mod check;
pub(crate) mod description;
pub(crate) mod facts;
pub(crate) mod layout;
pub(crate) mod mir;
pub(crate) mod moves;
pub(crate) mod object;
pub(crate) mod pipeline;
pub(crate) mod print;
mod recorder;
pub(crate) mod registers;
mod schedule;
pub(crate) mod select;
pub(crate) mod settings;
#[cfg(test)]
mod tests;
pub mod views;
