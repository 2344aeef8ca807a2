//! Runs a command in a process group of its own, and records what it wrote, how it ended and what it used.
//! The command's end is what counts: a child that it leaves behind is killed, not waited for.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::cleanup::{HEAD_START, Role, Supervised};

pub const MAX_OUTPUT_MIB: usize = 256;
/// How often we ask whether the command has ended, while its streams stay open and silent.
const POLL_MILLISECONDS: i32 = 20;

pub struct Captured {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub end: Result<ExitStatus, Cut>,
    pub cost: Cost,
}

/// Why we stopped a command.
#[derive(Clone, Copy)]
pub enum Cut {
    TimedOut,
    TooMuchOutput,
}

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub wall: Duration,
    /// User and system time, with that of the children that it waited for.
    pub cpu: Duration,
    pub peak_bytes: u64,
}

pub fn capture(command: &mut Command, role: Role, timeout: Option<Duration>) -> Result<Captured> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let start = Instant::now();
    let (mut child, supervised) =
        Supervised::spawn(command, role).with_context(|| format!("cannot start `{}`", name_of(command)))?;
    let mut streams = [Stream::new(child.stdout.take()), Stream::new(child.stderr.take())];
    let is_open = |streams: &[Stream]| streams.iter().any(|stream| stream.pipe.is_some());
    let is_full = |streams: &[Stream]| streams.iter().any(|stream| stream.bytes.len() > MAX_OUTPUT_MIB << 20);

    let (mut is_late, mut pause) = (false, Duration::from_micros(20));
    while supervised.is_running() && !is_late && !is_full(&streams) {
        if is_open(&streams) {
            read_some(&mut streams)?;
        } else {
            // A process closes its streams a moment before it ends, or, if it likes, long before.
            std::thread::sleep(pause);
            pause = (pause + pause / 4).min(Duration::from_millis(10));
        }
        is_late = timeout.is_some_and(|timeout| start.elapsed() > timeout);
    }
    let wall = start.elapsed();
    // The pipes may still hold output, and a filter that the command started may still be passing some on.
    let mut has_time = !is_late;
    while has_time && is_open(&streams) && !is_full(&streams) {
        has_time = start.elapsed() < wall + HEAD_START;
        read_some(&mut streams)?;
    }
    supervised.stop();
    let (status, cost) = reap(&child, wall)?;
    let end = match (is_late, is_full(&streams)) {
        (true, _) => Err(Cut::TimedOut),
        (_, true) => Err(Cut::TooMuchOutput),
        _ => Ok(status),
    };
    let [stdout, stderr] = streams.map(|stream| stream.bytes);
    Ok(Captured { stdout, stderr, end, cost })
}

pub(super) fn name_of(command: &Command) -> String {
    let path = Path::new(command.get_program());
    path.file_name().unwrap_or(path.as_os_str()).display().to_string()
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

/// Waits a moment for either stream, and takes as much as a pipe holds.
fn read_some(streams: &mut [Stream; 2]) -> io::Result<()> {
    let mut polled = streams.each_ref().map(|stream| libc::pollfd {
        fd: stream.pipe.as_ref().map_or(-1, File::as_raw_fd),
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: `polled` holds as many entries as we say. After a failure, none is marked as ready.
    unsafe { libc::poll(polled.as_mut_ptr(), 2, POLL_MILLISECONDS) };
    let mut chunk = [0; 1 << 16];
    for (stream, _) in streams.iter_mut().zip(polled).filter(|(_, polled)| polled.revents != 0) {
        match stream.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk))? {
            0 => stream.pipe = None,
            count => stream.bytes.extend(&chunk[..count]),
        }
    }
    Ok(())
}

/// As `Child::wait`, which does not tell what the child used.
fn reap(child: &Child, wall: Duration) -> io::Result<(ExitStatus, Cost)> {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and `wait4` only writes to the two places given.
    let (found, used) = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut used), used)
    };
    if found == -1 {
        return Err(io::Error::last_os_error());
    }
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let cost = Cost {
        wall,
        cpu: duration(used.ru_utime) + duration(used.ru_stime),
        peak_bytes: used.ru_maxrss as u64 * if cfg!(target_vendor = "apple") { 1 } else { 1024 },
    };
    Ok((ExitStatus::from_raw(status), cost))
}
