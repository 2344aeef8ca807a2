//! `kir compare`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ValueEnum, value_parser};
use kir_runtime::FAILURE_STATUS;

use crate::args::{Machine, Targets};
use crate::compare::{Bench, Comparison, Measured, Status, html, text};
use crate::crosscheck::select_targets;
use crate::{output, progress, report};

/// Compares the targets' code size, compile time, run time and memory, at -O0 and -O2
///
/// Only runs whose output agrees are timed. Beside a program, NAME.in is its stdin and NAME.out the
/// stdout that it must give.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kir compare bench/fib.kal bench/gcd.kal --format html -o comparison.html"
)]
pub struct Args {
    /// The programs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The form of the report
    #[arg(long, default_value = "table")]
    format: Format,

    /// Writes to this file instead of stdout
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// How often each program is run on each target and level
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u16).range(1..))]
    repeats: u16,

    #[command(flatten)]
    targets: Targets,

    #[command(flatten)]
    machine: Machine,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Markdown,
    Csv,
    Json,
    /// One offline page, with charts
    Html,
}

pub fn execute(args: Args) -> Result<u8> {
    let targets = select_targets(&args.targets.names)?;
    let out = args.output.as_deref();
    args.files.iter().try_for_each(|file| output::ensure_distinct(Some(file), out))?;
    let bench = Bench {
        targets: &targets,
        machine: &args.machine,
        limits: args.targets.limits(),
        repeats: args.repeats,
    };
    // All are read first, so that a mistake in the last does not show only after the others have run.
    let programs = args.files.iter().map(|file| bench.load(file)).collect::<Result<Vec<_>>>()?;
    let bar = progress::bar(programs.len() * bench.steps());
    let (mut tables, mut complaints) = (Vec::new(), Vec::new());
    for (program, file) in programs.iter().zip(&args.files) {
        let Measured { rows, reference_complaint } = bench.measure(program, &bar)?;
        let of_rows = rows.iter().filter_map(|row| Some((row.setting(), row.complaint.clone()?)));
        let all = reference_complaint
            .map(|complaint| ("the reference".into(), complaint))
            .into_iter()
            .chain(of_rows);
        complaints.extend(all.map(|(who, complaint)| format!("{} on {who}: {complaint}", file.display())));
        tables.push(rows);
    }
    drop(bar);

    let comparison = Comparison::new(tables, args.repeats);
    let report = match args.format {
        Format::Table => text::table(&comparison),
        Format::Markdown => text::markdown(&comparison),
        Format::Csv => text::csv(&comparison)?,
        Format::Json => text::json(&comparison)?,
        Format::Html => html::page(&comparison),
    };
    output::write_report(out, report)?;
    complaints.iter().for_each(report::error);
    let has_runs = comparison.rows().any(|row| row.status != Status::Skipped);
    ensure!(has_runs, "every program was skipped, so nothing was compared");
    Ok(if complaints.is_empty() { 0 } else { FAILURE_STATUS })
}
