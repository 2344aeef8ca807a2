//! How a program ends, and what the user is told.

use std::io;

use kir::eval::Trap;

pub const FAILURE_STATUS: u8 = 1;
pub const TRAP_STATUS: u8 = 70;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(u8),
    /// The reason, and perhaps further lines that say where.
    Trap(String),
    /// The input could not be read, for this reason.
    InputFailed(String),
    /// Nobody reads the output any more, which is no fault of the program's.
    OutputClosed,
    /// The output could not be written, for this reason.
    OutputFailed(String),
    /// There was no room for the arrays, so nothing has run.
    OutOfMemory,
}

impl Ending {
    pub fn status(&self) -> u8 {
        match self {
            Ending::Exit(status) => *status,
            Ending::OutputClosed => 0,
            Ending::Trap(_) => TRAP_STATUS,
            Ending::InputFailed(_) | Ending::OutputFailed(_) | Ending::OutOfMemory => FAILURE_STATUS,
        }
    }

    /// What goes to stderr.
    pub fn message(&self) -> String {
        match self {
            Ending::Exit(_) | Ending::OutputClosed => String::new(),
            Ending::Trap(reason) => format!("trap: {reason}\n"),
            Ending::InputFailed(cause) => format!("error: cannot read the input: {cause}\n"),
            Ending::OutputFailed(cause) => format!("error: cannot write the output: {cause}\n"),
            Ending::OutOfMemory => "error: not enough memory for the program's arrays\n".into(),
        }
    }

    /// Writes the message, and gives the status.
    #[cfg(unix)]
    pub fn report(&self) -> u8 {
        // With stderr gone too, the status is all that is left to tell.
        _ = crate::descriptors::write_all(libc::STDERR_FILENO, self.message().as_bytes());
        self.status()
    }
}

impl From<Trap> for Ending {
    fn from(trap: Trap) -> Self {
        Ending::Trap(trap.reason().into())
    }
}

impl From<io::Error> for Ending {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ending::OutputClosed,
            _ => Ending::OutputFailed(cause(&error)),
        }
    }
}

/// In the words of C's `strerror`, which is how the compiled targets tell it.
pub(crate) fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(&text[..], |(words, _)| words).into()
}
