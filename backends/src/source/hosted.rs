//! Makes a [`Script`]'s code an executable, and runs it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use kir::Program;

use super::script::Script;
use crate::host::{self, Scratch};
use crate::{Hosted, Options};

impl Hosted for Script {
    fn check_tools(&self) -> Result<()> {
        host::find_tool(self.tool[0], self.tool[1]).map(drop)
    }

    fn build(&self, program: &Program, _: &Options, out: &Path) -> Result<()> {
        host::write_script(out, &[self.launcher, &self.lines(program).text()].concat())
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        self.check_tools()?;
        let scratch = Scratch::new()?;
        let script = scratch.join("program");
        self.build(program, options, &script)?;
        host::run_attached(Command::new("/bin/sh").arg(script))
    }
}
