//! Every target's stdin and stdout, over streams that are awkward, and when a signal ends the program.

#![cfg(target_os = "linux")]

mod common;

use std::fs::File;
use std::io::{PipeReader, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{Folder, Run};
use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM, c_int};

/// Only there so that a hang fails instead of waiting for ever.
const PATIENCE: Duration = Duration::from_secs(60);

const CAT: &str =
    "again:\n%c = getc\n%end = lt %c, 0\nbranch %end, done, echo\necho:\nputc %c\njump again\ndone:\nreturn";

/// Prints numbers in a row, so that a gap or a repeat shows.
const COUNT: &str = "again:\n%x = fadd %x, 1.0\nputf %x\nputc 32\n%more = flt %x, 40000.0\nbranch %more, again, done\ndone:\ntrap \"end\"";

/// Reads a byte, which shows the `?`, and leaves more in the buffer for ever.
const SPIN: &str = "putc 63\n%c = getc\nputf 1.0\njump again\nagain:\njump again";

fn counted() -> String {
    (1..=40_000).map(|number| format!("{number}.000000 ")).collect()
}

/// A program on a target, under `kir run` or as the executable that `kir build` makes.
struct Way {
    target: &'static str,
    name: String,
    words: Vec<PathBuf>,
}

fn targets() -> Vec<&'static str> {
    let mut targets = vec!["interp", "reference", "c", "wasm", "lua"];
    targets.extend(common::further_targets());
    targets.extend(cfg!(feature = "llvm").then_some("llvm"));
    targets.extend(common::tools::MACHINES);
    targets
}

/// Runs `test` on all the ways at once, since it mostly waits.
fn each_way(body: &str, test: impl Fn(&Way) + Sync) {
    let folder = Folder::new();
    let source = folder.write(
        "prog.kir",
        format!("kir 2\nentry @main\narray @note: [u8; 3] = \"...\"\nfunc @main() {{\n{body}\n}}\n"),
    );
    let mut ways = Vec::new();
    for target in targets() {
        let run = [env!("CARGO_BIN_EXE_kir"), "run", source.to_str().unwrap(), "--target", target];
        ways.push(Way { target, name: format!("run on {target}"), words: run.map(PathBuf::from).into() });
        if !["interp", "reference"].contains(&target) {
            let built = folder.join(target);
            common::kir().arg("build").arg(&source).args(["--target", target, "-o"]).arg(&built).succeeds();
            let words = [common::tools::emulator(target), vec![built]].concat();
            ways.push(Way { target, name: format!("built for {target}"), words });
        }
    }
    std::thread::scope(|scope| {
        for way in &ways {
            std::thread::Builder::new().name(way.name.clone()).spawn_scoped(scope, || test(way)).unwrap();
        }
    });
}

/// Kills the program's process group if a test leaves early.
struct Running(Child);

impl Way {
    fn start(&self, stdin: impl Into<Stdio>, stdout: impl Into<Stdio>) -> Running {
        self.start_after("", stdin, stdout)
    }

    /// `setup` is for the shell that then becomes the program.
    fn start_after(&self, setup: &str, stdin: impl Into<Stdio>, stdout: impl Into<Stdio>) -> Running {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{setup}\nexec \"$@\""), "sh"]).args(&self.words).process_group(0);
        // SAFETY: `signal` is safe between `fork` and `exec`. The tests may themselves run under `nohup`.
        unsafe {
            command.pre_exec(|| {
                [SIGINT, SIGTERM, SIGHUP]
                    .into_iter()
                    .for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
                Ok(())
            })
        };
        Running(command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Java catches a signal, and exits with the status that a shell would show. `kir run` still dies of it.
    fn killed_by(&self, signal: c_int) -> End {
        if self.name == "built for java" { End::Status(128 + signal, "".into()) } else { End::Signal(signal) }
    }

    /// Lua can handle SIGINT alone.
    fn handled_signals(&self) -> &[c_int] {
        if self.target == "lua" { &[SIGINT] } else { &[SIGINT, SIGTERM, SIGHUP] }
    }
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[derive(Debug, PartialEq)]
enum End {
    Status(i32, String),
    Signal(c_int),
}

impl Running {
    fn send(&self, signal: c_int, to_group: bool) {
        let id = self.0.id() as libc::pid_t;
        // SAFETY: `kill` takes no memory, and this is our own child or its group.
        unsafe { libc::kill(if to_group { -id } else { id }, signal) };
    }

    /// The processor time that the program and its children have used.
    fn ticks(&self) -> u64 {
        let id = self.0.id();
        let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap();
        let of = |id: &str| {
            let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
            stat.rsplit_once(") ")?.1.split(' ').nth(11)?.parse::<u64>().ok()
        };
        children.split_whitespace().chain([id.to_string().as_str()]).filter_map(of).sum()
    }

    /// Whatever a program does before its endless loop takes far less of the processor than this.
    fn wait_until_spinning(&self) {
        let before = self.ticks();
        wait_until("it spins", || self.ticks() >= before + 4);
    }

    fn end(mut self) -> End {
        wait_until("it ends", || self.0.try_wait().unwrap().is_some());
        let (status, stderr) = (self.0.wait().unwrap(), all_of(self.0.stderr.take().unwrap()));
        status.signal().map_or_else(|| End::Status(status.code().unwrap(), stderr), End::Signal)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            self.send(SIGKILL, true);
            _ = self.0.wait();
        }
    }
}

fn pipe() -> (PipeReader, PipeWriter) {
    std::io::pipe().unwrap()
}

fn non_blocking<Stream: AsRawFd>(stream: Stream) -> Stream {
    // SAFETY: the descriptor is open, and this command takes a number.
    assert_eq!(unsafe { libc::fcntl(stream.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) }, 0);
    stream
}

fn unread_bytes(stream: &impl AsRawFd) -> c_int {
    let mut count: c_int = 0;
    // SAFETY: the descriptor is open, and this request writes one `int`.
    assert_eq!(unsafe { libc::ioctl(stream.as_raw_fd(), libc::FIONREAD, &mut count) }, 0);
    count
}

/// A program that is only slow makes the test weaker, but does not fail it.
fn wait_until_full(stream: &impl AsRawFd) {
    let mut before = 0;
    wait_until("the stream is full", || {
        std::thread::sleep(Duration::from_millis(150));
        let now = unread_bytes(stream);
        std::mem::replace(&mut before, now) == now && now > 0
    });
}

fn expect(stream: &mut (impl Read + AsRawFd), text: &str) {
    wait_until(&format!("`{text}` comes"), || unread_bytes(stream) as usize >= text.len());
    let mut found = vec![0; text.len()];
    stream.read_exact(&mut found).unwrap();
    assert_eq!(String::from_utf8_lossy(&found), text);
}

/// A terminal reports its end as an error.
fn all_of(mut stream: impl Read) -> String {
    let mut bytes = Vec::new();
    _ = stream.read_to_end(&mut bytes);
    String::from_utf8(bytes).unwrap()
}

/// Our end, and the program's.
fn terminal() -> (File, OwnedFd) {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: `openpty` writes two descriptors, which nothing else owns, and takes null for the rest.
    let ends = unsafe {
        assert_eq!(
            libc::openpty(&mut ours, &mut theirs, std::ptr::null_mut(), std::ptr::null(), std::ptr::null()),
            0
        );
        [ours, theirs].map(|end| OwnedFd::from_raw_fd(end))
    };
    // Unlike the originals, these are closed in the programs that we start later.
    let [ours, theirs] = ends.map(|end| end.try_clone().unwrap());
    (ours.into(), theirs)
}

#[track_caller]
fn assert_failed(end: End, status: i32, start: &str) {
    assert!(
        matches!(&end, End::Status(found, stderr) if *found == status && stderr.starts_with(start)),
        "{end:?}"
    );
}

#[test]
fn each_byte_is_answered_before_the_next_is_awaited() {
    each_way(CAT, |way| {
        for is_blocking in [true, false] {
            let ((stdin, mut input), (mut output, stdout)) = (pipe(), pipe());
            let running = way.start(if is_blocking { stdin } else { non_blocking(stdin) }, stdout);
            for text in ["ab\n", "c", "d\ne", &"f".repeat(10_000)] {
                input.write_all(text.as_bytes()).unwrap();
                expect(&mut output, text);
            }
            drop(input);
            assert_eq!((running.end(), all_of(output)), (End::Status(0, "".into()), "".into()));
        }
    });
}

#[test]
fn a_read_takes_what_a_pipe_has_and_a_whole_line_of_a_file() {
    let count_reads = "next:\n%count = host read(0, @note[0], 3)\n%digit = add %count, 48\nputc %digit
        branch %count, next, done\ndone:\nreturn";
    // The last full read straddles the end of what is read ahead.
    let file = Folder::new();
    let path = file.write("input", "x".repeat(3 * 2731) + "y\n");
    each_way(count_reads, |way| {
        let (output, stdout) = pipe();
        let running = way.start(File::open(&path).unwrap(), stdout);
        assert_eq!((all_of(output), running.end()), ("3".repeat(2731) + "20", End::Status(0, "".into())));
        if way.target != "lua" {
            let ((stdin, mut input), (mut output, stdout)) = (pipe(), pipe());
            let _running = way.start(stdin, stdout);
            input.write_all(b"ab").unwrap();
            expect(&mut output, "2");
        }
    });
}

#[test]
fn a_terminal_is_known_for_one() {
    each_way(
        "%1 = host terminal(0)\n%2 = host terminal(1)\n%3 = add %1, 48\nputc %3\n%4 = add %2, 48\nputc %4\nreturn",
        |way| {
            let (output, stdout) = terminal();
            let running = way.start(Stdio::null(), stdout);
            assert_eq!((all_of(output), running.end()), ("01".into(), End::Status(0, "".into())));
        },
    );
}

#[test]
fn an_input_that_cannot_be_read_is_an_error() {
    each_way(CAT, |way| {
        let end = way.start(File::open("/").unwrap(), Stdio::null()).end();
        // Python does not start with such a stdin, so its launcher takes that away.
        let cause = if way.target == "python" { "Bad file descriptor" } else { "Is a directory" };
        assert_failed(end, 1, &format!("error: cannot read the input: {cause}"));
        let end = way.start(File::create("/dev/null").unwrap(), Stdio::null()).end();
        assert_failed(end, 1, "error: cannot read the input: Bad file descriptor");
    });
}

#[test]
fn a_non_blocking_output_gets_every_byte_once() {
    each_way(COUNT, |way| {
        let (from_pipe, to_pipe) = pipe();
        let (from_terminal, to_terminal) = terminal();
        for (output, stdout) in
            [(File::from(OwnedFd::from(from_pipe)), to_pipe.into()), (from_terminal, to_terminal)]
        {
            let running = way.start(Stdio::null(), non_blocking::<OwnedFd>(stdout));
            wait_until_full(&output);
            assert!(all_of(output) == counted());
            assert_failed(running.end(), 70, "trap: end\n");
        }
    });
}

#[test]
fn what_goes_to_stderr_does_not_count_as_output() {
    each_way(&format!("host write(2, @note[0], 3)\njump again\n{COUNT}"), |way| {
        let (output, stdout) = pipe();
        let running = way.start(Stdio::null(), non_blocking::<OwnedFd>(stdout.into()));
        let output = File::from(OwnedFd::from(output));
        wait_until_full(&output);
        assert!(all_of(output) == counted());
        assert_failed(running.end(), 70, "...trap: end\n");
    });
}

#[test]
fn a_socket_that_is_reset_is_a_closed_output() {
    each_way(COUNT, |way| {
        let (output, stdout) = UnixStream::pair().unwrap();
        let running = way.start(Stdio::null(), OwnedFd::from(stdout));
        wait_until_full(&output);
        drop(output);
        assert_eq!(running.end(), End::Status(0, "".into()));
        let (output, stdout) = UnixStream::pair().unwrap();
        output.shutdown(Shutdown::Read).unwrap();
        assert_eq!(way.start(Stdio::null(), OwnedFd::from(stdout)).end(), End::Status(0, "".into()));
    });
}

#[test]
fn a_limit_on_the_size_of_files_is_reported() {
    each_way(COUNT, |way| {
        let folder = Folder::new();
        // Enough for the files that `kir run` writes for itself, but not for an executable of Go's.
        if way.name == "run on go" {
            return;
        }
        let running =
            way.start_after("ulimit -f 200", Stdio::null(), File::create(folder.join("out")).unwrap());
        assert_failed(running.end(), 1, "error: cannot write the output: File too large");
    });
}

#[test]
fn a_terminal_gets_each_line_at_once() {
    let lines = "again:\nputc 120\nputc 10\n%n = add %n, 1\n%more = lt %n, 300\nbranch %more, again, spin\nspin:\njump spin";
    each_way(lines, |way| {
        let (mut output, stdout) = terminal();
        let _running = way.start(Stdio::null(), stdout);
        expect(&mut output, &"x\r\n".repeat(300));
    });
}

#[test]
fn what_was_printed_arrives_before_a_signal_kills() {
    each_way(SPIN, |way| {
        let to_group = way.handled_signals().iter().map(|&signal| (signal, true));
        for (signal, to_group) in to_group.chain([(SIGINT, false)]) {
            let (mut output, stdout) = pipe();
            let running = way.start(Stdio::null(), stdout);
            expect(&mut output, "?");
            running.wait_until_spinning();
            running.send(signal, to_group);
            assert_eq!((running.end(), all_of(output)), (way.killed_by(signal), "1.000000".into()));
        }
    });
}

#[test]
fn a_signal_during_a_write_repeats_nothing_and_kills_even_if_nobody_reads() {
    each_way(COUNT, |way| {
        for is_read in [true, false] {
            let (mut output, stdout) = pipe();
            let running = way.start(Stdio::null(), stdout);
            wait_until_full(&output);
            running.send(SIGINT, true);
            // Less than would let the program finish.
            let first = all_of((&mut output).take(if is_read { 200_000 } else { 0 }));
            assert_eq!(running.end(), way.killed_by(SIGINT));
            assert!(counted().starts_with(&(first + &all_of(output))));
        }
    });
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    each_way(CAT, |way| {
        let ((stdin, mut input), (mut output, stdout)) = (pipe(), pipe());
        let running = way.start_after("trap '' INT TERM HUP", stdin, stdout);
        // Go's runtime forgets that SIGTERM was ignored.
        for signal in
            [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| (way.target, signal) != ("go", SIGTERM))
        {
            input.write_all(b"a").unwrap();
            expect(&mut output, "a");
            running.send(signal, true);
        }
        input.write_all(b"b").unwrap();
        expect(&mut output, "b");
        drop(input);
        assert_eq!(running.end(), End::Status(0, "".into()));
    });
}
