//! The plain interpreter: `docs/kir.md` as code. It is the reference for every other target, so it
//! stays obvious and runs KIR as it was written.

use kir::Program;
use kir::eval::{self, Trap};
use kir::ir::*;
use kir_runtime::foreign::{self, Externs};
use kir_runtime::{Ending, Io};
use smallvec::SmallVec;

use super::backtrace::Backtrace;
use super::plain_array::PlainArray;

/// The stack overflows when either is passed.
pub(super) const MAX_DEPTH: usize = 4_000_000;
pub(super) const MAX_STACK_REGISTERS: usize = 1 << 27;

/// An instruction. The terminator has the index after the block's last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub function: FuncId,
    pub block: BlockId,
    pub index: usize,
}

impl Position {
    pub(super) fn loc(self, module: &Module) -> Loc {
        let block = &module.functions[self.function].blocks[self.block];
        block.insts.get(self.index).map_or(block.terminator_loc, |inst| inst.loc)
    }
}

/// Sees each step before it is taken, and may end the program.
pub trait Observer {
    fn step(&mut self, at: Position) -> Result<(), Ending>;

    /// Just before that, sees how many calls wait for this one, and the bits of its registers.
    fn frame(&mut self, _at: Position, _depth: usize, _registers: &[u64]) -> Result<(), Ending> {
        Ok(())
    }

    /// Sees each value that the step has computed or returned.
    fn result(&mut self, _: Const) {}
}

/// Two observers at once.
impl<A: Observer, B: Observer> Observer for (A, B) {
    fn step(&mut self, at: Position) -> Result<(), Ending> {
        self.0.step(at)?;
        self.1.step(at)
    }

    fn result(&mut self, value: Const) {
        self.0.result(value);
        self.1.result(value);
    }
}

impl<O: Observer> Observer for Option<O> {
    fn step(&mut self, at: Position) -> Result<(), Ending> {
        self.iter_mut().try_for_each(|observer| observer.step(at))
    }

    fn result(&mut self, value: Const) {
        self.iter_mut().for_each(|observer| observer.result(value));
    }
}

impl Observer for () {
    fn step(&mut self, _: Position) -> Result<(), Ending> {
        Ok(())
    }
}

/// Traps once it has seen this many steps.
pub struct Fuel(pub u64);

impl Fuel {
    pub const REASON: &str = "out of fuel";
}

impl Observer for Fuel {
    fn step(&mut self, _: Position) -> Result<(), Ending> {
        self.0 = self.0.checked_sub(1).ok_or_else(|| Ending::Trap(Self::REASON.into()))?;
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Frame {
    at: Position,
    /// Where its registers start.
    base: usize,
}

struct Machine<'m, 'io, O> {
    module: &'m Module,
    externs: &'m Externs,
    io: &'m mut Io<'io>,
    observer: &'m mut O,
    globals: IndexVec<GlobalId, Const>,
    arrays: IndexVec<ArrayId, PlainArray>,
    /// The bits of the registers of all the calls under way.
    registers: Vec<u64>,
    frame: Frame,
    callers: Vec<Frame>,
}

/// Runs the entry point, if there is one, and flushes the output.
pub fn run(program: &Program, externs: &Externs, io: &mut Io, observer: &mut impl Observer) -> Ending {
    run_with_backtrace(program, externs, io, observer).0
}

/// As [`run`], and also gives the calls that led to the end.
pub(super) fn run_with_backtrace(
    program: &Program,
    externs: &Externs,
    io: &mut Io,
    observer: &mut impl Observer,
) -> (Ending, Backtrace) {
    let Some(entry) = program.entry else { return (Ending::Exit(0), Backtrace::default()) };
    let Some(arrays) = program.arrays.iter().map(PlainArray::new).collect() else {
        return (Ending::OutOfMemory, Backtrace::default());
    };
    let mut machine = Machine {
        module: program,
        externs,
        io,
        observer,
        globals: program.globals.iter().map(|global| global.initial).collect(),
        arrays,
        registers: vec![0; program.functions[entry].regs.len()],
        frame: Frame { at: Position { function: entry, block: BlockId::ENTRY, index: 0 }, base: 0 },
        callers: Vec::new(),
    };
    loop {
        if let Err(ending) = machine.step() {
            let frames = [&machine.frame].into_iter().chain(machine.callers.iter().rev());
            let places = frames.map(|frame| (frame.at.function, frame.at.loc(program)));
            return (machine.io.finish(ending), places.collect());
        }
    }
}

impl<'m, O: Observer> Machine<'m, '_, O> {
    fn function(&self) -> &'m Function {
        &self.module.functions[self.frame.at.function]
    }

    fn block(&self) -> &'m Block {
        &self.function().blocks[self.frame.at.block]
    }

    fn read(&self, operand: Operand) -> Const {
        match operand {
            Operand::Reg(reg) => {
                Const::from_bits(self.function().regs[reg].ty, self.registers[self.frame.base + reg.index()])
            }
            Operand::Const(value) => value,
        }
    }

    fn step(&mut self) -> Result<(), Ending> {
        self.observer.frame(self.frame.at, self.callers.len(), &self.registers[self.frame.base..])?;
        self.observer.step(self.frame.at)?;
        match self.block().insts.get(self.frame.at.index) {
            Some(inst) => self.execute(&inst.kind),
            None => self.leave_block(),
        }
    }

    fn execute(&mut self, inst: &InstKind) -> Result<(), Ending> {
        let result = match *inst {
            InstKind::Mov { src, .. } => Some(self.read(src)),
            InstKind::Unary { op, arg, .. } => Some(eval::unary(op, self.read(arg))),
            InstKind::Binary { op, lhs, rhs, .. } => Some(eval::binary(op, self.read(lhs), self.read(rhs))?),
            InstKind::Select(ref select) => Some(self.read(if self.read(select.cond).int() != 0 {
                select.then
            } else {
                select.otherwise
            })),
            InstKind::Load { array, index, .. } => {
                Some(self.arrays[array].load(self.arrays[array].element, self.read(index), 0)?)
            }
            InstKind::LoadBytes { view, array, index, offset, .. } => {
                Some(self.arrays[array].load(view, self.read(index), offset)?)
            }
            InstKind::Store { array, index, value, .. } => {
                let (element, index, value) =
                    (self.arrays[array].element, self.read(index), self.read(value));
                self.arrays[array].store(element, index, 0, value).map(|()| None)?
            }
            InstKind::StoreBytes(ref store) => {
                let (index, value) = (self.read(store.index), self.read(store.value));
                self.arrays[store.array].store(store.view, index, store.offset, value).map(|()| None)?
            }
            InstKind::Len { array, .. } => Some(Const::i64(self.arrays[array].len as i64)),
            InstKind::Grow { array, count, .. } => {
                let count = self.read(count);
                Some(self.arrays[array].grow(count))
            }
            InstKind::Copy(ref copy) => self.copy(copy).map(|()| None)?,
            InstKind::Fill(ref fill) => {
                let [index, value, count] =
                    [fill.index, fill.value, fill.count].map(|operand| self.read(operand));
                self.arrays[fill.array].fill(index, value, count).map(|()| None)?
            }
            InstKind::LoadGlobal { global, .. } => Some(self.globals[global]),
            InstKind::StoreGlobal { global, value } => {
                self.globals[global] = self.read(value);
                None
            }
            InstKind::Call(ref call) => match call.callee {
                Callee::Func(_) | Callee::Indirect => return Ok(self.call(call)?),
                Callee::Extern(id) => self.call_extern(id, call)?,
                Callee::Host(host) => Some(self.call_host(host, call)?),
            },
            InstKind::GetC { .. } => Some(Const::i64(self.io.get_byte()?)),
            InstKind::PutC { value } => self.io.put_byte(self.read(value).int()).map(|()| None)?,
            InstKind::PutF { value } => self.io.put_float(self.read(value).float()).map(|()| None)?,
        };
        self.complete(result.as_slice());
        Ok(())
    }

    /// Gives the current instruction its results, and goes on to the next.
    fn complete(&mut self, results: &[Const]) {
        results.iter().for_each(|&value| self.observer.result(value));
        for (dst, value) in self.block().insts[self.frame.at.index].kind.dsts().iter().zip(results) {
            self.registers[self.frame.base + dst.index()] = value.bits();
        }
        self.frame.at.index += 1;
    }

    fn copy(&mut self, copy: &CopyRange) -> Result<(), Trap> {
        let span = |array: ArrayId, index| {
            self.arrays[array].span(self.read(index).bits(), 0, self.read(copy.count).bits())
        };
        let (to, from) = (span(copy.to, copy.to_index)?, span(copy.from, copy.from_index)?);
        match self.arrays.raw.get_disjoint_mut([copy.to.index(), copy.from.index()]) {
            Ok([target, source]) => target.bytes()[to].copy_from_slice(&source.bytes()[from]),
            Err(_) => self.arrays[copy.to].bytes().copy_within(from, to.start),
        }
        Ok(())
    }

    fn call_extern(&mut self, id: ExternId, call: &Call) -> Result<Option<Const>, Ending> {
        let (declared, mut arrays) = (&self.module.externs[id], call.arrays.iter());
        let mut args = Vec::new();
        for (&param, &arg) in declared.params.iter().zip(call.args()) {
            let value = self.read(arg);
            args.push(match param {
                Param::Value(_) => value,
                Param::Ptr => {
                    let array = *arrays.next().expect("each `ptr` has an array");
                    foreign::pointer(self.arrays[array].bytes(), value.bits())?
                }
            });
        }
        if let Some(function) = kir::maths::function(&declared.name) {
            return Ok(Some(Const::f64(function(args[0].float(), args[args.len() - 1].float()))));
        }
        self.io.hand_over()?;
        let function = self.externs[id].expect("every reachable extern is resolved");
        // SAFETY: the arguments are as declared, and whoever runs a program with a foreign extern vouches for it.
        Ok(unsafe { function.call(&args, declared.result) })
    }

    fn call_host(&mut self, host: HostCall, call: &Call) -> Result<Const, Ending> {
        let args: Vec<_> = call.args().iter().map(|&arg| self.read(arg).bits() as i64).collect();
        let result =
            self.io.host_call(host, &args, &mut self.arrays, |arrays, nth| arrays[call.arrays[nth]].bytes());
        result.map(Const::i64)
    }

    /// The function that a call of one, direct or not, goes to.
    fn target(&self, call: &Call, is_tail_call: bool) -> Result<FuncId, Trap> {
        let Some(reference) = call.reference() else {
            return Ok(call.callee.as_func().expect("the callee is a function"));
        };
        let id = self.read(reference).as_func().ok_or(Trap::NullFunction)?;
        let agrees =
            self.module.functions[id].signature() == self.function().signature_of(call, is_tail_call);
        if agrees { Ok(id) } else { Err(Trap::WrongSignature) }
    }

    fn call(&mut self, call: &Call) -> Result<(), Trap> {
        let is_last = self.frame.at.index + 1 == self.block().insts.len();
        let is_loop = is_last && self.block().returned_call_to(self.frame.at.function).is_some();
        self.enter(self.target(call, false)?, call.args(), is_loop)
    }

    fn enter(&mut self, callee: FuncId, args: &[Operand], replaces_frame: bool) -> Result<(), Trap> {
        let size = self.module.functions[callee].regs.len();
        let mut base = self.registers.len();
        let has_room = self.callers.len() < MAX_DEPTH && base + size <= MAX_STACK_REGISTERS;
        if !has_room || self.registers.try_reserve(size).is_err() || self.callers.try_reserve(1).is_err() {
            return Err(Trap::StackOverflow);
        }
        for &arg in args {
            self.registers.push(self.read(arg).bits());
        }
        if replaces_frame {
            self.registers.drain(self.frame.base..base);
            base = self.frame.base;
        } else {
            self.callers.push(self.frame);
        }
        self.registers.resize(base + size, 0);
        self.frame = Frame { at: Position { function: callee, block: BlockId::ENTRY, index: 0 }, base };
        Ok(())
    }

    fn leave_block(&mut self) -> Result<(), Ending> {
        self.frame.at.block = match self.block().terminator {
            Terminator::Jump(target) => target,
            Terminator::Branch { cond, then, otherwise } => {
                if self.read(cond).int() != 0 {
                    then
                } else {
                    otherwise
                }
            }
            Terminator::Switch(Switch { value, ref cases, default }) => {
                let value = self.read(value).int();
                cases.iter().find(|&&(key, _)| key == value).map_or(default, |&(_, target)| target)
            }
            Terminator::TailCall(ref call) => {
                return Ok(self.enter(self.target(call, true)?, call.args(), true)?);
            }
            Terminator::Return(ref values) => {
                let results: SmallVec<[Const; 2]> = values.iter().map(|&value| self.read(value)).collect();
                self.registers.truncate(self.frame.base);
                self.frame = self.callers.pop().ok_or(Ending::Exit(0))?;
                self.complete(&results);
                return Ok(());
            }
            Terminator::Exit(status) => return Err(Ending::Exit(self.read(status).int() as u8)),
            Terminator::Trap(ref trap) => {
                return Err(Ending::Trap(
                    trap.report(trap.values.iter().map(|&value| self.read(value).float())),
                ));
            }
        };
        self.frame.at.index = 0;
        Ok(())
    }
}
