//! The process's stdout, behind a buffer that is written out even if a signal ends the process.
//!
//! C's `stdout` cannot be that buffer, since it drops its contents when a write would block. It gets
//! only what must precede a foreign function's output, and never enough to make it write by itself.

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::{SIG_DFL, SIGALRM, SIGHUP, SIGINT, SIGTERM, STDOUT_FILENO, c_int, sighandler_t};

use crate::{BUFFER_BYTES, GRACE_SECONDS, MAX_HANDED_OVER, descriptors};

const ENDING_SIGNALS: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

static BUFFER: [AtomicU8; BUFFER_BYTES] = [const { AtomicU8::new(0) }; BUFFER_BYTES];
static LENGTH: AtomicUsize = AtomicUsize::new(0);
/// Set while bytes are on their way out of the buffer, when a handler could not tell which are left.
static IS_WRITING: AtomicBool = AtomicBool::new(false);
/// The signal to die of, or 0.
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// There is one at a time. While it lives, it handles those ending signals that had their default action.
pub struct Stdout {
    is_terminal: bool,
    _turn: MutexGuard<'static, ()>,
}

impl Stdout {
    pub fn claim() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        ENDING_SIGNALS.into_iter().for_each(|signal| replace_action(signal, SIG_DFL, address(on_signal)));
        Self { is_terminal: io::stdout().is_terminal(), _turn }
    }

    #[inline]
    pub fn put(&mut self, byte: u8) -> io::Result<()> {
        let length = LENGTH.load(Relaxed);
        BUFFER[length].store(byte, Relaxed);
        LENGTH.store(length + 1, Release);
        let is_due = length + 1 == BUFFER_BYTES || (self.is_terminal && byte == b'\n');
        if is_due { self.flush() } else { Ok(()) }
    }

    /// Makes sure that what C prints next follows what we have printed.
    #[inline]
    pub fn hand_over(&mut self) -> io::Result<()> {
        match LENGTH.load(Relaxed) {
            0 => Ok(()),
            length if self.is_terminal || length + held_by_c() > MAX_HANDED_OVER => self.flush(),
            _ => undisturbed(|| {
                let bytes = buffered();
                // SAFETY: `stdout` is open for the life of the process, and `bytes` is readable for its length.
                let written = unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) };
                if written == bytes.len() { Ok(()) } else { Err(io::Error::last_os_error()) }
            }),
        }
    }

    #[inline(never)]
    pub fn flush(&mut self) -> io::Result<()> {
        undisturbed(drain)
    }
}

impl Drop for Stdout {
    fn drop(&mut self) {
        ENDING_SIGNALS.into_iter().for_each(|signal| replace_action(signal, address(on_signal), SIG_DFL));
    }
}

unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
    static stdout: *mut libc::FILE;
}

#[cfg(target_os = "linux")]
fn held_by_c() -> usize {
    unsafe extern "C" {
        fn __fpending(stream: *mut libc::FILE) -> usize;
    }
    // SAFETY: `stdout` is open for the life of the process.
    unsafe { __fpending(stdout) }
}

/// Other systems do not tell, so there it counts as full.
#[cfg(not(target_os = "linux"))]
fn held_by_c() -> usize {
    MAX_HANDED_OVER
}

fn buffered() -> &'static [u8] {
    // SAFETY: an `AtomicU8` is laid out as a `u8`. Bytes are only added after these until the length is
    // 0 again, and whoever sets `IS_WRITING` is done with them by then, or ends the process.
    unsafe { std::slice::from_raw_parts(BUFFER.as_ptr().cast(), LENGTH.load(Acquire)) }
}

/// Writes what C holds, which is the older, and then the buffer.
fn drain() -> io::Result<()> {
    if held_by_c() > 0 {
        descriptors::wait_for(STDOUT_FILENO);
        // SAFETY: `stdout` is open for the life of the process.
        if unsafe { libc::fflush(stdout) } != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    descriptors::write_all(STDOUT_FILENO, buffered())
}

/// Empties the buffer by `write`. A signal that comes meanwhile takes effect afterwards.
fn undisturbed(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // Only a handler on another thread can have set it, and that is about to end the process.
    while IS_WRITING.swap(true, SeqCst) {
        std::thread::yield_now();
    }
    let result = write();
    LENGTH.store(0, Relaxed);
    IS_WRITING.store(false, SeqCst);
    if SIGNAL.load(SeqCst) != 0 {
        drain_and_die();
    }
    result
}

extern "C" fn on_signal(signal: c_int) {
    // A terminal and a parent may each send one, and the second must not cut the output short.
    if SIGNAL.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        set_action(SIGALRM, address(die));
        // SAFETY: `alarm` takes no memory.
        unsafe { libc::alarm(GRACE_SECONDS) };
        drain_and_die();
    }
}

/// Returns if a write is under way, whose end comes here again.
fn drain_and_die() {
    if !IS_WRITING.swap(true, SeqCst) {
        _ = drain();
        die(0);
    }
}

extern "C" fn die(_alarm: c_int) {
    let signal = SIGNAL.load(SeqCst);
    set_action(signal, SIG_DFL);
    // SAFETY: neither call takes memory. The first process of a container outlives its own signal.
    unsafe {
        libc::raise(signal);
        libc::_exit(128 + signal);
    }
}

fn address(handler: extern "C" fn(c_int)) -> sighandler_t {
    handler as sighandler_t
}

fn set_action(signal: c_int, handler: sighandler_t) {
    // SAFETY: all zeros is a valid `sigaction`, and our handlers neither allocate nor wait without end.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART | libc::SA_NODEFER);
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

fn replace_action(signal: c_int, expected: sighandler_t, handler: sighandler_t) {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    let present = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    };
    if present == expected {
        set_action(signal, handler);
    }
}
