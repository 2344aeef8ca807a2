//! Runs the system's C compiler on the emitted file.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use kir::Program;

use super::debug;
use super::file::{self, Style};
use super::target::C;
use crate::c_toolchain::{self, Linked};
use crate::host::{self, Scratch};
use crate::{Backend, Cpu, Hosted, Options};

impl Hosted for C {
    fn check_tools(&self) -> Result<()> {
        host::c_compiler(&Scratch::new()?).map(drop)
    }

    fn emit_with_tools(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        match kind {
            "obj" => object_file(program, options, &Scratch::new()?),
            _ => self.emit(program, options, kind),
        }
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let (scratch, linked) = (Scratch::new()?, Linked::of(program, &options.links)?);
        if !options.debug {
            return linked.finish(&mut compiler(&linked.program, options, &scratch)?, &scratch, out);
        }
        let object = scratch.write("named.o", object_file(&linked.program, options, &scratch)?)?;
        linked.finish(host::c_compiler(&scratch)?.arg(object), &scratch, out)
    }
}

fn object_file(program: &Program, options: &Options, scratch: &Scratch) -> Result<Vec<u8>> {
    let path = scratch.join("program.o");
    c_toolchain::compile_to(compiler(program, options, scratch)?.args(["-c", "-fPIC"]), &path)?;
    let mut object = std::fs::read(path).context("cannot read the C compiler's object")?;
    debug::restore_names(&mut object);
    Ok(object)
}

/// Writes the program into `scratch`, and gives the command that compiles it.
fn compiler(program: &Program, options: &Options, scratch: &Scratch) -> Result<Command> {
    let code = if options.debug {
        debug::write(program, options.level > 0)
    } else {
        file::write(program, Style::plain(false)).text()
    };
    let source = scratch.write("program.c", code)?;
    let mut command = host::c_compiler(scratch)?;
    // No program can see `errno`. With -fno-trapping-math too, gcc makes selects of well-predicted branches.
    command.arg(format!("-O{}", options.level)).args(["-fno-math-errno", "-pipe"]);
    if options.cpu == Cpu::Native {
        command.arg(if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" });
    }
    if options.debug {
        command.args(["-g", "-gz=none"]);
    }
    command.arg(source);
    Ok(command)
}
