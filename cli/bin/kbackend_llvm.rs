//! `kbackend-llvm`: the LLVM target, behind the protocol of [`kir_backends::external`]. It is a
//! command of its own so that no other has to load LLVM.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Parser, Subcommand};
use kir::Program;
use kir_backends::external::Greeting;
use kir_backends::{Backend, Hosted, Options, host, library};
use kir_cli::Code;
use kir_llvm::Llvm;

/// The LLVM target, which `kbackend` and `kir` start for `--target llvm`
#[derive(Parser)]
#[command(
    name = "kbackend-llvm",
    version,
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true,
    after_help = "Example:\n  kfront examples/mandelbrot.kal | kbackend --target llvm | lli-19"
)]
struct Args {
    /// Prints what this backend can do, as JSON
    #[arg(long)]
    describe: bool,

    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Args)]
struct Input {
    #[arg(value_name = "INPUT")]
    path: PathBuf,
    /// Leaves out the checks of these loads and stores, which the optimiser has proven to be in range
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',')]
    proven: Vec<usize>,
}

#[derive(Subcommand)]
enum Action {
    /// Writes the program to OUT as KIND: ll, bc, asm or obj
    Emit {
        #[command(flatten)]
        input: Input,
        out: PathBuf,
        kind: String,
        /// Makes an obj the library of this name, with instances
        #[arg(long, value_name = "NAME", value_parser = |name: &str| Ok::<_, String>(library::identifier(name)))]
        library: Option<String>,
        #[command(flatten)]
        code: Code,
    },
    /// Writes an executable to OUT
    Build {
        #[command(flatten)]
        input: Input,
        out: PathBuf,
        #[command(flatten)]
        code: Code,
    },
    /// Runs the program with the JIT
    Run {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        code: Code,
    },
}

fn main() -> ExitCode {
    kir_cli::main_with(execute)
}

fn execute(args: Args) -> Result<u8> {
    match args.action {
        None => {
            let greeting = Greeting::new(Llvm.describe()?, &Llvm.takes(&Options::default())?);
            std::io::stdout().write_all(greeting.to_json()?.as_bytes())?;
        }
        Some(Action::Emit { input, out, kind, library, code }) => {
            let emitted = Llvm.emit(&read(&input)?, &Options { library, ..code.options() }, &kind)?;
            fs::write(&out, emitted).with_context(|| host::cannot_write(&out))?;
        }
        Some(Action::Build { input, out, code }) => {
            Llvm.build(&read_runnable(&input)?, &code.options(), &out)?
        }
        Some(Action::Run { input, code }) => return Llvm.run(&read_runnable(&input)?, &code.options()),
    }
    Ok(0)
}

/// A program from `kir` has been legalised, but for what the protocol cannot ask. One from elsewhere has not.
fn read(Input { path, proven }: &Input) -> Result<Program> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let program = kir::parse(&text)
        .map_err(|errors| anyhow!("{} is not valid KIR: {}", path.display(), errors[0].message))?;
    kir::legalise::legalise(
        kir::library::replace_portable_externs(kir::proofs::trusting(program, proven)),
        &Llvm.takes(&Options::default())?,
    )
    .map_err(|refusal| anyhow!("the llvm target {refusal}"))
}

fn read_runnable(input: &Input) -> Result<Program> {
    let program = read(input)?;
    ensure!(program.entry.is_some(), "{} has no entry point", input.path.display());
    Ok(program)
}
