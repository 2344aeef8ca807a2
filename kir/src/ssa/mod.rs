//! Static single assignment form, which exists only inside the optimiser.
//!
//! Each value has one definition, which dominates its uses. Where control flow merges, a block has
//! parameters and each edge into it has arguments. Instructions are those of register form.
//!
//! Between passes every block is reachable and the blocks are in reverse postorder, so a walk by
//! index meets each definition before its uses. [`Function::reorder`] restores that.

mod block;
mod coalesce;
mod construct;
mod destruct;
mod function;
mod merges;
mod module;
mod print;
mod substitution;
mod verify;

pub use block::{Args, Block, Call, Edge, Inst, InstKind, Operand, Terminator, Value};
pub use function::{Function, Header, ValueInfo};
pub use module::{Array, Module};
pub use substitution::Substitution;
