//! What each step does. A handler calls this with a constant step, so only one arm is left of it.

use std::hint::select_unpredictable;

use kir::eval::{self, Trap};
use kir::ir::{Const, Type};
use kir::ops::BinaryOp;

use super::code::{Action, Cell, Input, Step};
use super::dispatch::{Cpu, Op, Pause, round_to_whole};

/// Where to go after a step.
pub enum Flow {
    Next,
    /// To the op's target. A branch that moved there itself would become a conditional move, which all
    /// that follows would wait for.
    Jump,
    /// To the op that the processor now points at.
    Jumped,
}

// With `inline(always)`, each handler would get all the arms before any is dropped, which takes minutes.
#[inline]
pub fn execute(Step(action, input): Step, cpu: &mut Cpu) -> Result<Flow, Pause> {
    let &Op { dst, args: args @ [a, b, c, d], .. } = cpu.op();
    let [is_a_held, is_b_held] = input.is_held();
    match action {
        Action::Copy(ty) => cpu.give(dst, cpu.take(ty, a, is_a_held)),
        Action::Unary(op) => cpu.give(dst, eval::unary(op, cpu.take(op.operand_types()[0], a, is_a_held))),
        Action::Whole(op) => {
            cpu.give(dst, Const::f64(round_to_whole(op, cpu.take(Type::F64, a, is_a_held).float())));
        }
        Action::Binary(op) => cpu.give(dst, cpu.binary(op, a, b, input)?),
        Action::AddMask => {
            let sum = cpu.binary(BinaryOp::Add, a, b, input)?;
            cpu.give(dst, eval::binary(BinaryOp::And, sum, cpu.read(Type::I64, c))?);
        }
        Action::Select(ty) => {
            let holds = cpu.take(Type::I64, a, is_a_held).int() != 0;
            cpu.give(
                dst,
                Const::from_bits(ty, select_unpredictable(holds, cpu.get_early(b), cpu.get_early(c))),
            );
        }
        Action::Load(ty) => {
            let element = element(c, d, cpu.take(Type::I64, a, is_a_held))?;
            cpu.give(dst, cpu.read(ty, element));
        }
        Action::Store(ty) => {
            let element = element(c, d, cpu.take(Type::I64, a, is_a_held))?;
            cpu.write(element, cpu.take(ty, b, is_b_held));
        }
        Action::GetC => {
            let byte = cpu.host().get_byte().ok_or(Pause::Ended)?;
            cpu.give(dst, Const::i64(byte));
        }
        Action::PutC => {
            let value = cpu.take(Type::I64, a, is_a_held).int();
            cpu.host().put_byte(value).ok_or(Pause::Ended)?;
        }
        Action::PutF => {
            let value = cpu.read(Type::F64, a).float();
            cpu.host().put_float(value).ok_or(Pause::Ended)?;
        }
        Action::Maths => {
            let (x, y) = (cpu.take(Type::F64, a, is_a_held).float(), cpu.read(Type::F64, b).float());
            let result = cpu.host().maths(d, x, y);
            cpu.give(dst, Const::f64(result));
        }
        Action::Foreign => return Err(Pause::Foreign),
        Action::Save(count) => args[..count as usize].iter().for_each(|&cell| cpu.save(cell)),
        Action::Restore(count) => args[..count as usize].iter().rev().for_each(|&cell| cpu.restore(cell)),
        Action::SaveAll => (a..a + b).for_each(|cell| cpu.save(cell)),
        Action::RestoreAll => (a..a + b).rev().for_each(|cell| cpu.restore(cell)),
        Action::Call(count) => {
            cpu.push_call()?;
            // All are read before any is written, since they may be the parameters themselves.
            let values = [cpu.get(a), cpu.get(b), cpu.get(c)];
            (0..count).for_each(|index| cpu.set(d + Cell::from(index), values[usize::from(index)]));
            return Ok(Flow::Jump);
        }
        Action::Return(ty) => {
            let result = cpu.take(ty, a, is_a_held);
            let call = cpu.pop_call();
            cpu.give(call.dst, result);
            return Ok(Flow::Jumped);
        }
        Action::Jump => return Ok(Flow::Jump),
        Action::Branch(op) => {
            if cpu.binary(op, a, b, input)?.int() != 0 {
                return Ok(Flow::Jump);
            }
        }
        Action::Count(op) => {
            let holds = cpu.binary(op, a, b, input)?.int() != 0;
            let add = if matches!(op.operand_types()[0], Type::F64) { BinaryOp::FAdd } else { BinaryOp::Add };
            cpu.give(dst, cpu.binary(add, c, d, Input::Neither)?);
            if holds {
                return Ok(Flow::Jump);
            }
        }
        Action::Switch => {
            let entry = (cpu.binary(BinaryOp::Sub, a, b, input)?.int() as u64).min(d.into());
            cpu.jump(cpu.get(c + entry as Cell) as i32);
            return Ok(Flow::Jumped);
        }
        Action::Exit => return Err(Pause::Exit),
        Action::Trap => return Err(Pause::Trap),
    }
    Ok(Flow::Next)
}

#[inline(always)]
fn element(start: Cell, len: u32, index: Const) -> Result<Cell, Trap> {
    let index = index.int() as u64;
    if index < len.into() { Ok(start + index as Cell) } else { Err(Trap::IndexOutOfRange) }
}

impl Cpu<'_, '_, '_> {
    #[inline(always)]
    fn read(&self, ty: Type, cell: Cell) -> Const {
        Const::from_bits(ty, self.get(cell))
    }

    #[inline(always)]
    fn write(&mut self, cell: Cell, value: Const) {
        self.set(cell, value.bits());
    }

    /// The value of `cell`, from the accumulator if it is held there.
    #[inline(always)]
    fn take(&self, ty: Type, cell: Cell, is_held: bool) -> Const {
        match (is_held, ty) {
            (false, _) => self.read(ty, cell),
            (true, Type::I64) => Const::i64(self.int),
            (true, Type::F64) => Const::f64(self.float),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    /// Puts a result in its cell and its accumulator.
    #[inline(always)]
    fn give(&mut self, dst: Cell, value: Const) {
        self.write(dst, value);
        match value {
            known if let Some(value) = known.as_int() => self.int = value,
            known if let Some(value) = known.as_float() => self.float = value,
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    #[inline(always)]
    fn binary(&self, op: BinaryOp, a: Cell, b: Cell, input: Input) -> Result<Const, Trap> {
        let (ty, [is_a_held, is_b_held]) = (op.operand_types()[0], input.is_held());
        eval::binary(op, self.take(ty, a, is_a_held), self.take(ty, b, is_b_held))
    }

    #[inline(always)]
    fn save(&mut self, cell: Cell) {
        self.push(self.get(cell));
    }

    #[inline(always)]
    fn restore(&mut self, cell: Cell) {
        let value = self.pop();
        self.set(cell, value);
    }
}
