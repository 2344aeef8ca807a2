//! The legaliser: rewrites a program so that it has only what a target [`Takes`].
//!
//! Each rewrite removes one kind of thing, and may write any KIR in its place. So after a change the module is
//! surveyed again and the table is tried from its top, until nothing is left to do. A program that the target
//! takes as it is costs one survey.

mod bulk;
mod bytes;
mod cycles;
mod draft;
mod features;
mod frames;
mod growth;
mod halves;
mod job;
mod lists;
mod narrowing;
mod ops;
mod references;
mod refusals;
mod shortening;
mod split;
mod survey;
mod switches;
mod tail_calls;
mod takes;
mod widths;
mod writer;

pub use self::features::{Feature, Form};
pub use self::frames::deep_functions;
use self::job::Job;
pub use self::refusals::{Refusal, check};
use self::survey::Survey;
pub use self::takes::{Limits, Tables, Takes, UnknownName};
use crate::Program;
use crate::verify::Place;

/// Each comes before those that remove what it writes, and before those that would lose what it needs to know.
/// It gives whether it changed the module.
const REWRITES: &[fn(&mut Job) -> bool] = &[
    refusals::drop_unreachable,
    ops::drop_trap_values,
    growth::reserve,
    narrowing::narrow,
    shortening::shorten,
    tail_calls::remove,
    references::number,
    frames::move_to_array,
    bulk::lower,
    bytes::lower,
    widths::widen,
    lists::shorten,
    cycles::simplify,
    switches::lower,
    ops::lower,
    split::split,
];

/// Far more than any module needs, so that rewrites which undo each other cannot go on for ever.
const MAX_CHANGES: usize = 200;

/// Gives a program that does the same, and uses only what the target takes.
///
/// # Errors
/// If the program needs something that no rewrite can stand in for.
pub fn legalise(program: Program, takes: &Takes) -> Result<Program, Refusal> {
    check(&program, takes)?;
    let mut job = Job::new(program, takes);
    let mut changes = 0;
    while REWRITES.iter().any(|rewrite| rewrite(&mut job)) {
        changes += 1;
        assert!(changes < MAX_CHANGES, "the legaliser's rewrites come to an end");
        job.survey = Survey::of(&job.module);
    }
    // This comes last, since the other rewrites write `i64`.
    if takes.wants_halves {
        halves::halve(&mut job);
        job.survey = Survey::of(&job.module);
    }
    let left = job.survey.uses.beyond(&job.taken);
    assert!(left.is_empty(), "no rewrite removes {:?}", left.iter().next());
    job.module.finish().map_err(|violations| match violations[0].place {
        Place::Array(_) if violations[0].message.starts_with("array size limit") => Refusal::NoRoom,
        _ => panic!("the legaliser made invalid KIR: {:?}", violations[0]),
    })
}
