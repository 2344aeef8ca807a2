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
use super::family::Family;
use super::limits::{Cut, Limits};
use super::spool::Spool;

/// How often we ask whether the command has ended, while its streams stay open and silent.
const POLL_MILLISECONDS: i32 = 20;
/// How often its memory is measured.
const MEMORY_GAP: Duration = Duration::from_millis(20);

pub struct Captured {
    /// Only its start, if the command was stopped.
    pub stdout: Vec<u8>,
    /// Without its middle, if it is long.
    pub stderr: Vec<u8>,
    pub end: Result<ExitStatus, Cut>,
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub wall: Duration,
    /// User and system time, with that of the children that it waited for.
    pub cpu: Duration,
    pub peak_bytes: u64,
}

pub fn capture(command: &mut Command, role: Role, limits: Limits) -> Result<Captured> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let start = Instant::now();
    let (mut child, supervised) =
        Supervised::spawn(command, role).with_context(|| format!("cannot start `{}`", name_of(command)))?;
    let mut streams = [Stream::new(child.stdout.take()), Stream::new(child.stderr.take())];
    let mut family = Family::of(child.id());
    let watched = watch(&supervised, &mut streams, &mut family, start, limits);
    if role == Role::Trial && (family.has_grown() || !matches!(watched, Ok((_, None)))) {
        family.kill();
    }
    supervised.stop();
    let (status, used) = reap(&child)?;
    let cannot_hold = || format!("cannot hold the output of `{}` in a temporary file", name_of(command));
    let (wall, cut) = watched.with_context(cannot_hold)?;
    let cost = Cost { wall, cpu: duration(used.ru_utime) + duration(used.ru_stime), peak_bytes: peak(&used) };
    // A peak may fall between two measurements. But a child starts with our own peak to its name.
    let missed = limits.memory_bytes.filter(|&most| cost.peak_bytes > most && cost.peak_bytes > own_peak());
    let end = cut.or(missed.map(Cut::Memory)).map_or(Ok(status), Err);
    let [stdout, stderr] = streams.map(|stream| stream.spool);
    let stdout = if end.is_ok() { stdout.into_whole()? } else { stdout.into_head() };
    Ok(Captured { stdout, stderr: stderr.into_head_and_tail()?, end, cost })
}

/// Reads the streams until the command ends or passes a limit. Gives how long it ran, and that limit.
fn watch(
    supervised: &Supervised,
    streams: &mut [Stream; 2],
    family: &mut Family,
    start: Instant,
    limits: Limits,
) -> io::Result<(Duration, Option<Cut>)> {
    let is_open = |streams: &[Stream]| streams.iter().any(|stream| stream.pipe.is_some());
    let flood = |streams: &[Stream]| {
        let is_full = streams.iter().any(|stream| stream.spool.len() > limits.output_bytes);
        is_full.then_some(Cut::Output(limits.output_bytes))
    };
    let (mut cut, mut pause, mut measured) = (None, Duration::from_micros(20), start);
    while cut.is_none() && supervised.is_running() {
        if is_open(streams) {
            read_some(streams)?;
        } else {
            // A process closes its streams a moment before it ends, or, if it likes, long before.
            std::thread::sleep(pause);
            pause = (pause + pause / 4).min(Duration::from_millis(10));
        }
        cut = flood(streams).or((start.elapsed() > limits.time).then_some(Cut::Time(limits.time)));
        if measured.elapsed() >= MEMORY_GAP {
            cut = cut.or(limits.memory_bytes.filter(|&most| family.resident_bytes() > most).map(Cut::Memory));
            measured = Instant::now();
        }
    }
    let wall = start.elapsed();
    // The pipes may still hold output, and a filter that the command started may still be passing some on.
    let mut has_time = true;
    while cut.is_none() && has_time && is_open(streams) {
        has_time = start.elapsed() < wall + HEAD_START;
        read_some(streams)?;
        cut = flood(streams);
    }
    Ok((wall, cut))
}

pub(super) fn name_of(command: &Command) -> String {
    let path = Path::new(command.get_program());
    path.file_name().unwrap_or(path.as_os_str()).display().to_string()
}

struct Stream {
    /// Gone once it has ended.
    pipe: Option<File>,
    spool: Spool,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(|pipe| pipe.into().into()), spool: Spool::default() }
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
            count => stream.spool.push(&chunk[..count])?,
        }
    }
    Ok(())
}

/// As `Child::wait`, which does not tell what the child used.
fn reap(child: &Child) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and `wait4` only writes to the two places given.
    let (found, used) = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut used), used)
    };
    if found == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), used))
}

fn duration(time: libc::timeval) -> Duration {
    Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)
}

fn peak(used: &libc::rusage) -> u64 {
    used.ru_maxrss as u64 * if cfg!(target_vendor = "apple") { 1 } else { 1024 }
}

fn own_peak() -> u64 {
    // SAFETY: all zeros is a valid `rusage`, which the call only fills in.
    unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut used);
        peak(&used)
    }
}
