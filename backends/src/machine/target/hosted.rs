//! Links the object into an executable, or runs the code: in this process, or for another processor under qemu.

use std::path::Path;

use anyhow::{Context, Result};
use kir::Program;
use kir_runtime::foreign;
use rustc_hash::FxHashMap;

use super::backend::MachineTarget;
use super::compile::{self, JumpsOf, Native};
use crate::c_toolchain::Linked;
use crate::host::{self, Scratch};
use crate::machine::object::{Loaded, Product};
use crate::machine::runtime;
use crate::system::System;
use crate::{Backend, Hosted, Options, library};

/// It reads no more arguments than it is told of.
type Main = extern "C" fn(i32, *const *const u8) -> i32;

fn c_compiler<M: Native>(scratch: &Scratch) -> Result<std::process::Command> {
    M::SYSTEM.if_foreign().map_or_else(|| host::c_compiler(scratch), |system| system.c_compiler(scratch))
}

impl<M: Native> Hosted for MachineTarget<M> {
    fn check_tools(&self) -> Result<()> {
        self.foreign_system().map_or(Ok(()), System::check_tools)
    }

    fn emit_with_tools(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let Some(name) = options.library.as_ref().filter(|_| kind == "obj") else {
            return self.emit(program, options, kind);
        };
        library::object(program, name, 8, c_compiler::<M>, |program, layout| {
            compile::object_file::<M>(program, Some(layout), options, true)
        })
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let (scratch, linked) =
            (Scratch::new()?, Linked::on(self.foreign_system(), program, &options.links)?);
        let mut linker = c_compiler::<M>(&scratch)?;
        let object = compile::object_file::<M>(&linked.program, None, options, false)?;
        linked.finish(linker.arg(scratch.write("program.o", object)?), &scratch, out)
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        if let Some(system) = self.foreign_system() {
            system.check_tools()?;
            let scratch = Scratch::new()?;
            let executable = scratch.join("program");
            self.build(program, options, &executable)?;
            return host::run_attached(&mut system.emulating(&executable)?);
        }
        let found = program.externs.iter().zip(foreign::resolve(program, &options.links)?);
        let mut externs: FxHashMap<&str, usize> =
            found.filter_map(|(item, function)| Some((item.name.as_str(), function?.address()))).collect();
        externs.insert(runtime::FORMAT, runtime::format as *const () as usize);
        let (writer, main) = compile::write::<M>(program, None, options, Product::Memory, false)?;
        let main = main.context("the program has no entry point")?;
        let code = Loaded::new(&writer.finish::<JumpsOf<M>>()?, |name| externs.get(name).copied())?;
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
