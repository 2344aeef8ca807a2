//! The core tests of WebAssembly's spec, on every target. `WASM_SPEC_DIR` names a checkout of its version 2.0.
//!
//! The modules of one script become one program, which reads from stdin what to call and with which arguments, so no
//! compiler can work out an answer. A trap ends a program, so each has a run of its own, which first repeats all
//! that came before it but for the other traps.

#[path = "../common/mod.rs"]
mod common;
mod driver;
mod script;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use assert_cmd::Command;
use common::{Folder, Run, kir};
use script::{Expected, Script, Step};

static SCRIPTS: LazyLock<Vec<Script>> = LazyLock::new(|| {
    let root = std::env::var_os("WASM_SPEC_DIR").filter(|root| !root.is_empty());
    let root =
        PathBuf::from(root.expect("set WASM_SPEC_DIR to a checkout of WebAssembly/spec at the tag wg-2.0"));
    common::files(root.join("test/core").to_str().unwrap(), "wast")
        .iter()
        .map(|path| Script::read(path))
        .collect()
});

/// What is wrong with a run that ends with `last`, of which all the `steps` before return.
fn faults(mut command: Command, steps: &[&Step], last: Option<&Step>) -> Vec<String> {
    let input: Vec<u8> = steps
        .iter()
        .copied()
        .chain(last)
        .flat_map(|step| &step.input)
        .flat_map(|word| word.to_le_bytes())
        .collect();
    let output = command.write_stdin(input).timeout(std::time::Duration::from_secs(600)).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let ending = (output.status.code(), stderr.lines().next().unwrap_or_default());
    if let Some(Step { line, expected: Expected::Trap(reason), .. }) = last {
        let is_right = ending == (Some(70), &format!("trap: {reason}"));
        return Vec::from_iter(
            (!is_right).then(|| format!("{line}: wanted the trap `{reason}`, and got {ending:?}")),
        );
    }
    let mut words = output.stdout.chunks_exact(8).map(|bytes| u64::from_le_bytes(bytes.try_into().unwrap()));
    let mut faults =
        Vec::from_iter((ending != (Some(0), "")).then(|| format!("0: it ended with {ending:?}")));
    for Step { line, expected, result_count, .. } in steps {
        let found: Vec<_> = words.by_ref().take(*result_count).collect();
        let Expected::Results(patterns) = expected else { continue };
        if found.len() != patterns.len()
            || patterns.iter().zip(&found).any(|(pattern, &bits)| !pattern.admits(bits))
        {
            faults.push(format!("{line}: wanted {patterns:x?}, and got {found:x?}"));
        }
    }
    faults
}

fn faults_of(script: &Script, program: &Path, target: &str, options: &[&str]) -> Vec<String> {
    let (settings, executable) = ([&["--target", target], options].concat(), program.with_extension(""));
    if target != "interp" {
        kir()
            .arg("build")
            .arg(program)
            .args(&settings)
            .arg("-o")
            .arg(&executable)
            .env("KIR_VERIFY", "1")
            .succeeds();
    }
    let command = || {
        let mut interpreter = kir();
        interpreter.arg("run").arg(program).args(&settings);
        if target == "interp" { interpreter } else { common::tools::built(target, &executable) }
    };
    let (mut returning, mut found) = (Vec::new(), Vec::new());
    for step in &script.steps {
        match step.expected {
            Expected::Trap(_) => found.extend(faults(command(), &returning, Some(step))),
            _ => returning.push(step),
        }
    }
    found.extend(faults(command(), &returning, None));
    found.into_iter().map(|fault| format!("{target} {} {}:{fault}", options.join(" "), script.name)).collect()
}

fn check(target: &str, options: &[&str]) {
    let (folder, mut found) = (Folder::new(), Vec::new());
    for script in SCRIPTS.iter().filter(|script| !script.steps.is_empty()) {
        let program = folder.write("script.kir", &script.program);
        for level in ["-O0", "-O2"] {
            found.extend(faults_of(script, &program, target, &[&[level], options].concat()));
        }
    }
    assert!(found.is_empty(), "{} faults:\n{}", found.len(), found.join("\n"));
}

macro_rules! on_targets {
    ($($target:ident)*) => {
        $(#[test]
        fn $target() {
            check(stringify!($target), &[]);
        })*
    };
}
on_targets!(interp x64 arm64 c llvm wasm lua js python go java);

#[test]
fn arm64_with_four_registers() {
    check("arm64", &["--regs", "4"]);
}

#[test]
fn malformed_and_invalid_modules_are_refused() {
    let accepted: Vec<_> = SCRIPTS
        .iter()
        .flat_map(|script| script.accepted.iter().map(|line| format!("{}:{line}", script.name)))
        .collect();
    assert!(accepted.is_empty(), "{accepted:#?}");

    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    SCRIPTS.iter().flat_map(|script| &script.kinds).for_each(|&kind| *counts.entry(kind).or_default() += 1);
    println!("{} scripts: {counts:#?}", SCRIPTS.len());
    for script in SCRIPTS.iter().filter(|script| !script.skipped.is_empty()) {
        println!("skipped in {}, at these lines: {:?}", script.name, script.skipped);
    }
    assert!(
        counts["assert_invalid"] > 1000 && counts["assert_return"] > 20_000,
        "this is not the whole suite"
    );
}
