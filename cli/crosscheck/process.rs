//! Runs one command under a time limit, and records what it wrote, how it ended and what it used.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kir_backends::host::{Scratch, Supervised};

use super::{End, Outcome};

pub const MAX_OUTPUT_MIB: usize = 256;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub wall: Duration,
    /// User and system time, with that of the children that it waited for.
    pub cpu: Duration,
    pub peak_bytes: u64,
}

/// Reads the value of `--timeout`.
pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    let seconds = seconds.ok_or("expected a number of seconds above 0")?;
    Ok(Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT.as_secs_f64())))
}

/// Runs `command` with the file `input`, or nothing, as its stdin.
pub fn observe(command: &mut Command, input: Option<&Path>, timeout: Duration) -> Result<(Outcome, Usage)> {
    let stdin = match input {
        Some(path) => File::open(path).with_context(|| format!("cannot read {}", path.display()))?.into(),
        None => Stdio::null(),
    };
    // Whatever a killed command leaves behind goes with this folder.
    let scratch = Scratch::new()?;
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env("TMPDIR", scratch.path()).env("NO_COLOR", "1");
    let start = Instant::now();
    let (mut child, supervised) = Supervised::spawn_group(command)
        .with_context(|| format!("cannot start `{}`", command.get_program().display()))?;

    let mut streams = [Stream::new(child.stdout.take()), Stream::new(child.stderr.take())];
    let mut cut_short = drain(&mut streams, start + timeout)?;
    let mut pause = Duration::from_micros(20);
    // A process closes its streams a moment before it ends, or, if it likes, long before.
    let (status, usage) = loop {
        if cut_short.is_some() {
            supervised.stop();
        }
        if let Some(ended) = reap(&child, start)? {
            break ended;
        }
        cut_short = cut_short.or((start.elapsed() > timeout).then_some(End::TimedOut));
        std::thread::sleep(pause);
        pause = (pause + pause / 4).min(Duration::from_millis(10));
    };
    let [stdout, stderr] = streams.map(|stream| stream.bytes);
    let end = cut_short.unwrap_or_else(|| End::of(status, &String::from_utf8_lossy(&stderr)));
    Ok((Outcome { stdout, end }, usage))
}

struct Stream {
    /// Gone once it has ended.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(|pipe| pipe.into().into()), bytes: Vec::new() }
    }
}

/// Reads both streams to their ends, or says why it gave up.
fn drain(streams: &mut [Stream; 2], deadline: Instant) -> io::Result<Option<End>> {
    let mut chunk = vec![0; 1 << 16];
    while streams.iter().any(|stream| stream.pipe.is_some()) {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            return Ok(Some(End::TimedOut));
        };
        let mut polled = streams.each_ref().map(|stream| libc::pollfd {
            fd: stream.pipe.as_ref().map_or(-1, File::as_raw_fd),
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: `polled` holds as many entries as we say. After a failure, none is marked as ready.
        unsafe { libc::poll(polled.as_mut_ptr(), 2, left.as_millis().clamp(1, 60_000) as i32) };
        for (stream, _) in streams.iter_mut().zip(polled).filter(|(_, polled)| polled.revents != 0) {
            match stream.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk))? {
                0 => stream.pipe = None,
                count => stream.bytes.extend(&chunk[..count]),
            }
            if stream.bytes.len() > MAX_OUTPUT_MIB << 20 {
                return Ok(Some(End::TooMuchOutput));
            }
        }
    }
    Ok(None)
}

/// As `Child::try_wait`, which does not tell what the child used.
fn reap(child: &Child, start: Instant) -> io::Result<Option<(ExitStatus, Usage)>> {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and `wait4` only writes to the two places given.
    let (found, used) = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &mut status, libc::WNOHANG, &mut used), used)
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let usage = Usage {
        wall: start.elapsed(),
        cpu: duration(used.ru_utime) + duration(used.ru_stime),
        peak_bytes: used.ru_maxrss as u64 * if cfg!(target_vendor = "apple") { 1 } else { 1024 },
    };
    match found {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        _ => Ok(Some((ExitStatus::from_raw(status), usage))),
    }
}
