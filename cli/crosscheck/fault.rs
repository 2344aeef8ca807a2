//! Why a case fails, in a form that a course system can sort by.

use kir_backends::host::Cut;
use serde::{Serialize, Serializer};

use super::End;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    WrongResult,
    Crash,
    TimeLimit,
    OutputLimit,
    MemoryLimit,
    CompileError,
    InvalidKir,
    BadFiles,
}

impl Reason {
    /// For a failed run that came to `end`.
    pub fn of(end: &End) -> Self {
        match end {
            End::Exit(_) | End::Trap(_) => Self::WrongResult,
            End::Failed(_) => Self::Crash,
            End::Stopped(Cut::Time(_)) | End::Runaway { .. } => Self::TimeLimit,
            End::Stopped(Cut::Output(_)) => Self::OutputLimit,
            End::Stopped(Cut::Memory(_)) => Self::MemoryLimit,
        }
    }

    pub fn is_limit(self) -> bool {
        matches!(self, Self::TimeLimit | Self::OutputLimit | Self::MemoryLimit)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::WrongResult => "wrong-result",
            Self::Crash => "crash",
            Self::TimeLimit => "time-limit",
            Self::OutputLimit => "output-limit",
            Self::MemoryLimit => "memory-limit",
            Self::CompileError => "compile-error",
            Self::InvalidKir => "invalid-kir",
            Self::BadFiles => "bad-files",
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// What keeps a program from being run at all.
#[derive(Clone)]
pub struct Fault {
    pub reason: Reason,
    /// One line.
    pub message: String,
    /// What the compiler or the user's command said, which may be nothing.
    pub diagnostic: String,
}

/// A report holds the diagnostics of many programs, so each is cut to this size.
const MAX_LINES: usize = 100;
const MAX_LINE_CHARS: usize = 1000;

impl Fault {
    pub fn new(reason: Reason, message: impl Into<String>, diagnostic: &str) -> Self {
        let cut = |line: &str| line.chars().take(MAX_LINE_CHARS).chain(['\n']).collect::<String>();
        let mut lines = diagnostic.trim_end().lines();
        let mut diagnostic: String = lines.by_ref().take(MAX_LINES).map(cut).collect();
        diagnostic.extend(lines.next().map(|_| "...\n"));
        Self { reason, message: message.into(), diagnostic }
    }

    /// The message and the diagnostic as one text.
    pub fn complaint(&self) -> String {
        format!("{}\n{}", self.message, self.diagnostic).trim_end().into()
    }
}
