//! `kir inspect`, which compiles a program for `kir check` and prints what the check must know of it.

use std::path::PathBuf;

use anyhow::Result;
use kir_backends::registry;

use crate::args::Machine;
use crate::crosscheck::{Facts, Form};
use crate::source::{self, Language};
use crate::{output, toolchain};

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,

    /// A target that is to take the program
    #[arg(long = "target")]
    targets: Vec<String>,

    /// Where to write its KIR, as JSON if the suffix says so
    #[arg(long)]
    save: Option<PathBuf>,

    #[command(flatten)]
    machine: Machine,
}

pub fn execute(args: Args) -> Result<u8> {
    let source = source::read_file(&args.file, None)?;
    let program = match args.save {
        Some(_) => source::shown(&source, source.compile_verbatim(source::options()))?,
        None => source::compile_without_warnings(&source)?,
    };
    if program.entry.is_some() {
        toolchain::check_externs(&source, &program, &args.machine.options(0))?;
    }
    if let Some(path) = &args.save {
        let form = if Language::of(path) == Some(Language::Json) { Form::Json } else { Form::Text };
        output::write(Some(path), form.print(&program))?;
    }
    let targets = args.targets.iter().map(|name| registry::find(name)).collect::<Result<Vec<_>>>()?;
    output::write(None, serde_json::to_vec(&Facts::of(&program, &targets))?).map(|()| 0)
}
