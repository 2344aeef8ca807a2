//! The way to make a program from Rust, which our own front ends take too. It hides the IR's data, so ops
//! and items can be added without breaking the front ends that use it.
//!
//! A [`Builder`] declares items, and a [`Body`] appends instructions to a function. This makes a memory
//! that can grow, and a function that adds to a word of it and gives the old and the new value:
//!
//! ```
//! use kir::builder::{Binary, Builder, Loc, Type, Value};
//!
//! let mut module = Builder::new();
//! module.source("counter.lang", 1);
//! let memory = module.bytes("memory", 16, b"\x07");
//! module.set_max_len(memory, 65_536);
//!
//! let bump = module.function("bump", &[("address", Type::I32)], [Type::I32, Type::I32]);
//! module.define(bump, |body| {
//!     let address = body.param(0);
//!     let old = body.at(Loc { line: 3, column: 5 }).load_bytes(Type::I32, memory, address, 0);
//!     let new = body.binary(Binary::Add, old, Value::i32(1));
//!     body.store_bytes(Type::I32, memory, address, 0, new);
//!     body.ret(&[old.into(), new.into()]);
//! });
//!
//! let text = module.finish()?.to_string();
//! assert!(text.contains("func @bump(%address: i32) -> (i32, i32)"));
//! # Ok::<(), kir::builder::BuildError>(())
//! ```

#![warn(missing_docs)]

mod body;
mod draft;
mod handles;
mod instructions;
mod module;
mod names;

pub use body::Body;
pub use handles::{Array, Element, Function, Global, Label, Param, Register, Type, Value};
pub use module::{BuildError, Builder};
pub use names::Names;

#[doc(inline)]
pub use crate::c_names::{clash as export_clash, maths_param_count};
#[doc(inline)]
pub use crate::ir::Loc;
#[doc(inline)]
pub use crate::ops::{Binary, PORTABLE_EXTERNS, Unary};
#[doc(inline)]
pub use crate::verify::{MAX_EXTERN_PARAMS, MAX_INITIAL_BYTES, MAX_PARAMS};
