//! Expressions to KIR instructions.
//!
//! Each expression is told where its value is to go (destination-driven code generation, after Dybvig,
//! Hieb and Butler). So an assignment computes straight into its variable, a condition is a comparison
//! and a branch, and a call in tail position is followed by its own `return`:
//!
//! ```text
//! def down(n)                   entry:  %1 = fult %n, 1.0
//!   if n < 1                            branch %1, then, else
//!   then 0                      then:   return 0.0
//!   else down(n - 1)            else:   %2 = fsub %n, 1.0
//!                                       %3 = call @down(%2)
//!                                       return %3
//! ```
//!
//! A variable is its own register, and is copied only where it is assigned before its value is used.

mod arrays;
mod calls;
mod control;
mod expressions;
mod globals;
mod output;
mod runtime;
mod state;
mod variables;
mod workspace;

pub use runtime::{HEAP, HEAP_TOP};
pub use state::{Dest, Lowering};
pub use workspace::{Workspace, parameter_list};
