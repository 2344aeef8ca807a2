//! A program with its input and expected result, and the ways in which it is run.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kir_backends::Target;
use kir_backends::host::{Cost, Limits, Scratch};
use kir_backends::interp::Counts;
use kir_backends::interp::plain::Fuel;
use kir_backends::registry::{self, AUDIT, REFERENCE};

use super::files::{Files, Folders};
use super::process::observe_by;
use super::{Author, End, Outcome};
use crate::args::{CpuName, Machine};
use crate::exit::Usage;
use crate::grants::parse_variable;
use crate::source;

/// The targets of `--targets`, or the usual ones that can run programs. A missing tool is an error, so that a
/// check cannot pass by doing less than it says.
pub fn select_targets(asked: &[String]) -> Result<Vec<Target>> {
    let mut targets: Vec<Target> = Vec::new();
    let is_all = |name: &String| name.trim() == "all";
    let named =
        asked.iter().flat_map(|name| if is_all(name) { registry::names() } else { vec![name.clone()] });
    for name in if asked.is_empty() { registry::usual_names() } else { named.collect() } {
        let found = registry::find(name.trim()).and_then(|target| target.check_tools().map(|()| target));
        let target = found.map_err(|error| match error.is::<Usage>() {
            true => error,
            false => error.context(format!("the {name} target is not ready (--targets can leave it out)")),
        })?;
        ensure!(
            target.name != REFERENCE,
            Usage("the reference is what the targets are checked against; name one of them".into())
        );
        ensure!(
            target.description.run || !asked.contains(&name),
            Usage(format!("the {name} target cannot run programs"))
        );
        if target.description.run && targets.iter().all(|chosen| chosen.name != target.name) {
            targets.push(target);
        }
    }
    Ok(targets)
}

/// A target at a level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub target: String,
    pub level: u8,
    /// Whether it compiles with `-g`.
    pub debug: bool,
}

impl Setting {
    pub fn reference() -> Self {
        Self { target: REFERENCE.into(), level: 0, debug: false }
    }

    /// The target at each of `levels`, without `-g`.
    pub fn all_of(target: &Target, levels: &[u8]) -> Vec<Self> {
        levels.iter().map(|&level| Self { target: target.name.clone(), level, debug: false }).collect()
    }

    /// Whether the target gets KIR that our optimiser has left as it was.
    pub fn is_unoptimised(&self) -> bool {
        self.level == 0 || self.debug
    }

    /// The arguments of the `kir` command that does `action` with the program at `path` in this way.
    pub fn arguments(&self, action: &str, path: &Path, machine: &Machine) -> Vec<OsString> {
        let mut words = vec!["--target".into(), self.target.clone(), format!("-O{}", self.level)];
        words.extend(self.debug.then(|| "-g".into()));
        words.extend(machine.links.iter().map(|library| format!("--link={library}")));
        words.extend((machine.cpu == CpuName::Baseline).then(|| "--cpu=baseline".into()));
        words.extend(machine.regs.map(|count| format!("--regs={count}")));
        [action.into(), as_operand(path).into()]
            .into_iter()
            .chain(words.into_iter().map(OsString::from))
            .collect()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.target == REFERENCE {
            f.write_str(REFERENCE)
        } else {
            write!(f, "{} -O{}{}", self.target, self.level, if self.debug { " -g" } else { "" })
        }
    }
}

/// The path in a form that is not read as an option.
pub(super) fn as_operand(path: &Path) -> PathBuf {
    let has_dash = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if has_dash { Path::new(".").join(path) } else { path.into() }
}

/// This executable, to be run again.
pub fn own_command() -> Result<Command> {
    Ok(Command::new(std::env::current_exe().context("cannot find the `kir` executable")?))
}

/// The words as a user would type them into a shell.
pub fn shell_words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quote =
        |word: &OsStr| shlex::try_quote(&word.to_string_lossy()).expect("arguments hold no NUL").into_owned();
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// After a pass, a program may take so many times its steps and `SPARE_STEPS` more. A wrong pass often makes an
/// endless loop, and this finds one long before the time limit does.
const MAX_SLOWDOWN: u64 = 100;
const SPARE_STEPS: u64 = 5_000_000;

#[derive(Clone)]
pub struct Case {
    /// What is run. That may be KIR which was made of the program that `files` go with.
    pub path: PathBuf,
    pub files: Files,
    /// `NAME.in`.
    pub input: Option<PathBuf>,
    /// `NAME.out`.
    pub stdout: Option<Arc<Vec<u8>>>,
    /// `NAME.end`.
    pub end: Option<End>,
    /// The options of `kir run` that `NAME.dir`, `NAME.env` and `NAME.args` stand for.
    pub grants: Vec<OsString>,
    pub author: Author,
}

impl Case {
    /// The first case of the program at `path`.
    pub fn at(path: &Path) -> Result<Self> {
        Self::of(&Folders::default().cases_of(path)[0])
    }

    pub fn of(files: &Files) -> Result<Self> {
        let path = &files.program;
        let is_regular =
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_file();
        ensure!(is_regular, "cannot run {} several times: it is not a regular file", path.display());
        for companion in files.companions() {
            ensure!(companion.is_file(), "cannot read {}: it is not a regular file", companion.display());
        }
        let read_end = |path: &Path| {
            let file = source::read_file(path, None)?;
            End::parse(&file.text)
                .with_context(|| format!("{} must hold `exit N` or `trap: REASON`", file.name))
        };
        let stdout = files.get("out").map(read).transpose()?.map(Arc::new);
        let end = files.get("end").map(read_end).transpose()?;
        let mut grants: Vec<OsString> = Vec::new();
        grants.extend(
            files.get("dir").map(|dir| [OsStr::new("--dir-copy="), dir.as_os_str()].join(OsStr::new(""))),
        );
        if let Some(path) = files.get("env") {
            let file = source::read_file(path, None)?;
            for variable in file.text.lines().filter(|line| !line.trim().is_empty()) {
                ensure!(
                    parse_variable(variable).is_ok(),
                    "{} must hold a NAME=VALUE on each line",
                    file.name
                );
                grants.push(format!("--env={variable}").into());
            }
        }
        if let Some(path) = files.get("args") {
            grants.extend(
                ["--"].into_iter().chain(source::read_file(path, None)?.text.lines()).map(OsString::from),
            );
        }
        let (path, input) = (path.clone(), files.get("in").map(PathBuf::from));
        Ok(Self { path, files: files.clone(), input, stdout, end, grants, author: Author::Toolchain })
    }

    pub fn read_input(&self) -> Result<Vec<u8>> {
        Ok(self.input.as_deref().map(read).transpose()?.unwrap_or_default())
    }

    /// Runs a command that runs the program.
    pub fn observe(&self, command: &mut Command, limits: Limits) -> Result<(Outcome, Cost)> {
        observe_by(command, self.input.as_deref(), limits, self.author)
    }

    /// Runs `kir run` on it, with the checkers of the optimiser and the allocator switched on.
    pub fn run(&self, setting: &Setting, machine: &Machine, limits: Limits) -> Result<Outcome> {
        // The audit runs the program slowly, and again after each pass.
        let time = limits.time.saturating_mul(if setting.target == AUDIT { 10 } else { 1 });
        self.run_with(setting, &[], machine, limits.with_time(time))
    }

    fn run_with(
        &self,
        setting: &Setting,
        options: &[OsString],
        machine: &Machine,
        limits: Limits,
    ) -> Result<Outcome> {
        let mut command = own_command()?;
        command.args(setting.arguments("run", &self.path, machine)).args(options).args(&self.grants);
        Ok(self.observe(command.env("KIR_VERIFY", "1"), limits)?.0)
    }

    /// Runs it on the reference, with a stack that overflows past `call_depth`.
    pub fn run_shallow(&self, call_depth: u32, machine: &Machine, limits: Limits) -> Result<Outcome> {
        self.run_with(&Setting::reference(), &[format!("--call-depth={call_depth}").into()], machine, limits)
    }

    /// Runs it on the reference, and gives its counts if it comes to an end. If it comes from a pass, `before` are
    /// those of the original.
    pub fn count(
        &self,
        before: Option<&Counts>,
        machine: &Machine,
        limits: Limits,
    ) -> Result<(Outcome, Option<Counts>)> {
        let scratch = Scratch::new()?;
        let file = scratch.join("counts.json");
        let max_steps =
            before.map(|before| before.steps().saturating_mul(MAX_SLOWDOWN).saturating_add(SPARE_STEPS));
        let mut options = vec!["--count-json".into(), file.clone().into()];
        options.extend(max_steps.map(|steps| format!("--max-steps={steps}").into()));
        let mut outcome = self.run_with(&Setting::reference(), &options, machine, limits)?;
        let counts = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice::<Counts>(&json).ok());
        if let Some(steps) = max_steps
            && counts.as_ref().map(Counts::steps) == max_steps
            && outcome.end == End::Trap(Fuel::REASON.into())
        {
            outcome.end = End::Runaway { steps };
        }
        let counts = counts.filter(|_| outcome.end.is_proper());
        Ok((outcome, counts))
    }

    /// The shell command that does what [`Case::run`] does. `options` are further ones of `kir run`.
    pub fn repeat_command(&self, setting: &Setting, options: &[OsString], machine: &Machine) -> String {
        let input = self.input.as_deref().unwrap_or(Path::new("/dev/null"));
        let arguments = setting.arguments("run", &self.path, machine);
        format!(
            "kir {} < {}",
            shell_words(arguments.iter().chain(options).chain(&self.grants)),
            shell_words([input])
        )
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
