//! The table of passes, and the order in which each level runs them.

use super::effects::Facts;
use super::*;
use crate::{ir, ssa};

/// Each kind of pass gives whether it changed anything.
#[derive(Clone, Copy)]
pub(super) enum Run {
    /// On each function in SSA form.
    Function(fn(&mut ssa::Function, &Facts) -> bool),
    /// On the whole module in SSA form. It unsettles each function that it changes.
    Module(fn(&mut ssa::Module) -> bool),
    /// On each function in register form.
    /// Works on the module too, and learns how large it may make a function.
    Growing(fn(&mut ssa::Module, usize) -> bool),
    Registers(fn(&mut ir::Function) -> bool),
}

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub(super) run: Run,
}

const fn pass(name: &'static str, run: Run, summary: &'static str) -> Pass {
    Pass { name, summary, run }
}

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    pass("simplify",   Run::Function(simplify::run),   "Folds constants and applies exact algebraic identities"),
    pass("sccp",       Run::Function(sccp::run),       "Propagates constants through branches and loops"),
    pass("gvn",        Run::Function(gvn::run),        "Reuses the result of an equal computation or pure call"),
    pass("offsets",    Run::Function(offsets::run),    "Folds chains of additions and masks into a base and an offset"),
    pass("forward",    Run::Function(forward::run),    "Replaces a load by what was last stored or loaded there"),
    pass("stores",     Run::Function(dead_stores::run), "Removes a store that is overwritten before it is read"),
    pass("dce",        Run::Function(dce::run),        "Removes what has no effect and no use"),
    pass("cfg",        Run::Function(cfg::run),        "Merges blocks, bypasses empty ones, drops needless parameters"),
    pass("thread",     Run::Function(thread::run),     "Sends an edge past a branch whose outcome it decides"),
    pass("conditions", Run::Function(conditions::run), "Drops and combines tests of the same two operands"),
    pass("sink",       Run::Function(sink::run),       "Moves a computation into the only branch that needs it"),
    pass("shortcut",   Run::Function(shortcut::run),   "Moves a test ahead of branches that only one of its sides needs"),
    pass("licm",       Run::Function(licm::run),       "Moves invariant computations out of loops"),
    pass("speculate",  Run::Function(speculate::run),  "Gives a loop a version for when the floats that it counts with are whole"),
    pass("whole",      Run::Function(whole::run),      "Works out indices and remainders of whole floats with integers"),
    pass("hoist",      Run::Function(hoist::run),      "Gives a loop a version whose bounds checks are made before it"),
    pass("if-convert", Run::Function(if_convert::run), "Turns an unpredictable choice of cheap values into a select"),
    pass("schedule",   Run::Function(placement::run),   "Puts tests next to their branches, and updates after last uses"),
    pass("inline",     Run::Growing(inline::run),      "Replaces calls by the bodies of small and once-called functions"),
    pass("tail-calls", Run::Module(tail_calls::run),   "Makes loops of the self tail calls that other passes uncover"),
    pass("recursion",  Run::Module(recursion::run),    "Inlines a small recursive function into itself"),
    pass("arguments",  Run::Module(arguments::run),    "Drops parameters that are unused or always the same constant"),
    pass("prune",      Run::Module(prune::run),        "Removes unused functions, externs, globals and arrays"),
    pass("rotate",     Run::Registers(rotate::run),    "Repeats a loop's test at its end"),
    pass("layout",     Run::Registers(layout::run),    "Orders blocks: loops in one piece, traps and exits last"),
];

/// Passes that run in order, and again while they find something to do.
pub(super) struct Phase {
    /// The lowest level that has the phase.
    pub level: u8,
    pub max_rounds: u8,
    pub passes: &'static [&'static str],
}

const fn once(level: u8, passes: &'static [&'static str]) -> Phase {
    Phase { level, max_rounds: 1, passes }
}

const fn clean_up(level: u8) -> Phase {
    Phase {
        level,
        max_rounds: 4,
        passes: &[
            "cfg",
            "simplify",
            "offsets",
            "forward",
            "stores",
            "gvn",
            "dce",
            "shortcut",
            "sink",
            "thread",
            "conditions",
        ],
    }
}

pub(super) const PHASES: &[Phase] = &[
    once(1, &["prune"]),
    once(1, &["simplify", "dce", "cfg"]),
    once(1, &["inline", "prune"]),
    once(1, &["sccp"]),
    clean_up(1),
    once(1, &["tail-calls"]),
    // Functions have shrunk, and some are no longer recursive.
    once(2, &["inline", "prune", "arguments"]),
    once(2, &["sccp"]),
    clean_up(2),
    once(3, &["tail-calls", "inline", "prune", "sccp"]),
    clean_up(3),
    once(2, &["tail-calls", "recursion"]),
    clean_up(2),
    once(2, &["licm", "cfg", "speculate", "whole"]),
    clean_up(2),
    once(2, &["licm", "hoist", "cfg", "if-convert"]),
    clean_up(2),
    once(1, &["schedule", "dce"]),
    once(1, &["prune", "rotate", "layout"]),
];
