//! KIR, a small register-machine IR.
//!
//! A [`Program`] is a module that has passed the verifier, and the only thing that the optimiser
//! and the backends accept. It comes from [`parse`] or from a [`builder::Builder`], and its `Display`
//! is the text format. The `kir-backends` crate runs it, and has a whole example.

#[doc(hidden)]
pub mod analysis;
pub mod builder;
#[doc(hidden)]
pub mod c_names;
mod diagnostic;
#[doc(hidden)]
pub mod eval;
mod grants;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod legalise;
#[doc(hidden)]
pub mod library;
pub mod maths;
#[doc(hidden)]
pub mod ops;
#[doc(hidden)]
pub mod opt;
#[doc(hidden)]
pub mod proofs;
mod ssa;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod traps;
#[doc(hidden)]
pub mod verify;

pub use diagnostic::{Diagnostic, Severity, abridge, closest_name};
#[doc(hidden)]
pub use grants::{Dir, Grants, MAX_DIRS};
pub use opt::optimize;
pub use text::parse;
pub use verify::Program;
