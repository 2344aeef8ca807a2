//! Backends translate or run KIR. Every one gives the same output for the same program.
//!
//! This builds a module that prints 5! and exits with it, and runs it:
//!
//! ```
//! use kir::builder::{Builder, Type};
//!
//! let mut module = Builder::new();
//! let factorial = module.function("factorial", &[("n", Type::I64)], Some(Type::I64));
//! module.define(factorial, |body| {
//!     let (n, base, step) = (body.param(0), body.label("base"), body.label("step"));
//!     body.branch(n, step, base);
//!
//!     body.enter(base);
//!     body.ret(&[1.into()]);
//!
//!     body.enter(step);
//!     let less = body.compute("sub", &[n.into(), 1.into()]);
//!     let rest = body.call(factorial, &[less.into()]).expect("it has a result");
//!     let product = body.compute("mul", &[n.into(), rest.into()]);
//!     body.ret(&[product.into()]);
//! });
//!
//! let main = module.function("main", &[], None);
//! module.set_entry(main);
//! module.define(main, |body| {
//!     let result = body.call(factorial, &[5.into()]).expect("it has a result");
//!     let number = body.compute("itof", &[result.into()]);
//!     body.putf(number);
//!     body.putc(10);
//!     body.exit(result);
//! });
//!
//! let program = module.finish()?;
//! assert!(program.to_string().contains("func @factorial(%n: i64) -> i64 {"));
//! assert_eq!(kir_backends::run(program, "interp")?, 120);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Without an operating system, what serves only the hosted halves goes unused.
#![cfg_attr(not(unix), allow(dead_code))]

mod arm64;
mod backend;
mod c;
#[doc(hidden)]
pub mod c_toolchain;
mod es_module;
mod expressions;
#[cfg(unix)]
#[doc(hidden)]
pub mod external;
mod facade;
#[doc(hidden)]
pub mod fence;
mod go;
#[cfg(unix)]
mod greeting;
#[cfg(unix)]
#[doc(hidden)]
pub mod host;
#[cfg(unix)]
mod hosted;
#[doc(hidden)]
pub mod interp;
mod java;
mod js;
mod lanes;
#[doc(hidden)]
pub mod layout;
#[doc(hidden)]
pub mod library;
mod listing;
mod lua;
mod machine;
mod python;
#[doc(hidden)]
pub mod registry;
mod source;
mod storage;
mod structure;
mod system;
mod target;
mod textbook;
mod usage;
mod wasm;
mod x64;

#[doc(hidden)]
pub use backend::{Backend, Cpu, Description, Options};
#[cfg(unix)]
pub use facade::run;
pub use facade::{Error, emit};
#[cfg(unix)]
#[doc(hidden)]
pub use hosted::Hosted;
#[doc(hidden)]
pub use listing::{ListedLine, Listing};
#[doc(hidden)]
pub use machine::views;
#[doc(hidden)]
pub use target::Target;
#[doc(hidden)]
pub use usage::Usage;
#[doc(hidden)]
pub use wasm::page_module;
