//! The fast interpreter. `docs/interpreter.md` explains its design.
//!
//! `lower` turns KIR into the ops of `code`, `accumulate` and `fuse` choose a handler for each, and the
//! handlers of `dispatch` run them as `execute` says. Whatever is rare makes the handlers pause, and
//! is done here.

mod accumulate;
mod assemble;
mod code;
mod dispatch;
mod execute;
mod fuse;
mod lower;
#[cfg(test)]
mod tests;

use kir::Program;
use kir::eval::Trap;
use kir::ir::{ExternId, IndexVec};
use kir_runtime::foreign::CFunction;
use kir_runtime::{Ending, Io};

use self::code::{Code, Site};
use self::dispatch::{Op, Pause};
use super::backtrace::Backtrace;
use super::plain::{MAX_DEPTH, MAX_STACK_REGISTERS};

const FIRST_STACK_WORDS: usize = 1024;

type Externs = IndexVec<ExternId, Option<CFunction>>;

/// Runs the entry point, if there is one, and flushes the output. Unless the program has been through
/// [`kir::optimize`], a function that calls itself in tail position uses stack.
pub fn run(program: &Program, externs: &Externs, io: &mut Io) -> Ending {
    run_with_backtrace(program, externs, io).0
}

/// As [`run`], and after a trap also gives the calls that led there.
pub(super) fn run_with_backtrace(program: &Program, externs: &Externs, io: &mut Io) -> (Ending, Backtrace) {
    let Some(entry) = program.entry else { return (Ending::Exit(0), Backtrace::default()) };
    let mut code = lower::lower(program, entry);
    let Some(memory) = first_memory(program, &code) else {
        return (Ending::OutOfMemory, Backtrace::default());
    };
    let reserve = 1 + code.drafts.iter().map(|draft| draft.site.saved as usize).max().unwrap_or(0);
    let mut machine = Machine {
        ops: thread(&mut code),
        memory,
        stack: Vec::with_capacity(FIRST_STACK_WORDS + 2 * reserve),
        reserve,
        next: 0,
        int: 0,
        float: 0.0,
        io,
        externs,
        ending: None,
    };
    let ending = loop {
        if let Err(ending) = machine.advance(&code) {
            break machine.io.finish(ending);
        }
    };
    let backtrace = match ending {
        Ending::Trap(_) => machine.calls(&code).map(|site| (site.function, site.loc)).collect(),
        _ => Backtrace::default(),
    };
    (ending, backtrace)
}

/// Zeroed memory costs nothing until it is used, so a large array is cheap.
fn first_memory(program: &Program, code: &Code) -> Option<Vec<u64>> {
    let elements: usize = program.arrays.iter().map(|array| array.len as usize).sum();
    let mut memory = bytemuck::try_zeroed_vec(elements + code.cells.len()).ok()?;
    let mut start = 0;
    for array in &program.arrays {
        memory[start..]
            .iter_mut()
            .zip(array.initial_values())
            .for_each(|(element, value)| *element = value.bits());
        start += array.len as usize;
    }
    memory[start..].copy_from_slice(&code.cells);
    Some(memory)
}

/// Gives each op its handler.
fn thread(code: &mut Code) -> Vec<Op> {
    let sequences = fuse::choose_sequences(&accumulate::choose_steps(code));
    let op = |(index, draft): (usize, &code::Draft)| {
        let jump = draft.target.map_or(0, |target| dispatch::distance(index, target as usize));
        Op::new(sequences[index], draft.dst, draft.args, jump)
    };
    code.drafts.iter().enumerate().map(op).collect()
}

struct Machine<'m, 'io> {
    ops: Vec<Op>,
    memory: Vec<u64>,
    /// For each call that has not returned, the registers that it saved and then its address.
    stack: Vec<u64>,
    /// The most words that one call pushes.
    reserve: usize,
    /// The index of the next op.
    next: usize,
    int: i64,
    float: f64,
    io: &'m mut Io<'io>,
    externs: &'m Externs,
    /// What the input or output has brought about.
    ending: Option<Ending>,
}

impl Machine<'_, '_> {
    /// Runs to the next pause, and does what it asks for.
    fn advance(&mut self, code: &Code) -> Result<(), Ending> {
        let why = self.run();
        let Op { dst, args: [a, _, c, d], .. } = self.ops[self.next];
        match why {
            Pause::NativeStackUnwound => Ok(()),
            Pause::StackFull => Ok(self.grow_stack(code)?),
            Pause::Foreign => {
                let cells = &self.memory[a as usize..][..c as usize];
                let args: smallvec::SmallVec<[f64; 8]> = cells.iter().copied().map(f64::from_bits).collect();
                self.io.hand_over()?;
                self.float = function(self.externs, d).call(&args);
                self.memory[dst as usize] = self.float.to_bits();
                self.next += 1;
                Ok(())
            }
            Pause::Exit => Err(Ending::Exit(self.memory[a as usize] as u8)),
            Pause::Trap => Err(Ending::Trap(code.trap_reasons[d as usize].into())),
            Pause::Fault(trap) => Err(trap.into()),
            Pause::Ended => Err(self.ending.take().expect("the host has kept the ending")),
        }
    }

    /// Counting the calls only here, each time the stack doubles, keeps that work out of every call.
    fn grow_stack(&mut self, code: &Code) -> Result<(), Trap> {
        let used = self.stack.len();
        let is_too_deep = used >= MAX_DEPTH && self.calls(code).nth(MAX_DEPTH).is_some();
        if is_too_deep || used >= MAX_STACK_REGISTERS {
            return Err(Trap::StackOverflow);
        }
        // Where memory is short, a smaller step may still do.
        let more = used.clamp(FIRST_STACK_WORDS, MAX_STACK_REGISTERS.max(used + FIRST_STACK_WORDS) - used);
        let mut grow_by = |words: usize| self.stack.try_reserve_exact(words + 2 * self.reserve).is_ok();
        if grow_by(more) || grow_by(more / 8) { Ok(()) } else { Err(Trap::StackOverflow) }
    }

    /// Where the program is, and then each call that led there.
    fn calls(&self, code: &Code) -> impl Iterator<Item = Site> {
        let mut words = &self.stack[..];
        std::iter::successors(Some(code.drafts[self.next].site), move |site| {
            let (&address, below) = words[..words.len() - site.saved as usize].split_last()?;
            words = below;
            // The call of the entry point is none of the program's.
            let index = (address as usize - self.ops.as_ptr().addr()) / size_of::<Op>();
            (index > 0).then(|| code.drafts[index].site)
        })
    }
}

/// What handlers call out to. Results fit in registers, since a handler that lent out a local variable
/// could not end in a jump. `None` means that the program has ended.
struct Host<'m, 'io> {
    io: &'m mut Io<'io>,
    externs: &'m Externs,
    ending: &'m mut Option<Ending>,
}

impl Host<'_, '_> {
    fn keep_ending<T>(&mut self, result: Result<T, Ending>) -> Option<T> {
        result.map_err(|ending| *self.ending = Some(ending)).ok()
    }

    #[inline(never)]
    fn get_byte(&mut self) -> Option<i64> {
        let result = self.io.get_byte();
        self.keep_ending(result)
    }

    #[inline(never)]
    fn put_byte(&mut self, value: i64) -> Option<()> {
        let result = self.io.put_byte(value);
        self.keep_ending(result)
    }

    #[inline(never)]
    fn put_float(&mut self, value: f64) -> Option<()> {
        let result = self.io.put_float(value);
        self.keep_ending(result)
    }

    #[inline(always)]
    fn maths(&self, number: u32, a: f64, b: f64) -> f64 {
        function(self.externs, number).call(&[a, b])
    }
}

#[inline]
fn function(externs: &Externs, number: u32) -> CFunction {
    externs.raw[number as usize].expect("every reachable extern is resolved")
}
