//! Runs one program of the session, as a child `kir run` of its KIR.

use std::fs;
use std::process::Stdio;

use anyhow::Result;
use kir::Program;
use kir_backends::host::{self, Scratch};
use kir_backends::{Target, registry};
use kir_driver::{Lasting, Wrapped};

use crate::args::Code;
use crate::crosscheck::{Setting, own_command};

pub struct Runner {
    pub target: Target,
    pub code: Code,
    is_interactive: bool,
    lasting: Lasting,
    /// The folder of the files that hold the globals and arrays, once there are any.
    data: Option<Scratch>,
}

pub fn runnable_target(name: &str) -> Result<Target> {
    let target = registry::find(name)?;
    target.ensure_runs()?;
    target.check_tools()?;
    Ok(target)
}

impl Runner {
    pub fn new(target: Target, code: Code, is_interactive: bool) -> Self {
        Self { target, code, is_interactive, lasting: Lasting::default(), data: None }
    }

    /// What the program does to its globals and arrays lasts, if it gets to save them.
    pub fn run(&mut self, program: &Program) -> Result<u8> {
        let Some(Wrapped { text, written, receipt }) = self.lasting.wrap(program) else {
            return self.run_text(&kir::text::print(program), None);
        };
        let data = self.data.take().map_or_else(Scratch::new, Ok)?;
        let status = self.run_text(&text, Some(&data));
        let unused = match fs::remove_file(data.join(&receipt)) {
            Ok(()) => self.lasting.keep(written),
            Err(_) => written.into_iter().map(|kept| kept.file).collect(),
        };
        // A file may never have been made, and any that stays goes with the folder.
        unused.iter().for_each(|file| _ = fs::remove_file(data.join(file)));
        self.data = Some(data);
        status
    }

    fn run_text(&self, text: &str, data: Option<&Scratch>) -> Result<u8> {
        let scratch = Scratch::new()?;
        let path = scratch.write("input.kir", text)?;
        let setting =
            Setting { target: self.target.name.clone(), level: self.code.level, debug: self.code.debug };
        let mut command = own_command()?;
        command.args(setting.arguments("run", &path, &self.code.machine));
        if let Some(data) = data {
            command.arg("--dir").arg(data.path());
        }
        if !self.is_interactive {
            // Or else the program would swallow as much of the session's text as its buffer holds.
            command.stdin(Stdio::null());
        }
        host::run_attached(&mut command)
    }
}

/// A program ends quietly when nobody reads its output, so its status does not tell.
pub fn is_stdout_closed() -> bool {
    let mut stdout = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: `stdout` is the one entry that `poll` is told of.
    unsafe { libc::poll(&mut stdout, 1, 0) > 0 }
}
