//! The fast interpreter. `docs/interpreter.md` explains its design.
//!
//! `lower` turns KIR into the ops of `code`, and `accumulate` and `fuse` choose a handler for each. The
//! `engine` has them checked, and runs them. Only the modules that say so here may have `unsafe` code, beside
//! one access in `elements` and the call of C in `rare`.

#![deny(unsafe_code)]

mod accumulate;
mod action;
mod check;
mod code;
#[allow(unsafe_code)]
mod cpu;
mod elements;
#[allow(unsafe_code)]
mod engine;
mod execute;
mod fuse;
#[allow(unsafe_code)]
mod handlers;
mod lower;
#[allow(unsafe_code)]
mod processor;
mod rare;
#[cfg(test)]
mod tests;
mod writer;

use kir::Program;
use kir::analysis::References;
use kir::eval::Trap;
use kir::ir::{Array, Element};
use kir_runtime::foreign::Externs;
use kir_runtime::{Ending, Io};

use self::code::Code;
use self::cpu::Pause;
use self::elements::Elements;
use self::engine::Engine;
pub(super) use self::lower::takes;
use self::rare::Outside;
use super::backtrace::Backtrace;
use super::plain::{MAX_DEPTH, MAX_STACK_REGISTERS};

const FIRST_STACK_WORDS: usize = 1024;

/// Runs the entry point, if there is one, and flushes the output. Unless the program has been through
/// [`kir::optimize`], a function that calls itself in tail position uses stack.
pub fn run(program: &Program, externs: &Externs, io: &mut Io) -> Ending {
    run_with_backtrace(&legalised(program), externs, io).0
}

fn legalised(program: &Program) -> Program {
    kir::legalise::legalise(program.clone(), &takes()).expect("the interpreter takes every program")
}

/// As [`run`], for a program that has been legalised for [`takes`]. After a trap it also gives the calls that
/// led there.
pub(super) fn run_with_backtrace(program: &Program, externs: &Externs, io: &mut Io) -> (Ending, Backtrace) {
    let Some(entry) = program.entry else { return (Ending::Exit(0), Backtrace::default()) };
    let references = References::of(program);
    let Some(arrays) = program.arrays.iter().map(|array| first_elements(array, &references)).collect() else {
        return (Ending::OutOfMemory, Backtrace::default());
    };
    let mut code = lower::lower(program, &references, entry);
    let sequences = fuse::choose_sequences(&accumulate::choose_steps(&mut code));
    let mut engine = Engine::new(&code, &sequences, arrays).expect("the lowering makes well-formed bytecode");
    let mut kept = None;
    let ending = loop {
        match engine.run(Outside { module: program, code: &code, externs, io, ending: &mut kept }) {
            Pause::NativeStackUnwound => {}
            Pause::StackFull if grow_stack(&mut engine, &code) => {}
            Pause::StackFull => break Trap::StackOverflow.into(),
            Pause::Stop => break Ending::Exit(0),
            Pause::Fault(trap) => break trap.into(),
            Pause::Ended => break kept.expect("the ending has been kept"),
        }
    };
    let ending = io.finish(ending);
    let backtrace = match ending {
        Ending::Trap(_) => engine.calls(&code).map(|index| code.places[index]).collect(),
        _ => Backtrace::default(),
    };
    (ending, backtrace)
}

fn first_elements(array: &Array, references: &References) -> Option<Elements> {
    if array.element != Element::Func {
        return Elements::new(array, &array.initial);
    }
    let numbers = array.initial_values().flat_map(|value| u64::from(references.number(value)).to_le_bytes());
    Elements::new(array, &numbers.collect::<Vec<_>>())
}

/// Counting the calls only here, each time the stack doubles, keeps that work out of every call.
fn grow_stack(engine: &mut Engine, code: &Code) -> bool {
    let used = engine.stack_words();
    if used >= MAX_STACK_REGISTERS || (used >= MAX_DEPTH && engine.calls(code).nth(MAX_DEPTH).is_some()) {
        return false;
    }
    // Where memory is short, a smaller step may still do.
    let more = used.min(MAX_STACK_REGISTERS - used).max(FIRST_STACK_WORDS);
    engine.extend_stack(more) || engine.extend_stack(more / 8)
}
