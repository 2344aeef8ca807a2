//! `kir repl`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::value_parser;
use kir_backends::registry;

use crate::args::Machine;
use crate::repl::{self, Repl, Runner};

/// Reads Kaleidoscope an item at a time, and runs each expression
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  echo 'def square(x) x * x; square(12);' | kir repl\n\nAt the prompt, :help lists the commands."
)]
pub struct Args {
    /// Where to run expressions; `kbackend --list-targets` shows the choices
    #[arg(long, default_value = registry::DEFAULT_FOR_RUN)]
    target: String,

    /// Leaves out the `Evaluated to` line of each top-level expression
    #[arg(short, long)]
    quiet: bool,

    /// The optimisation level, 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = value_parser!(u8).range(0..=3), overrides_with = "level")]
    level: u8,

    #[command(flatten)]
    machine: Machine,
}

pub fn execute(args: Args) -> Result<u8> {
    let is_interactive = io::stdin().is_terminal();
    let target = repl::runnable_target(&args.target)?;
    let repl =
        Repl::new(Runner { target, level: args.level, machine: args.machine, is_interactive }, args.quiet);
    if is_interactive { repl::on_terminal(repl) } else { repl::on_pipe(repl) }
}
