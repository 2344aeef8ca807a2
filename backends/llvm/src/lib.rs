//! The LLVM target. This crate serves `kbackend-llvm` and offers nothing of its own.
//!
//! `module` adds a program to the prelude, `function` translates each body and `debug` describes it to
//! a debugger. The IR has no fast-math flags and no poison, so LLVM's own pipeline may do as it likes,
//! but for two faults of its own, which `counters` and `selects` avoid.

#![doc(hidden)]

mod body;
mod calls;
mod counters;
mod debug;
mod declare;
mod function;
mod jit;
mod machine;
mod memory;
mod module;
mod ops;
mod selects;
mod tail_calls;
mod unit;
mod ways_in;

use std::path::Path;

use anyhow::Result;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::FileType;
use kir::Program;
use kir::host::Platform;
use kir::legalise::{Form, Takes};
use kir_backends::c_toolchain::{self, Linked, Plan};
use kir_backends::host::{self, Scratch};
use kir_backends::{Backend, Description, Hosted, Options, library};
use kir_runtime::foreign;

use machine::{Machine, failure};

pub struct Llvm;

impl Backend for Llvm {
    fn describe(&self) -> Result<Description> {
        let (version, _, _) = inkwell::support::get_llvm_version();
        let mut description = c_toolchain::description(
            &format!("LLVM {version}, with its optimiser and JIT"),
            &["ll", "bc", "asm", "obj"],
            if cfg!(target_arch = "aarch64") { Platform::LinuxArm64 } else { Platform::Linux },
        );
        description.options.push("--proven".into());
        Ok(description)
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(c_toolchain::takes().with([Form::TailCall]).with_binary(|op, ty| ops::binary(op, ty).is_some()))
    }

    fn emit(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let (context, machine) = (Context::create(), Machine::new(options)?);
        let program = &*tail_calls::in_registers(program, &Llvm.takes(options)?)?;
        if let ("obj", Some(name)) = (kind, &options.library) {
            return library::object(program, name, 4, host::c_compiler, |program, layout| {
                let module = compile(
                    &context,
                    &machine,
                    &Plan::of(program, Some(layout), options.debug),
                    options,
                    false,
                )?;
                machine.generate(&module, FileType::Object)
            });
        }
        let is_ir = matches!(kind, "ll" | "bc");
        let module = compile(&context, &machine, &Plan::of(program, None, options.debug), options, is_ir)?;
        if is_ir {
            // Whoever gets the IR may optimise it again.
            counters::hide(&module)?;
        }
        match kind {
            "ll" => Ok(module.print_to_string().to_bytes().into()),
            "bc" => Ok(module.write_bitcode_to_memory().as_slice().into()),
            "asm" => machine.generate(&module, FileType::Assembly),
            "obj" => machine.generate(&module, FileType::Object),
            _ => anyhow::bail!("the llvm target cannot emit `{kind}`"),
        }
    }
}

impl Hosted for Llvm {
    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let (scratch, linked) = (Scratch::new()?, Linked::of(program, &options.links)?);
        let mut linker = host::c_compiler(&scratch)?;
        linker.arg(scratch.write("program.o", self.emit(&linked.program, options, "obj")?)?);
        linked.finish(&mut linker, &scratch, out)
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        let (context, machine) = (Context::create(), Machine::new(options)?);
        let found = foreign::resolve(program, &options.links)?;
        let program = &*Linked::of(program, &options.links)?.program;
        let program = &*tail_calls::in_registers(program, &Llvm.takes(options)?)?;
        jit::run(
            &compile(&context, &machine, &Plan::of(program, None, options.debug), options, false)?,
            program,
            &found,
            options.level,
        )
    }
}

fn compile<'c>(
    context: &'c Context,
    machine: &Machine,
    plan: &Plan,
    options: &Options,
    is_to_be_read: bool,
) -> Result<Module<'c>> {
    // IR with source lines is to show what the optimiser does without them.
    let keeps_functions = options.debug && options.level > 0 && !is_to_be_read;
    let module = module::translate(context, machine, plan, options, keeps_functions)?;
    module.verify().map_err(|error| failure(error).context("the llvm target made invalid IR"))?;
    machine.optimize(&module)?;
    if cfg!(target_arch = "aarch64") {
        selects::hide(&module)?;
    }
    Ok(module)
}
