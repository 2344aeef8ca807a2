//! The `wasm` target: a WebAssembly module for WASI preview 1, and the hosts that run it.
//!
//! `plan` numbers the functions and `layout` places the data. `values`, `arrays` and `control` write a function's
//! code, in the instructions of `spelling`. `encode` puts it all together with the routines that it needs from
//! `runtime/wasm`, and `scripts` and `page` put JavaScript around that.

mod arrays;
mod control;
mod encode;
mod exports;
#[cfg(unix)]
mod hosted;
mod layout;
mod limits;
mod listing;
mod page;
mod plan;
mod runtime;
mod scripts;
mod spelling;
mod values;
mod writer;

use anyhow::Result;
use kir::Program;
use kir::host::Platform;
use kir::legalise::Takes;

use self::encode::encode;
pub use self::page::page_module;
use self::runtime::Host;
use crate::{Backend, Description, Listing, Options};

pub struct Wasm;

impl Backend for Wasm {
    fn describe(&self) -> Result<Description> {
        let summary = "WebAssembly for WASI, run by Node".into();
        let emit = ["wasm", "wat", "html", "mjs"].map(String::from).into();
        Ok(Description {
            summary,
            emit,
            run: true,
            build: true,
            module_kind: Some("mjs"),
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

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let module = || encode(program, Host::Wasi).map(|encoded| encoded.bytes);
        Ok(match kind {
            "mjs" => scripts::library(program, &options.grants)?.into(),
            "html" => page::page(program)?.into(),
            "wat" => wasmprinter::print_bytes(module()?)?.into(),
            _ => module()?,
        })
    }
}
