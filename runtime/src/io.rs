//! Buffered byte I/O for programs that run inside our own process.

use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};

use crate::Ending;

const BUFFER_BYTES: usize = 8192;

pub struct Io<'a> {
    input: BufReader<Box<dyn Read + Send + 'a>>,
    input_ended: bool,
    pending: Vec<u8>,
    output: Box<dyn Write + Send + 'a>,
    flush_lines: bool,
}

impl Io<'static> {
    /// The process's own stdin and stdout.
    pub fn standard() -> Self {
        Self { flush_lines: io::stdout().is_terminal(), ..Io::new(io::stdin(), CStdout) }
    }
}

impl<'a> Io<'a> {
    pub fn new(input: impl Read + Send + 'a, output: impl Write + Send + 'a) -> Self {
        Self {
            input: BufReader::new(Box::new(input)),
            input_ended: false,
            pending: Vec::with_capacity(BUFFER_BYTES),
            output: Box::new(output),
            flush_lines: false,
        }
    }

    /// `getc`. As in C, the end of the input is final, and an input that cannot be read has ended.
    #[inline]
    pub fn get_byte(&mut self) -> Result<i64, Ending> {
        if self.input.buffer().is_empty() && !self.input_ended {
            // Whoever types the input should first see the question.
            self.flush()?;
            self.input_ended = !self.input.fill_buf().is_ok_and(|bytes| !bytes.is_empty());
        }
        let Some(&byte) = self.input.buffer().first() else { return Ok(-1) };
        self.input.consume(1);
        Ok(byte.into())
    }

    /// `putc`.
    #[inline]
    pub fn put_byte(&mut self, value: i64) -> Result<(), Ending> {
        self.pending.push(value as u8);
        let is_due = self.pending.len() >= BUFFER_BYTES || (self.flush_lines && value as u8 == b'\n');
        if is_due { self.flush() } else { Ok(()) }
    }

    /// `putf`.
    pub fn put_float(&mut self, value: f64) -> Result<(), Ending> {
        if value.is_nan() { self.pending.write_all(b"nan") } else { write!(self.pending, "{value:.6}") }?;
        if self.pending.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Comes before a call of a foreign function, so that what it prints follows what we printed.
    #[inline]
    pub fn hand_over(&mut self) -> Result<(), Ending> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let written = self.output.write_all(&self.pending);
        self.pending.clear();
        Ok(written?)
    }

    #[inline(never)]
    pub fn flush(&mut self) -> Result<(), Ending> {
        self.hand_over()?;
        Ok(self.output.flush()?)
    }

    /// Flushes the output of a program that has come to `ending`, and gives how it really ended.
    pub fn finish(&mut self, ending: Ending) -> Ending {
        match ending {
            Ending::Exit(_) | Ending::Trap(_) => self.flush().err().unwrap_or(ending),
            Ending::OutputClosed | Ending::OutputFailed(_) | Ending::OutOfMemory => ending,
        }
    }
}

/// C's `stdout`, which foreign functions write to as well.
struct CStdout;

unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
    static stdout: *mut libc::FILE;
}

impl Write for CStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: `stdout` is open for the life of the process, and `bytes` is readable for its length.
        let written = unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) };
        if written == bytes.len() { Ok(written) } else { Err(io::Error::last_os_error()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        // SAFETY: `stdout` is open for the life of the process.
        if unsafe { libc::fflush(stdout) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}
