//! The interpreters.

pub mod plain;

use anyhow::Result;
use kir::Program;
use kir_runtime::{Io, foreign};

use crate::{Backend, Description, Options};

pub use Reference as Interp;

/// The plain interpreter as a backend. Unlike the others, it also takes KIR as it was written.
pub struct Reference;

impl Backend for Reference {
    fn describe(&self) -> Result<Description> {
        let summary = "the plain interpreter that the other targets are checked against".into();
        Ok(Description {
            summary,
            run: true,
            native: true,
            options: vec!["--link".into()],
            ..Description::default()
        })
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        let externs = foreign::resolve(program, &options.links)?;
        Ok(plain::run(program, &externs, &mut Io::standard(), &mut ()).report())
    }
}
