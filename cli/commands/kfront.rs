//! `kfront`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use kfront::kaleidoscope;

use crate::args::Input;
use crate::exit::Usage;
use crate::output;
use crate::report::Reported;
use crate::source::{self, Language};

/// Compiles Kaleidoscope, WebAssembly or ELVM's assembly to KIR
#[derive(Parser)]
#[command(
    name = "kfront",
    version,
    after_help = "Example:\n  kfront examples/mandelbrot.kal | kbackend --target interp"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Writes to this file instead of stdout
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Leaves out the `Evaluated to` line of each top-level expression
    #[arg(short, long)]
    quiet: bool,

    /// Exports the functions and leaves out the entry point
    #[arg(long)]
    lib: bool,

    /// The stage to print
    #[arg(long, value_name = "KIND", default_value = "kir")]
    emit: Stage,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Stage {
    Kir,
    Tokens,
    Ast,
}

pub fn execute(args: Args) -> Result<u8> {
    let out = args.output.as_deref();
    output::ensure_distinct(args.input.path(), out)?;
    let source = args.input.read(Language::Kal)?;
    let is_shown = args.emit == Stage::Kir || source.language == Language::Kal;
    ensure!(is_shown, Usage("only Kaleidoscope has tokens and a syntax tree to show".into()));
    let path = Some(source.name.clone());
    let options = kfront::Options { quiet: args.quiet, library: args.lib, path, ..source::options() };
    let dump = match args.emit {
        Stage::Tokens => kaleidoscope::dump_tokens,
        Stage::Ast => kaleidoscope::dump_ast,
        Stage::Kir => {
            let program = source::shown(&source, source.compile_verbatim(options))?;
            output::ensure_not_imported(&program, out)?;
            output::write_with(out, |sink| kir::text::write(&program, sink))?;
            // The process is about to end, and freeing a large module piece by piece takes long.
            std::mem::forget(program);
            return Ok(0);
        }
    };
    let dumped = dump(&source.text, &options);
    source::show_all(&source, &dumped.findings);
    output::ensure_not_among(&dumped.findings.imports, out)?;
    output::write(out, dumped.text.ok_or(Reported)?)?;
    Ok(0)
}
