//! Finds and runs other programs. No shell is involved, so the user's paths stay text.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::capture::name_of;
use super::cleanup::{ENDING_SIGNALS, Role, Supervised, die_of, survives};
use super::{Captured, Cut, Limits, Scratch, cannot_write, capture};

/// A failing tool is quoted up to this many lines.
const QUOTED_LINES: usize = 20;
const QUOTED_LINE_CHARS: usize = 400;

/// The tool called `name` on PATH, which Debian has in `package`.
pub fn find_tool(name: &str, package: &str) -> Result<PathBuf> {
    which::which(name)
        .ok()
        .with_context(|| format!("`{name}` is not on PATH; install it (Debian: {package})"))
}

/// The command in `CC`, or else `cc`. Its own temporary files go into `scratch`.
pub fn c_compiler(scratch: &Scratch) -> Result<Command> {
    let setting = std::env::var("CC").unwrap_or_default();
    let mut words: Vec<&str> = setting.split_whitespace().collect();
    if Path::new(&setting).is_file() {
        words = vec![&setting];
    }
    let mut command = Command::new(find_tool(words.first().unwrap_or(&"cc"), "gcc")?);
    command.args(words.iter().skip(1)).env("TMPDIR", scratch.path());
    Ok(command)
}

/// Writes a file, and lets it be run.
pub fn write_executable(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let file = File::options().write(true).create(true).truncate(true).mode(0o777).open(path);
    file.and_then(|mut file| file.write_all(contents.as_ref())).with_context(|| cannot_write(path))
}

/// Runs a tool that needs no input, and gives its stdout. If it fails, the error quotes its stderr.
pub fn run_tool(command: &mut Command) -> Result<Vec<u8>> {
    run_tool_within(command, None)
}

/// As `run_tool`, and with a `timeout` it also fails if the tool takes longer.
pub fn run_tool_within(command: &mut Command, timeout: Option<Duration>) -> Result<Vec<u8>> {
    let limits = Limits::OF_TOOL.with_time(timeout.unwrap_or(Duration::MAX));
    let Captured { stdout, stderr, end, .. } = capture(command.stdin(Stdio::null()), Role::Tool, limits)?;
    let failure = match end {
        Ok(status) if status.success() => return Ok(stdout),
        Ok(status) => format!("failed ({status})"),
        Err(Cut::Time(time)) => format!("did not answer within {} seconds", time.as_secs()),
        Err(cut) => cut.to_string(),
    };
    let stderr = String::from_utf8_lossy(&stderr);
    let lines = stderr.lines().take(QUOTED_LINES);
    let quote: String =
        lines.flat_map(|line| ['\n'].into_iter().chain(line.chars().take(QUOTED_LINE_CHARS))).collect();
    bail!("`{}` {failure}{quote}", name_of(command))
}

/// Runs a program on our own stdin, stdout and stderr, and gives its exit status.
pub fn run_attached(command: &mut Command) -> Result<u8> {
    let name = name_of(command);
    let (mut child, supervised) =
        Supervised::spawn(command, Role::Program).with_context(|| format!("cannot start `{name}`"))?;
    let status = child.wait()?;
    drop(supervised);
    match (status.code(), status.signal()) {
        (Some(code), _) => Ok(code as u8),
        // Ctrl-C reaches the child and us at once, and the child may be first.
        (_, Some(signal)) if ENDING_SIGNALS.contains(&signal) && !survives(signal) => die_of(signal),
        _ => bail!("`{name}` was killed ({status})"),
    }
}
