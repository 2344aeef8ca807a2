//! `kir explain`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueHint;
use kir_driver::explain::{Explainer, Imports, Wanted};
use kir_driver::{FrontOptions, page, registry};

use crate::args::{Code, Input};
use crate::source::{self, Language};
use crate::{output, parallel};

/// Writes a web page that shows a program at every stage of the compiler
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kir explain examples/mandelbrot.kal -o page.html\n  \
    kir explain bench/fib.kal --function fib -O1 -o page.html")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Where to write the page [default: stdout]
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Shows only these functions [default: all, or as many as fit]
    #[arg(long = "function", value_name = "A,B", value_delimiter = ',')]
    functions: Vec<String>,

    /// Leaves out the `Evaluated to` line of each top-level expression
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    code: Code,
}

pub fn execute(args: Args) -> Result<u8> {
    let out = args.output.as_deref();
    output::ensure_distinct(args.input.path(), out)?;
    let mut source = args.input.read(Language::Kal)?;
    // JSON has no lines that the page could link its stages to, so it shows the same program as text.
    if source.language == Language::Json {
        source.text = crate::source::compile_without_warnings(&source)?.to_string();
        source.language = Language::Kir;
    }
    // A binary's own faults are told by their places in it.
    if source.language == Language::Wasm {
        source::compile_without_warnings(&source)?;
    }
    let source = source.into_text(false)?;
    let options = FrontOptions { quiet: args.quiet, ..source::options() };
    let compiled = source.compile(options.clone());
    let files = compiled.imports.iter().map(|import| import.file.clone()).collect();
    let program = source::shown(&source, compiled)?;
    output::ensure_not_imported(&program, out)?;
    let explainer = Explainer::new(
        &source,
        Imports { files, options },
        program,
        &args.functions,
        args.code.options(),
        Wanted::All,
    )?;
    let mut targets = Vec::new();
    parallel::for_each(
        &registry::names(),
        |name| explainer.target(name),
        |_, panes| {
            targets.push(panes);
            Ok(())
        },
    )?;
    output::write(out, page::page(&source.name, args.code.level, &explainer.finish(targets)))?;
    Ok(0)
}
