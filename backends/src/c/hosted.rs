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
use crate::layout::Layout;
use crate::{Backend, Cpu, Hosted, Options, library};

impl Hosted for C {
    fn check_tools(&self) -> Result<()> {
        host::c_compiler(&Scratch::new()?).map(drop)
    }

    fn emit_with_tools(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let compile = |program: &Program, layout: Option<&Layout>| {
            object_file(program, layout, options, &Scratch::new()?)
        };
        match (kind, &options.library) {
            ("obj", Some(name)) => library::object(program, name, 4, host::c_compiler, |program, layout| {
                compile(program, Some(layout))
            }),
            ("obj", None) => compile(program, None),
            _ => self.emit(program, options, kind),
        }
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let (scratch, linked) = (Scratch::new()?, Linked::of(program, &options.links)?);
        if !options.debug {
            return linked.finish(&mut compiler(&linked.program, None, options, &scratch)?, &scratch, out);
        }
        let object = scratch.write("named.o", object_file(&linked.program, None, options, &scratch)?)?;
        linked.finish(host::c_compiler(&scratch)?.arg(object), &scratch, out)
    }
}

fn object_file(
    program: &Program,
    layout: Option<&Layout>,
    options: &Options,
    scratch: &Scratch,
) -> Result<Vec<u8>> {
    let path = scratch.join("program.o");
    c_toolchain::compile_to(compiler(program, layout, options, scratch)?.args(["-c", "-fPIC"]), &path)?;
    let mut object = std::fs::read(path).context("cannot read the C compiler's object")?;
    debug::restore_names(&mut object);
    Ok(object)
}

/// Writes the program into `scratch`, and gives the command that compiles it.
fn compiler(
    program: &Program,
    layout: Option<&Layout>,
    options: &Options,
    scratch: &Scratch,
) -> Result<Command> {
    let code = if options.debug {
        debug::write(program, layout, options.level > 0)
    } else {
        file::write(program, layout, Style::plain(false)).text()
    };
    let source = scratch.write("program.c", code)?;
    let mut command = host::c_compiler(scratch)?;
    // No program can see `errno`. With -fno-trapping-math too, gcc makes selects of well-predicted branches.
    command.arg(format!("-O{}", options.level)).args(["-fno-math-errno", "-pipe"]);
    if options.cpu == Cpu::Native {
        command.arg(if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" });
    }
    // A frame that is larger than what is left of a caller's stack must not step over its guard.
    command.args(layout.map(|_| "-fstack-clash-protection"));
    if options.debug {
        command.args(["-g", "-gz=none"]);
    }
    command.arg(source);
    Ok(command)
}
