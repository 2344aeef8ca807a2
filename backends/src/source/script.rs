//! The whole backend of a language that gets one file of source.

use anyhow::Result;
use kir::Program;
use kir::analysis::Ranges;
use kir::host::Platform;
use kir::legalise::{Form, Takes};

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
    /// The commands that make and run a program, each with the Debian package that has it.
    pub tools: &'static [[&'static str; 2]],
    pub maker: Maker,
    pub language: &'static Language,
    /// The forms and the limits. The ops that the language spells are added.
    pub takes: fn(Takes) -> Takes,
    pub platform: Platform,
    /// Writes the file.
    pub write: fn(&mut Unit, &Options) -> Result<Lines>,
    /// Writes the types of a library, for a language that has them in a file of their own.
    pub declare: Option<fn(&Unit) -> Lines>,
}

/// How the code becomes a file that runs by itself. A launcher is a shell script that goes at the file's start.
#[derive(Clone, Copy)]
pub enum Maker {
    Launcher(&'static str),
    /// The first tool gets these words in a folder that has `program.KIND`, and makes `program` there.
    Compiler(&'static str),
    /// The same, but it makes classes in the folder `program`. They follow the launcher as a JAR file, to start at `Main`.
    Jar(&'static str, &'static str),
}

/// The kind of `--emit` for [`Script::declare`].
const TYPES: &str = "types";

impl Script {
    pub(super) fn lines(&self, program: &Program, options: &Options, kind: &str) -> Result<Lines> {
        let ranges = Ranges::of(program);
        let mut unit = Unit::new(self.language, program, &ranges, PREFIX);
        match self.declare.filter(|_| kind == TYPES) {
            Some(declare) => Ok(declare(&unit)),
            None => (self.write)(&mut unit, options),
        }
    }
}

impl Backend for Script {
    fn describe(&self) -> Result<Description> {
        Ok(Description {
            summary: self.summary.into(),
            emit: [self.kind].into_iter().chain(self.declare.map(|_| TYPES)).map(String::from).collect(),
            run: true,
            build: true,
            module_kind: Some(self.kind),
            system: Some(self.platform),
            ..Description::default()
        })
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        use Form::*;
        let usual = [I32, F32, Results, Narrow, Bytes, Copy, Fill, Grow, TrapValues, Instances];
        Ok((self.takes)(self.language.with_its_ops(Takes::core()).with(usual)))
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        Ok(self.lines(program, options, kind)?.text().into())
    }

    fn listing(&self, program: &Program, options: &Options) -> Result<Option<Listing>> {
        Ok(Some(self.lines(program, options, self.kind)?.listing(self.kind)))
    }
}
