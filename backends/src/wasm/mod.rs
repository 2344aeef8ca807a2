//! The `wasm` target: a WebAssembly module for WASI preview 1, and the hosts that run it.
//!
//! [`reducible`] gives every cycle one entry, [`control`] writes blocks and loops,
//! [`ops`] spells instructions, and [`link`] puts the functions together with the routines that they
//! need from `runtime/wasm/library.kir`. The module imports only WASI, and `libm` for portable externs.

mod control;
mod frame;
mod function;
#[cfg(unix)]
mod hosted;
mod link;
mod lookup;
mod memory;
mod ops;
mod reducible;

use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kir::Program;
use kir_runtime::wasm::{HOST_JS, PAGE_HTML, PAGE_JS};

use self::memory::Memory;
use crate::{Backend, Description, Options};

pub struct Wasm;

impl Backend for Wasm {
    fn describe(&self) -> Result<Description> {
        let summary = "WebAssembly for WASI, run by Node".into();
        let emit = ["wasm", "wat", "html"].map(String::from).into();
        Ok(Description { summary, emit, run: true, build: true, ..Description::default() })
    }

    fn emit(&self, program: &Program, _: &Options, kind: &str) -> Result<Vec<u8>> {
        let module = link::link(program, Memory::private())?;
        Ok(match kind {
            "wat" => wasmprinter::print_bytes(module)?.into(),
            "html" => page(program, &module).into(),
            _ => module,
        })
    }
}

fn page(program: &Program, module: &[u8]) -> String {
    let name = program.main_source().and_then(|path| Path::new(path).file_name()?.to_str());
    let script = format!("{HOST_JS}\n{PAGE_JS}\nrunInPage(\"{}\");", BASE64_STANDARD.encode(module));
    // The title goes in last, so that nothing in it is taken for a placeholder.
    PAGE_HTML
        .replace("{{script}}", &script)
        .replace("{{title}}", &html_escape::encode_text(name.unwrap_or("KIR program")))
}

/// Refuses what JavaScript engines would. The limits are those of the WebAssembly JavaScript Interface.
fn ensure_within(limit: usize, count: usize, what: &str, owner: &str) -> Result<()> {
    ensure!(count <= limit, "{owner} needs {count} {what} in WebAssembly, and engines take at most {limit}");
    Ok(())
}
