//! What can be seen of a run from outside.

use std::fmt;
use std::process::ExitStatus;

use kir::eval::Trap;
use kir_backends::host::MAX_OUTPUT_MIB;
use kir_runtime::{Ending, FAILURE_STATUS, TRAP_STATUS};

use crate::exit::USAGE_STATUS;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub stdout: Vec<u8>,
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
    TimedOut,
    TooMuchOutput,
}

impl End {
    pub fn of(status: ExitStatus, stderr: &str) -> Self {
        let after = |prefix| stderr.lines().rev().find_map(|line| line.strip_prefix(prefix));
        // The program may have written to stderr first, and left its line unfinished.
        let reason = after("trap: ").or_else(|| stderr.split_once("trap: ")?.1.lines().next());
        match (status.code().map(|code| code as u8), reason, after("error: ")) {
            (Some(TRAP_STATUS), Some(reason), _) => End::Trap(reason.into()),
            (Some(FAILURE_STATUS | USAGE_STATUS), _, Some(_)) => End::Failed(stderr.trim().into()),
            (Some(code), ..) if !stderr.contains("panicked at") => End::Exit(code),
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
            End::TimedOut => f.write_str("timed out (see --timeout)"),
            End::TooMuchOutput => write!(f, "wrote over the limit of {} MiB", MAX_OUTPUT_MIB),
        }
    }
}
