//! Makes the module a script for Node, and runs it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kir::{Grants, Program};
use kir_runtime::wasm::{HOST_JS, LAUNCHER, NODE_JS};
use serde_json::json;

use super::Wasm;
use super::encode::{Memory, encode};
use crate::host::{self, Scratch};
use crate::{Hosted, Options};

impl Hosted for Wasm {
    fn check_tools(&self) -> Result<()> {
        host::find_tool("node", "nodejs").map(drop)
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let module = BASE64_STANDARD.encode(encode(program, Memory::Shared)?.bytes);
        let Grants { env, dirs, .. } = &options.grants;
        let dirs: Vec<_> = dirs.iter().map(|dir| json!({"name": dir.name, "path": dir.path})).collect();
        let grants = json!({"env": env, "dirs": dirs});
        host::write_script(
            out,
            &format!("{LAUNCHER}{HOST_JS}\n{NODE_JS}\nrunInNode(\"{module}\", {grants});\n"),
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
