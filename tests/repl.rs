//! `kir repl`, on a pipe and on a pseudo-terminal.

mod common;

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use common::{Folder, Ran, Run, kir};

fn piped(input: &str) -> Ran {
    let mut ran = kir().arg("repl").write_stdin(input).ran();
    ran.stdout = ran.stdout.replace("Evaluated to ", "").replace(".000000\n", " ");
    ran
}

#[test]
fn a_pipe_reads_as_a_file_does_and_shows_no_prompts() {
    let input = "def step(x)\n  x + 1 # not the end;\n  ;\ndef twice(x) step(step(x)); twice(0); twice(\n1)\n\n-5\n\
                 def step(x) x + 10\ndef binary| 5 (a b) a * b\ntwice(0) | 2\n: 3 | 3;\r\ngetchard(); 7";
    assert_eq!(piped(input), Ran { status: 0, stdout: "2 3 -5 9 -1 7 ".into(), stderr: String::new() });
}

#[test]
fn an_item_with_an_error_changes_nothing() {
    let ran = piped(
        "def f(x) x;\nf(1); def f(a b) oops; f(2);\ndef binary/ (a b) oops;\n6 / 2;\n1 +\n\ndef g() oops; g();",
    );
    assert_eq!((ran.status, ran.stdout.as_str()), (1, "1 2 3 "));
    for words in
        ["<stdin>:2:18: unknown variable", "<stdin>:5:4: expected an expression", "unknown function `g`"]
    {
        assert!(ran.stderr.contains(words), "{}", ran.stderr);
    }
}

#[test]
fn a_stale_call_and_a_missing_extern_are_errors_when_they_are_reached() {
    let ran = piped("def g(a) a; def f() g(1);\ndef g(a b) b;\nf();\nextern nowhere(); nowhere();\ng(1, 2);");
    assert_eq!((ran.status, ran.stdout.as_str()), (1, "2 "));
    assert!(
        ran.stderr.contains("<stdin>:3:1: in `f`: `g` takes 2") && ran.stderr.contains("`nowhere`"),
        "{ran:?}"
    );
}

#[test]
fn a_trap_keeps_the_definitions() {
    let ran = piped("def f(x) if x then 1 + f(x) else 5;\nf(1);\nf(0);");
    assert_eq!((ran.status, ran.stdout.as_str()), (70, "5 "));
    assert!(ran.stderr.contains("trap: stack overflow"));
}

#[test]
fn an_item_ends_outside_of_blocks_and_strings() {
    let input = "def f(x) {\n  var s = \"; # }\";\n\n  len(s) + x\n}\nf(1); if 0 { 1 }\nelse { 2 }\nfor i = 1 to 2 { print(i) }\n\
                 def unary\"(v) 7; \"1; \"2;";
    assert_eq!(piped(input), Ran { status: 0, stdout: "6 2 120 7 7 ".into(), stderr: String::new() });
}

#[test]
fn kaleidoscopes_globals_and_arrays_last_and_survive_a_trap() {
    let input = "var n = 2, a[n], s = \"hi\";\ndef show() print(n, a, s, \" \");\na[0] = 5;\n\
                 { var big[1000]; n = 3; a[1] = 6; a[n] }\n:target lua\nshow();\n:target interp\n\
                 var a = [a[1]], oops = nope;\nvar a = [7, a[1], 9];\nshow();\nrandom() == random();\n\
                 var first = (seed(1) : random());\nfirst == random();";
    let ran = piped(input);
    assert_eq!((ran.status, ran.stdout.as_str()), (70, "5 3[5, 6]hi 0 3[7, 6, 9]hi 0 0 0 "));
    assert!(
        ran.stderr.starts_with("trap: index out of range\n  index 3, length 2\n  at <stdin>:4:36\n"),
        "{ran:?}"
    );
}

#[test]
fn a_loaded_file_and_its_imports_keep_their_names_and_are_read_afresh() {
    let folder = Folder::new();
    folder.write("lib.kal", "var table[2];\ndef at(i) table[i];");
    folder.write("main.kal", "import \"lib.kal\";\ntable[0] += 1;");
    let input = ":load main.kal\nimport \"lib.kal\";\nat(0);\n:load main.kal\nat(2);";
    let ran = kir().current_dir(folder.path()).arg("repl").write_stdin(input).fails(70, "at lib.kal:2:16");
    assert_eq!(ran.stdout, "Evaluated to 1.000000\n".repeat(3));
}

#[test]
fn commands() {
    let folder = Folder::new();
    let (good, bad) = (
        folder.write("two words.kal", "def half(x)\n\n  x / 2\nhalf(8)"),
        folder.write("bad.kal", "def half(x) 0;\nprintd(oops)"),
    );
    let ran = piped(&format!(":load {}\n:l {}\nhalf(6);\n:quit\n1;", good.display(), bad.display()));
    assert_eq!(ran.stdout, "4 3 ");
    assert!(ran.stderr.contains("bad.kal:2:8: unknown variable `oops`"), "{ran:?}");

    assert_eq!(piped(":target c\n:target\n1;\n:target interp\n:target\n2;").stdout, "c\n1 interp\n2 ");
    assert!(piped(":time 2 * 3").stdout.starts_with("6 took "));
    assert!(piped(":help").stdout.contains(":load FILE"));
    for (command, words) in [
        (":target x86", "unknown target"),
        (":lod f", "did you mean `:load`?"),
        (":show", "usage"),
        (":show sni", "no definition"),
        (":load none.kal", "cannot read"),
    ] {
        kir().arg("repl").write_stdin(command).fails(1, words);
    }
}

/// Writes `NAME.kir` for each program. They share a counter, and an array that grows past one buffer.
fn write_programs_with_data(folder: &Folder) {
    let data = "kir 2\nentry @main\nglobal @count: i32 = 1\narray @log: [f64; 1..100000] = [0.5]
        array @session.buffer: [i8; 2]\nglobal @callback: func";
    let step = "%n = load @count\n%n = add %n, 1\nstore @count, %n\nstore @callback, @main
        %old = grow @log, 5000\n%last = add %old, 4999\n%x = itof %n\nstore @log[%last], %x
        store @session.buffer[1], -3";
    let show = "%last = len @log\n%last = sub %last, 1\n%x = load @log[%last]\nputf %x\nputc 32
        %x = itof %last\nputf %x\nputc 32\n%byte = load @session.buffer[1]\n%x = itof %byte\nputf %x\nputc 10";
    for (name, body) in [
        ("step", format!("{step}\nreturn")),
        ("show", format!("{show}\nreturn")),
        ("trap", format!("{step}\ntrap \"no\"")),
        ("exit", format!("{step}\nexit 0")),
        ("spin", format!("{step}\nputc 126\nputc 10\njump spin\nspin:\njump spin")),
    ] {
        folder.write(&format!("{name}.kir"), format!("{data}\nfunc @main() {{\n{body}\n}}"));
    }
    folder.write(
        "other.kir",
        "kir 2\nentry @main\nglobal @count: i32 = 65\nfunc @main() {\n%n = load @count\nputc %n\nreturn\n}",
    );
}

#[test]
fn globals_and_arrays_last_between_lines_and_targets_unless_a_line_fails() {
    let folder = Folder::new();
    write_programs_with_data(&folder);
    let targets = ["interp", "c", "wasm", "lua", kir_backends::registry::DEFAULT_FOR_RUN];
    let targets: Vec<_> = targets.into_iter().chain(cfg!(feature = "llvm").then_some("llvm")).collect();
    let steps: String = targets.iter().map(|target| format!(":target {target}\n:l step.kir\n")).collect();
    let input =
        format!(":l show.kir\n{steps}:target interp\n:l trap.kir\n:l exit.kir\n:l other.kir\n:l show.kir\n");
    let ran = kir().current_dir(folder.path()).args(["repl", "--target", "interp"]).write_stdin(input).ran();
    let expected = format!("0.5 0 0\nA{} {} -3\n", 1 + targets.len(), 5000 * targets.len());
    assert_eq!(
        (ran.status, ran.stdout.replace(".000000", "").replace(".500000", ".5")),
        (70, expected),
        "{ran:?}"
    );
}

#[test]
fn a_function_is_shown_in_each_form() {
    let show = |what: &str| {
        piped(&format!("def other() 0; def binary| (a b) a * b; def area(r) r | (1 + 2);\n:show {what}"))
            .stdout
    };
    assert!(show("area").starts_with("func @area(%r: f64)") && show("area").contains("call @binary_bar"));
    assert!(show("area opt").starts_with("func @area("));
    assert!(show("binary| kir").contains("fmul %a, %b"));
    for (target, words) in [("c", "double"), ("lua", "function"), ("wasm", "(func")] {
        let code = show(&format!("area {target}"));
        assert!(code.contains(words) && code.contains("area"), "{code}");
    }
}

#[test]
fn ten_thousand_definitions() {
    let chain: String = (0..10_000).map(|i| format!("def f{}() f{i}() + 1;\n", i + 1)).collect();
    assert_eq!(piped(&format!("def f0() 0;\n{chain}f3(); def f0() 5; f10000();")).stdout, "3 10005 ");
}

#[test]
fn a_closed_stdout_ends_the_session() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let mut repl = Command::new(env!("CARGO_BIN_EXE_kir"))
        .arg("repl")
        .stdin(Stdio::piped())
        .stdout(writer)
        .spawn()
        .unwrap();
    let mut input = repl.stdin.take().unwrap();
    // Another test's child may hold the pipe open for a moment, so one expression is not enough.
    while input.write_all(b"1;\n").is_ok() {}
    assert!(repl.wait().unwrap().success());
}

/// A REPL whose controlling terminal we type on.
struct Terminal {
    repl: Child,
    keyboard: File,
    screen: Receiver<Vec<u8>>,
    unread: String,
}

impl Terminal {
    fn open(home: &Folder, target: &str) -> Self {
        Self::open_with(home, &["--target", target])
    }

    fn open_with(home: &Folder, options: &[&str]) -> Self {
        let (mut master, mut slave, mut size) =
            (0, 0, libc::winsize { ws_row: 24, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 });
        // SAFETY: `openpty` gives two new descriptors, which the files then own.
        let (master, slave) = unsafe {
            assert_eq!(
                libc::openpty(
                    &mut master,
                    &mut slave,
                    std::ptr::null_mut(),
                    std::ptr::null_mut(),
                    &raw mut size
                ),
                0
            );
            (File::from_raw_fd(master), File::from_raw_fd(slave))
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_kir"));
        command
            .arg("repl")
            .args(options)
            .current_dir(home.path())
            .env("HOME", home.path())
            .env("TERM", "xterm")
            .env("NO_COLOR", "1");
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        // SAFETY: these are bare system calls, which are safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                // A shell that runs the tests in the background has set it to be ignored.
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::setsid();
                if libc::ioctl(0, libc::TIOCSCTTY as _, 0) == 0 {
                    Ok(())
                } else {
                    Err(io::Error::last_os_error())
                }
            })
        };
        let (sender, screen) = mpsc::channel();
        let (mut display, mut bytes) = (master.try_clone().unwrap(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(count @ 1..) = display.read(&mut bytes) {
                _ = sender.send(bytes[..count].to_vec());
            }
        });
        let mut terminal =
            Self { repl: command.spawn().unwrap(), keyboard: master, screen, unread: String::new() };
        terminal.sees("ready> ");
        terminal
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        while !self.unread.contains(text) {
            let Ok(bytes) = self.screen.recv_timeout(Duration::from_secs(120)) else {
                panic!("wanted {text:?} in {:?}", self.unread)
            };
            self.unread += &String::from_utf8_lossy(&bytes);
        }
        self.unread = self.unread.split_once(text).unwrap().1.into();
        self
    }

    #[track_caller]
    fn answers(&mut self, text: &str) -> &mut Self {
        self.sees(text).sees("ready> ")
    }

    fn leaves(&mut self) {
        assert!(self.types(CTRL_D).repl.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.repl.kill();
        _ = self.repl.wait();
    }
}

const CTRL_A: &str = "\x01";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";

#[test]
fn editing_completion_and_history() {
    let home = Folder::new();
    home.write("shapes.kal", "def perimeter(side) 4 * side");
    let mut terminal = Terminal::open(&home, "interp");
    terminal
        .types("def triple(x)\r")
        .sees("  ...> ")
        .types("3 * x\r")
        .sees("  ...> ")
        .types("\r")
        .sees("ready> ");
    terminal.types("tri\t(5);\r").answers("Evaluated to 15.000000");
    terminal.types(&format!("{UP}{CTRL_A}1 + \r")).answers("Evaluated to 16.000000");
    terminal.types(":lo\t sha\t\r").answers("\n").types("peri\t(2);\r").answers("Evaluated to 8.000000");
    terminal
        .types("1 +\r")
        .sees("  ...> ")
        .types(CTRL_C)
        .sees("ready> ")
        .types("2;\r")
        .answers("Evaluated to 2.000000");
    terminal.types("def typed(x)\rx + 1;\rtyped(40);\r").answers("Evaluated to 41.000000");
    terminal
        .types("printd(1) + getchard();\r")
        .sees("1.000000")
        .types("A\n")
        .answers("Evaluated to 65.000000");
    terminal.types("6 * 7;\r").answers("Evaluated to 42.000000").leaves();

    Terminal::open(&home, "interp").types(&format!("{UP}\r")).answers("Evaluated to 42.000000").leaves();
}

#[test]
fn errors_traps_and_interrupts_return_to_the_prompt() {
    let jits = ["interp", kir_backends::registry::DEFAULT_FOR_RUN];
    for target in jits.into_iter().chain(cfg!(feature = "llvm").then_some("llvm")) {
        let home = Folder::new();
        let mut terminal = Terminal::open(&home, target);
        terminal
            .types("def spin(x) spin(x); def dive(x) 1 + dive(x); def kept() 99; oops;\r")
            .answers("unknown variable");
        terminal.types("dive(0);\r").answers("trap: stack overflow");
        for _ in 0..2 {
            terminal
                .types("printd(5) : spin(0); spin(1);\r")
                .sees("5.000000")
                .types(CTRL_C)
                .answers("interrupted");
        }
        terminal.types("kept();\r").answers("Evaluated to 99.000000").leaves();
    }
}

#[test]
fn bytes_with_no_newline_after_them_are_shown() {
    let home = Folder::new();
    let mut terminal = Terminal::open_with(&home, &["-q"]);
    terminal.types("putchard(126);\r").answers(&format!("~{:200}\r", ""));
    // The program prints at once, and cannot be seen to have done so.
    terminal.types("def spin(x) spin(x); printd(5) : putchard(126) : spin(0);\r").sees("5.000000");
    std::thread::sleep(Duration::from_millis(200));
    terminal.types(CTRL_C).sees("~").answers("interrupted").leaves();
}

#[test]
fn an_interrupt_leaves_the_data_as_it_was() {
    let home = Folder::new();
    write_programs_with_data(&home);
    let mut terminal = Terminal::open(&home, "interp");
    terminal.types(":load step.kir\r").answers("\n");
    terminal.types(":load spin.kir\r").sees("~\r\n").types(CTRL_C).answers("interrupted");
    terminal.types(":load show.kir\r").answers("2.000000 5000.000000 -3.000000").leaves();
}

#[test]
fn a_program_cannot_see_the_sessions_folder_and_a_replaced_item_stays_replaced() {
    let folder = Folder::new();
    let load = |name: &str, initial: u8, body: &str| {
        let program = format!(
            "kir 2\nentry @main\nglobal @g: i64 = {initial}\narray @name: [u8; 1] = \"1\"
             func @main() {{\n%n = load @g\n{body}\n%1 = itof %n\nputf %1\nputc 10\nreturn\n}}"
        );
        format!(":load {}\n", folder.write(name, program).display())
    };
    let (count, other) = (load("count.kir", 0, "%n = add %n, 1\nstore @g, %n"), load("other.kir", 7, ""));
    let open = load("open.kir", 0, "%n = host open(0, @name[0], 1, 6)");
    assert_eq!(
        piped(&[&count, &open, &count, &other, &count].map(String::as_str).concat()).stdout,
        "1 -8 2 7 1 "
    );
}

#[test]
fn a_list_a_broken_string_and_a_command_end_items_where_they_should() {
    let ran = piped("var kir = [\n  1,\n\n  2];\nprint(\"open);\nif 1 { kir[1] }\n:target interp\nkir[5];");
    assert_eq!((ran.status, ran.stdout.as_str(), ran.stderr.matches("error: ").count()), (1, "2 ", 1));
    assert!(ran.stderr.contains("  index 5, length 2\n  in main at <stdin>:8:4"), "{ran:?}");
}
