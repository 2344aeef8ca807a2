//! Buffered byte I/O and host calls, for programs that run inside our own process.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use kir::Grants;
use kir::ir::HostCall;

use crate::ending::{Ending, cause};
use crate::host::{Arguments, Bare, Host, System};
#[cfg(unix)]
use crate::{descriptors, host::Unix, stdout::Stdout};

/// The largest double has a sign, 309 digits, a point and six decimals.
pub const MAX_NUMBER_BYTES: usize = 317;

pub struct Io<'a> {
    input: BufReader<Box<dyn Read + Send + 'a>>,
    input_ended: bool,
    output: Output<'a>,
    host: Host<'a>,
}

enum Output<'a> {
    #[cfg(unix)]
    Standard(Stdout),
    Writer(BufWriter<Box<dyn Write + Send + 'a>>),
}

#[cfg(unix)]
impl Io<'static> {
    /// The process's own streams and system.
    pub fn standard(grants: &Grants) -> Self {
        Self::with(descriptors::Stdin, Output::Standard(Stdout::claim())).on(Unix::new(grants), grants)
    }
}

impl<'a> Io<'a> {
    pub fn new(input: impl Read + Send + 'a, output: impl Write + Send + 'a) -> Self {
        Self::with(input, Output::Writer(BufWriter::new(Box::new(output))))
    }

    fn with(input: impl Read + Send + 'a, output: Output<'a>) -> Self {
        let host = Host { grants: Grants::default(), system: Box::new(Bare) };
        Self { input: BufReader::new(Box::new(input)), input_ended: false, output, host }
    }

    /// Gives the host calls a system other than [`Bare`], and what they may see of it.
    pub fn on(self, system: impl System + 'a, grants: &Grants) -> Self {
        Self { host: Host { grants: grants.clone(), system: Box::new(system) }, ..self }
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
        let bytes = self.input.fill_buf().map_err(|error| Ending::InputFailed(cause(&error)))?;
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
        let mut text = io::Cursor::new([0; MAX_NUMBER_BYTES]);
        if value.is_nan() { text.write_all(b"nan") } else { write!(text, "{value:.6}") }?;
        text.get_ref()[..text.position() as usize].iter().try_for_each(|&byte| self.put_byte(byte.into()))
    }

    /// `args` has a number for each parameter, which for a `ptr` is the index, as unsigned. `array` gives the
    /// whole array of the first (0) or the second (1) `ptr`. The ranges are checked here.
    pub fn host_call<M: ?Sized>(
        &mut self,
        call: HostCall,
        args: &[i64],
        memory: &mut M,
        array: impl Fn(&mut M, usize) -> &mut [u8],
    ) -> Result<i64, Ending> {
        let arguments = Arguments::new(call, args, memory, array)?;
        match (call, arguments.numbers[0]) {
            (HostCall::Read, 0) => self.read_line(arguments.bytes),
            (HostCall::Write, 1) => {
                arguments.bytes.iter().try_for_each(|&byte| self.put_byte(byte.into()))?;
                Ok(arguments.bytes.len() as i64)
            }
            (HostCall::Sync, 1) => self.flush().map(|()| 0),
            (HostCall::Write, 2) | (HostCall::Sleep, _) => {
                self.flush().map(|()| self.host.call(call, arguments))
            }
            _ => Ok(self.host.call(call, arguments)),
        }
    }

    fn read_line(&mut self, room: &mut [u8]) -> Result<i64, Ending> {
        let mut count = 0;
        for place in room {
            let Ok(byte) = u8::try_from(self.get_byte()?) else { break };
            (*place, count) = (byte, count + 1);
            // Whoever writes to a pipe may be waiting for the answer.
            if byte == b'\n' || (self.input.buffer().is_empty() && self.host.system.is_input_a_pipe()) {
                break;
            }
        }
        Ok(count)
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
