//! `kir repl`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use kir_backends::registry;

use crate::args::Code;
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

    #[command(flatten)]
    code: Code,
}

pub fn execute(args: Args) -> Result<u8> {
    let is_interactive = io::stdin().is_terminal();
    let target = repl::runnable_target(&args.target)?;
    let repl = Repl::new(Runner::new(target, args.code, is_interactive), args.quiet);
    if is_interactive { repl::on_terminal(repl) } else { repl::on_pipe(repl) }
}
