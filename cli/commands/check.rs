//! `kir check`.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use clap::builder::ArgPredicate;
use kir_runtime::FAILURE_STATUS;

use crate::args::{Levels, Machine, Targets};
use crate::check::{CaseReport, Checker, Preparation, Report, Slots, Summary, junit, text};
use crate::crosscheck::{Fault, Files, Found, FrontEnd, Inspector, Pass, Reason, find_cases, select_targets};
use crate::exit::Reported;
use crate::{output, parallel, progress, report};

/// Runs programs on several targets, and checks that all runs agree
///
/// Stdout, status and trap must equal those of the plain interpreter on unoptimised KIR. Beside a
/// program, NAME.in is its stdin, NAME.out the stdout that it must give, and NAME.end how it must end:
/// `exit N` or `trap: REASON`. NAME.1.in with NAME.1.out, and so on, are further cases.
///
/// With --pass, each program must give the same after the pass as before it, and the report has the
/// instructions that it executed. The level is then 0 by default.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kir check tests/cases --targets interp,c\n  \
        kir check submissions --format junit --timeout 5 --memory 512 > report.xml\n  \
        kir check programs --pass 'python3 lvn.py' --pass-format json --reduce",
    mut_arg("levels", |levels| levels.default_value("0,2").default_value_if("pass", ArgPredicate::IsPresent, "0"))
)]
pub struct Args {
    /// Programs, and folders to search for programs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The form of the report
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    targets: Targets,

    /// The most runs at one time [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    #[command(flatten)]
    levels: Levels,

    /// Compiles every run but the reference with -g
    #[arg(short = 'g')]
    debug: bool,

    /// Checks the files NAME.SUFFIX instead, through a shell command that gets the path and prints KIR text
    #[arg(long, value_name = "SUFFIX=COMMAND", value_parser = FrontEnd::parse)]
    front_end: Option<FrontEnd>,

    #[command(flatten)]
    pass: Option<Pass>,

    /// Reduces each case that the pass gets wrong, and saves it in this folder [default: reduced]
    #[arg(long, value_name = "FOLDER", requires = "pass", num_args = 0..=1, require_equals = true, default_missing_value = "reduced", help_heading = "Your own pass")]
    reduce: Option<PathBuf>,

    #[command(flatten)]
    machine: Machine,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// JUnit's XML
    Junit,
}

pub fn execute(args: Args) -> Result<u8> {
    let suffix = args.front_end.as_ref().map(|front_end| &*front_end.suffix);
    let found = find_cases(&args.paths, suffix)?;
    let targets = select_targets(&args.targets.names)?;
    let preparations: Vec<_> = found.programs.iter().map(|_| Preparation::new()).collect();
    let (mut jobs, mut saved_names) = (Vec::new(), HashSet::new());
    for (cases, preparation) in found.programs.iter().zip(&preparations) {
        for files in cases {
            let save_as =
                args.reduce.as_ref().map(|folder| folder.join(reduced_name(files, &mut saved_names)));
            jobs.push((files, preparation, save_as));
        }
    }

    let bar = progress::bar(jobs.len());
    let cores = std::thread::available_parallelism().ok();
    let checker = Checker {
        inspector: Inspector { targets: &targets, machine: &args.machine, limits: args.targets.limits() },
        levels: args.levels.list(),
        debug: args.debug,
        front_end: args.front_end.as_ref(),
        pass: args.pass.as_ref(),
        slots: Slots::new(args.jobs.or(cores).map_or(1, usize::from), bar.clone()),
    };
    let mut report = Report { summary: Summary::default(), cases: Vec::new() };
    let mut receive = |case: CaseReport| {
        report.summary.add(&case);
        if args.format != Format::Text {
            report.cases.push(case);
            return Ok(());
        }
        bar.suspend(|| {
            text::error(&case).into_iter().for_each(report::plain);
            say(text::case(&case), &report.summary)
        })
    };
    misplaced(&found, suffix).try_for_each(&mut receive)?;
    let examine = |(files, preparation, save_as): &(&Files, &Preparation, Option<PathBuf>)| {
        let case = checker.examine(files, preparation, save_as.as_deref());
        bar.inc(1);
        case
    };
    parallel::for_each(&jobs, examine, |_, case| receive(case))?;
    drop((checker, bar));

    let names = targets.iter().map(|target| target.name.as_str()).collect::<Vec<_>>().join(", ");
    let ways = format!("{names} at {}{}", args.levels, if args.debug { " with -g" } else { "" });
    let ending = match args.format {
        Format::Text => text::summary(&report.summary, &ways).into(),
        Format::Json => (serde_json::to_string_pretty(&report)? + "\n").into(),
        Format::Junit => junit::document(&report)?,
    };
    say(ending, &report.summary)?;
    let Summary { passed, failed, .. } = report.summary;
    ensure!(passed + failed > 0, "every program was skipped, so nothing was checked");
    Ok(if failed == 0 { 0 } else { FAILURE_STATUS })
}

/// With nobody reading, the check goes on for as long as it can still pass.
fn say(text: impl AsRef<[u8]>, so_far: &Summary) -> Result<()> {
    match output::write(None, text) {
        Err(error) if output::is_closed(&error) && so_far.failed > 0 => bail!(Reported),
        Err(error) if output::is_closed(&error) => Ok(()),
        written => written,
    }
}

/// A failure for each file that no program uses, and for each folder that has no program.
fn misplaced(found: &Found, suffix: Option<&str>) -> impl Iterator<Item = CaseReport> {
    let suffixes = suffix.map_or(".kal, .wasm, .wat, .eir or .kir".into(), |suffix| format!(".{suffix}"));
    let failing = |path: &Path, message: &str, diagnostic: &str| {
        let mut case = CaseReport::new(&Files::alone(path));
        case.fail(Fault::new(Reason::BadFiles, message, diagnostic));
        case
    };
    let unused = format!("no program uses it; NAME.in, .out, .end, .args and .env go with NAME{suffixes}");
    let strays = found.strays.iter().map(move |path| failing(path, &unused, ""));
    strays.chain(found.empty.iter().map(move |path| {
        failing(
            path,
            "there is nothing to check",
            &format!("error: {} holds no {suffixes} programs", path.display()),
        )
    }))
}

/// Programs in different folders may have the same name.
fn reduced_name(files: &Files, taken: &mut HashSet<String>) -> String {
    let stem = files.program.file_stem().unwrap_or_default().display();
    let number = files.number.as_ref().map(|number| format!("-{number}")).unwrap_or_default();
    let name = |nth: usize| {
        format!("{stem}{number}-reduced{}", if nth > 1 { format!("-{nth}") } else { String::new() })
    };
    (1..).map(name).find(|name| taken.insert(name.clone())).expect("the names never run out")
}
