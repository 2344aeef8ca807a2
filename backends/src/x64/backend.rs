//! The target `x64`, as far as it needs no operating system.

use anyhow::Result;
use kir::Program;
use kir::legalise::Takes;

use super::compile;
use crate::backend::{Backend, Description, Options};
use crate::listing::Listing;
use crate::machine::views;

/// Whether this machine can run the code.
pub const IS_HOST: bool = cfg!(all(target_arch = "x86_64", target_os = "linux"));

const HEADER: &str = "# x86-64 for GNU as. Build it with: cc prog.s -lm";

pub struct X64;

impl Backend for X64 {
    fn describe(&self) -> Result<Description> {
        Ok(Description {
            summary: "x86-64 machine code, by our own tiler, scheduler and register allocator".into(),
            emit: ["asm", "obj"].into_iter().chain(views::KINDS).map(String::from).collect(),
            run: IS_HOST,
            build: IS_HOST,
            module_kind: None,
            native: true,
            system: Some(kir::host::Platform::Linux),
            options: ["-g", "--link", "--cpu", "--regs", "--library"].map(String::from).into(),
            call_depth: Description::NATIVE_CALL_DEPTH,
        })
    }

    fn takes(&self, options: &Options) -> Result<Takes> {
        Ok(compile::takes(options))
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let text: String = match kind {
            "obj" => return compile::object_file(program, None, options, true),
            "asm" => compile::text(program, options)?.into_file(HEADER, program),
            _ => compile::views(program, options)?.iter().map(|view| view.text(kind)).collect(),
        };
        Ok(text.into_bytes())
    }

    fn listing(&self, program: &Program, options: &Options) -> Result<Option<Listing>> {
        Ok(Some(compile::text(program, options)?.into_listing()))
    }
}
