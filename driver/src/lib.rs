//! The compiler from source text to result, as values. It has no files, clock, environment or processes,
//! so it also runs in a browser. It serves the commands and promises nothing to others.
//!
//! ```text
//! bytes --Source::decode--> Source --compile--> Program --Target::emit-------> code
//!                                                       --Target::interpret--> output and ending
//!                                                       --explain------------> every stage between
//! ```
//!
//! A [`Target`] adds the library, optimises and legalises on the way. It lives in `kir-backends`, since that
//! crate's own `run` and `emit` go the same way.

#![doc(hidden)]

pub mod explain;
mod exports;
mod lasting;
pub mod page;
mod source;

pub use exports::Exports;
pub use kfront::{Compiled, File, Loader, Options as FrontOptions};
pub use kir_backends::{Cpu, Options, Target, Usage, registry};
pub use kir_runtime::{Ending, Io};
pub use lasting::{Lasting, Wrapped};
pub use source::{Language, MAX_SOURCE_BYTES, Source};
