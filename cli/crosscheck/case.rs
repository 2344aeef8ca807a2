//! A program with its input and expected result, and the ways in which it is run.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kir_backends::Target;
use kir_backends::host::Cost;
use kir_backends::registry::{self, AUDIT, REFERENCE};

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
        // Or else the path would be read as an option.
        let path = if path.as_os_str().as_encoded_bytes().starts_with(b"-") {
            &Path::new(".").join(path)
        } else {
            path
        };
        let mut words = vec!["--target".into(), self.target.clone(), format!("-O{}", self.level)];
        words.extend(self.debug.then(|| "-g".into()));
        words.extend(machine.links.iter().map(|library| format!("--link={library}")));
        words.extend((machine.cpu == CpuName::Baseline).then(|| "--cpu=baseline".into()));
        words.extend(machine.regs.map(|count| format!("--regs={count}")));
        [action.into(), path.into()].into_iter().chain(words.into_iter().map(OsString::from)).collect()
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

/// This executable, to be run again.
pub fn own_command() -> Result<Command> {
    Ok(Command::new(std::env::current_exe().context("cannot find the `kir` executable")?))
}

/// The words as a user would type them into a shell.
fn shell_words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quote =
        |word: &OsStr| shlex::try_quote(&word.to_string_lossy()).expect("arguments hold no NUL").into_owned();
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

pub(super) const COMPANION_SUFFIXES: [&str; 5] = ["in", "out", "end", "env", "args"];

pub struct Case {
    pub path: PathBuf,
    /// `NAME.in`.
    pub input: Option<PathBuf>,
    /// `NAME.out`.
    pub stdout: Option<Vec<u8>>,
    /// `NAME.end`.
    pub end: Option<End>,
    /// The options of `kir run` that `NAME.dir`, `NAME.env` and `NAME.args` stand for.
    pub grants: Vec<OsString>,
    pub author: Author,
}

impl Case {
    pub fn at(path: &Path) -> Result<Self> {
        ensure!(path.is_file(), "cannot run {} several times: it is not a regular file", path.display());
        // A link that leads nowhere is an error, and not the absence of a file.
        let beside =
            |suffix| Some(path.with_extension(suffix)).filter(|path| path.symlink_metadata().is_ok());
        for companion in COMPANION_SUFFIXES.into_iter().filter_map(beside) {
            ensure!(companion.is_file(), "cannot read {}: it is not a regular file", companion.display());
        }
        let read_stdout =
            |path: PathBuf| std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
        let read_end = |path: PathBuf| {
            let file = source::read_file(&path, None)?;
            End::parse(&file.text)
                .with_context(|| format!("{} must hold `exit N` or `trap: REASON`", file.name))
        };
        let (stdout, end) =
            (beside("out").map(read_stdout).transpose()?, beside("end").map(read_end).transpose()?);
        let lines = |suffix| {
            let text = beside(suffix).map(|path| source::read_file(&path, None)).transpose()?;
            anyhow::Ok(text.iter().flat_map(|file| file.text.lines()).map(String::from).collect::<Vec<_>>())
        };
        let mut grants: Vec<OsString> = Vec::new();
        grants.extend(
            beside("dir").map(|dir| [OsStr::new("--dir-copy="), dir.as_os_str()].join(OsStr::new(""))),
        );
        for variable in lines("env")?.iter().filter(|line| !line.trim().is_empty()) {
            let file = path.with_extension("env");
            ensure!(
                parse_variable(variable).is_ok(),
                "{} must hold a NAME=VALUE on each line",
                file.display()
            );
            grants.push(format!("--env={variable}").into());
        }
        grants.extend(beside("args").map(|_| "--".into()));
        grants.extend(lines("args")?.into_iter().map(OsString::from));
        Ok(Self { path: path.into(), input: beside("in"), stdout, end, grants, author: Author::Toolchain })
    }

    pub fn read_input(&self) -> Result<Vec<u8>> {
        let read =
            |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        Ok(self.input.as_ref().map(read).transpose()?.unwrap_or_default())
    }

    /// Runs a command that runs the program.
    pub fn observe(&self, command: &mut Command, timeout: Duration) -> Result<(Outcome, Cost)> {
        observe_by(command, self.input.as_deref(), timeout, self.author)
    }

    /// Runs `kir run` on it, with the checkers of the optimiser and the allocator switched on.
    pub fn run(&self, setting: &Setting, machine: &Machine, timeout: Duration) -> Result<Outcome> {
        // The audit runs the program slowly, and again after each pass.
        let timeout = timeout.saturating_mul(if setting.target == AUDIT { 10 } else { 1 });
        let mut command = own_command()?;
        command.args(setting.arguments("run", &self.path, machine)).args(&self.grants).env("KIR_VERIFY", "1");
        Ok(self.observe(&mut command, timeout)?.0)
    }

    /// Runs it on the reference, with a stack that overflows past `call_depth`.
    pub fn run_shallow(&self, call_depth: u32, machine: &Machine, timeout: Duration) -> Result<Outcome> {
        let mut command = own_command()?;
        command.args(Setting::reference().arguments("run", &self.path, machine));
        command.arg(format!("--call-depth={call_depth}")).args(&self.grants);
        Ok(self.observe(&mut command, timeout)?.0)
    }

    /// The shell command that does what [`Case::run`] does.
    pub fn repeat_command(&self, setting: &Setting, machine: &Machine) -> String {
        let input = self.input.as_deref().unwrap_or(Path::new("/dev/null"));
        format!(
            "kir {} < {}",
            shell_words(setting.arguments("run", &self.path, machine).iter().chain(&self.grants)),
            shell_words([input])
        )
    }
}
