//! Builds and runs one program on every target and level, one at a time so that none slows another.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use kir_backends::Target;
use kir_backends::host::{Cost, Limits, Scratch};

use super::{Measured, Row, Status};
use crate::args::Machine;
use crate::crosscheck::{
    Author, Case, End, Examiner, Outcome, Setting, Standard, Verdict, observe, own_command,
};
use crate::source;
use crate::toolchain;

const LEVELS: [u8; 2] = [0, 2];

pub struct Bench<'a> {
    pub targets: &'a [Target],
    pub machine: &'a Machine,
    pub limits: Limits,
    pub repeats: u16,
}

pub struct Subject {
    case: Case,
    /// Whether each target can take it.
    accepted: Vec<bool>,
}

/// A setting whose first run is done.
struct Entrant<'t> {
    target: &'t Target,
    row: Row,
    /// There is none if it could not be built.
    launch: Option<Launch>,
    costs: Vec<Cost>,
}

struct Launch {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Bench<'_> {
    pub fn load(&self, path: &Path) -> Result<Subject> {
        let source = source::read_file(path, None)?;
        let program = source::compile_without_warnings(&source)?;
        ensure!(program.entry.is_some(), "{} has no top-level expression or entry point to run", source.name);
        toolchain::check_externs(&source, &program, &self.machine.options(0))?;
        let accepted = self.targets.iter().map(|target| target.accepts(&program).is_ok()).collect();
        Ok(Subject { case: Case { author: Author::for_runs_of(&program), ..Case::at(path)? }, accepted })
    }

    /// How far the progress bar moves for each program.
    pub fn steps(&self) -> usize {
        self.targets.len() * LEVELS.len() * usize::from(self.repeats)
    }

    pub fn measure(&self, Subject { case, accepted }: &Subject, bar: &ProgressBar) -> Result<Measured> {
        let scratch = Scratch::new()?;
        let name = case.path.display().to_string();
        let (mut entrants, mut first_runs) = (Vec::new(), Vec::new());
        for (target, &is_accepted) in self.targets.iter().zip(accepted) {
            for setting in Setting::all_of(target, &LEVELS) {
                bar.set_message(format!("{name} on {setting}"));
                let row = Row {
                    program: name.clone(),
                    target: target.name.clone(),
                    level: setting.level,
                    ..Row::default()
                };
                let mut entrant = Entrant { target, row, launch: None, costs: Vec::new() };
                if is_accepted {
                    let executable = scratch.join(entrants.len().to_string());
                    let outcome = self.enter(&mut entrant, case, &setting, executable)?;
                    first_runs.push((setting, outcome));
                } else {
                    entrant.row.status = Status::Skipped;
                }
                entrants.push(entrant);
                bar.inc(1);
            }
        }

        bar.set_message(format!("{name} on the reference"));
        let examiner = Examiner { case, machine: self.machine, limits: self.limits };
        let mut standard = examiner.standard(examiner.try_reference()?, &first_runs)?;
        let reference_complaint = standard.judge_reference().complaint().map(String::from);
        let entered = entrants.iter_mut().filter(|entrant| entrant.row.status == Status::Ok);
        for (entrant, (_, outcome)) in entered.zip(&first_runs) {
            entrant.judge(&mut standard, outcome)?;
        }
        drop(first_runs);
        // Round by round, so that a slow spell of the machine falls on all alike.
        for _ in 1..self.repeats {
            for entrant in &mut entrants {
                bar.set_message(format!("{name} on {}", entrant.row.setting()));
                if entrant.row.status == Status::Ok {
                    let outcome = self.run(entrant, case)?;
                    entrant.judge(&mut standard, &outcome)?;
                }
                bar.inc(1);
            }
        }
        Ok(Measured { rows: entrants.into_iter().map(Entrant::finish).collect(), reference_complaint })
    }

    /// Builds and sizes the program, and gives the outcome of its first run, or of a failed build.
    fn enter(
        &self,
        entrant: &mut Entrant,
        case: &Case,
        setting: &Setting,
        executable: PathBuf,
    ) -> Result<Outcome> {
        let target = entrant.target;
        let arguments = |action| setting.arguments(action, &case.path, self.machine);
        // Only `kir run` gives each run a new copy of a folder.
        if target.description.build && case.grants.is_empty() {
            let (built, cost) = observe(
                own_command()?.args(arguments("build")).arg("-o").arg(&executable),
                None,
                self.limits,
            )?;
            if built.end != End::Exit(0) {
                return Ok(failed_to_compile(built));
            }
            entrant.row.compile_seconds = Some(cost.wall.as_secs_f64());
            entrant.row.executable_bytes = Some(executable.metadata()?.len());
            let command = target.command_for(&executable)?;
            let arguments = command.get_args().map(OsString::from).collect();
            entrant.launch = Some(Launch { program: command.get_program().into(), arguments });
        } else {
            let arguments = [arguments("run"), case.grants.clone()].concat();
            entrant.launch = Some(Launch { program: own_command()?.get_program().into(), arguments });
        }
        if !target.description.emit.is_empty() {
            // In a child like the rest, so that this process stays small and a crash is a result.
            let (emitted, _) = observe(own_command()?.args(arguments("backend")), None, self.limits)?;
            if emitted.end != End::Exit(0) {
                return Ok(failed_to_compile(emitted));
            }
            let text = str::from_utf8(&emitted.stdout).ok().filter(|text| !text.contains('\0'));
            entrant.row.code_lines = text.map(|text| text.lines().count() as u64);
            entrant.row.code_bytes = Some(emitted.stdout.len() as u64);
        }
        self.run(entrant, case)
    }

    fn run(&self, entrant: &mut Entrant, case: &Case) -> Result<Outcome> {
        let launch = entrant.launch.as_ref().expect("only what was built is run");
        let mut command = Command::new(&launch.program);
        // SAFETY: the closure does nothing. It makes the child a fork, which starts with little memory
        // to its name; one that shared ours until `exec` would report our peak as its own.
        unsafe { command.args(&launch.arguments).pre_exec(|| Ok(())) };
        let (outcome, cost) = case.observe(&mut command, self.limits)?;
        entrant.costs.push(cost);
        Ok(outcome)
    }
}

/// So that a compiler's status is never taken for the program's.
fn failed_to_compile(outcome: Outcome) -> Outcome {
    match outcome.end.is_proper() {
        true => Outcome { end: End::Failed(format!("compiling ended with `{}`", outcome.end)), ..outcome },
        false => outcome,
    }
}

impl Entrant<'_> {
    fn judge(&mut self, standard: &mut Standard, outcome: &Outcome) -> Result<()> {
        let verdict = standard.judge(self.target.description.call_depth, outcome)?;
        self.row.complaint = verdict.complaint().map(String::from);
        self.row.status = match verdict {
            Verdict::Agrees | Verdict::TooSlow => Status::Ok,
            Verdict::Overflows => Status::Overflow,
            _ if outcome.end.is_timeout() => Status::Timeout,
            _ if matches!(outcome.end, End::Stopped(_)) => Status::Stopped,
            Verdict::PrintsOtherwise(_) | Verdict::EndsOtherwise(_) => Status::Disagrees,
        };
        Ok(())
    }

    fn finish(self) -> Row {
        let Entrant { row, costs, .. } = self;
        if row.status != Status::Ok {
            return Row { compile_seconds: None, ..row };
        }
        let sorted = |time: fn(&Cost) -> Duration| {
            let mut seconds: Vec<f64> = costs.iter().map(|cost| time(cost).as_secs_f64()).collect();
            seconds.sort_by(f64::total_cmp);
            seconds
        };
        let median = |sorted: &[f64]| (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
        let wall = sorted(|cost| cost.wall);
        Row {
            run_median_seconds: Some(median(&wall)),
            run_min_seconds: wall.first().copied(),
            run_max_seconds: wall.last().copied(),
            cpu_median_seconds: Some(median(&sorted(|cost| cost.cpu))),
            peak_memory_bytes: costs.iter().map(|cost| cost.peak_bytes).max(),
            ..row
        }
    }
}
