//! How output is buffered, in the interpreters and in our own machine code alike.

pub const BUFFER_BYTES: usize = 8192;

/// Half of the buffer that C's `stdout` has on a pipe, which leaves the rest to foreign functions.
pub const MAX_HANDED_OVER: usize = 2048;

/// How long a signalled program waits for its output to be read.
pub const GRACE_SECONDS: u32 = 1;
