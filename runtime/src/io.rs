//! Buffered byte I/O for programs that run inside our own process.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use crate::Ending;
#[cfg(unix)]
use crate::{descriptors, stdout::Stdout};

/// The largest double has a sign, 309 digits, a point and six decimals.
pub const LONGEST_NUMBER: usize = 317;

pub struct Io<'a> {
    input: BufReader<Box<dyn Read + Send + 'a>>,
    input_ended: bool,
    output: Output<'a>,
}

enum Output<'a> {
    #[cfg(unix)]
    Standard(Stdout),
    Writer(BufWriter<Box<dyn Write + Send + 'a>>),
}

#[cfg(unix)]
impl Io<'static> {
    /// The process's own stdin and stdout.
    pub fn standard() -> Self {
        Self::with(descriptors::Stdin, Output::Standard(Stdout::claim()))
    }
}

impl<'a> Io<'a> {
    pub fn new(input: impl Read + Send + 'a, output: impl Write + Send + 'a) -> Self {
        Self::with(input, Output::Writer(BufWriter::new(Box::new(output))))
    }

    fn with(input: impl Read + Send + 'a, output: Output<'a>) -> Self {
        Self { input: BufReader::new(Box::new(input)), input_ended: false, output }
    }

    /// `getc`. As in C, the end of the input is final.
    #[inline]
    pub fn get_byte(&mut self) -> Result<i64, Ending> {
        if self.input.buffer().is_empty() && !self.input_ended {
            self.refill()?;
        }
        let Some(&byte) = self.input.buffer().first() else { return Ok(-1) };
        self.input.consume(1);
        Ok(byte.into())
    }

    #[inline(never)]
    fn refill(&mut self) -> Result<(), Ending> {
        // Whoever types the input should first see the question.
        self.flush()?;
        let bytes = self.input.fill_buf().map_err(|error| Ending::InputFailed(error.to_string()))?;
        self.input_ended = bytes.is_empty();
        Ok(())
    }

    /// `putc`.
    #[inline]
    pub fn put_byte(&mut self, value: i64) -> Result<(), Ending> {
        Ok(match &mut self.output {
            #[cfg(unix)]
            Output::Standard(stdout) => stdout.put(value as u8),
            Output::Writer(writer) => writer.write_all(&[value as u8]),
        }?)
    }

    /// `putf`.
    pub fn put_float(&mut self, value: f64) -> Result<(), Ending> {
        let mut text = io::Cursor::new([0; LONGEST_NUMBER]);
        if value.is_nan() { text.write_all(b"nan") } else { write!(text, "{value:.6}") }?;
        text.get_ref()[..text.position() as usize].iter().try_for_each(|&byte| self.put_byte(byte.into()))
    }

    /// Comes before a call of a foreign function, so that what it prints follows what we printed.
    #[inline]
    pub fn hand_over(&mut self) -> Result<(), Ending> {
        match &mut self.output {
            #[cfg(unix)]
            Output::Standard(stdout) => Ok(stdout.hand_over()?),
            Output::Writer(_) => Ok(()),
        }
    }

    pub fn flush(&mut self) -> Result<(), Ending> {
        Ok(match &mut self.output {
            #[cfg(unix)]
            Output::Standard(stdout) => stdout.flush(),
            Output::Writer(writer) => writer.flush(),
        }?)
    }

    /// Flushes the output of a program that has come to `ending`, and gives how it really ended.
    pub fn finish(&mut self, ending: Ending) -> Ending {
        match ending {
            Ending::Exit(_) | Ending::Trap(_) => self.flush().err().unwrap_or(ending),
            Ending::InputFailed(_) | Ending::OutputClosed | Ending::OutputFailed(_) | Ending::OutOfMemory => {
                ending
            }
        }
    }
}
