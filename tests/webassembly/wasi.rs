//! WASI through wasi-libc, on every target.

use std::fs;
use std::os::unix::fs::symlink;

use assert_cmd::Command;

use crate::TARGETS;
use crate::common::{Folder, Ran, Run, kir, repo};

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
