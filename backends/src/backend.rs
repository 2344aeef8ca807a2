//! What a backend is, as far as it needs no files, clock, environment or processes.

use std::path::PathBuf;

use anyhow::{Result, bail};
use kir::host::Platform;
use kir::ir::FuncId;
use kir::legalise::Takes;
use kir::{Grants, Program};
use kir_runtime::{Ending, Io};
use serde::{Deserialize, Serialize};

use crate::Listing;
use crate::machine::views::FunctionView;
use crate::system::System;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cpu {
    /// Everything that the host's processor has.
    #[default]
    Native,
    /// What every processor of the host's architecture has.
    Baseline,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// 0 to 3. The program has been through KIR's own optimiser already.
    pub level: u8,
    /// Source lines and names for a debugger.
    pub debug: bool,
    /// Libraries with foreign externs, each a path or the NAME of `libNAME.so`.
    pub links: Vec<String>,
    pub cpu: Cpu,
    /// How many registers of each class the allocator may use.
    pub regs: Option<u8>,
    /// Steps of the backend to leave out, to measure what they are worth.
    pub disabled: Vec<String>,
    /// For a run that quotes them: the text of the main source, and then of each other that the program names.
    pub source_texts: Vec<Option<String>>,
    /// Where a debugger is to look for a source whose path is relative.
    pub working_folder: PathBuf,
    /// Checks the result of each step of the compiler, and panics with the name of one that went wrong.
    pub verify: bool,
    /// What host calls may see.
    pub grants: Grants,
    /// Makes an `obj` the library of this name, which has instances.
    pub library: Option<String>,
    /// Whether the code is to run at once and is not kept. [`crate::Target::run`] sets it.
    pub is_run: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            level: 2,
            debug: false,
            links: Vec::new(),
            cpu: Cpu::Native,
            regs: None,
            disabled: Vec::new(),
            source_texts: Vec::new(),
            working_folder: ".".into(),
            verify: false,
            grants: Grants::default(),
            library: None,
            is_run: false,
        }
    }
}

/// What a backend can do. An external backend prints this as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub summary: String,
    /// The kinds of `--emit`, with the default first. With `obj` among them, it can build a library.
    pub emit: Vec<String>,
    pub run: bool,
    /// Whether it can make a file that runs by itself.
    pub build: bool,
    /// The kind of `--emit` that `kir build --lib` writes, unless that is `obj`.
    #[serde(skip)]
    pub module_kind: Option<&'static str>,
    /// Whether programs call the host's C library: then they may have foreign externs.
    pub native: bool,
    /// What the library's host calls stand on, for a backend that does not take them itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<Platform>,
    /// Which of `-O`, `-g`, `--link`, `--cpu`, `--regs`, `--library` and `--proven` it heeds.
    pub options: Vec<String>,
    /// How deep it promises that calls of ordinary functions nest. `kir check` takes a stack overflow
    /// within this depth for a fault.
    pub call_depth: u32,
}

impl Description {
    /// What `docs/kir.md` promises of the targets that choose the size of their own stack.
    pub const NATIVE_CALL_DEPTH: u32 = 1_000_000;

    pub fn heeds(&self, option: &str) -> bool {
        self.options.iter().any(|heeded| heeded == option)
    }
}

impl Default for Description {
    fn default() -> Self {
        Self {
            summary: String::new(),
            emit: Vec::new(),
            run: false,
            build: false,
            module_kind: None,
            native: false,
            system: None,
            options: Vec::new(),
            call_depth: 10_000,
        }
    }
}

/// Every program that a backend gets has been through [`crate::Target::prepare`], so no function calls
/// itself in tail position. One that it is to run has an entry point.
pub trait Backend: Send + Sync {
    fn describe(&self) -> Result<Description>;

    /// The ops and forms that it takes. The legaliser rewrites the others away.
    fn takes(&self, options: &Options) -> Result<Takes>;

    /// Whether it is one of the oracles, which get KIR as it was written so that they share no fault with the
    /// other targets.
    fn is_oracle(&self) -> bool {
        false
    }

    /// Whether it runs the portable externs by [`kir::maths`], and so is to get them as they are.
    fn has_native_maths(&self) -> bool {
        false
    }

    /// The system that its code is for, if that is another than ours.
    fn foreign_system(&self) -> Option<&'static System> {
        None
    }

    /// The program as `kind`, which is one of [`Description::emit`].
    fn emit(&self, _program: &Program, _options: &Options, kind: &str) -> Result<Vec<u8>> {
        bail!("this target cannot emit {kind}")
    }

    /// The code as text, with where each line came from, if the backend knows that.
    fn listing(&self, _program: &Program, _options: &Options) -> Result<Option<Listing>> {
        Ok(None)
    }

    /// What each step of the machine layer does to each of `shown`, if it has that layer.
    fn views(
        &self,
        _program: &Program,
        _options: &Options,
        _shown: &[FuncId],
    ) -> Option<Result<Vec<FunctionView>>> {
        None
    }

    /// Runs the program in this process, on the streams of `io`.
    fn interpret(&self, _program: &Program, _options: &Options, _io: &mut Io) -> Result<Ending> {
        bail!("this target is no interpreter")
    }
}
