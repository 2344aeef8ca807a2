//! A plain evaluator of the syntax tree, which the fuzzer compares compiled programs with.
//!
//! It shares only the parser, the checker and the maths functions with the compiler. Variables and functions are
//! looked up by name as the program runs, each array is an allocation of its own, and Rust writes and reads the
//! numbers. Its stacks are on the heap.

mod library;
mod machine;
mod value;

pub use value::Stop;

use self::machine::Machine;
use super::check;
use super::report::Report;
use crate::Options;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evaluation {
    /// With the `Evaluated to` lines.
    pub stdout: Vec<u8>,
    pub stop: Stop,
}

/// Runs the program on `input`, unless it has an error. Each expression that it starts on takes one unit of `fuel`,
/// and so does each element of a new array.
pub fn evaluate(text: &str, options: &Options, input: &[u8], fuel: u64) -> Option<Evaluation> {
    let mut report = Report::default();
    let ast = check::read(text, options, &mut report);
    if report.has_errors() {
        return None;
    }
    let mut machine = Machine::new(&ast, input, fuel);
    let stop = (0..ast.items.len()).try_for_each(|index| machine.item(index)).err().unwrap_or(Stop::Finished);
    Some(Evaluation { stdout: machine.world.stdout, stop })
}
