//! `kir run`.

use anyhow::Result;
use kir_backends::registry;

use crate::args::{Code, Input};
use crate::source::Language;
use crate::toolchain;

/// Compiles a program and runs it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kir run examples/mandelbrot.kal --target llvm")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Where to run it; `kbackend --list-targets` shows the choices
    #[arg(long, default_value = registry::DEFAULT_FOR_RUN)]
    target: String,

    /// Leaves out the `Evaluated to` line of each top-level expression
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    code: Code,
}

pub fn execute(args: Args) -> Result<u8> {
    let target = registry::find(&args.target)?;
    let source = args.input.read(Language::Kal)?;
    let program = source.compile(kfront::Options { quiet: args.quiet, ..Default::default() })?;
    toolchain::run(&source, program, &target, &args.code.options())
}
