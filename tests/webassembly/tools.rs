//! The commands besides `run` and `build` take modules.

use std::path::PathBuf;

use assert_cmd::Command;
use kfront::wasm::encode;

use crate::TARGETS;
use crate::common::{Folder, Run, kir, repo};

const DIVIDES: &str = r#"(module
  (func $halve (param $whole i32) (param $parts i32) (result i32)
    (i32.div_u (local.get $whole) (local.get $parts)))
  (func $unused (result f64) (f64.sqrt (f64.const 2)))
  (func (export "_start") (local $x i32)
    (block (local.set $x (i32.mul (i32.const 6) (i32.const 7))))
    (drop (call $unused))
    (drop (call $halve (local.get $x) (i32.const 0)))))"#;

fn binary(folder: &Folder) -> PathBuf {
    folder.write("divides.wasm", encode(DIVIDES).unwrap())
}

#[test]
fn a_trap_has_its_function_and_its_line() {
    let ran = kir()
        .args(["run", "--from", "wat", "--target", "interp", "-O0"])
        .write_stdin(DIVIDES)
        .fails(70, "division by zero");
    assert!(ran.stderr.contains("halve") && ran.stderr.contains("<stdin>:3:6"), "{ran:?}");
}

#[test]
fn check_compare_and_explain_take_a_binary() {
    let folder = Folder::new();
    let module = binary(&folder);
    folder.write("divides.end", "trap: division by zero");
    assert!(kir().arg("check").arg(folder.path()).args(["--targets", "x64"]).succeeds().contains("1 passed"));
    let table =
        kir().arg("compare").arg(&module).args(["--targets", "interp,lua", "--repeats", "1"]).succeeds();
    assert!(table.contains("lua"), "{table}");
    let page = kir().arg("explain").arg(&module).args(["--function", "halve"]).succeeds();
    assert!(page.contains("i32.div_u") && page.contains("udiv %whole, %parts"));
}

#[test]
fn a_module_is_reduced_to_what_fails() {
    let folder = Folder::new();
    let mut reduce = kir();
    reduce.arg("reduce").arg(binary(&folder)).arg("-o").arg(folder.join("small.wasm"));
    reduce.args(["--", env!("CARGO_BIN_EXE_kir"), "run", "--target", "interp"]).succeeds();
    kir().arg("run").arg(folder.join("small.wasm")).fails(70, "division by zero");
    let text = kfront::wasm::print(&std::fs::read(folder.join("small.wasm")).unwrap(), false).unwrap();
    assert!(["sqrt", "i32.mul", "block"].iter().all(|gone| !text.contains(gone)), "{text}");
}

#[test]
fn a_debugger_has_the_names_of_the_name_section() {
    let folder = Folder::new();
    for target in TARGETS.iter().filter(|target| ["c", "llvm", "x64"].contains(target)) {
        kir()
            .arg("build")
            .arg(binary(&folder))
            .args(["-g", "-O0", "--target", target, "-o"])
            .arg(folder.join("a"))
            .succeeds();
        let shown = Command::new("gdb")
            .args(["-nx", "-batch", "-ex", "break halve", "-ex", "run"])
            .arg(folder.join("a"))
            .ran()
            .stdout;
        let frame = if *target == "x64" { "halve (" } else { "halve (whole=42, parts=0)" };
        assert!(shown.contains("Breakpoint 1, ") && shown.contains(frame), "{target}: {shown}");
    }
}

#[test]
fn the_lines_of_the_readme_call_c_from_lua() {
    let readme = std::fs::read_to_string(repo("README.md")).unwrap();
    let block = readme
        .split("```sh\n")
        .find(|block| block.contains("--target lua") && block.contains("wasm32"))
        .unwrap();
    let lines = block.split("```").next().unwrap();
    let (folder, own) = (Folder::new(), PathBuf::from(env!("CARGO_BIN_EXE_kir")));
    let path = format!("{}:{}", own.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let printed =
        Command::new("sh").args(["-ec", lines]).current_dir(folder.path()).env("PATH", path).succeeds();
    assert_eq!(printed.trim_end(), lines.trim_end().rsplit("# ").next().unwrap());
}
