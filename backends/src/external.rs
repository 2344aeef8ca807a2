//! A backend that is an executable, `kbackend-NAME`. `docs/writing-a-backend.md` gives the protocol:
//!
//! ```text
//! kbackend-NAME --describe
//! kbackend-NAME emit  IN OUT KIND [OPTION...]
//! kbackend-NAME build IN OUT      [OPTION...]
//! kbackend-NAME run   IN          [OPTION...]
//! ```

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kir::legalise::{Form, Takes};
use kir::{Grants, Program};

pub use crate::greeting::Greeting;
use crate::greeting::Input;
use crate::host::{self, Scratch};
use crate::{Backend, Cpu, Description, Hosted, Options};

const PREFIX: &str = "kbackend-";
/// Listing the targets asks every backend, so one that hangs must not hold up the rest for long.
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Their list is one argument, which Linux limits to 128 KiB.
const MAX_PROOFS: usize = 10_000;

pub struct External {
    name: String,
    found: OnceLock<(PathBuf, Greeting)>,
}

/// Beside this executable first, so that an unpacked release finds its own.
fn folders() -> Vec<PathBuf> {
    let own = std::env::current_exe().ok().and_then(|path| Some(path.parent()?.to_owned()));
    let path = std::env::var_os("PATH").unwrap_or_default();
    own.into_iter().chain(std::env::split_paths(&path)).collect()
}

fn locate(name: &str) -> Option<PathBuf> {
    folders()
        .into_iter()
        .find_map(|folder| which::which(Path::new(".").join(folder).join(format!("{PREFIX}{name}"))).ok())
}

impl External {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), found: OnceLock::new() }
    }

    pub fn is_installed(name: &str) -> bool {
        locate(name).is_some()
    }

    /// The names of the external backends on this machine.
    pub fn installed() -> BTreeSet<String> {
        let entries =
            folders().into_iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let names =
            entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_prefix(PREFIX)?.to_owned()));
        names.filter(|name| !name.is_empty() && locate(name).is_some()).collect()
    }

    fn found(&self) -> Result<&(PathBuf, Greeting)> {
        if let Some(found) = self.found.get() {
            return Ok(found);
        }
        let name = &self.name;
        let path = locate(name).with_context(|| {
            format!(
                "the {name} target needs `{PREFIX}{name}`, which is neither beside this command nor on PATH"
            )
        })?;
        let answer = host::run_tool_within(Command::new(&path).arg("--describe"), Some(DESCRIBE_TIMEOUT))?;
        let greeting = Greeting::read(&answer)
            .with_context(|| format!("cannot use what `{PREFIX}{name} --describe` printed"))?;
        Ok(self.found.get_or_init(|| (path, greeting)))
    }

    fn write_program(&self, program: &Program, scratch: &Scratch) -> Result<PathBuf> {
        let Greeting { input, takes, .. } = &self.found()?.1;
        let write = if takes.reads_only_kir_1() { kir::text::write_with_one_nan } else { kir::text::write };
        let path = scratch.join(if *input == Input::Json { "program.json" } else { "program.kir" });
        let written = match input {
            Input::Text => File::create(&path).and_then(|mut file| write(program, &mut file)),
            Input::Json => fs::write(&path, kir::json::print(program)),
        };
        written.with_context(|| host::cannot_write(&path)).map(|()| path)
    }

    /// Writes the program into `scratch`, and gives the command that does `action` with it.
    fn command(
        &self,
        action: &str,
        program: &Program,
        operands: &[&Path],
        options: &Options,
        scratch: &Scratch,
    ) -> Result<Command> {
        let (path, Greeting { description, takes, .. }) = self.found()?;
        let input = self.write_program(program, scratch)?;

        let cpu = match options.cpu {
            Cpu::Native => "native",
            Cpu::Baseline => "baseline",
        };
        let mut flags = vec![("-O", options.level.to_string()), ("--cpu", format!("={cpu}"))];
        flags.extend(options.debug.then(|| ("-g", String::new())));
        flags.extend(options.regs.map(|count| ("--regs", format!("={count}"))));
        flags.extend(options.links.iter().map(|library| ("--link", format!("={library}"))));
        flags.extend(options.library.iter().map(|name| ("--library", format!("={name}"))));
        let proven: Vec<_> =
            kir::proofs::of(program).take(MAX_PROOFS).map(|number| number.to_string()).collect();
        flags.extend((!proven.is_empty()).then(|| ("--proven", format!("={}", proven.join(",")))));
        flags.retain(|(flag, _)| description.heeds(flag));

        let mut command = Command::new(path);
        command.arg(action).arg(input).args(operands).env("TMPDIR", scratch.path());
        command.args(flags.into_iter().map(|(flag, value)| format!("{flag}{value}")));
        if takes.has(Form::Host) {
            let Grants { args, env, dirs } = &options.grants;
            command.args(dirs.iter().map(|dir| format!("--dir={}", dir.path)));
            command.args(env.iter().map(|variable| format!("--env={variable}")));
            if let Some(args) = args {
                command.arg("--").args(args.iter().map(|arg| OsStr::from_bytes(arg)));
            }
        }
        Ok(command)
    }
}

impl Backend for External {
    fn describe(&self) -> Result<Description> {
        Ok(self.found()?.1.description.clone())
    }

    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(self.found()?.1.takes.clone())
    }
}

impl Hosted for External {
    fn emit_with_tools(&self, program: &Program, options: &Options, kind: &str) -> Result<Vec<u8>> {
        let scratch = Scratch::new()?;
        let out = scratch.join("output");
        host::run_tool(&mut self.command("emit", program, &[&out, kind.as_ref()], options, &scratch)?)?;
        fs::read(&out).with_context(|| format!("`{PREFIX}{}` wrote no output", self.name))
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let scratch = Scratch::new()?;
        host::run_tool(&mut self.command("build", program, &[out], options, &scratch)?)?;
        ensure!(out.is_file(), "`{PREFIX}{}` wrote no output", self.name);
        Ok(())
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        let scratch = Scratch::new()?;
        let mut command = self.command("run", program, &[], options, &scratch)?;
        host::sweeping_orphans(|| host::run_attached(&mut command))
    }
}
