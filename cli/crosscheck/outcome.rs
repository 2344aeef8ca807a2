//! What can be seen of a run from outside.

use std::fmt;
use std::process::ExitStatus;
use std::sync::Arc;

use kir::Program;
use kir::eval::Trap;
use kir_backends::host::Cut;
use kir_runtime::{Ending, FAILURE_STATUS, TRAP_STATUS};
use serde::{Deserialize, Serialize};

use crate::exit::USAGE_STATUS;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Runs that agree can share it.
    pub stdout: Arc<Vec<u8>>,
    pub end: End,
}

impl Outcome {
    /// Whether a run may overflow as `found` does, given that this is the reference's run with just the
    /// stack that the target promises. It may once the program has gone past that.
    pub fn excuses_overflow(&self, found: &Outcome) -> bool {
        self.end.is_overflow() && found.stdout.starts_with(&self.stdout)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Exit(u8),
    Trap(String),
    /// The toolchain reported an error, or the process was killed. No program ends so.
    Failed(String),
    Stopped(Cut),
    /// After a pass, it took far more steps than before.
    Runaway {
        steps: u64,
    },
}

/// Who an error on stderr is from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Author {
    Toolchain,
    /// A program that writes there itself, as long as no command has marked a failure of its own.
    Program,
}

impl Author {
    pub fn for_runs_of(program: &Program) -> Self {
        if program.calls_write() { Self::Program } else { Self::Toolchain }
    }
}

/// The program may have written to stderr first, and left its line unfinished. After the trap, a backtrace may
/// quote any source.
fn last_trap(stderr: &str) -> Option<&str> {
    let is_place =
        |line: &str| ["  in ", "  called from ", "  at "].iter().any(|start| line.starts_with(start));
    let lines = [""].into_iter().chain(stderr.lines()).zip(stderr.lines());
    let own = lines.filter(|&(before, line)| !(is_place(before) && line.starts_with("      ")));
    let own = own.filter(|&(before, line)| {
        !(is_place(line) && (before.starts_with("  ") || before.contains("trap: ")))
    });
    own.filter_map(|(_, line)| Some(line.split_once("trap: ")?.1)).last()
}

impl End {
    pub fn of(status: ExitStatus, stderr: &str, author: Author) -> Self {
        let has_error = stderr.lines().any(|line| line.starts_with("error: "));
        let is_ours = author == Author::Toolchain;
        match (status.code().map(|code| code as u8), last_trap(stderr)) {
            (Some(TRAP_STATUS), Some(reason)) => End::Trap(reason.into()),
            (Some(FAILURE_STATUS | USAGE_STATUS), _) if is_ours && has_error => {
                End::Failed(stderr.trim().into())
            }
            (Some(code), _) if !(is_ours && stderr.contains("panicked at")) => End::Exit(code),
            _ => End::Failed(format!("{status}\n{stderr}").trim().into()),
        }
    }

    /// Reads what [`End`] prints for an exit or a trap, as `NAME.end` holds it.
    pub fn parse(text: &str) -> Option<Self> {
        // A second line would never be checked.
        let text = Some(text.trim()).filter(|text| !text.contains('\n'))?;
        let exit = text.strip_prefix("exit ").and_then(|status| status.trim().parse().ok()).map(End::Exit);
        exit.or_else(|| Some(End::Trap(text.strip_prefix("trap: ")?.into())))
    }

    pub fn is_overflow(&self) -> bool {
        matches!(self, End::Trap(reason) if reason == Trap::StackOverflow.reason())
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self, End::Stopped(Cut::Time(_)))
    }

    /// Whether we ended the run, because it went past a limit.
    pub fn is_limit(&self) -> bool {
        matches!(self, End::Stopped(_) | End::Runaway { .. })
    }

    /// Whether it is one of the ends that KIR gives a program.
    pub fn is_proper(&self) -> bool {
        matches!(self, End::Exit(_) | End::Trap(_))
    }
}

impl From<Ending> for End {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Exit(status) => End::Exit(status),
            Ending::Trap(reason) => End::Trap(reason.lines().next().unwrap_or_default().into()),
            Ending::OutputClosed => End::Exit(0),
            Ending::InputFailed(cause) | Ending::OutputFailed(cause) => End::Failed(cause),
            Ending::OutOfMemory => End::Failed("not enough memory for the arrays".into()),
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            End::Exit(status) => write!(f, "exit {status}"),
            End::Trap(reason) => write!(f, "trap: {reason}"),
            End::Failed(message) => write!(f, "failed: {message}"),
            End::Stopped(cut @ Cut::Time(_)) => write!(f, "{cut} (see --timeout)"),
            End::Stopped(cut @ Cut::Output(_)) => write!(f, "{cut} (see --max-output)"),
            End::Stopped(cut @ Cut::Memory(_)) => write!(f, "{cut} (see --memory)"),
            End::Runaway { steps } => {
                write!(
                    f,
                    "does not end within the limit of {steps} instructions, far more than before the pass"
                )
            }
        }
    }
}
