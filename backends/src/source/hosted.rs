//! Makes a [`Script`]'s code an executable, and runs it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use kir::Program;
use rawzip::ZipArchiveWriter;

use super::script::{Maker, Script};
use crate::host::{self, Scratch};
use crate::{Hosted, Options};

impl Script {
    /// Gives the folder in which the compiler has run.
    fn compile(&self, code: &str, arguments: &str) -> Result<Scratch> {
        let (scratch, [tool, package]) = (Scratch::new()?, self.tools[0]);
        scratch.write(&format!("program.{}", self.kind), code)?;
        let mut command = Command::new(std::path::absolute(host::find_tool(tool, package)?)?);
        host::run_tool(
            command
                .args(arguments.split_whitespace())
                .current_dir(scratch.path())
                .env("TMPDIR", scratch.path()),
        )?;
        Ok(scratch)
    }
}

fn jar(launcher: &str, folder: &Path) -> Result<Vec<u8>> {
    let mut files = BTreeMap::from([("META-INF/MANIFEST.MF".into(), b"Main-Class: Main\n".to_vec())]);
    for file in fs::read_dir(folder)? {
        let file = file?;
        files.insert(file.file_name().to_string_lossy().into_owned(), fs::read(file.path())?);
    }
    let mut bytes = Vec::from(launcher);
    let mut archive = ZipArchiveWriter::builder().with_offset(launcher.len() as u64).build(&mut bytes);
    for (name, contents) in &files {
        let (mut entry, checker) = archive.new_file(name.as_str()).start()?;
        let mut writer = checker.wrap(&mut entry);
        writer.write_all(contents)?;
        let (_, descriptor) = writer.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()?;
    Ok(bytes)
}

impl Hosted for Script {
    fn check_tools(&self) -> Result<()> {
        self.tools.iter().try_for_each(|[tool, package]| host::find_tool(tool, package).map(drop))
    }

    fn build(&self, program: &Program, options: &Options, out: &Path) -> Result<()> {
        let code = self.lines(program, options, self.kind)?.text();
        let executable = match self.maker {
            Maker::Launcher(launcher) => [launcher, &code].concat().into(),
            Maker::Compiler(arguments) => fs::read(self.compile(&code, arguments)?.join("program"))?,
            Maker::Jar(arguments, launcher) => {
                jar(launcher, &self.compile(&code, arguments)?.join("program"))?
            }
        };
        host::write_executable(out, executable)
    }

    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        self.check_tools()?;
        let scratch = Scratch::new()?;
        let executable = scratch.join("program");
        self.build(program, options, &executable)?;
        match self.maker {
            Maker::Compiler(_) => host::run_attached(&mut Command::new(executable)),
            // A script runs even where temporary files may not be executed.
            _ => host::run_attached(Command::new("/bin/sh").arg(executable)),
        }
    }
}
