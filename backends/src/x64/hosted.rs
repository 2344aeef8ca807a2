//! Links the object into an executable, or runs the code in this process.

use std::path::Path;

use anyhow::{Result, ensure};
use kir::Program;
use kir_runtime::foreign;

use super::assemble::Assembler;
use super::compile::Context;
use super::{Config, IS_HOST, X64, jit, object_file};
use crate::host::{self, Scratch};
use crate::native::Linked;
use crate::{Hosted, Options};

impl Hosted for X64 {
    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let (scratch, linked) = (Scratch::new()?, Linked::of(program, &options.links)?);
        let object = scratch.write("program.o", object_file(&linked.program, options, false)?)?;
        linked.finish(host::c_compiler(&scratch)?.arg(object), &scratch, out)
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        ensure!(IS_HOST, "the x64 target runs only on x86-64 Linux");
        let found = foreign::resolve(program, &options.links)?;
        let externs = program.externs.iter().zip(found);
        let externs =
            externs.filter_map(|(item, function)| Some((item.name.as_str(), function?.address()))).collect();
        let mut asm = Assembler::new(None);
        let main = Context::new(program, &Config::new(program, options)?, false).compile(&mut asm, None);
        main.map_or(Ok(0), |main| jit::run(&asm.finish(), main, &externs))
    }
}
