//! The options, as the steps need them.

use anyhow::{Result, bail, ensure};
use kir::ir::Module;

use super::description::Machine;
use super::registers::RegSet;
use crate::backend::Options;

/// What [`Options::disabled`] may name.
const OPTIONAL_STEPS: [&str; 4] = ["tiling", "hoisting", "scheduling", "coalescing"];

/// No instruction may need more registers of a class.
const MIN_REGISTERS: u8 = 3;

#[derive(Clone, Copy)]
pub struct Settings {
    /// Those that the allocator may use.
    pub registers: RegSet,
    pub tiling: bool,
    pub hoisting: bool,
    pub scheduling: bool,
    pub coalescing: bool,
    pub verify: bool,
    /// Whether anyone will read the names of values and the lines of instructions. If not, the parts of a tree
    /// have the line of its root and no names, which saves time.
    pub is_traced: bool,
}

impl Settings {
    /// `target` is the name of the machine in messages.
    pub fn new<M: Machine>(target: &str, module: &Module, options: &Options) -> Result<Self> {
        if let Some(step) = options.disabled.iter().find(|step| !OPTIONAL_STEPS.contains(&step.as_str())) {
            let (step, steps) = (kir::abridge(step), OPTIONAL_STEPS.join(", "));
            bail!("the {target} target has no step `{step}`; it has {steps}");
        }
        let limit = options.regs.unwrap_or(u8::MAX);
        ensure!(limit >= MIN_REGISTERS, "the {target} target needs at least {MIN_REGISTERS} registers");
        let registers = M::REGISTERS.into_iter().flat_map(|class| {
            class
                .iter()
                .copied()
                .filter(|&reg| (module.arrays.is_empty() && options.library.is_none()) || reg != M::ARRAYS)
                .take(limit.into())
        });
        let [tiling, hoisting, scheduling, coalescing] =
            OPTIONAL_STEPS.map(|step| !options.disabled.iter().any(|name| name == step));
        // Stepping through a program would jump back and forth between its lines.
        let [hoisting, scheduling] = [hoisting, scheduling].map(|is_wanted| is_wanted && !options.debug);
        Ok(Self {
            registers: registers.collect(),
            tiling,
            hoisting,
            scheduling,
            coalescing,
            verify: options.verify,
            is_traced: options.debug,
        })
    }
}
