//! A handler for each sequence of steps.
//!
//! It does its steps and ends by calling the next op's handler, with the processor's state as the
//! arguments. An optimising compiler makes that call a jump where it can, but nothing depends on it:
//! each jump of the program asks whether the native stack has grown, and if so the handlers return.

use super::action::{Step, Work};
use super::cpu::{Accumulators, At, Context, Cpu, Flow, Handler, Op, Pause};
use super::execute::meaning;
use super::fuse::{MAX_STEPS, SEQUENCES};

/// Does one op, whose action must be that of its step.
type Runner = unsafe fn(&mut Cpu) -> Flow;

/// `$function::<0>()`, `$function::<1>()` and so on, for each of these hundreds.
macro_rules! numbered {
    ($function:ident; $($hundreds:literal)*) => {
        [$(numbered!(@tens $function $hundreds [0 1 2 3 4 5 6 7 8 9])),*].as_flattened().as_flattened()
    };
    (@tens $function:ident $hundreds:literal [$($tens:literal)*]) => {
        [$(numbered!(@units $function $hundreds $tens [0 1 2 3 4 5 6 7 8 9])),*]
    };
    (@units $function:ident $hundreds:literal $tens:literal [$($units:literal)*]) => {
        [$($function::<{ 100 * $hundreds + 10 * $tens + $units }>()),*]
    };
}

/// By the index of the step. A place that stays empty is not compiled.
const RUNNERS: &[Option<Runner>] = numbered!(runner_if_any; 0 1 2 3 4 5 6 7 8);

/// By the index of the sequence, likewise.
static HANDLERS: &[Option<Handler>] =
    numbered!(handler_if_any; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);

const _: () = assert!(Step::COUNT <= RUNNERS.len(), "add a hundred to `RUNNERS`");
const _: () = assert!(SEQUENCES.len() <= HANDLERS.len(), "add a hundred to `HANDLERS`");

pub fn handler_of(sequence: u16) -> Handler {
    HANDLERS[usize::from(sequence)].expect("every sequence has a handler")
}

const fn runner_if_any<const STEP: usize>() -> Option<Runner> {
    if STEP >= Step::COUNT || !Step::at(STEP).action().accepts(Step::at(STEP).input()) {
        None
    } else if let Work::Control(_) = Step::at(STEP).action().work() {
        Some(control::<STEP>)
    } else {
        Some(compute::<STEP>)
    }
}

const fn handler_if_any<const SEQUENCE: usize>() -> Option<Handler> {
    if SEQUENCE < SEQUENCES.len() { Some(handler::<SEQUENCE>) } else { None }
}

/// Past the end of the sequence, this is the runner of its last step, which nothing calls.
const fn runner(sequence: usize, place: usize) -> Runner {
    let steps = SEQUENCES[sequence].steps();
    RUNNERS[steps[if place < steps.len() { place } else { steps.len() - 1 }].index()].unwrap()
}

#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn control<const STEP: usize>(cpu: &mut Cpu) -> Flow {
    // SAFETY: this is a `Runner`, which asks the same.
    unsafe { cpu.control::<STEP>() }
}

#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn compute<const STEP: usize>(cpu: &mut Cpu) -> Flow {
    const { assert!(At::<STEP>::WORK.falls_through()) };
    // SAFETY: this is a `Runner`, which asks the same.
    let at = unsafe { At::new(cpu) };
    match const { meaning::<STEP>() }(at) {
        Ok(true) => At::<STEP>::JUMP,
        Ok(false) => Flow::Next,
        Err(why) => Flow::Pause(why),
    }
}

/// # Safety
///
/// As for [`Cpu::new`], and the ops from `op` on have the actions of the sequence.
unsafe fn handler<const SEQUENCE: usize>(
    op: *const Op,
    cells: *mut u64,
    top: *mut u64,
    context: &mut Context,
    word: u64,
    float: f64,
    older: f64,
) -> Pause {
    // SAFETY: the caller says so.
    let mut cpu = unsafe { Cpu::new(op, cells, top, context, Accumulators { word, float, older }) };
    macro_rules! steps {
        ($($place:literal)*) => {
            const _: () = assert!([$($place),*].len() == MAX_STEPS);
            $(if const { $place < SEQUENCES[SEQUENCE].steps().len() } {
                // SAFETY: the op has the runner's action, and the processor goes where the runner says.
                unsafe {
                    match const { runner(SEQUENCE, $place) }(&mut cpu) {
                        Flow::Next => cpu.advance(),
                        flow => return cpu.leave(flow),
                    }
                }
            })*
        };
    }
    steps!(0 1 2);
    cpu.dispatch()
}
