//! The list of what this process must undo if a signal ends it, and the thread that then does so.
//! The thread starts with the first entry, so a command that needs none pays nothing.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM, c_int, pid_t};

/// How long a child has to clean up after itself before it is killed.
const GRACE: Duration = Duration::from_secs(2);

pub(super) const ENDING_SIGNALS: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

pub(super) struct Leftovers {
    pub folders: Vec<PathBuf>,
    /// As `kill` takes them: negative for a process group.
    processes: Vec<pid_t>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { folders: Vec::new(), processes: Vec::new() });

static SURVIVES_INTERRUPTS: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Once a signal has come that ends us, this never returns, so that no thread starts more work or reports as a
/// failure what the clean-up did.
pub(super) fn leftovers() -> MutexGuard<'static, Leftovers> {
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        // Without the watcher the work can still be done, and only Ctrl-C leaves something behind.
        let heeded = ENDING_SIGNALS.into_iter().filter(|&signal| !is_ignored(signal));
        if let Ok(mut signals) = signal_hook::iterator::Signals::new(heeded) {
            let watcher = std::thread::Builder::new().stack_size(1 << 18);
            _ = watcher.spawn(move || signals.forever().for_each(on_signal));
        }
    });
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on Ctrl-C only stops the children, and [`was_interrupted`] tells of it.
pub fn survive_interrupts() {
    SURVIVES_INTERRUPTS.store(true, Ordering::SeqCst);
    drop(leftovers());
}

/// Whether Ctrl-C has been survived since this was last asked.
pub fn was_interrupted() -> bool {
    IS_INTERRUPTED.swap(false, Ordering::SeqCst)
}

/// Whether we live on after a child was ended by `signal`, since that came of Ctrl-C.
pub(super) fn survives(signal: c_int) -> bool {
    if signal == SIGINT && SURVIVES_INTERRUPTS.load(Ordering::SeqCst) {
        IS_INTERRUPTED.store(true, Ordering::SeqCst);
    }
    IS_INTERRUPTED.load(Ordering::SeqCst)
}

fn on_signal(signal: c_int) {
    if signal == SIGINT && survives(signal) { stop(&leftovers().processes) } else { die_of(signal) }
}

/// Under `nohup`, for one.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Stops every child, removes every scratch folder, and ends as `signal` would have ended us.
pub(super) fn die_of(signal: c_int) -> ! {
    let leftovers = leftovers();
    stop(&leftovers.processes);
    leftovers.folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
    _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}

fn stop(processes: &[pid_t]) {
    // SAFETY: `kill` takes no memory, and these are our own children.
    let send = |signal| processes.iter().for_each(|&process| _ = unsafe { libc::kill(process, signal) });
    send(SIGTERM);
    let deadline = Instant::now() + GRACE;
    while processes.iter().any(|process| is_running(process.abs())) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    send(SIGKILL);
}

/// Leaves an ended child to be reaped by whoever waits for it.
fn is_running(child: pid_t) -> bool {
    // SAFETY: all zeros is a valid `siginfo_t`, which `waitid` leaves so while the child runs.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        libc::waitid(libc::P_PID, child as libc::id_t, &mut info, flags) == 0 && info.si_pid() == 0
    }
}

/// Stands for a child process, and stops it if a signal ends us while this lives.
pub struct Supervised(pid_t);

impl Supervised {
    /// Starts a process group, so that the child's own children can be stopped with it.
    pub fn spawn_group(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::spawn(command.process_group(0), -1)
    }

    /// Starts a child in our own process group, where it may use the terminal.
    pub fn spawn_attached(command: &mut Command) -> io::Result<(Child, Self)> {
        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` is a bare system call, which is safe between `fork` and `exec`.
        unsafe {
            // An endless program must not outlive us, even if we are killed outright.
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, SIGKILL);
                Ok(())
            })
        };
        Self::spawn(command, 1)
    }

    fn spawn(command: &mut Command, sign: pid_t) -> io::Result<(Child, Self)> {
        let mut leftovers = leftovers();
        let child = command.spawn()?;
        let process = sign * child.id() as pid_t;
        leftovers.processes.push(process);
        Ok((child, Self(process)))
    }

    /// Asks the child to end, and kills it if it does not. It must not have been waited for.
    pub fn stop(&self) {
        stop(&[self.0]);
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        leftovers().processes.retain(|&process| process != self.0);
    }
}
