//! Links the object into an executable, or runs the code in this process.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kir::Program;
use kir_runtime::foreign;
use rustc_hash::FxHashMap;

use super::assemble::When;
use super::backend::{IS_HOST, X64};
use super::{compile, runtime};
use crate::c_toolchain::Linked;
use crate::host::{self, Scratch};
use crate::machine::object::{Loaded, Writer};
use crate::{Backend, Hosted, Options, library};

/// It reads no more arguments than it is told of.
type Main = extern "C" fn(i32, *const *const u8) -> i32;

impl Hosted for X64 {
    fn emit_with_tools(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let Some(name) = options.library.as_ref().filter(|_| kind == "obj") else {
            return self.emit(program, options, kind);
        };
        library::object(program, name, 8, |program, layout| {
            compile::object_file(program, Some(layout), options, true)
        })
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let (scratch, linked) = (Scratch::new()?, Linked::of(program, &options.links)?);
        let object =
            scratch.write("program.o", compile::object_file(&linked.program, None, options, false)?)?;
        linked.finish(host::c_compiler(&scratch)?.arg(object), &scratch, out)
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        ensure!(IS_HOST, "the x64 target runs only on x86-64 Linux");
        let found = program.externs.iter().zip(foreign::resolve(program, &options.links)?);
        let mut externs: FxHashMap<&str, usize> =
            found.filter_map(|(item, function)| Some((item.name.as_str(), function?.address()))).collect();
        externs.insert(runtime::FORMAT, runtime::format as *const () as usize);
        let (writer, main) = compile::write(program, None, options, Writer::default(), false)?;
        let main = main.context("the program has no entry point")?;
        let code = Loaded::new(&writer.finish::<When>(), |name| externs.get(name).copied())?;
        // SAFETY: `main` is a C function with this type, made just now for this processor, and `code`
        // outlives the call. It comes from a verified program, so it touches only its own stack, data and
        // arrays: each index is checked or known to be in range, each reference is checked, and so is the
        // stack wherever calls can recurse. However the program ends, `main` returns with C's registers
        // restored and its signal handlers removed. What a foreign extern does is the word of whoever
        // declared it.
        let status =
            unsafe { std::mem::transmute::<*const u8, Main>(code.address(main))(0, std::ptr::null()) };
        Ok(status as u8)
    }
}
