//! Runs what the layer makes for the textbook's machine, with real registers and a real stack. It stands for an emitter
//! and a processor, and spoils whatever a call is said to clobber.

use std::collections::HashMap;

use index_vec::IndexVec;
use kir::eval::{self, Trap};
use kir::ir::{Const, FuncId};

use super::support::{parse, r, settings};
use crate::machine::description::Machine;
use crate::machine::facts::Facts;
use crate::machine::layout::{Layout, Ramp};
use crate::machine::mir::{self, Arg, BlockId, Call, Colours, Function, Inst, Target};
use crate::machine::moves::{Location, Move, Spares, arrivals, departures};
use crate::machine::pipeline::Compiler;
use crate::machine::registers::Phys;
use crate::machine::select::Grammar;
use crate::textbook::{Op, Processor, tiles};

const SPARES: Spares = [r(31), Phys::float(31)];
const RUBBISH: u64 = 0xdead_beef_dead_beef;
const STACK_WORDS: usize = 1000;

struct Code {
    function: Function<Op>,
    colours: Colours,
    layout: Layout,
}

struct Simulator<'a> {
    facts: &'a Facts<'a>,
    code: &'a IndexVec<FuncId, Option<Code>>,
    registers: [u64; Phys::COUNT],
    stack: Vec<u64>,
    /// In bytes, from the bottom of `stack`.
    stack_pointer: i32,
    /// The elements that have been stored, by array and index.
    elements: HashMap<(usize, u64), u64>,
}

/// The first result of the first function in `items`, which takes one integer.
pub fn run(items: &str, regs: u8, disabled: &[&str], argument: i64) -> Result<i64, Trap> {
    let program = parse(items);
    let facts = &Facts::new(&program, &Processor::ABI);
    let mut code: IndexVec<FuncId, _> = program.functions.iter().map(|_| None).collect();
    Compiler::new(&Processor, Grammar::new(tiles(true)), facts, settings(&program, regs, disabled)).compile(
        program.functions.next_idx(),
        |made| {
            let (function, colours, layout) =
                (made.function.clone(), made.colours.clone(), made.layout.clone());
            code[made.id] = Some(Code { function, colours, layout });
        },
    );
    let (registers, stack, stack_pointer) =
        ([RUBBISH; Phys::COUNT], vec![RUBBISH; STACK_WORDS], 8 * STACK_WORDS as i32);
    let mut simulator =
        Simulator { facts, code: &code, registers, stack, stack_pointer, elements: HashMap::new() };
    simulator.registers[r(0).index()] = argument as u64;
    simulator.call(FuncId::new(0))?;
    assert_eq!(simulator.stack_pointer, stack_pointer);
    Ok(simulator.registers[r(0).index()] as i64)
}

impl Simulator<'_> {
    fn call(&mut self, id: FuncId) -> Result<(), Trap> {
        let mut next = Some(id);
        while let Some(id) = next {
            next = self.function(self.code[id].as_ref().unwrap())?;
        }
        Ok(())
    }

    /// Gives the function that it makes a tail call of.
    fn function(&mut self, code: &Code) -> Result<Option<FuncId>, Trap> {
        let (mut id, mut has_frame) = (BlockId::new(0), false);
        loop {
            let (block, site) = (&code.function.blocks[id], code.layout.sites[id]);
            assert!(site.has_frame == has_frame || site.ramp != Ramp::None);
            self.stack_pointer +=
                code.layout.frame.stack(has_frame).depth - code.layout.frame.stack(site.has_frame).depth;
            has_frame = site.has_frame;
            let receives = |inst: &Inst<Op>| matches!(inst.op, mir::Op::Receive(_));
            for run in block.insts.chunk_by(|a, b| receives(a) && receives(b)) {
                let (inst, at) = (&run[0], (code, has_frame));
                match inst.op {
                    mir::Op::Receive(_) => self.copy(at, arrivals(run, &code.colours, SPARES)),
                    mir::Op::Move | mir::Op::Compute(_) | mir::Op::Store(_) => self.compute(at, inst)?,
                    mir::Op::Guard(_, trap) if self.read(at, inst.args[0]) != 0 => return Err(trap),
                    mir::Op::Guard(..) => {}
                    mir::Op::Call(call) => {
                        let call = &code.function.tables.calls[call];
                        assert_eq!(self.stack_pointer % 16, 0);
                        let callee = self.depart(at, call, inst)?.unwrap();
                        self.call(callee)?;
                        let results = Processor::ABI.results.concat();
                        let spoilt = call.clobbers.iter().filter(|reg| !results.contains(reg));
                        spoilt.for_each(|reg| self.registers[reg.index()] = RUBBISH);
                    }
                    mir::Op::Jump => id = block.succs[0],
                    mir::Op::Branch(_) => id = block.succs[usize::from(self.read(at, inst.args[0]) == 0)],
                    mir::Op::Table => id = block.succs[self.read(at, inst.args[0]) as usize],
                    mir::Op::Leave(call) => {
                        let next = self.depart(at, &code.function.tables.calls[call], inst);
                        self.stack_pointer += code.layout.frame.stack(has_frame).depth;
                        return next;
                    }
                }
            }
        }
    }

    fn depart(&mut self, at: (&Code, bool), call: &Call, inst: &Inst<Op>) -> Result<Option<FuncId>, Trap> {
        self.copy(at, departures(&call.registers, &inst.args, &at.0.colours, SPARES));
        match (call.target, self.registers[Processor::ABI.reference.index()] as u32) {
            (Target::Func(id), _) => Ok(Some(id)),
            (Target::Reference { first, count }, number) if number.wrapping_sub(first) < count => {
                Ok(Some(self.facts.references().table[number as usize - 1]))
            }
            (Target::Reference { .. }, _) => Err(Trap::WrongSignature),
            (Target::Caller, _) => Ok(None),
            (other, _) => unreachable!("the machine has no runtime for {other:?}"),
        }
    }

    fn compute(&mut self, at: (&Code, bool), inst: &Inst<Op>) -> Result<(), Trap> {
        let args: Vec<u64> = inst.args.iter().map(|&arg| self.read(at, arg)).collect();
        let value = match inst.op.own() {
            None | Some(Op::Load(..)) => args[0],
            Some(Op::Store(_)) => args[1],
            Some(Op::Unary(op, ty)) => eval::unary(op, Const::from_bits(ty, args[0])).bits(),
            Some(Op::Binary(op, ty)) => {
                eval::binary(op, Const::from_bits(ty, args[0]), Const::from_bits(ty, args[1]))?.bits()
            }
            Some(Op::Select) => args[if args[0] != 0 { 1 } else { 2 }],
            Some(other) => unreachable!("no test computes {other}"),
        };
        *self.place(at, inst.written().unwrap()) = value;
        Ok(())
    }

    fn copy(&mut self, at: (&Code, bool), moves: Vec<Move>) {
        for (dst, src) in moves {
            let value = match src {
                Location::Machine(reg) => self.registers[reg.index()],
                Location::Other(arg) => self.read(at, arg),
            };
            match dst {
                Location::Machine(reg) => self.registers[reg.index()] = value,
                Location::Other(arg) => *self.place(at, arg) = value,
            }
        }
    }

    fn read(&mut self, at: (&Code, bool), arg: Arg) -> u64 {
        match arg {
            Arg::Imm(value) => value as u64,
            Arg::Const(id) => at.0.function.tables.constants[id].bits(),
            _ => *self.place(at, arg),
        }
    }

    fn place(&mut self, (code, has_frame): (&Code, bool), arg: Arg) -> &mut u64 {
        match arg {
            Arg::Reg(reg) => &mut self.registers[code.colours[reg].index()],
            Arg::Indexed(place, index) => {
                let array = code.function.tables.place(place).array;
                self.elements.entry((array.index(), self.registers[code.colours[index].index()])).or_default()
            }
            _ => {
                &mut self.stack[(self.stack_pointer + code.layout.frame.offset(arg, has_frame)) as usize / 8]
            }
        }
    }
}
