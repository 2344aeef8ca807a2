//! The example of an external backend, `examples/kbackend-python`.

mod common;

use assert_cmd::Command;
use common::{Folder, Run, kbackend, kir, repo};

fn with_examples(mut command: Command) -> Command {
    let path = std::env::var_os("PATH").unwrap();
    command
        .env("PATH", std::env::join_paths(std::env::split_paths(&path).chain([repo("examples")])).unwrap());
    command
}

#[test]
fn it_is_listed() {
    assert!(
        with_examples(kbackend()).arg("--list-targets").succeeds().contains("python   Python (--emit py)\n")
    );
}

#[test]
fn it_passes_the_cases_for_every_op_and_trap() {
    let cases = ["tests/cases/kir", "tests/cases/dialect/read_input.kal", "tests/cases/eir/sortlines.eir"];
    with_examples(kir())
        .arg("check")
        .args(cases)
        .args(["--targets", "python", "--timeout", "200"])
        .succeeds();
}

#[test]
fn what_it_emits_and_builds_stands_alone() {
    let folder = Folder::new();
    let (source, built) = (folder.write("six.kal", "2 * 3"), folder.join("six"));
    let code = with_examples(kbackend()).arg(&source).args(["--target", "python"]).succeeds();
    assert_eq!(Command::new("python3").write_stdin(code).succeeds(), "Evaluated to 6.000000\n");
    with_examples(kir()).arg("build").arg(&source).args(["--target", "python", "-o"]).arg(&built).succeeds();
    assert_eq!(Command::new(built).succeeds(), "Evaluated to 6.000000\n");
}
