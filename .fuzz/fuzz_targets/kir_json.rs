//! Any text parses as KIR's JSON or gets an error.

#![no_main]

use kir_fuzz_targets::{check_diagnostics, check_program};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match kir::json::parse(text) {
        Ok(program) => _ = check_program(&program),
        Err(diagnostics) => check_diagnostics(text, &diagnostics),
    }
});
