//! Passes arguments, parameters and results as the machine's ABI says.

use smallvec::SmallVec;

use super::builder::Builder;
use crate::machine::abi::{ByClass, Convention, Passed};
use crate::machine::description::Machine;
use crate::machine::mir::{Arg, Call, Helper, Inst, Op, Reg, Target};
use crate::machine::registers::{Class, RegSet};

/// Values to pass. Each is a register or a constant.
pub type Values = SmallVec<[(Class, Arg); 6]>;

impl<M: Machine> Builder<'_, M> {
    /// Takes `values` from where `registers` and the stack have them. Gives the registers that it read.
    pub(super) fn receive(
        &mut self,
        registers: ByClass,
        on_stack: fn(u32) -> Arg,
        values: impl Iterator<Item = Reg>,
    ) -> RegSet {
        let (mut convention, mut read, mut late) = (Convention::new(registers), RegSet::EMPTY, Vec::new());
        for reg in values {
            match convention.pass(self.function.regs[reg].class) {
                Passed::In(phys) => {
                    self.push(Op::Receive(phys), Some(Arg::Reg(reg)), &[]);
                    read |= RegSet::one(phys);
                }
                Passed::OnStack(word) => late.push((reg, word)),
            }
        }
        late.into_iter().for_each(|(reg, word)| self.mov(Arg::Reg(reg), on_stack(word)));
        read
    }

    /// Calls `target`, which may write `clobbers` and `room` words of the stack, besides its arguments. The
    /// reference of an indirect call comes after those.
    pub(super) fn call(
        &mut self,
        target: Target,
        clobbers: RegSet,
        room: u32,
        args: &[(Class, Arg)],
        results: &[Reg],
    ) {
        let (call, operands, words) = self.send(target, M::ABI.arguments, Arg::Outgoing, args);
        self.function.outgoing_count = self.function.outgoing_count.max(room).max(words);
        let id = self.function.tables.calls.push(call);
        self.push_call(Op::Call(id), operands);
        let read = self.receive(M::ABI.results, Arg::Outgoing, results.iter().copied());
        self.function.tables.calls[id].clobbers |= clobbers | read;
    }

    /// Ends the block with a return, a tail call or the end of the program.
    pub(super) fn leave(&mut self, target: Target, clobbers: RegSet, values: &[(Class, Arg)]) {
        let registers = if target == Target::Caller { M::ABI.results } else { M::ABI.arguments };
        let (mut call, operands, _) = self.send(target, registers, Arg::Incoming, values);
        // Nobody is left to miss what the end of the program writes.
        call.clobbers = if target == Target::Exit { RegSet::EMPTY } else { call.clobbers | clobbers };
        let id = self.function.tables.calls.push(call);
        self.push_call(Op::Leave(id), operands);
    }

    /// For a tile that leaves `fmod` to the runtime.
    pub fn fmod(&mut self, lhs: Arg, rhs: Arg) -> Arg {
        let (result, args) = (self.function.add_reg(Class::Float), [lhs, rhs].map(|arg| (Class::Float, arg)));
        self.call(Target::Helper(Helper::FMod), M::FMOD_CLOBBERS, 0, &args, &[result]);
        Arg::Reg(result)
    }

    /// Stores the values that go on the stack. Gives the call, its operands and the count of those words.
    fn send(
        &mut self,
        target: Target,
        registers: ByClass,
        on_stack: fn(u32) -> Arg,
        values: &[(Class, Arg)],
    ) -> (Call, SmallVec<[Arg; 2]>, u32) {
        let mut call = Call { target, registers: SmallVec::new(), clobbers: RegSet::EMPTY };
        let (mut convention, mut operands) = (Convention::new(registers), SmallVec::new());
        for (position, &(class, value)) in values.iter().enumerate() {
            let is_reference = matches!(target, Target::Reference { .. }) && position + 1 == values.len();
            match if is_reference { Passed::In(M::ABI.reference) } else { convention.pass(class) } {
                Passed::In(phys) => {
                    call.registers.push(phys);
                    call.clobbers |= RegSet::one(phys);
                    operands.push(value);
                }
                Passed::OnStack(word) => self.mov(on_stack(word), value),
            }
        }
        (call, operands, convention.stack_words)
    }

    fn push_call(&mut self, op: Op<M::Op>, args: SmallVec<[Arg; 2]>) {
        self.function.blocks[self.block].insts.push(Inst { op, dst: None, args, loc: self.loc, id: 0 });
    }
}
