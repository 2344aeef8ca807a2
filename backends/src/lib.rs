//! Backends translate or run KIR. Every one gives the same output for the same program.

mod backend;
mod c;
#[doc(hidden)]
pub mod external;
#[doc(hidden)]
pub mod header;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod interp;
mod lua;
#[doc(hidden)]
pub mod native;
#[doc(hidden)]
pub mod registry;
mod trees;
mod wasm;

#[doc(hidden)]
pub use backend::{Backend, Cpu, Description, Options};
