//! The optimiser: a table of passes, and one loop that runs, verifies and shows them.
//!
//! ```text
//! registers --self-calls--> registers --to-ssa--> SSA --passes--> SSA --from-ssa--> registers --passes-->
//! ```
//!
//! No pass drops an output, a trap or an endless loop, or changes a result by a bit, except in a NaN that
//! arithmetic gives.

mod arguments;
mod cfg;
pub mod claims;
mod comparison;
mod conditions;
mod dce;
mod dead_stores;
mod effects;
mod forward;
mod gvn;
mod hoist;
mod if_convert;
mod inline;
mod integer_forms;
mod layout;
mod licm;
mod limits;
mod linear;
mod offset_forms;
mod offsets;
mod passes;
mod pipeline;
mod placement;
mod places;
mod prune;
mod range;
mod recursion;
mod relations;
mod rotate;
mod sccp;
mod self_calls;
mod shortcut;
mod simplify;
mod sink;
mod speculate;
mod splice;
mod tail_calls;
#[cfg(test)]
mod tests;
mod thread;
mod value_ranges;
mod versions;
mod whole;

pub use effects::Effects;
pub use passes::{PASSES, Pass};
pub use pipeline::{Form, Pipeline, Step};

use crate::Program;

/// Optimises `program` at `level`, 0 to 3.
///
/// Level 0 only turns each call of a function to itself in tail position into a jump.
pub fn optimize(program: Program, level: u8) -> Program {
    Pipeline::at_level(level).run(program, None)
}
