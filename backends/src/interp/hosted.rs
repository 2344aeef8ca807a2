//! Runs the interpreters on this process's stdin, stdout and stderr.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use kir::Program;
use kir::legalise::Takes;
use kir::opt::Pipeline;
use kir_runtime::{Io, foreign};

use super::audit::{self, Audit};
use super::listing::Listing;
use super::plain::Fuel;
use super::profile::Profile;
use super::trace::Trace;
use super::{Core, Counts, Interp, Reference, plain, with_place};
use crate::host::{Blocking, cannot_write};
use crate::{Backend, Description, Hosted, Options};

impl Hosted for Interp {
    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        Ok(self.interpret(program, options, &mut Io::standard(&options.grants))?.report())
    }
}

impl Hosted for Reference {
    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        Ok(self.interpret(program, options, &mut Io::standard(&options.grants))?.report())
    }
}

impl Hosted for Core {
    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        Reference.run(program, options)
    }
}

impl Hosted for Audit {
    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        let mut input = Vec::new();
        Blocking(io::stdin()).read_to_end(&mut input).context("cannot read the input")?;
        let (stdout, ending) = audit::check(program, Pipeline::at_level(options.level), &input)?;
        let mut sink = Blocking(io::stdout());
        sink.write_all(&stdout).and_then(|()| sink.flush()).context("cannot write the output")?;
        Ok(ending.report())
    }
}

/// The plain interpreter, which tells on stderr what the program does.
pub struct Observed {
    /// Each step, as it is taken.
    pub trace: bool,
    /// The counts of steps, at the end.
    pub profile: bool,
    /// The counts of instructions by kind, at the end.
    pub count: bool,
    /// A file that gets those as JSON.
    pub count_file: Option<PathBuf>,
    /// The program traps for lack of fuel after so many steps.
    pub max_steps: Option<u64>,
    /// Whether it takes KIR as it was written, whatever the level.
    pub is_oracle: bool,
}

impl Backend for Observed {
    fn describe(&self) -> Result<Description> {
        Reference.describe()
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(Takes::all())
    }

    fn has_native_maths(&self) -> bool {
        true
    }

    fn is_oracle(&self) -> bool {
        self.is_oracle
    }
}

impl Hosted for Observed {
    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        let externs = foreign::resolve(program, &options.links)?;
        let listing = Listing::new(program, &options.source_texts);
        let counts_steps = self.profile || self.count || self.count_file.is_some();
        let trace = self.trace.then(|| Trace::new(program, &listing, Blocking(io::stderr())));
        let mut observers = (self.max_steps.map(Fuel), (trace, counts_steps.then(|| Profile::new(program))));
        let (ending, backtrace) =
            plain::run_with_backtrace(program, &externs, &mut Io::standard(&options.grants), &mut observers);
        let (_, (mut trace, profile)) = observers;
        // With stderr gone, the status is all that is left to tell.
        let tell = |text: String| _ = Blocking(io::stderr()).write_all(text.as_bytes());
        _ = trace.as_mut().map(Trace::flush);
        let status = with_place(ending, &backtrace, program, options).report();
        let Some(profile) = profile else { return Ok(status) };
        if self.profile {
            tell(profile.report(&listing));
        }
        let counts = Counts::of(program, profile.counts());
        if self.count {
            // A program that writes to stderr may have left its line unfinished.
            tell(format!("{}{counts}", if program.calls_write() { "\n" } else { "" }));
        }
        if let Some(path) = &self.count_file {
            std::fs::write(path, serde_json::to_string(&counts)? + "\n")
                .with_context(|| cannot_write(path))?;
        }
        Ok(status)
    }
}
