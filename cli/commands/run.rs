//! `kir run`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::ArgPredicate;
use kir_backends::interp::Observed;
use kir_backends::{Options, Target, registry};

use crate::args::{Code, Input};
use crate::crosscheck::{Pass, ShallowReference};
use crate::exit::Usage;
use crate::grants::RunAccess;
use crate::source::{self, Language};
use crate::{output, toolchain};

/// The target that --trace, --profile and --count work on.
const OBSERVABLE: &str = "interp";

/// Compiles a program and runs it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kir run examples/mandelbrot.kal --target llvm\n  \
    kir run examples/mandelbrot.kal --count --pass ./my-pass")]
#[command(mut_arg("level", |level| default_if_observed(level, "0").default_value_if("pass", ArgPredicate::IsPresent, "0")))]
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

    /// Counts the instructions executed, in all and by kind, on stderr; on interp, and at -O0 by default
    #[arg(long)]
    count: bool,

    /// Writes those counts to this file as JSON
    #[arg(long, value_name = "OUT")]
    count_json: Option<PathBuf>,

    /// Traps after so many steps, for `kir check` to stop a loop that a pass has made endless
    #[arg(long, hide = true, requires = "count_json")]
    max_steps: Option<u64>,

    /// Runs on the plain interpreter with a stack of so many calls, for `kir check` to judge an overflow
    #[arg(long, hide = true, conflicts_with_all = ["trace", "profile", "count", "count_json"])]
    call_depth: Option<u32>,

    #[command(flatten)]
    code: Code,

    #[command(flatten)]
    access: RunAccess,

    #[command(flatten)]
    pass: Option<Pass>,
}

fn default_if_observed(arg: clap::Arg, default: &'static str) -> clap::Arg {
    arg.default_value_ifs(["trace", "profile", "count"].map(|flag| (flag, "true", default))).default_value_if(
        "count_json",
        ArgPredicate::IsPresent,
        default,
    )
}

pub fn execute(args: Args) -> Result<u8> {
    let mut target = registry::find(&args.target)?;
    let counts = args.count || args.count_json.is_some();
    if args.trace || args.profile || counts {
        ensure!(
            [OBSERVABLE, registry::REFERENCE].contains(&target.name.as_str()),
            Usage(format!(
                "--trace, --profile and --count need the {OBSERVABLE} target, not {}",
                target.name
            ))
        );
        output::ensure_distinct(args.input.path(), args.count_json.as_deref())?;
        // Even -O0 makes loops of some calls, and a count is to be of the KIR as it was written.
        let is_oracle = target.name == registry::REFERENCE || counts && args.code.level == 0;
        let Args { trace, profile, count, max_steps, .. } = args;
        let observed =
            Observed { trace, profile, count, count_file: args.count_json.clone(), max_steps, is_oracle };
        target = Target::new(&args.target, Box::new(observed))?;
    }
    if let Some(call_depth) = args.call_depth {
        target = Target::new(&args.target, Box::new(ShallowReference { call_depth }))?;
    }
    let source = args.input.read(Language::Kal)?;
    let options = kfront::Options { quiet: args.quiet, ..source::options() };
    let program = match &args.pass {
        Some(pass) => pass.apply_to(&source::shown(&source, source.compile_verbatim(options))?)?,
        None => source::compile(&source, options)?,
    };
    output::ensure_not_imported(&program, args.count_json.as_deref())?;
    let (grants, _copy) = args.access.grants()?;
    toolchain::run(&source, program, &target, &Options { grants, ..args.code.options() })
}
