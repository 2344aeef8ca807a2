//! The half of the backend that needs no C compiler.

use anyhow::{Result, ensure};
use kir::Program;
use kir::host::Platform;
use kir::legalise::{Limits, Takes};

use super::file::{self, Style};
use super::{debug, spelling};
use crate::{Backend, Description, Listing, Options, c_toolchain};

pub(crate) struct C;

impl Backend for C {
    fn describe(&self) -> Result<Description> {
        Ok(c_toolchain::description(
            "C99, compiled by the system's C compiler",
            &["c", "obj"],
            Platform::Prelude,
        ))
    }

    /// No tail calls, since gcc before 15 promises none.
    fn takes(&self, _: &Options) -> Result<Takes> {
        let takes = spelling::LANGUAGE.with_its_ops(c_toolchain::takes());
        // A list of results is a struct with a letter for each in its name.
        let limits = Limits { results: 16, ..takes.limits() };
        Ok(takes.with_limits(limits))
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        ensure!(kind == "c", "it takes a C compiler to make an object");
        let lines = file::write(program, None, Style::plain(options.debug));
        Ok(if options.debug { debug::marked(&lines, program, false) } else { lines.text() }.into())
    }

    fn listing(&self, program: &Program, _: &Options) -> Result<Option<Listing>> {
        Ok(Some(file::write(program, None, Style::plain(true)).listing("c")))
    }
}
