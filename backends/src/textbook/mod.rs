//! The machine of Cooper and Torczon's *Engineering a Compiler*: loads and stores, three operands, no flags, and
//! one instruction a cycle. Nothing runs its code. It is there to be shown, and the machine layer is tested on it.

mod processor;
mod target;
mod tiles;

#[cfg(test)]
pub use processor::{Op, Processor};
pub use target::Textbook;
#[cfg(test)]
pub use tiles::{BASIC, all as tiles};
