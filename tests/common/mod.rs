//! What the command tests share.

// Each test file uses its own part of this.
#![allow(dead_code)]

pub mod shapes;
pub mod tools;

use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use tempfile::TempDir;

/// Only there so that a hang fails instead of waiting for ever.
const PATIENCE: Duration = Duration::from_secs(300);

fn command(path: &str) -> Command {
    let mut command = Command::new(path);
    command.current_dir(env!("CARGO_MANIFEST_DIR")).timeout(PATIENCE);
    command
}

pub fn kir() -> Command {
    command(env!("CARGO_BIN_EXE_kir"))
}

pub fn kfront() -> Command {
    command(env!("CARGO_BIN_EXE_kfront"))
}

pub fn kbackend() -> Command {
    command(env!("CARGO_BIN_EXE_kbackend"))
}

/// The targets that are tested only by name. `make test-languages` adds the two whose compilers are slow to start.
pub fn further_targets() -> &'static [&'static str] {
    &["js", "python", "go", "java"][..if is_long_run() { 4 } else { 2 }]
}

pub fn is_long_run() -> bool {
    std::env::var_os("KIR_TEST_ALL_LANGUAGES").is_some()
}

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files in a folder of the repository that have this suffix, of which there must be some.
pub fn files(folder: &str, suffix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(repo(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.filter(|path| path.extension().is_some_and(|found| found == suffix)).collect();
    assert!(!files.is_empty(), "no .{suffix} files in {folder}");
    files.sort();
    files
}

/// A temporary folder to write inputs into.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.join(name), contents).unwrap();
        self.join(name)
    }
}

/// How a command ended, as text.
#[derive(Debug, PartialEq, Eq)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub trait Run {
    /// Runs the command, which must not end by a signal.
    fn ran(&mut self) -> Ran;

    /// Runs the command, which must succeed, and gives its stdout.
    fn succeeds(&mut self) -> String {
        let ran = self.ran();
        assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    /// Runs the command, which must end with `status` and have `words` in its stderr.
    fn fails(&mut self, status: i32, words: &str) -> Ran {
        let ran = self.ran();
        assert!(ran.status == status && ran.stderr.contains(words), "wanted {status} and `{words}`: {ran:?}");
        ran
    }
}

impl Run for Command {
    fn ran(&mut self) -> Ran {
        let output = self.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        let status = output.status.code().unwrap_or_else(|| panic!("{}: {stderr}", output.status));
        Ran { status, stdout, stderr }
    }
}
