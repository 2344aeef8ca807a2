//! The host calls, on every target, in folders that each test makes.

mod common;

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use common::{Folder, Run, kir};

fn targets() -> Vec<&'static str> {
    [&["reference", "interp", "x64", "arm64", "c", "llvm", "wasm", "lua"], common::further_targets()].concat()
}

/// Each line of a script is a host call and what it gives, as in `read(3, [5]) = 2 hi`. A string is a range
/// that holds it. `[N]` is room for N bytes, and those that the call fills are shown after the result.
fn program(script: &str) -> String {
    let (mut arrays, mut body) = (String::new(), String::new());
    for (line, call) in calls(script).enumerate() {
        let (name, args) = call.strip_suffix(')').unwrap().split_once('(').unwrap();
        let mut room = 0;
        let args = args.split(", ").enumerate().map(|(position, arg)| {
            if let Some(count) = arg.strip_prefix('[') {
                room = count.trim_end_matches(']').parse().unwrap();
                format!("@room[1], {room}")
            } else if arg.starts_with('"') {
                let length = arg.len() - 2 - 3 * arg.matches("\\x").count();
                _ = writeln!(arrays, "array @text{line}.{position}: [u8; {}] = {arg}", length + 1);
                format!("@text{line}.{position}[0], {length}")
            } else {
                arg.into()
            }
        });
        let args = args.collect::<Vec<_>>().join(", ");
        _ = writeln!(body, "%result = host {name}({args})\ncall @show(%result, {room})");
    }
    format!(
        "kir 2\nentry @main\narray @room: [u8; 100]\n{arrays}func @main() {{\n{body}return\n}}
        func @show(%result: i64, %room: i64) {{
          %number = itof %result
          putf %number
          putc 32
          %fits = lt %result, %room
          %count = select %fits, %result, %room
          %has_failed = lt %result, 0
          %count = select %has_failed, 0, %count
          host write(1, @room[1], %count)
          putc 10
          return
        }}\n"
    )
}

fn lines(script: &str) -> impl Iterator<Item = &str> {
    script.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn calls(script: &str) -> impl Iterator<Item = &str> {
    lines(script).map(|line| line.split_once(" = ").unwrap().0)
}

fn assert_follows(script: &str, stdout: &str, target: &str) {
    let results = stdout.replace(".000000", "").replace('\0', "|");
    assert_eq!(results.lines().count(), lines(script).count(), "{target}: {results}");
    for ((call, result), expected) in calls(script).zip(results.lines()).zip(lines(script)) {
        assert_eq!(format!("{call} = {}", result.trim_end()), expected, "on {target}");
    }
}

/// Runs the script on each target, in a new folder that has `box/` and what `prepare` adds.
fn on_all(options: &[&str], prepare: impl Fn(&Folder), script: &str, examine: impl Fn(&Folder)) {
    for target in targets() {
        let folder = Folder::new();
        fs::create_dir(folder.join("box")).unwrap();
        prepare(&folder);
        let source = folder.write("script.kir", program(script));
        let mut command = kir();
        command.current_dir(folder.path()).arg("run").arg(source).args(["--target", target]).args(options);
        assert_follows(script, &command.env("SECRET", "1").succeeds(), target);
        examine(&folder);
    }
}

#[test]
fn a_program_sees_what_it_is_given_and_no_more() {
    let options = ["--env", "A=é=1", "--env", "EMPTY=", "--dir", "box", "--", "--one", "", "it's \"two\""];
    let script = r#"
        arg(0, [9]) = 5 --one
        arg(1, [9]) = 0
        arg(2, [4]) = 10 it's
        arg(3, [9]) = -44
        arg(-1, [9]) = -44
        arg(0x7fffffffffffffff, [9]) = -44
        env(0, [9]) = 6 A=é=1
        env(1, [9]) = 6 EMPTY=
        env(2, [9]) = -44
        dir(0, [9]) = 3 box
        dir(1, [9]) = -44
        stat(1, ".", 0) = -8
        stat(-1, ".", 0) = -8
        stat(0, ".", 0) = 3
        read(3, [1]) = -8
        write(3, "x") = -8
        close(3) = -8
        close(4) = -8
        read(1, [1]) = -8
        read(2, [1]) = -8
        write(0, "x") = -8
        seek(1, 0, 0) = -8
        resize(1, 0) = -8
        sync(2) = -8
        close(1) = -8
        sync(1) = 0
        clock(2) = -28
        sleep(-1) = 0"#;
    on_all(&options, |_| {}, script, |_| {});
}

#[test]
fn files_are_read_written_and_resized() {
    let script = r#"
        open(0, "new", 1) = -44
        open(0, "new", 7) = 3
        open(0, "new", 14) = -20
        write(3, "hello world") = 11
        open(0, "new", 1) = 4
        read(4, [5]) = 5 hello
        write(4, "x") = -8
        resize(4, 0) = -8
        seek(3, -5, 1) = 6
        write(3, "there") = 5
        seek(4, 1, 1) = 6
        read(4, [50]) = 5 there
        read(4, [50]) = 0
        seek(3, -12, 2) = -28
        seek(3, 0, 3) = -28
        seek(3, 2, 2) = 13
        write(3, "!") = 1
        seek(3, 9, 0) = 9
        read(3, [50]) = 5 re||!
        resize(3, -1) = -28
        resize(3, 4) = 0
        seek(3, 0, 1) = 14
        resize(3, 5) = 0
        sync(3) = 0
        stat(0, "new", 1) = 5
        close(3) = 0
        close(3) = -8
        open(0, "new", 34) = 3
        read(3, [1]) = -8
        write(3, "end") = 3
        seek(3, 0, 1) = 8
        open(0, "old", 18) = 5
        write(5, "ab") = 2
        open(0, "old", 2) = 6
        write(6, "c") = 1
        open(0, "it's $(a) %s\x0a", 14) = 7
        remove(0, "it's $(a) %s\x0a") = 0
        write(7, "gone") = 4
        resize(7, 2) = 0
        seek(7, 0, 2) = 2
        open(0, "old", 0) = -28
        open(0, "old", 9) = -28
        open(0, "old", 17) = -28
        open(0, "old", 65) = -28
        open(0, ".", 1) = -31
        stat(0, "dated", 2) = 1000000000500000000"#;
    let prepare = |folder: &Folder| {
        folder.write("box/old", "what was there");
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(1_000_000_000_500);
        fs::File::create(folder.join("box/dated")).unwrap().set_modified(time).unwrap();
    };
    on_all(&["--dir", "box"], prepare, script, |folder| {
        assert_eq!(fs::read(folder.join("box/new")).unwrap(), b"hell\0end");
        assert_eq!(fs::read(folder.join("box/old")).unwrap(), b"cb");
    });
}

#[test]
fn folders_are_made_listed_renamed_and_removed() {
    let (name, path) = ("n".repeat(256), "./".repeat(2049));
    let script = format!(
        r#"
        list(0, ".", [9]) = 0
        mkdir(0, "a/b") = -44
        mkdir(0, "a/") = 0
        mkdir(0, "a") = -20
        mkdir(0, ".") = -20
        mkdir(0, "a//b") = 0
        open(0, "a/./b/../b/-é", 6) = 3
        list(0, "a/b/", [9]) = 4 -é|
        list(0, "a", [1]) = 2 b
        list(0, "a/b/-é", [9]) = -54
        list(0, "c", [9]) = -44
        stat(0, "a/b", 0) = 3
        stat(0, "a/b", 1) = 0
        stat(0, "a/b/-é", 0) = 4
        stat(0, "a/b/-é/", 0) = -54
        stat(0, "a/b/-é/..", 0) = -54
        stat(0, "a/c/..", 0) = -44
        stat(0, "a", 6) = -28
        stat(0, "c", 4) = -44
        terminal(1) = 0
        terminal(-1) = 0
        stat(0, "", 0) = -44
        stat(0, "a\x00", 0) = -28
        stat(0, "{name}", 0) = -37
        stat(0, "{path}", 0) = -37
        remove(0, "a") = -55
        remove(0, ".") = -28
        remove(0, "a/b/..") = -28
        remove(0, "c") = -44
        rename(0, "a", 0, "a/b/c") = -28
        rename(0, "a/b/-é", 0, "a") = -55
        rename(0, "c", 0, "d") = -44
        rename(0, "a/b/-é", 0, "d/") = -54
        rename(0, "a/b/-é/", 0, "d") = -54
        remove(0, "a/b/-é/") = -54
        rename(0, ".", 1, "d") = -28
        rename(0, "a/b/-é", 1, "moved") = 0
        rename(0, "a/b/", 0, "c/") = 0
        remove(0, "a") = 0
        remove(0, "c/") = 0
        list(0, ".", [9]) = 0
        list(1, ".", [9]) = 6 moved|"#
    );
    let prepare = |folder: &Folder| fs::create_dir(folder.join("-other")).unwrap();
    on_all(&["--dir", "box", "--dir=-other"], prepare, &script, |folder| {
        assert!(folder.join("-other/moved").is_file());
    });
}

#[test]
fn no_path_leaves_its_folder() {
    let script = r#"
        open(0, "../outside/secret", 1) = -76
        open(0, "sub/../../outside/secret", 1) = -76
        open(0, "../box/file", 1) = -76
        open(0, "/", 1) = -76
        list(0, "..", [9]) = -76
        open(0, "to_secret", 1) = -76
        open(0, "to_new", 6) = -76
        open(0, "to_new", 14) = -20
        open(0, "to_outside/secret", 1) = -76
        open(0, "absolute", 1) = -76
        stat(0, "to_secret", 1) = -76
        stat(0, "to_outside/", 3) = -76
        list(0, "to_outside", [9]) = -76
        mkdir(0, "to_outside/new") = -76
        mkdir(0, "to_new/") = -20
        remove(0, "to_outside/secret") = -76
        rename(0, "file", 0, "../outside/new") = -76
        rename(0, "file", 0, "to_outside/new") = -76
        rename(0, "to_outside/secret", 0, "new") = -76
        stat(0, "endless", 0) = -32
        stat(0, "to_secret", 3) = 7
        stat(0, "sub/up/sub/up/to_file", 1) = 6
        stat(0, "sub/up/..", 0) = -76
        rename(0, "sub/up", 0, "up") = 0
        stat(0, "up/outside/secret", 1) = -76
        open(0, "file", 3) = 3
        rename(0, "to_secret", 0, "file") = 0
        resize(3, 0) = 0
        remove(0, "file") = 0
        remove(0, "sub") = 0
        rename(0, "to_outside", 0, "sub") = 0
        remove(1, "secret") = -44"#;
    let prepare = |folder: &Folder| {
        ["outside", "box/sub"].into_iter().for_each(|name| fs::create_dir(folder.join(name)).unwrap());
        let secret = folder.write("outside/secret", "kept");
        folder.write("box/file", "inside");
        for (link, target) in [
            ("to_secret", "../outside/secret"),
            ("to_new", "../outside/new"),
            ("to_outside", "../outside"),
            ("absolute", secret.to_str().unwrap()),
            ("endless", "endless"),
            ("to_file", "sub/../file"),
            ("sub/up", ".."),
        ] {
            symlink(target, folder.join("box").join(link)).unwrap();
        }
    };
    on_all(&["--dir", "box", "--dir", "box/sub"], prepare, script, |folder| {
        assert_eq!(fs::read(folder.join("outside/secret")).unwrap(), b"kept");
        assert_eq!(fs::read_dir(folder.join("outside")).unwrap().count(), 1);
    });
}

#[test]
fn a_built_program_keeps_its_grants_and_takes_its_own_arguments() {
    let script = r#"
        arg(0, [9]) = 4 a é
        arg(1, [9]) = 0
        arg(2, [9]) = 6 SIGINT
        arg(3, [9]) = -44
        env(0, [9]) = 5 A="*/
        env(1, [9]) = -44
        dir(1, [9]) = 4 gone
        list(0, ".", [9]) = 5 file|
        list(1, ".", [9]) = -44"#;
    let folder = Folder::new();
    fs::create_dir(folder.join("box")).unwrap();
    folder.write("box/file", "");
    let (source, built) = (folder.write("script.kir", program(script)), folder.join("built"));
    for target in &targets()[2..] {
        let options = ["--target", target, "--dir", "box", "--dir", "gone", "--env", "A=\"*/", "-o"];
        kir().arg("build").arg(&source).args(options).arg(&built).succeeds();
        let mut command = common::tools::built(target, &built);
        assert_follows(
            script,
            &command.current_dir(folder.path()).args(["a é", "", "SIGINT"]).succeeds(),
            target,
        );
    }
}

#[test]
fn stdout_and_stderr_stay_in_order() {
    let folder = Folder::new();
    let source = folder.write(
        "both.kir",
        "kir 2\nentry @main\narray @text: [u8; 4] = \"bcdf\"\nfunc @main() {\nputc 97\nhost write(2, @text[0], 1)
        host write(1, @text[1:i32], 1)\nhost write(2, @text[2], 1)\nputc 101\nhost write(1, @text[3], 2)\nreturn\n}\n",
    );
    for target in targets() {
        let mut shell = assert_cmd::Command::new("sh");
        shell
            .args(["-c", "\"$@\" 2>&1", "sh", env!("CARGO_BIN_EXE_kir"), "run", "--target", target])
            .arg(&source);
        let ran = shell.ran();
        assert!(
            ran.status == 70 && ran.stdout.starts_with("abcdetrap: index out of range\n"),
            "{target}: {ran:?}"
        );
    }
}

#[test]
fn a_file_never_takes_the_place_of_a_closed_stdout() {
    let folder = Folder::new();
    let script = "open(0, \"a\", 6) = 3\nsync(1) = 0";
    let (source, built) = (folder.write("script.kir", program(script)), folder.join("built"));
    for target in &targets()[2..] {
        kir().arg("build").arg(&source).args(["--target", target, "--dir", ".", "-o"]).arg(&built).succeeds();
        let mut shell = assert_cmd::Command::new("sh");
        shell
            .args(["-c", "\"$@\" ./built <&- >&-", "sh"])
            .args(common::tools::emulator(target))
            .current_dir(folder.path())
            .ran();
        assert_eq!(fs::read(folder.join("a")).unwrap(), b"", "{target}");
        fs::remove_file(folder.join("a")).unwrap();
    }
}

#[test]
fn a_check_gives_each_run_its_own_copy_of_a_folder() {
    let folder = Folder::new();
    fs::create_dir(folder.join("case.dir")).unwrap();
    folder.write("case.dir/data.kal", "not a program");
    folder.write(
        "case.kir",
        program("remove(0, \"data.kal\") = 0\narg(1, [9]) = 0\nenv(0, [9]) = 0\ndir(0, [9]) = 0"),
    );
    folder.write("case.args", "-x\nb c\n");
    folder.write("case.env", "A=1\n");
    folder.write("case.out", "0.000000 \n3.000000 b c\n3.000000 A=1\n1.000000 .\n");
    let report = kir().arg("check").arg(folder.path()).args(["--targets", "interp"]).succeeds();
    assert!(report.contains("1 passed, 0 failed") && folder.join("case.dir/data.kal").exists(), "{report}");
}

#[test]
fn bad_grants_are_refused() {
    kir().args(["run", "--dir", "no such folder"]).write_stdin("1;").fails(1, "cannot open the folder");
    kir().args(["run", "--env", "NAME"]).write_stdin("1;").fails(2, "NAME=VALUE");
}

#[test]
fn a_program_cannot_ask_for_what_lies_under_the_host_calls() {
    let program =
        "kir 2\nentry @main\nextern @system.flush()\nfunc @main() {\ncall @system.flush()\nreturn\n}\n";
    for target in targets() {
        kir()
            .args(["run", "--from", "kir", "--target", target])
            .write_stdin(program)
            .fails(1, "`system.flush`");
    }
}

#[test]
fn an_external_backend_that_takes_host_calls_is_told_the_grants() {
    let folder = Folder::new();
    let description = r#"{"protocol": 2, "kir": [2], "takes": ["narrow", "host"], "run": true}"#;
    let script = format!(
        "#!/bin/sh\n[ $1 = run ] || exec echo '{description}'\ngrep -c 'host sync' $2; shift 2; echo \"$@\"\n"
    );
    fs::set_permissions(folder.write("kbackend-own", script), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let source = folder.write("sync.kir", program("sync(1) = 0"));
    let options = ["--target", "own", "--dir", ".", "--env", "A=1", "--", "-x"];
    assert_eq!(
        kir().env("PATH", path).arg("run").arg(source).args(options).succeeds(),
        "1\n--dir=. --env=A=1 -- -x\n"
    );
}

#[test]
fn each_path_of_a_rename_has_its_own_limit_on_folders() {
    let deep = "a/".repeat(130);
    let prepare = |folder: &Folder| {
        fs::create_dir_all(folder.join(&format!("box/{deep}"))).unwrap();
        folder.write(&format!("box/{deep}x"), "");
    };
    let script = format!(r#"rename(0, "{deep}x", 0, "{deep}y") = 0"#);
    on_all(&["--dir", "box"], prepare, &script, |folder| {
        assert!(folder.join(&format!("box/{deep}y")).exists())
    });
}

#[test]
fn a_link_that_takes_the_place_of_a_given_folder_leads_nowhere() {
    let prepare = |folder: &Folder| {
        ["box/inner", "outside"].iter().for_each(|name| fs::create_dir(folder.join(name)).unwrap());
        symlink("later/../../outside", folder.join("box/link")).unwrap();
    };
    let script = r#"
        remove(0, "inner") = 0
        rename(0, "link", 0, "inner") = 0
        mkdir(0, "later") = 0
        open(1, "made", 6) = -44
    "#;
    let options = ["--dir", "box", "--dir", "box/inner"];
    on_all(&options, prepare, script, |folder| assert!(!folder.join("outside/made").exists()));
}

#[test]
fn a_read_of_a_pipe_gives_what_is_there() {
    let make_pipe = |folder: &Folder| {
        assert_cmd::Command::new("mkfifo").arg(folder.join("box/pipe")).succeeds();
    };
    let script = r#"
        open(0, "pipe", 3) = 3
        write(3, "x") = 1
        read(3, [9]) = 1 x
        seek(3, -1, 0) = -28
    "#;
    on_all(&["--dir", "box"], make_pipe, script, |_| {});
}
