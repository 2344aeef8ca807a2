//! What must hold of any program that a front end or the verifier lets through.

use kir::ir::Module;
use kir::opt::Pipeline;
use kir::{Diagnostic, Program};
use kir_backends::interp::{fast, plain};
use kir_runtime::foreign::{self, Externs};
use kir_runtime::{Ending, Io};

pub const INPUT: &[u8] = b"some input\n";
const FUEL: u64 = 20_000;
/// The sanitiser takes time for each byte of an array.
const MAX_ELEMENTS: u64 = 1 << 20;

/// Whoever shows a diagnostic slices the text with its span.
pub fn check_diagnostics(text: &str, diagnostics: &[Diagnostic]) {
    for Diagnostic { span, .. } in diagnostics {
        assert!(text.get(span.clone()).is_some(), "{span:?} is no part of the text");
    }
}

/// Checks that its text and its JSON read back and that it optimises. If it ends soon, the fast interpreter must
/// agree with the plain one, before and after optimising, and the result is what it printed.
pub fn check_program(program: &Program) -> Option<Vec<u8>> {
    let text = program.to_string();
    assert_eq!(kir::parse(&text).expect("printed KIR parses").to_string(), text);
    assert_eq!(kir::json::parse(&kir::json::print(program)).expect("printed JSON parses").to_string(), text);
    // The optimiser may change the bits of a NaN that arithmetic makes.
    let mut module = Module::clone(program);
    if kfuzz::nans::can_show(&module) {
        kfuzz::nans::pin(&mut module, 1);
    }
    let program = &Program::made_by("pinning", module);
    let expected =
        run(program, |program, externs, io| plain::run(program, externs, io, &mut plain::Fuel(FUEL)))
            .filter(|(_, ending)| *ending != Ending::Trap(plain::Fuel::REASON.into()));
    for level in [0, 2] {
        let mut pipeline = Pipeline::at_level(level);
        pipeline.verify = true;
        let optimised = pipeline.run(program.clone(), None);
        if expected.is_some() {
            assert_eq!(run(&optimised, fast::run), expected, "at -O{level}:\n{text}");
        }
    }
    expected.map(|(stdout, _)| stdout)
}

/// Gives nothing for a program with large arrays, or one that could call any function of the C library.
fn run(program: &Program, interpret: fn(&Program, &Externs, &mut Io) -> Ending) -> Option<(Vec<u8>, Ending)> {
    let is_small = program.arrays.iter().map(|array| array.max_len).sum::<u64>() <= MAX_ELEMENTS;
    if !is_small || !program.externs.iter().all(|item| item.is_portable()) {
        return None;
    }
    let externs = foreign::resolve(program, &[]).expect("portable externs are found");
    let mut stdout = Vec::new();
    let ending = interpret(program, &externs, &mut Io::new(INPUT, &mut stdout));
    Some((stdout, ending))
}
