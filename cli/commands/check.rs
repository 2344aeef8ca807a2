//! `kir check`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail, ensure};
use kir_backends::Target;
use kir_runtime::FAILURE_STATUS;

use crate::args::{Levels, Machine, Targets};
use crate::crosscheck::{Author, Case, Examiner, Found, Run, Setting, Verdict, find_cases, select_targets};
use crate::exit::Reported;
use crate::source;
use crate::{output, parallel, progress, report, toolchain};

/// Runs programs on every target, and checks that all runs agree
///
/// Stdout, status and trap must equal those of the plain interpreter on unoptimised KIR. Beside a
/// program, NAME.in is its stdin, NAME.out the stdout that it must give, and NAME.end how it must end:
/// `exit N` or `trap: REASON`.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kir check tests/cases --targets interp,c",
    mut_arg("levels", |levels| levels.default_value("0,2"))
)]
pub struct Args {
    /// Programs, and folders to search for programs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    targets: Targets,

    #[command(flatten)]
    levels: Levels,

    /// Compiles every run but the reference with -g
    #[arg(short = 'g')]
    debug: bool,

    #[command(flatten)]
    machine: Machine,
}

/// A program that compiles, and how it is to be run.
struct Plan<'t> {
    case: Case,
    /// Every run but that of the reference.
    settings: Vec<(&'t Target, Setting)>,
    /// A line for each reason to leave out some of the runs.
    skipped: String,
    /// The targets that supply a portable extern of the program's in their own way.
    own_maths: Vec<&'t str>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Tally {
    /// With nobody reading, the check goes on for as long as it can still pass.
    fn say(&self, text: String) -> Result<()> {
        match output::write(None, text) {
            Err(error) if output::is_closed(&error) && self.failed > 0 => bail!(Reported),
            Err(error) if output::is_closed(&error) => Ok(()),
            written => written,
        }
    }

    fn fail(&mut self, path: &Path, reason: &str) -> Result<()> {
        self.failed += 1;
        self.say(format!("FAIL {}\n  {reason}\n", path.display()))
    }
}

pub fn execute(args: Args) -> Result<u8> {
    let Found { programs, strays } = find_cases(&args.paths)?;
    let targets = select_targets(&args.targets.names)?;
    let (mut plans, mut tally) = (Vec::new(), Tally::default());
    for path in &strays {
        tally.fail(
            path,
            "no program uses it; NAME.in, .out, .end, .args and .env go with NAME.kal, .eir or .kir",
        )?;
    }
    for path in &programs {
        match plan(path, &targets, &args) {
            Ok(plan) if plan.settings.is_empty() => {
                tally.skipped += 1;
                tally.say(plan.skipped)?;
            }
            Ok(plan) => plans.push(plan),
            Err(error) => {
                if !error.is::<Reported>() {
                    report::error(format_args!("{error:#}"));
                }
                tally.fail(path, "it cannot be run; see the error above")?;
            }
        }
    }
    run_all(&plans, &args, &mut tally)?;

    let Tally { passed, failed, skipped } = tally;
    let names = targets.iter().map(|target| target.name.as_str()).collect::<Vec<_>>().join(", ");
    let runs: usize = plans.iter().map(|plan| plan.settings.len() + 1).sum();
    let (levels, debug) = (&args.levels, if args.debug { " with -g" } else { "" });
    let skipped = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
    tally.say(format!(
        "{runs} runs on {names} at {levels}{debug}, and on the reference\n{passed} passed, {failed} failed{skipped}\n"
    ))?;
    ensure!(passed + failed > 0, "every program was skipped, so nothing was checked");
    Ok(if failed == 0 { 0 } else { FAILURE_STATUS })
}

fn plan<'t>(path: &Path, targets: &'t [Target], args: &Args) -> Result<Plan<'t>> {
    let source = source::read_file(path, None)?;
    let program = source::compile_without_warnings(&source)?;
    let case = Case { author: Author::for_runs_of(&program), ..Case::at(path)? };
    let name = path.display();
    let mut plan = Plan { case, settings: Vec::new(), skipped: String::new(), own_maths: Vec::new() };
    if program.entry.is_some() {
        toolchain::check_externs(&source, &program, &args.machine.options(0))?;
    } else if plan.case.stdout.is_none() && plan.case.end.is_none() {
        writeln!(plan.skipped, "skipped {name}: it has no top-level expression or entry point")?;
        return Ok(plan);
    }
    let uses_maths = program.reachable_externs().into_iter().any(|id| program.externs[id].is_portable());
    for target in targets {
        if uses_maths && target.has_own_maths()? {
            plan.own_maths.push(&target.name);
        }
        let settings = Setting::all_of(target, &args.levels.list()).into_iter();
        match target.accepts(&program) {
            Ok(()) => plan
                .settings
                .extend(settings.map(|setting| (target, Setting { debug: args.debug, ..setting }))),
            Err(reason) => writeln!(plan.skipped, "skipped {name}: {reason}")?,
        }
    }
    Ok(plan)
}

impl Plan<'_> {
    fn examiner<'a>(&'a self, args: &'a Args) -> Examiner<'a> {
        Examiner { case: &self.case, machine: &args.machine, timeout: args.targets.timeout }
    }
}

/// Reports on each program as its runs end.
fn run_all(plans: &[Plan], args: &Args, tally: &mut Tally) -> Result<()> {
    let reference = Setting::reference();
    let mut jobs = Vec::new();
    for plan in plans {
        for setting in [&reference].into_iter().chain(plan.settings.iter().map(|(_, setting)| setting)) {
            jobs.push((jobs.len(), plan, setting));
        }
    }
    let bar = progress::bar(jobs.len());
    // The bar names the run that has been going longest, since that is the one being waited for.
    let under_way = Mutex::new(BTreeMap::new());
    let announce = |number: usize, label: Option<String>| {
        let mut under_way = under_way.lock().expect("nothing panics under this lock");
        match label {
            Some(label) => under_way.insert(number, label),
            None => under_way.remove(&number),
        };
        under_way.values().take(1).for_each(|label| bar.set_message(label.clone()));
    };
    let run = |&(number, plan, setting): &(usize, &Plan, &Setting)| {
        announce(number, Some(format!("{} on {setting}", plan.case.path.display())));
        let outcome = match *setting == reference {
            true => plan.examiner(args).try_reference(),
            false => plan.case.run(setting, &args.machine, args.targets.timeout),
        };
        announce(number, None);
        bar.inc(1);
        outcome
    };
    let mut runs = Vec::new();
    parallel::for_each(&jobs, run, |&(number, plan, setting), outcome| {
        runs.push((setting.clone(), outcome?));
        if runs.len() <= plan.settings.len() {
            return Ok(());
        }
        announce(number, Some(format!("{} on {reference}", plan.case.path.display())));
        let (agrees, report) = assess(plan, std::mem::take(&mut runs), args)?;
        announce(number, None);
        *(if agrees { &mut tally.passed } else { &mut tally.failed }) += 1;
        if report.is_empty() { Ok(()) } else { bar.suspend(|| tally.say(report)) }
    })
}

/// Whether the runs agree, and whatever there is to say of them. The reference's comes first.
fn assess(plan: &Plan, mut runs: Vec<Run>, args: &Args) -> Result<(bool, String)> {
    let (reference, first_try) = runs.remove(0);
    let mut standard = plan.examiner(args).standard(first_try, &runs)?;
    let mut groups = vec![(standard.judge_reference(), vec![&reference])];
    for ((target, setting), (_, outcome)) in plan.settings.iter().zip(&runs) {
        let verdict = standard.judge(target, outcome)?;
        match groups.iter_mut().find(|(shared, _)| *shared == verdict) {
            Some((_, settings)) => settings.push(setting),
            None => groups.push((verdict, vec![setting])),
        }
    }

    let name = plan.case.path.display();
    let agrees = groups.iter().all(|(verdict, _)| verdict.complaint().is_none());
    let mut report = if agrees { String::new() } else { format!("FAIL {name}\n") };
    let mut notes = plan.skipped.clone();
    for (verdict, settings) in &groups {
        let who = settings.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        match verdict {
            Verdict::Agrees if agrees => {}
            Verdict::Agrees => writeln!(report, "  {who}: as expected")?,
            Verdict::Overflows => {
                writeln!(notes, "overflow {name}: stack overflow on {who}; the output agrees up to there")?
            }
            Verdict::TooSlow => writeln!(
                notes,
                "slow {name}: the reference was stopped early; the runs were held to {}",
                standard.author()
            )?,
            Verdict::PrintsOtherwise(complaint) | Verdict::EndsOtherwise(complaint) => {
                writeln!(report, "  {who}: {}", complaint.replace('\n', "\n    "))?;
                let has_own_maths = settings.iter().all(|setting| plan.own_maths.contains(&&*setting.target));
                if has_own_maths && matches!(verdict, Verdict::PrintsOtherwise(_)) {
                    writeln!(
                        report,
                        "    under protocol 1 it has maths of its own, which may differ in the last place"
                    )?;
                }
                writeln!(report, "    repeat:   {}", plan.case.repeat_command(settings[0], &args.machine))?;
            }
        }
    }
    Ok((agrees, report + &notes))
}
