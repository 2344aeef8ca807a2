//! The whole backend of a language whose files run as they are.

use anyhow::Result;
use kir::Program;
use kir::analysis::Ranges;
use kir::host::Platform;
use kir::legalise::{Form, Limits, Takes};

use super::language::Language;
use super::lines::Lines;
use super::names::PREFIX;
use super::unit::Unit;
use crate::{Backend, Description, Listing, Options};

#[derive(Clone, Copy)]
pub struct Script {
    pub summary: &'static str,
    /// What `--emit` calls its code.
    pub kind: &'static str,
    /// The command that runs the code, and the Debian package that has it.
    pub tool: [&'static str; 2],
    /// Goes before the code, and makes a shell script of it that calls the tool.
    pub launcher: &'static str,
    pub language: &'static Language,
    /// With the ops that the language spells, these tell the legaliser what to leave.
    pub forms: &'static [Form],
    pub limits: Limits,
    /// Writes the file.
    pub write: fn(&Unit) -> Lines,
}

impl Script {
    pub(super) fn lines(&self, program: &Program) -> Lines {
        (self.write)(&Unit::new(self.language, program, &Ranges::of(program), PREFIX))
    }
}

impl Backend for Script {
    fn describe(&self) -> Result<Description> {
        let (summary, emit) = (self.summary.into(), vec![self.kind.into()]);
        Ok(Description {
            summary,
            emit,
            run: true,
            build: true,
            module_kind: Some(self.kind),
            system: Some(Platform::Prelude),
            ..Description::default()
        })
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(self
            .language
            .with_its_ops(Takes::core())
            .with(self.forms.iter().copied().chain([Form::TrapValues, Form::Instances]))
            .with_limits(self.limits))
    }

    fn emit(&self, program: &Program, _: &Options, _kind: &str) -> Result<Vec<u8>> {
        Ok(self.lines(program).text().into())
    }

    fn listing(&self, program: &Program, _: &Options) -> Result<Option<Listing>> {
        Ok(Some(self.lines(program).listing(self.kind)))
    }
}
