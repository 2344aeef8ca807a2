//! The interpreters: a fast one, which is the `interp` target, and a plain one, which is the reference.

pub mod audit;
mod backtrace;
mod counts;
pub mod fast;
#[cfg(unix)]
mod hosted;
mod listing;
pub mod plain;
mod plain_array;
mod profile;
mod trace;

use anyhow::Result;
use kir::Program;
use kir::legalise::{Limits, Takes};
use kir_runtime::{Ending, Io, foreign};

use self::backtrace::Backtrace;
pub use self::counts::Counts;
#[cfg(unix)]
pub use self::hosted::Observed;
use self::listing::Listing;
use crate::{Backend, Description, Options};

/// The fast interpreter as a backend.
pub struct Interp;

impl Backend for Interp {
    fn describe(&self) -> Result<Description> {
        Ok(description("a bytecode interpreter that runs anywhere and needs no other tool"))
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(fast::takes())
    }

    fn has_native_maths(&self) -> bool {
        true
    }

    fn interpret(&self, program: &Program, options: &Options, io: &mut Io) -> Result<Ending> {
        let externs = foreign::resolve(program, &options.links)?;
        let (ending, backtrace) = fast::run_with_backtrace(program, &externs, io);
        Ok(with_place(ending, &backtrace, program, options))
    }
}

/// The plain interpreter as a backend. Unlike the others, it also takes KIR as it was written.
pub struct Reference;

impl Backend for Reference {
    fn describe(&self) -> Result<Description> {
        Ok(description("the plain interpreter that the other targets are checked against"))
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(Takes::all())
    }

    fn is_oracle(&self) -> bool {
        true
    }

    fn interpret(&self, program: &Program, options: &Options, io: &mut Io) -> Result<Ending> {
        let externs = foreign::resolve(program, &options.links)?;
        Ok(plain::run(program, &externs, io, &mut ()))
    }
}

/// The plain interpreter on what the legaliser leaves of a program, so that the checks try every rewrite.
pub struct Core;

impl Backend for Core {
    fn describe(&self) -> Result<Description> {
        // One call of the program may take several frames, so it promises no more depth than most targets.
        let call_depth = Description::default().call_depth;
        Ok(Description { call_depth, ..description("the reference, on the program legalised to the core") })
    }

    /// The limits are low, so that ordinary programs meet them.
    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(Takes::core().with_limits(Limits { params: 16, size: 2000, ..Limits::NONE }))
    }

    fn interpret(&self, program: &Program, options: &Options, io: &mut Io) -> Result<Ending> {
        Reference.interpret(program, options, io)
    }
}

fn description(summary: &str) -> Description {
    let options = vec!["--link".into()];
    Description {
        summary: summary.into(),
        run: true,
        native: true,
        options,
        call_depth: Description::NATIVE_CALL_DEPTH,
        ..Description::default()
    }
}

/// Makes a trap say where it happened.
fn with_place(ending: Ending, backtrace: &Backtrace, program: &Program, options: &Options) -> Ending {
    let Ending::Trap(reason) = ending else { return ending };
    let mut lines = vec![reason];
    lines.extend(backtrace.lines(program, &Listing::new(program, &options.source_texts)));
    if options.level > 0 && !options.debug {
        lines.push("note: calls that were inlined are left out; -g shows them".into());
    }
    Ending::Trap(lines.join("\n"))
}
