//! Any text compiles or gets an error, and what compiles prints what its syntax tree does.

#![no_main]

use kfront::kaleidoscope::{Stop, compile, evaluate};
use kir_fuzz_targets::{INPUT, check_diagnostics, check_program};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let compiled = compile(text, &kfront::Options::default());
    check_diagnostics(text, &compiled.diagnostics);
    if let Some(stdout) = compiled.program.as_ref().and_then(check_program) {
        let evaluation = evaluate(text, &kfront::Options::default(), INPUT, 1_000_000)
            .expect("what compiles can be evaluated");
        assert!(evaluation.stop == Stop::OutOfFuel || evaluation.stdout == stdout, "{evaluation:?}");
    }
});
