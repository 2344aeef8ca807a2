//! The machine layer: all of making machine code that is the same for every processor.
//!
//! | Step | Module | What a machine supplies |
//! | --- | --- | --- |
//! | Tile expression trees at least cost | [`select`] | its tiles and its [`abi`] |
//! | Take constants out of loops | `hoist` | |
//! | List-schedule each block | `schedule` | units and latencies |
//! | Colour the interference graph | `allocate` | its registers, and what each operation asks of them |
//! | Place blocks, the frame and parallel moves | [`layout`], [`moves`] | |
//! | Write blocks, frames and calls | [`emit`] | its own operations, and a few instructions that every machine has |
//! | Write the start-up, streams and traps | `runtime` | |
//! | Write an object, or load the code | [`object`] | its jumps, relocations and frame registers |
//!
//! A machine describes itself in a [`description::Machine`]. [`pipeline`] takes functions through the steps,
//! in the form of [`mir`]. `check` verifies the steps, [`views`] shows them, and [`target`] makes a backend of them.
//! `crate::textbook` is a small machine to start a new one from.

pub(crate) mod abi;
mod allocate;
mod check;
pub(crate) mod description;
pub(crate) mod emit;
pub(crate) mod facts;
mod hoist;
pub(crate) mod layout;
pub(crate) mod mir;
pub(crate) mod moves;
mod names;
pub(crate) mod object;
pub(crate) mod pipeline;
pub(crate) mod print;
mod recorder;
pub(crate) mod registers;
mod runtime;
mod schedule;
pub(crate) mod select;
pub(crate) mod settings;
pub(crate) mod target;
#[cfg(test)]
mod tests;
pub mod views;
