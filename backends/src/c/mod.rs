//! The C target: one readable C99 file, which gives exact results under `cc -O2 prog.c -lm`.
//!
//! [`fold`] gathers instructions into expressions and [`expr`] spells them; [`layout`] orders the
//! blocks and [`body`] nests them as loops and conditions; [`file`] adds the data, `main` and what
//! is needed of the [`prelude`].

mod body;
mod debug;
mod expr;
mod file;
mod fold;
#[cfg(unix)]
mod hosted;
mod layout;
pub(crate) mod literal;
mod names;
mod prelude;
mod statement;

use anyhow::{Result, ensure};
use kir::Program;

use self::file::Style;
use crate::native::{self, Bounded, Plan};
use crate::{Backend, Description, Options};

pub(crate) struct C;

impl Backend for C {
    fn describe(&self) -> Result<Description> {
        Ok(native::description("C99, compiled by the system's C compiler", &["c", "obj"]))
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        ensure!(kind == "c", "it takes a C compiler to make an object");
        Ok(file::write(&Plan::of(&Bounded::of(program)), Style::plain(options.debug)).into())
    }
}
