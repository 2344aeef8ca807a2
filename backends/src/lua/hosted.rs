//! Makes the emitted file a script, and runs it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use kir::Program;
use kir_runtime::lua::LAUNCHER;

use super::{Lua, translate};
use crate::host::{self, Scratch};
use crate::{Hosted, Options};

impl Hosted for Lua {
    fn check_tools(&self) -> Result<()> {
        host::find_tool("lua5.4", "lua5.4").map(drop)
    }

    fn build(&self, program: &Program, _: &Options, out: &Path) -> Result<()> {
        host::write_script(out, &format!("{LAUNCHER}{}", translate(program)?))
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        self.check_tools()?;
        let scratch = Scratch::new()?;
        let script = scratch.join("program");
        self.build(program, options, &script)?;
        host::run_attached(Command::new("/bin/sh").arg(script))
    }
}
