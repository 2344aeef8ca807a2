//! WASI through wasi-libc, on every target.

use std::fs;
use std::os::unix::fs::symlink;

use assert_cmd::Command;

use crate::TARGETS;
use crate::common::{Folder, Ran, Run, kfront, kir, repo};

fn names_in(folder: &std::path::Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_program_has_its_files_and_no_path_link_or_rename_leaves_them() {
    let built = Folder::new();
    let module = built.join("wasi.wasm");
    let mut clang = Command::new("clang-19");
    clang
        .args(["--target=wasm32-wasi", "--sysroot=/usr", "-O1"])
        .arg(repo("tests/webassembly/wasi.c"))
        .arg("-o")
        .arg(&module)
        .succeeds();
    for target in TARGETS {
        let above = Folder::new();
        let given = above.join("given");
        fs::create_dir_all(given.join("inner")).unwrap();
        above.write("secret", "secret");
        above.write("given/inner/kept", "kept");
        for (name, text) in [("out", ".."), ("away", "/"), ("near", "inner")] {
            symlink(text, given.join(name)).unwrap();
        }
        // The outside compilers would take most of the time at a higher level.
        let level = if ["c", "llvm"].contains(target) { "-O0" } else { "-O2" };
        let mut run = kir();
        run.current_dir(&given).arg("run").arg(&module).args(["--target", target, level, "--dir", "."]);
        let ran = run.args(["--env", "A=b c", "--", "", "ü"]).env("HIDDEN", "1").write_stdin("in\n").ran();
        assert_eq!(
            ran,
            Ran { status: 9, stdout: "wasi.wasm||ü|A=b c|in\n".into(), stderr: "done\n".into() },
            "{target}"
        );
        assert_eq!(names_in(above.path()), ["given", "secret"], "{target}");
        assert_eq!(names_in(&given), ["away", "near", "out"], "{target}");
        assert_eq!(fs::read_to_string(above.join("secret")).unwrap(), "secret", "{target}");
    }
}

#[test]
fn an_address_outside_the_memory_traps() {
    let module = r#"(module (import "wasi_snapshot_preview1" "fd_write" (func (param i32 i32 i32 i32) (result i32)))
        (memory 1) (data (i32.const 0) "\ff\ff\00\00\02\00\00\00")
        (func (export "_start") (drop (call 0 (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;
    for target in TARGETS {
        let ran = kir()
            .args(["run", "--from", "wat", "--target", target])
            .write_stdin(module)
            .fails(70, "index out of range");
        assert_eq!(ran.stdout, "", "{target}");
    }
}

/// Lists `.` through three descriptors in turn, so that the newest list is always in use, and then reads on in the oldest.
#[test]
fn the_lists_of_folders_do_not_pile_up() {
    let module = r#"(module
        (import "wasi_snapshot_preview1" "fd_readdir" (func $list (param i32 i32 i32 i64 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory 1)
        (func $read (param $fd i32) (param $cookie i64)
          (if (call $list (local.get $fd) (i32.const 8) (i32.const 25) (local.get $cookie) (i32.const 0))
            (then unreachable)))
        (func (export "_start") (local $round i32)
          (loop $next
            (call $read (i32.add (i32.const 3) (i32.rem_u (local.get $round) (i32.const 3))) (i64.const 0))
            (br_if $next (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 3000))))
          (call $read (i32.const 3) (i64.const 5))
          (call $exit (i32.load8_u (i32.const 32)))))"#;
    let folder = Folder::new();
    folder.write(&format!("A{}", "a".repeat(200)), "");
    // The lists get 8 KiB in place of 1 GiB.
    let program = kfront().args(["--from", "wat"]).write_stdin(module).succeeds();
    let program = program.replace("0..1073741824]", "0..8192]");
    assert!(program.contains("0..8192]"));
    let mut run = kir();
    run.current_dir(folder.path())
        .args(["run", "--from", "kir", "--dir", ".", "--dir", "./.", "--dir", "././."]);
    assert_eq!(run.write_stdin(program).ran().status, i32::from(b'A'));
}
