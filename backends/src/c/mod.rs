//! The C target: one readable C99 file, which gives exact results under `cc -O2 prog.c -lm`.
//!
//! [`spelling`] tells the source printer how C says things. [`file`] puts the prelude, the [`data`] and `main`
//! around the functions, and [`debug`] marks their lines.

mod data;
mod debug;
mod file;
#[cfg(unix)]
mod hosted;
mod lanes;
mod spelling;
mod target;

pub(crate) use target::C;
