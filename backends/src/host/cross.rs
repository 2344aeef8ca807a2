//! The tools that link and run code for another processor than this machine's.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::process::{find_tool, run_tool};
use super::scratch::Scratch;
use crate::system::System;

impl System {
    fn compiler(&self) -> Result<PathBuf> {
        let triple = format!("{}-linux-gnu", self.processor);
        let packages = format!("gcc-{} and libc6-dev-{}-cross", triple.replace('_', "-"), self.debian_name);
        find_tool(&format!("{triple}-gcc"), &packages)
    }

    fn emulator(&self) -> Result<PathBuf> {
        find_tool(&format!("qemu-{}", self.processor), "qemu-user")
    }

    /// Fails, naming all that is to be installed, unless programs can be linked and run.
    pub(crate) fn check_tools(&self) -> Result<()> {
        let missing = [self.compiler(), self.emulator()].into_iter().filter_map(Result::err);
        let missing: Vec<_> = missing.map(|error| error.to_string()).collect();
        ensure!(missing.is_empty(), "{}", missing.join(", and "));
        Ok(())
    }

    /// Its own temporary files go into `scratch`.
    pub(crate) fn c_compiler(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = Command::new(self.compiler()?);
        command.env("TMPDIR", scratch.path());
        Ok(command)
    }

    /// Where the compiler looks for libraries, with colons between the folders.
    fn library_path(&self) -> Result<String> {
        let listing = run_tool(Command::new(self.compiler()?).env("LC_ALL", "C").arg("-print-search-dirs"))?;
        let listing = String::from_utf8_lossy(&listing);
        let path = listing.lines().find_map(|line| line.strip_prefix("libraries: ="));
        Ok(path.context("the cross compiler does not tell where its libraries are")?.into())
    }

    fn find_in(&self, path: &str, file: &Path) -> Result<PathBuf> {
        let found = std::env::split_paths(path).map(|folder| folder.join(file)).find(|found| found.exists());
        found.with_context(|| format!("the compiler for {} has no {}", self.processor, file.display()))
    }

    /// Where the compiler has the library called `file`. A path stays as it is.
    pub(crate) fn find_library(&self, file: &Path) -> Result<PathBuf> {
        if file.is_absolute() { Ok(file.into()) } else { self.find_in(&self.library_path()?, file) }
    }

    /// It starts the loader by name. qemu's own way, a prefix for every path, would change the program's too.
    pub(crate) fn emulating(&self, executable: &Path) -> Result<Command> {
        let (mut command, path) = (Command::new(self.emulator()?), self.library_path()?);
        command
            .arg(self.find_in(&path, Path::new(self.loader))?)
            .args(["--library-path", &path])
            .arg(executable);
        Ok(command)
    }
}
