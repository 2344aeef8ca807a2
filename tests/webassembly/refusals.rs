//! A module that cannot be taken is refused by name, before anything runs.

use kfront::wasm::encode;

use crate::common::{Folder, Run, kbackend, kfront, kir};

const START: &str = r#"(func (export "_start"))"#;

/// As text and as a binary.
fn refuses(fields: &str, words: &str) {
    let (folder, text) = (Folder::new(), format!("(module\n{fields}\n{START})"));
    let ran = kir().arg("run").arg(folder.write("m.wat", &text)).fails(1, words);
    assert!(ran.stderr.contains("m.wat:2:") && ran.stdout.is_empty(), "{ran:?}");
    kir().arg("run").arg(folder.write("m.wasm", encode(&text).unwrap())).fails(1, words);
}

#[test]
fn later_features_are_named() {
    refuses("(func (drop (v128.const i64x2 0 0)))", "needs SIMD");
    refuses("(memory 1 1 shared)", "needs threads");
    refuses("(memory i64 1)", "needs memory64");
    refuses("(tag)", "needs exceptions");
    refuses("(memory 1) (memory 1)", "multiple memories");
    refuses("(type (struct))", "GC");
}

#[test]
fn imports_that_nobody_supplies_are_named() {
    refuses(r#"(import "env" "system" (func (param i32)))"#, "`env.system`");
    refuses(r#"(import "env" "memory" (memory 1))"#, "`env.memory`");
    refuses(r#"(import "wasi_snapshot_preview1" "fd_write" (func))"#, "no function of that name and type");
    refuses(r#"(import "wasi_snapshot_preview1" "\1b[2J" (func))"#, r"\u{1b}[2J");

    let library = r#"(module (import "env" "log" (func)) (func (export "f")))"#;
    kir().args(["run", "--from", "wat"]).write_stdin(library).fails(1, "`env.log`");
    kbackend().args(["--from", "wat", "--target", "c"]).write_stdin(library).fails(1, "kir build --lib");
}

#[test]
fn limits_are_stated() {
    refuses("(memory 16385)", "over 1 GiB");
    refuses("(table 10000001 funcref)", "over 10000000 elements");
    refuses(&"(table 1 funcref)".repeat(101), "over 100 tables");
    let (results, values) = ("i32 ".repeat(1000), "i32.const 0 ".repeat(1000));
    refuses(
        &format!("(func (result {results}) {values} {})", "i32.const 0 br_if 0 ".repeat(2000)),
        "past a limit",
    );
}

#[test]
fn a_module_that_is_not_valid_is_refused_at_its_place() {
    refuses("(func (result i32) (i64.const 1))", "type mismatch");
    kir()
        .args(["run", "--from", "wat"])
        .write_stdin("(module\n  (func (call $missing)))")
        .fails(1, "<stdin>:2:15");
    kir()
        .args(["run", "--from", "wat"])
        .write_stdin(r#"(func (export "_start") (param i32))"#)
        .fails(1, "`_start` must be");
    kir().args(["run", "--from", "wasm"]).write_stdin("(module)").fails(1, "no WebAssembly binary");
}

#[test]
fn no_cut_or_changed_byte_makes_the_front_end_panic() {
    let text = std::fs::read_to_string(crate::common::repo("tests/cases/wasm/segments.wat")).unwrap();
    let (binary, options) = (encode(&text).unwrap(), kfront::Options::default());
    let mut accepted = 0;
    for at in 0..binary.len() {
        let changed = [0, 1, 0x7f, 0xff, binary[at] ^ 1]
            .map(|byte| [&binary[..at], &[byte], &binary[at + 1..]].concat());
        for bytes in changed.iter().map(Vec::as_slice).chain([&binary[..at]]) {
            let compiled = kfront::wasm::compile(bytes, &options);
            assert_eq!(
                compiled.program.is_none(),
                compiled.diagnostics.iter().any(kir::Diagnostic::is_error)
            );
            accepted += usize::from(compiled.program.is_some());
        }
    }
    assert!(accepted > binary.len() / 2, "{accepted}");
}

#[test]
fn a_binary_is_known_by_its_first_bytes_and_text_may_be_saved_in_any_way() {
    let text = r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func (param i32)))
        ;; ü
        (func (export "_start") (call 0 (i32.const 7))))"#;
    let program = kfront().write_stdin(encode(text).unwrap()).succeeds();
    kbackend().args(["--target", "interp"]).write_stdin(program).fails(7, "");
    kir()
        .args(["run", "--from", "wat"])
        .write_stdin(format!("\u{feff}{}", text.replace('\n', "\r\n")))
        .fails(7, "");
}
