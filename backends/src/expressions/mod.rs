//! Expression trees, for the targets that have expressions and for the tiles of a machine.
//!
//! A value that is read once moves to where it is read:
//!
//! ```text
//! %1 = fmul %x, %x
//! %2 = fadd %1, %c      ->      x = fadd(fmul(x, x), c)
//! %x = mov %2
//! ```
//!
//! The [`Folder`] chooses what moves. It keeps the program's meaning, and asks the target's [`Rules`] what
//! else must hold. A [`Body`] is a whole function as trees, with its other registers in [`Slots`].

mod body;
mod fold;
mod rules;
mod slots;
mod tree;

pub use body::Body;
pub use fold::Folder;
pub use rules::{Effect, Move, Rules};
pub use slots::Slot;
pub use tree::{NodeId, Tree, Value};
