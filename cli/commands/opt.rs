//! `kir opt`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{ValueEnum, ValueHint, value_parser};
use kir::opt::{PASSES, Pipeline, Step};
use kir::text::dot;

use crate::args::Input;
use crate::source::{self, Language};
use crate::{output, report};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// KIR text
    Kir,
    /// KIR as JSON, which `--from json` reads back
    Json,
    /// SSA form, where blocks have parameters for the values that merge there
    Ssa,
    /// SSA form with phis, as textbooks have it
    Phi,
    /// The control-flow graphs, as DOT
    Cfg,
    /// The dominator trees and frontiers, as DOT
    Dom,
}

/// Optimises a program and shows the result, or what each pass did
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kir opt bench/gcd.kal\n  \
    kir opt bench/gcd.kal --passes inline,cfg --emit ssa\n  \
    kir opt bench/gcd.kal -O0 --emit phi --no-locations\n  \
    kir opt bench/gcd.kal --emit cfg | dot -Tsvg > gcd.svg")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Where to write the result [default: stdout]
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// The optimisation level, 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = value_parser!(u8).range(0..=3), overrides_with = "level")]
    level: u8,

    /// Runs these passes once each, in this order, instead of a level
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "level", value_parser = pass_names(), hide_possible_values = true)]
    passes: Vec<String>,

    /// What to write
    #[arg(long, value_name = "KIND", default_value = "kir")]
    emit: Emit,

    /// Leaves out the `!line:column` of each instruction
    #[arg(long)]
    no_locations: bool,

    /// Lists the passes, and does nothing else
    #[arg(long)]
    list_passes: bool,

    /// Prints the program to stderr after each pass that changes it
    #[arg(long)]
    print_after_all: bool,

    /// Prints the time that each pass took to stderr
    #[arg(long)]
    time_passes: bool,

    /// Verifies the program after each pass
    #[arg(long)]
    verify: bool,
}

fn pass_names() -> PossibleValuesParser {
    PossibleValuesParser::new(PASSES.iter().map(|pass| PossibleValue::new(pass.name).help(pass.summary)))
}

pub fn execute(args: Args) -> Result<u8> {
    if args.list_passes {
        let lines: String =
            PASSES.iter().map(|pass| format!("{:<12}{}\n", pass.name, pass.summary)).collect();
        return output::write(None, lines).map(|()| 0);
    }
    let out = args.output.as_deref();
    output::ensure_distinct(args.input.path(), out)?;
    let usual = if args.input.path().is_some() { Language::Kal } else { Language::Kir };
    let source = args.input.read(usual)?;
    let program = source::shown(&source, source.compile_verbatim(source::options()))?;
    output::ensure_not_imported(&program, args.output.as_deref())?;
    let program = if args.no_locations { program.without_locations() } else { program };
    let mut pipeline = match &args.passes[..] {
        [] => Pipeline::at_level(args.level),
        names => Pipeline::of(names.iter().map(String::as_str)).expect("clap has checked the names"),
    };
    pipeline.verify |= args.verify;

    let mut timings = Timings::default();
    let mut start = Instant::now();
    let observer = &mut |step: Step| {
        timings.add(step.name, start.elapsed());
        if args.print_after_all && step.changed {
            report::plain(format!("# ---- after {} ----\n{}\n", step.name, step.text()));
        }
        start = Instant::now();
    };
    if matches!(args.emit, Emit::Ssa | Emit::Phi) {
        let module = pipeline.run_to_shown_ssa(program, Some(observer));
        output::write(
            out,
            if args.emit == Emit::Phi { module.text_with_phis() } else { module.to_string() },
        )?;
    } else {
        let program = pipeline.run(program, Some(observer));
        match args.emit {
            Emit::Cfg => output::write(out, dot::control_flow(&program, program.functions.indices())),
            Emit::Dom => output::write(out, dot::dominator_tree(&program, program.functions.indices())),
            Emit::Json => output::write(out, kir::json::print(&program)),
            Emit::Kir | Emit::Ssa | Emit::Phi => {
                output::write_with(out, |sink| kir::text::write(&program, sink))
            }
        }?;
    }
    if args.time_passes {
        report::plain(timings.table());
    }
    Ok(0)
}

/// The runs and the time of each pass, in the order of their first runs.
#[derive(Default)]
struct Timings(Vec<(&'static str, u32, Duration)>);

impl Timings {
    fn add(&mut self, name: &'static str, elapsed: Duration) {
        match self.0.iter_mut().find(|row| row.0 == name) {
            Some((_, runs, time)) => (*runs, *time) = (*runs + 1, *time + elapsed),
            None => self.0.push((name, 1, elapsed)),
        }
    }

    fn table(&self) -> String {
        let total = ("total", self.0.iter().map(|row| row.1).sum(), self.0.iter().map(|row| row.2).sum());
        let line = |&(name, runs, time): &(&str, u32, Duration)| {
            format!("{name:<12}{runs:>5}{:>12.3}\n", time.as_secs_f64() * 1e3)
        };
        format!("{:<12}{:>5}{:>12}\n", "pass", "runs", "ms")
            + &self.0.iter().chain([&total]).map(line).collect::<String>()
    }
}
