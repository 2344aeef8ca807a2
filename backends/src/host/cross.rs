//! The tools that link and run code for another processor than this machine's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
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

    /// Where the compiler has the library called `file`. A path stays as it is.
    pub(crate) fn find_library(&self, file: &Path) -> Result<PathBuf> {
        if file.is_absolute() {
            return Ok(file.into());
        }
        let found =
            run_tool(Command::new(self.compiler()?).arg(format!("-print-file-name={}", file.display())))?;
        let found = Path::new(OsStr::from_bytes(found.trim_ascii_end()));
        ensure!(found.is_absolute(), "the compiler for {} has no {}", self.processor, file.display());
        Ok(found.into())
    }

    /// It starts the loader by name. qemu's own way, a prefix for every path, would change the program's too.
    pub(crate) fn emulating(&self, executable: &Path) -> Result<Command> {
        let (mut command, loader) =
            (Command::new(self.emulator()?), self.find_library(Path::new(self.loader))?);
        let libraries = loader.parent().context("the loader is in no folder")?;
        command.arg(&loader).arg("--library-path").arg(libraries).arg(executable);
        Ok(command)
    }
}
