//! The `wasm` target: a WebAssembly module for WASI preview 1, and the hosts that run it.
//!
//! `plan` numbers the functions and `layout` places the data. `values`, `arrays` and `control` write a function's
//! code, in the instructions of `spelling`. `encode` puts it all together with the routines that it needs from
//! `runtime/wasm`.

mod arrays;
mod control;
mod encode;
#[cfg(unix)]
mod hosted;
mod layout;
mod limits;
mod listing;
mod plan;
mod runtime;
mod spelling;
mod values;
mod writer;

use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kir::Program;
use kir::host::Platform;
use kir::legalise::Takes;
use kir_runtime::wasm::{HOST_JS, PAGE_HTML, PAGE_JS};

use self::encode::{Memory, encode};
use crate::{Backend, Description, Listing, Options};

pub struct Wasm;

impl Backend for Wasm {
    fn describe(&self) -> Result<Description> {
        let summary = "WebAssembly for WASI, run by Node".into();
        let emit = ["wasm", "wat", "html"].map(String::from).into();
        Ok(Description {
            summary,
            emit,
            run: true,
            build: true,
            system: Some(Platform::Wasi),
            ..Description::default()
        })
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(spelling::TAKES.clone())
    }

    fn listing(&self, program: &Program, _: &Options) -> Result<Option<Listing>> {
        listing::listing(program).map(Some)
    }

    fn emit(&self, program: &Program, _: &Options, kind: &str) -> Result<Vec<u8>> {
        let module = encode(program, Memory::Private)?.bytes;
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
