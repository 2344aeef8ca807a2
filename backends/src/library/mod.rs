//! Libraries for C, which are the same whichever target made the code.
//!
//! All of a module's globals and arrays lie in a block of memory, which a `Layout` describes and each instance has one
//! of. A backend only has to reach them there, check the stack, and leave traps and growth to the `glue`. That is a
//! file of C around `runtime/c/instance.c`, with the functions that `interface` names and the header declares.

#[cfg(unix)]
mod glue;
mod interface;
#[cfg(unix)]
mod object;

pub use interface::{FIRST_LINE, FIRST_LINE_OF_TYPES, header, identifier};
#[cfg(unix)]
pub use object::object;
