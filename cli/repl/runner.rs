//! Runs one program of the session, as a child `kir run` of its KIR.

use std::process::Stdio;

use anyhow::Result;
use kir::Program;
use kir_backends::host::{self, Scratch};
use kir_backends::{Target, registry};

use crate::args::Code;
use crate::crosscheck::{Setting, own_command};

pub struct Runner {
    pub target: Target,
    pub code: Code,
    pub is_interactive: bool,
}

pub fn runnable_target(name: &str) -> Result<Target> {
    let target = registry::find(name)?;
    target.ensure_runs()?;
    target.check_tools()?;
    Ok(target)
}

impl Runner {
    pub fn run(&self, program: &Program) -> Result<u8> {
        let scratch = Scratch::new()?;
        let path = scratch.join("input.kir");
        std::fs::write(&path, kir::text::print(program))?;
        let setting =
            Setting { target: self.target.name.clone(), level: self.code.level, debug: self.code.debug };
        let mut command = own_command()?;
        command.args(setting.arguments("run", &path, &self.code.machine));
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
