//! Any text compiles as ELVM's assembly or gets an error.

#![no_main]

use kir_fuzz_targets::{check_diagnostics, check_program};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let compiled = kfront::eir::compile(text, &kfront::Options::default());
    check_diagnostics(text, &compiled.diagnostics);
    compiled.program.as_ref().and_then(check_program);
});
