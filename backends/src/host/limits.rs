//! What a command may use, and why it was stopped.

use std::fmt;
use std::time::Duration;

/// The most that any command may write to one stream, unless the user says otherwise.
pub const MAX_OUTPUT_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// On each of stdout and stderr.
    pub output_bytes: u64,
    /// Resident at one time, in the command and all that it starts.
    pub memory_bytes: Option<u64>,
}

impl Limits {
    /// For a compiler or another tool, which is trusted to end.
    pub const OF_TOOL: Self =
        Self { time: Duration::MAX, output_bytes: MAX_OUTPUT_BYTES, memory_bytes: None };

    pub fn with_time(self, time: Duration) -> Self {
        Self { time, ..self }
    }
}

/// The limit that a command went past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    Time(Duration),
    Output(u64),
    Memory(u64),
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Cut::Time(time) => write!(f, "timed out after {} s", time.as_millis() as f64 / 1000.0),
            Cut::Output(bytes) => write!(f, "wrote over the output limit of {}", size(bytes)),
            Cut::Memory(bytes) => write!(f, "went over the memory limit of {}", size(bytes)),
        }
    }
}

fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let whole = units.into_iter().find(|&(bits, _)| bytes.trailing_zeros() >= bits);
    whole.map_or(format!("{bytes} bytes"), |(bits, unit)| format!("{} {unit}", bytes >> bits))
}
