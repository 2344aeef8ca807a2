//! The reference with no more stack than a target promises. Where it overflows is the first place at
//! which that target may.

use std::collections::HashSet;

use anyhow::Result;
use kir::Program;
use kir::analysis::{Cfg, Liveness};
use kir::eval::Trap;
use kir::ir::{FuncId, Function, IndexVec, Reg};
use kir::legalise::Takes;
use kir_backends::interp::Reference;
use kir_backends::interp::plain::{self, Observer, Position};
use kir_backends::{Backend, Description, Hosted, Options};
use kir_runtime::{Ending, Io, foreign};

/// The promises are for functions with up to this many live registers. A call of a larger one counts
/// for more, in proportion.
const ORDINARY_REGISTERS: u64 = 30;

pub struct ShallowReference {
    pub call_depth: u32,
}

impl Backend for ShallowReference {
    fn takes(&self, _: &Options) -> Result<Takes> {
        Ok(Takes::all())
    }

    fn describe(&self) -> Result<Description> {
        Reference.describe()
    }

    fn is_oracle(&self) -> bool {
        true
    }
}

impl Hosted for ShallowReference {
    fn run(&self, program: &Program, options: &Options) -> Result<u8> {
        let externs = foreign::resolve(program, &options.links)?;
        let frame = |function| (max_live_registers(function) as u64).max(ORDINARY_REGISTERS);
        let frames = program.functions.iter().map(frame).collect();
        let mut stack =
            Stack { frames, used: vec![0], room: u64::from(self.call_depth) * ORDINARY_REGISTERS };
        Ok(plain::run(program, &externs, &mut Io::standard(&options.grants), &mut stack).report())
    }
}

/// Sizes are counted in registers.
struct Stack {
    frames: IndexVec<FuncId, u64>,
    /// At each depth, the size of the calls up to there. That of the entry point is free.
    used: Vec<u64>,
    room: u64,
}

impl Observer for Stack {
    fn step(&mut self, _: Position) -> Result<(), Ending> {
        Ok(())
    }

    fn frame(&mut self, at: Position, depth: usize, _: &[u64]) -> Result<(), Ending> {
        let Some(callers) = depth.checked_sub(1) else { return Ok(()) };
        let used = self.used[callers] + self.frames[at.function];
        self.used.truncate(depth);
        self.used.push(used);
        if used > self.room { Err(Trap::StackOverflow.into()) } else { Ok(()) }
    }
}

fn max_live_registers(function: &Function) -> usize {
    let liveness = Liveness::of(function, &Cfg::of(function));
    let mut max = function.params().count();
    for (id, block) in function.blocks.iter_enumerated() {
        let mut live: HashSet<Reg> = liveness.short_lived_out(id).iter().copied().collect();
        block.terminator.for_each_use(|reg| _ = live.insert(reg));
        for inst in block.insts.iter().rev() {
            max = max.max(live.len());
            inst.kind.dsts().iter().for_each(|reg| _ = live.remove(reg));
            inst.kind.for_each_use(|reg| _ = live.insert(reg));
        }
        max = max.max(live.len());
    }
    max + liveness.long_lived().len()
}
