//! `kir`, which only chooses a subcommand.

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// Runs, builds, cross-checks and explains Kaleidoscope, WebAssembly, EIR and KIR programs
#[derive(Parser)]
#[command(name = "kir", version, after_help = "Example:\n  kir run examples/mandelbrot.kal")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

// Building the arguments of every subcommand would take a tenth of a small run.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Run(super::run::Args),
    Build(super::build::Args),
    Check(super::check::Args),
    Compare(super::compare::Args),
    Opt(super::opt::Args),
    Explain(super::explain::Args),
    Fuzz(super::fuzz::Args),
    Reduce(super::reduce::Args),
    Repl(super::repl::Args),
    /// `kbackend`, for `kir compare` to call without having to find it.
    #[command(hide = true)]
    Backend(super::kbackend::Args),
    #[command(hide = true)]
    Inspect(super::inspect::Args),
    #[command(hide = true)]
    Manuals(super::manuals::Args),
}

pub fn execute(args: Args) -> Result<u8> {
    match args.command {
        Command::Run(args) => super::run::execute(args),
        Command::Build(args) => super::build::execute(args),
        Command::Check(args) => super::check::execute(args),
        Command::Compare(args) => super::compare::execute(args),
        Command::Opt(args) => super::opt::execute(args),
        Command::Explain(args) => super::explain::execute(args),
        Command::Fuzz(args) => super::fuzz::execute(args),
        Command::Reduce(args) => super::reduce::execute(args),
        Command::Inspect(args) => super::inspect::execute(args),
        Command::Manuals(args) => super::manuals::execute(args, Args::command()),
        Command::Repl(args) => super::repl::execute(args),
        Command::Backend(args) => super::kbackend::execute(args),
    }
}
