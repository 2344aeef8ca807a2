//! `kir run`.

use anyhow::{Result, ensure};
use kir_backends::interp::Observed;
use kir_backends::{Options, Target, registry};

use crate::args::{Code, Input};
use crate::crosscheck::ShallowReference;
use crate::exit::Usage;
use crate::grants::RunAccess;
use crate::source::{self, Language};
use crate::toolchain;

/// The target that --trace and --profile work on.
const OBSERVABLE: &str = "interp";

/// Compiles a program and runs it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kir run examples/mandelbrot.kal --target llvm")]
#[command(mut_arg("level", |level| default_if_observed(level, "0")))]
#[command(mut_arg("target", |target| default_if_observed(target, OBSERVABLE)))]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Where to run it; `kbackend --list-targets` shows the choices
    #[arg(long, default_value = registry::DEFAULT_FOR_RUN)]
    target: String,

    /// Leaves out the `Evaluated to` line of each top-level expression
    #[arg(short, long)]
    quiet: bool,

    /// Shows each step with its result and source line on stderr; on interp, and at -O0 by default
    #[arg(long)]
    trace: bool,

    /// Counts the steps by function and by line, on stderr; on interp, and at -O0 by default
    #[arg(long)]
    profile: bool,

    /// Runs on the plain interpreter with a stack of so many calls, for `kir check` to judge an overflow
    #[arg(long, hide = true, conflicts_with_all = ["trace", "profile"])]
    call_depth: Option<u32>,

    #[command(flatten)]
    code: Code,

    #[command(flatten)]
    access: RunAccess,
}

fn default_if_observed(arg: clap::Arg, default: &'static str) -> clap::Arg {
    arg.default_value_if("trace", "true", default).default_value_if("profile", "true", default)
}

pub fn execute(args: Args) -> Result<u8> {
    let mut target = registry::find(&args.target)?;
    if args.trace || args.profile {
        ensure!(
            [OBSERVABLE, registry::REFERENCE].contains(&target.name.as_str()),
            Usage(format!("--trace and --profile need the {OBSERVABLE} target, not {}", target.name))
        );
        let is_oracle = target.name == registry::REFERENCE;
        let observed = Observed { trace: args.trace, profile: args.profile, is_oracle };
        target = Target::new(&args.target, Box::new(observed))?;
    }
    if let Some(call_depth) = args.call_depth {
        target = Target::new(&args.target, Box::new(ShallowReference { call_depth }))?;
    }
    let source = args.input.read(Language::Kal)?;
    let program = source::compile(&source, kfront::Options { quiet: args.quiet, ..source::options() })?;
    let (grants, _copy) = args.access.grants()?;
    toolchain::run(&source, program, &target, &Options { grants, ..args.code.options() })
}
