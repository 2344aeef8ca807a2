//! `kir reduce`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::ValueHint;
use kfront::kaleidoscope::{Dump, without_imports};
use kfront::wasm;

use crate::args::{Levels, Machine, Targets};
use crate::crosscheck::{Author, Case, Folders, Pass, Setting, select_targets};
use crate::fuzz::{Failure, Filter, Specimen, Trial, Way, shrink};
use crate::source::{self, Language, Source};
use crate::{output, progress, report};

/// Shrinks a program on which the targets disagree, or for which a command fails, to a few lines
///
/// The result fails in the same way: on the same target and level, or with the same status, error or
/// panic. If the program compiles and ends, so does the result. NAME.in, NAME.args, NAME.env and NAME.dir
/// beside it mean what they do for `kir check`. Of numbered inputs, the first that fails is kept.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kir reduce big.kal -o small.kal\n  kir reduce big.kir -- ./my-compiler -O2 {}\n  kir reduce big.kal --pass ./my-pass -o small.kir"
)]
pub struct Args {
    /// The program
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,

    /// Where to write the result [default: stdout]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// A command that fails for the program. Its path takes the place of `{}`, or else comes last
    #[arg(last = true, conflicts_with_all = ["names", "levels", "pass"])]
    command: Vec<OsString>,

    #[command(flatten)]
    targets: Targets,

    #[command(flatten)]
    levels: Levels,

    #[command(flatten)]
    pass: Option<Pass>,

    #[command(flatten)]
    machine: Machine,
}

pub fn execute(args: Args) -> Result<u8> {
    output::ensure_distinct(Some(&args.file), args.output.as_deref())?;
    let source = one_instruction_a_line(source::read_file(&args.file, None)?)?;
    let trial = Trial { machine: &args.machine, limits: args.targets.limits() };
    let spinner = progress::spinner().with_message(format!("looking for the failure of {}", source.name));
    let (specimen, failure, filter) = first_failure(&args, &source, &trial)?;
    drop(spinner);
    let before = specimen.text.lines().count();
    let (reduced, failure) = shrink(specimen, failure, filter, &trial)?;
    let wants_binary = reduced.language == Language::Wat
        && args.output.as_deref().and_then(Language::of) == Some(Language::Wasm);
    let contents = if wants_binary { wasm::encode(&reduced.text)? } else { reduced.text.clone().into() };
    output::write(args.output.as_deref(), contents)?;
    let after = reduced.text.lines().count();
    report::note(format_args!(
        "reduced from {before} lines to {after}; {}: {}",
        failure.way, failure.complaint
    ));
    Ok(0)
}

fn first_failure(args: &Args, source: &Source, trial: &Trial) -> Result<(Specimen, Failure, Filter)> {
    let name = &source.name;
    for files in Folders::default().cases_of(&args.file) {
        let specimen = specimen_of(args, source, Case::of(&files)?)?;
        let filter = Filter::fitting(&specimen, trial)?;
        let failure = match &args.pass {
            Some(pass) => trial.check(&Way::Pass(pass.clone()), &specimen, None)?,
            None if args.command.is_empty() => disagreement(args, source, &specimen, filter, trial)?,
            None => trial.check(&Way::Command(args.command.clone()), &specimen, None)?,
        };
        if let Some(failure) = failure {
            files.number.iter().for_each(|_| report::note(format_args!("reducing {}", files.name())));
            return Ok((specimen, failure, filter));
        }
    }
    match args.pass {
        Some(_) => bail!("the pass shows no fault on {name}, so there is no failure to keep"),
        None if args.command.is_empty() => {
            bail!(
                "every target agrees on {name}, so there is no failure to keep; a failing command can follow `--`"
            )
        }
        None => bail!("the command succeeds for {name}, so there is no failure to keep"),
    }
}

fn specimen_of(args: &Args, source: &Source, case: Case) -> Result<Specimen> {
    if args.pass.is_some() {
        let program = source::shown(source, source.compile_verbatim(source::options()))?;
        output::ensure_not_imported(&program, args.output.as_deref())?;
        return Specimen::of_kir(&program, &Case { author: Author::for_runs_of(&program), ..case });
    }
    let mut specimen =
        Specimen::new(source.language, in_one_file(source, args.output.as_deref())?, case.read_input()?);
    specimen.grants = case.grants;
    // Only these have host calls. Another front end has its first try in a process of its own.
    if matches!(source.language, Language::Kir | Language::Json | Language::Wat) {
        specimen.author = specimen.compile().as_ref().map_or(Author::Toolchain, Author::for_runs_of);
    }
    Ok(specimen)
}

/// WebAssembly in the form that its reducer takes, unless it is a text that does not parse.
fn one_instruction_a_line(source: Source) -> Result<Source> {
    match (source.language == Language::Wat).then(|| wasm::encode(&source.text)) {
        Some(Ok(binary)) => Source::decode(&source.name, &binary, Language::Wasm)?.into_text(true),
        _ => source.into_text(true),
    }
}

/// Each try runs in a folder of its own, and what is imported is to shrink as well. Any other text is left to the
/// first try, since it may crash the parser.
fn in_one_file(source: &Source, out: Option<&Path>) -> Result<String> {
    if source.language != Language::Kal || !source.text.contains("import") {
        return Ok(source.text.clone());
    }
    let options = kfront::Options { path: Some(source.name.clone()), ..source::options() };
    let Dump { text, findings } = without_imports(&source.text, &options);
    output::ensure_not_among(&findings.imports, out)?;
    Ok(text.filter(|_| !findings.imports.is_empty()).unwrap_or_else(|| source.text.clone()))
}

fn disagreement(
    args: &Args,
    source: &Source,
    specimen: &Specimen,
    filter: Filter,
    trial: &Trial,
) -> Result<Option<Failure>> {
    let name = &source.name;
    ensure!(
        filter != Filter::Compiles,
        "{name} does not end on the plain interpreter within the time limit (see --timeout)"
    );
    let expected = filter.expected(specimen, trial)?;
    if let Some(failure) = trial.check(&Way::Run(Setting::reference()), specimen, expected.as_ref())? {
        ensure!(!failure.is_refusal(), "{name} cannot be run\n{}", failure.complaint);
        return Ok(Some(failure));
    }
    let program = source::compile_without_warnings(source)?;
    let targets = select_targets(&args.targets.names)?;
    let takers = targets.iter().filter(|target| target.accepts(&program).is_ok());
    for setting in takers.flat_map(|target| Setting::all_of(target, &args.levels.list())) {
        if let Some(failure) = trial.check(&Way::Run(setting), specimen, expected.as_ref())? {
            return Ok(Some(failure));
        }
    }
    Ok(None)
}
