//! Writes the operations of an allocated function as x86 instructions.

mod encoding;
mod floats;
mod ints;
mod moves;
mod routines;
