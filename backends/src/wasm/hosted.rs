//! Makes the module a script for Node, and runs it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kir::Program;
use kir_runtime::js::LAUNCHER;
use kir_runtime::wasm::{FILES_JS, HOST_JS, NODE_JS};

use super::Wasm;
use super::encode::encode;
use super::runtime::Host;
use crate::host::{self, Scratch};
use crate::{Hosted, Options, es_module};

impl Hosted for Wasm {
    fn check_tools(&self) -> Result<()> {
        host::find_tool("node", "nodejs").map(drop)
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let module = BASE64_STANDARD.encode(encode(program, Host::Node)?.bytes);
        let grants = es_module::grants(&options.grants);
        host::write_executable(
            out,
            format!("{LAUNCHER}{HOST_JS}\n{FILES_JS}\n{NODE_JS}\nrunInNode(\"{module}\", {grants});\n"),
        )
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        self.check_tools()?;
        let scratch = Scratch::new()?;
        let script = scratch.join("program.cjs");
        self.build(program, options, &script)?;
        host::run_attached(Command::new("/bin/sh").arg(script))
    }
}
