//! ELVM's own programs print what its interpreter prints. `ELVM_DIR` names a built checkout.

mod common;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use common::{Folder, Run, kbackend, kir};

const TARGETS: &str = "interp,c,llvm,x64,wasm,lua";
/// ELVM's compiler and interpreter, compiled by themselves, hold a million words of data and more.
const GIANTS: [&str; 2] = ["elc", "eli"];

fn elvm(path: &str) -> PathBuf {
    let root = std::env::var_os("ELVM_DIR").filter(|root| !root.is_empty());
    let path = Path::new(&root.expect("set ELVM_DIR to a built checkout of ELVM")).join(path);
    path.canonicalize().unwrap_or_else(|_| panic!("{} is missing: is ELVM_DIR built?", path.display()))
}

fn listing(folder: &str, suffix: &str) -> Vec<PathBuf> {
    common::files(elvm(folder).to_str().unwrap(), suffix)
}

fn file_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn eli_output(program: &Path, input: Option<&Path>) -> Vec<u8> {
    let stdin = input.map_or(Stdio::null(), |input| File::open(input).unwrap().into());
    let output = Command::new(elvm("out/eli")).arg(program).stdin(stdin).output().unwrap();
    assert!(output.status.success(), "eli failed on {}", program.display());
    output.stdout
}

/// Checks the chosen programs, each on every input whose name starts with its own.
fn check(targets: &str, is_chosen: impl Fn(&str) -> bool) {
    let cases = Folder::new();
    let all_inputs = listing("test", "in");
    for program in listing("out", "eir") {
        let name = file_name(&program).split('.').next().unwrap();
        if !is_chosen(name) {
            continue;
        }
        let inputs = all_inputs.iter().filter(|input| file_name(input).starts_with(name));
        let mut inputs: Vec<_> = inputs.map(|input| Some(input.as_path())).collect();
        if inputs.is_empty() {
            inputs.push(None);
        }
        for input in inputs {
            let case = format!("{}-{}", file_name(&program), input.map_or("", file_name)).replace('.', "_");
            fs::copy(&program, cases.join(&format!("{case}.eir"))).unwrap();
            cases.write(&format!("{case}.in"), input.map_or(Vec::new(), |input| fs::read(input).unwrap()));
            cases.write(&format!("{case}.out"), eli_output(&program, input));
        }
    }
    let mut command = kir();
    command.arg("check").arg(cases.path()).args(["--targets", targets, "--timeout", "600"]);
    print!("{}", command.timeout(std::time::Duration::from_secs(3600)).succeeds());
}

#[test]
fn the_programs_agree_with_eli_on_every_target() {
    check(TARGETS, |name| !GIANTS.contains(&name));
}

#[test]
fn the_giants_agree_with_eli_on_the_interpreter() {
    check("interp", |name| GIANTS.contains(&name));
}

#[test]
fn the_c_compiler_runs_in_a_browser() {
    let source =
        "int putchar(int);\nint twice(int n) { return n + n; }\nint main() { putchar(twice(33)); }\n";
    let (folder, compiler) = (Folder::new(), elvm("out/8cc.c.eir"));
    let page = folder.join("8cc.html");
    kbackend().arg(&compiler).args(["--target", "wasm", "--emit", "html", "-o"]).arg(&page).succeeds();

    let mut node = assert_cmd::Command::new("node");
    let output = node.arg(common::repo("tests/pages/run.mjs")).arg(&page).write_stdin(source).succeeds();
    assert_eq!(output.as_bytes(), eli_output(&compiler, Some(&folder.write("typed.c", source))));
    assert_eq!(kir().arg("run").arg(folder.write("typed.eir", output)).succeeds(), "B");
}
