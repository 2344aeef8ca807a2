//! The reference with no more stack than a target promises. Where it overflows is the first place at
//! which that target may.

use std::collections::HashSet;

use anyhow::Result;
use kir::Program;
use kir::analysis::{Cfg, Liveness};
use kir::eval::Trap;
use kir::ir::{Callee, FuncId, Function, IndexVec, InstKind, Operand, Reg, Terminator};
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
        let frame = |function| (most_live_registers(function) as u64).max(ORDINARY_REGISTERS);
        let mut stack = Stack {
            program,
            frames: program.functions.iter().map(frame).collect(),
            room: u64::from(self.call_depth) * ORDINARY_REGISTERS,
        };
        Ok(plain::run(program, &externs, &mut Io::standard(), &mut stack).report())
    }
}

/// Sizes are counted in registers.
struct Stack<'p> {
    program: &'p Program,
    frames: IndexVec<FuncId, u64>,
    room: u64,
}

impl Observer for Stack<'_> {
    fn step(&mut self, at: Position) -> Result<(), Ending> {
        let block = &self.program.functions[at.function].blocks[at.block];
        match block.insts.get(at.index).map(|inst| &inst.kind) {
            Some(InstKind::Call(call)) if let Callee::Func(callee) = call.callee => {
                let is_loop =
                    at.index + 1 == block.insts.len() && block.returned_call_to(at.function).is_some();
                if !is_loop {
                    self.room = self.room.checked_sub(self.frames[callee]).ok_or(Trap::StackOverflow)?;
                }
            }
            None if matches!(block.terminator, Terminator::Return(_)) => {
                self.room += self.frames[at.function]
            }
            _ => {}
        }
        Ok(())
    }
}

fn most_live_registers(function: &Function) -> usize {
    let liveness = Liveness::of(function, &Cfg::of(function));
    let mut most = function.params().count();
    for (id, block) in function.blocks.iter_enumerated() {
        let mut live: HashSet<Reg> = liveness.short_lived_out(id).iter().copied().collect();
        if let Some(Operand::Reg(reg)) = block.terminator.operands().first().copied() {
            live.insert(reg);
        }
        for inst in block.insts.iter().rev() {
            most = most.max(live.len());
            inst.kind.sole_dst().map(|reg| live.remove(&reg));
            inst.kind.for_each_use(|reg| _ = live.insert(reg));
        }
        most = most.max(live.len());
    }
    most + liveness.long_lived().len()
}
