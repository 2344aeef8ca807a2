//! The half of a backend that needs an operating system. Each target has its own in its `hosted.rs`.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};
use kir::Program;

use crate::host::{self, Scratch};
use crate::{Backend, Options};

/// A program that it is to run or build has an entry point.
pub trait Hosted: Backend {
    /// Fails, naming what to install, if a tool that [`Hosted::run`] needs is missing.
    fn check_tools(&self) -> Result<()> {
        Ok(())
    }

    /// As [`Backend::emit`], with the kinds that take another tool to make.
    fn emit_with_tools(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        self.emit(program, options, kind)
    }

    /// Writes a file that runs by itself to `out`, in a scratch folder that has room for other files.
    fn build(&self, _program: &Program, _options: &Options, _out: &Path) -> Result<()> {
        bail!("this target cannot build an executable")
    }

    /// Runs the program on this process's stdin, stdout and stderr, and gives its exit status.
    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        let scratch = Scratch::new()?;
        let executable = scratch.join("program");
        self.build(program, options, &executable)?;
        host::run_attached(&mut Command::new(executable))
    }
}
