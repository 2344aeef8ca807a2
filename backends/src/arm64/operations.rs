//! Writes the operations of an allocated function as instructions.

use kir::ir::{Const, Element, Type};

use super::assemble::Mnemonic::*;
use super::assemble::{Address, Cond, Jump, Kind, Operand, Register, Shift, a64, access, float_immediate, x};
use super::op::{Comparison, Op, Test};
use super::processor::Processor;
use super::registers::{ARRAYS, FLOAT_SCRATCH, SCRATCH};
use crate::machine::emit::{self, Assembler as _};
use crate::machine::mir::{self, Arg, Place};
use crate::machine::moves::Location;
use crate::machine::registers::{Class, Phys};

pub type Emitter<'a> = emit::Emitter<'a, Processor>;
pub type Inst = mir::Inst<Op>;

/// The flags that say "equal".
const ZERO_FLAG: i64 = 4;

impl Emitter<'_> {
    fn colour_of(&self, arg: Arg) -> Phys {
        self.colours[arg.as_reg().expect("this operand is a register")]
    }

    fn register_of(&self, arg: Arg, ty: Type) -> Register {
        if arg == Arg::Imm(0) { Register::zero(ty) } else { Register::of(self.colour_of(arg), ty) }
    }

    fn result_of(&self, inst: &Inst, ty: Type) -> Register {
        self.register_of(inst.dst.expect("it has a result"), ty)
    }

    fn operand_of(&self, arg: Arg, ty: Type) -> Operand {
        self.bits_of(arg).map_or_else(|| self.register_of(arg, ty).into(), |bits| Operand::Imm(bits as i64))
    }

    /// Copies a word, and leaves the flags alone.
    pub(super) fn copy_word(&mut self, dst: Location, src: Location) {
        match (dst, src) {
            (Location::Machine(dst), Location::Machine(src)) => self.asm.set(dst, src),
            (Location::Machine(dst), Location::Other(Arg::Const(id))) if dst.class() == Class::Float => {
                self.load_float(dst, self.function.tables.constants[id], Arg::Const(id))
            }
            (Location::Machine(dst), Location::Other(src)) => match self.bits_of(src) {
                Some(bits) => self.asm.set(dst, bits as i64),
                None => {
                    let word = self.word(src);
                    self.asm.set(dst, word);
                }
            },
            (Location::Other(dst), Location::Machine(src)) => {
                let word = self.word(dst);
                self.asm.store(word, src);
            }
            (Location::Other(_), Location::Other(_)) => {
                self.copy_word(Location::Machine(SCRATCH), src);
                self.copy_word(dst, Location::Machine(SCRATCH));
            }
        }
    }

    fn load_float(&mut self, dst: Phys, value: Const, in_memory: Arg) {
        let (reg, bits) = (Register::of(dst, value.ty()), value.bits());
        if bits == 0 {
            a64!(self.asm, Movi, Register::of(dst, Type::F64), 0);
        } else if float_immediate(value.float()).is_some() {
            a64!(self.asm, Fmov, reg, Operand::Float(value.float()));
        } else if bits.trailing_zeros() >= value.ty().width() - 16 {
            self.asm.set(SCRATCH, bits as i64);
            a64!(self.asm, Fmov, reg, Register::of(SCRATCH, value.ty().int()));
        } else {
            let word = self.word(in_memory);
            self.asm.set(dst, word);
        }
    }

    /// An element as a register, an index with the logarithm of its scale, and a count of bytes.
    fn parts_of(&self, element: Arg, start: Option<&Arg>) -> (Phys, Option<(Phys, u32)>, i64) {
        let Place { array, offset, .. } =
            self.function.tables.place(element.place().expect("it is an element"));
        let (facts, index) = (self.context.facts, element.reg().map(|index| self.colours[index]));
        let log = facts.module.arrays[array].element.size().ilog2();
        let (base, distance) = match start {
            Some(&start) => (self.colour_of(start), 0),
            None => (ARRAYS, facts.distance(array).expect("an array that lies apart comes with its start")),
        };
        (base, index.map(|index| (index, log)), i64::from(distance) + (i64::from(offset) << log))
    }

    fn address_of(&mut self, place: Arg, start: Option<&Arg>, element: Element) -> Address {
        let size = element.size().ilog2();
        if place.place().is_none() {
            let word = self.word(place);
            return self.asm.address(word, size);
        }
        match self.parts_of(place, start) {
            (base, None, bytes) => self.asm.offset_from(base, bytes, size),
            (base, Some((index, log)), 0) => Address::Indexed(base, index, log),
            (base, Some((index, log)), bytes) => {
                a64!(self.asm, Add, x(SCRATCH), x(base), x(index), Operand::Shift(Shift::Lsl, log));
                self.asm.offset_from(SCRATCH, bytes, size)
            }
        }
    }

    pub(super) fn write_operation(&mut self, op: Op, inst: &Inst) {
        let args = &inst.args;
        match op {
            Op::Load(element, ty) => {
                let (mnemonic, dst) = access(false, element, self.result_of(inst, ty));
                a64!(self.asm, mnemonic, dst, self.address_of(args[0], args.get(1), element));
            }
            Op::Store(element) => {
                let is_float = args[1].as_reg().is_some_and(|reg| self.colours[reg].class() == Class::Float);
                let src = self.register_of(args[1], if is_float { Type::F64 } else { Type::I64 });
                let (mnemonic, src) = access(true, element, src);
                a64!(self.asm, mnemonic, src, self.address_of(args[0], args.get(2), element));
            }
            Op::Address => {
                let dst = self.colour_of(inst.dst.expect("it has a result"));
                let (mut base, index, bytes) = self.parts_of(args[0], args.get(1));
                if let Some((index, log)) = index {
                    a64!(self.asm, Add, x(dst), x(base), x(index), Operand::Shift(Shift::Lsl, log));
                    base = dst;
                }
                self.asm.add_number(dst, base, bytes);
            }
            Op::Plain { mnemonic, result, operands } => {
                let mut all = [self.result_of(inst, result).into(); 4];
                all[1..].iter_mut().zip(args).for_each(|(slot, &arg)| *slot = self.operand_of(arg, operands));
                self.asm.inst(mnemonic, &all[..=args.len()]);
            }
            Op::Shifted(mnemonic, ty, shift, count) => {
                let [lhs, rhs] = [args[0], args[1]].map(|arg| self.register_of(arg, ty));
                a64!(
                    self.asm,
                    mnemonic,
                    self.result_of(inst, ty),
                    lhs,
                    rhs,
                    Operand::Shift(shift, count.into())
                );
            }
            Op::Popcnt(ty) => {
                let [float, bytes, sum] =
                    [Kind::of(ty.float()), Kind::V8B, Kind::B].map(|kind| kind.with(FLOAT_SCRATCH));
                a64!(self.asm, Fmov, float, self.register_of(args[0], ty));
                a64!(self.asm, Cnt, bytes, bytes);
                a64!(self.asm, Addv, sum, bytes);
                a64!(self.asm, Fmov, self.result_of(inst, ty), float);
            }
            Op::CopySign(ty) => {
                let [magnitude, sign] = [args[0], args[1]].map(|arg| Kind::V8B.with(self.colour_of(arg)));
                let mask = Register::of(FLOAT_SCRATCH, ty);
                a64!(self.asm, Movi, Kind::D.with(FLOAT_SCRATCH), 0);
                a64!(self.asm, Fneg, mask, mask);
                a64!(self.asm, Bsl, Kind::V8B.with(FLOAT_SCRATCH), sign, magnitude);
                a64!(self.asm, Fmov, self.result_of(inst, ty), mask);
            }
            Op::Test(_) => unreachable!("only guards and branches test"),
            Op::Set(test) => {
                self.compare_operands(test, inst);
                a64!(self.asm, Cset, self.result_of(inst, Type::I32), test.2);
            }
            Op::Select(test, ty) => {
                let (mnemonic, spare) = if ty.is_float() { (Fcsel, FLOAT_SCRATCH) } else { (Csel, SCRATCH) };
                self.compare_operands(test, inst);
                let otherwise = if let Arg::Slot(_) = args[3] {
                    self.copy_word(Location::Machine(spare), Location::Other(args[3]));
                    Register::of(spare, ty)
                } else {
                    self.register_of(args[3], ty)
                };
                a64!(
                    self.asm,
                    mnemonic,
                    self.result_of(inst, ty),
                    self.register_of(args[2], ty),
                    otherwise,
                    test.2
                );
            }
        }
    }

    /// Sets the flags from the first two operands.
    fn compare_operands(&mut self, Test(comparison, ty, _): Test, inst: &Inst) {
        let (lhs, rhs) = (self.register_of(inst.args[0], ty), self.operand_of(inst.args[1], ty));
        let or_zero = if let Operand::Imm(_) = rhs { Operand::Float(0.0) } else { rhs };
        match comparison {
            Comparison::Cmp => self.asm.compare(lhs, rhs),
            Comparison::Tst => a64!(self.asm, Tst, lhs, rhs),
            Comparison::Fcmp => a64!(self.asm, Fcmp, lhs, or_zero),
            Comparison::Ordered => {
                a64!(self.asm, Fcmp, lhs, rhs);
                a64!(self.asm, Fccmp, lhs, rhs, ZERO_FLAG, Cond::Vc);
            }
            Comparison::Magnitude => {
                let magnitude = Register::of(FLOAT_SCRATCH, ty);
                a64!(self.asm, Fabs, magnitude, lhs);
                a64!(self.asm, Fcmp, magnitude, or_zero);
            }
        }
    }

    /// Gives the jump that is taken if the test holds. One that looks for zero or at one bit needs no flags.
    pub(super) fn jump_for(&mut self, test @ Test(comparison, ty, cond): Test, inst: &Inst) -> Jump {
        let lhs = self.register_of(inst.args[0], ty);
        let constant = self.bits_of(inst.args[1]).map(|bits| Const::from_bits(ty, bits).bits());
        let direct = match (comparison, constant) {
            (Comparison::Cmp, Some(0)) => Jump::against_zero(lhs, cond),
            (Comparison::Tst, Some(bit)) if bit.is_power_of_two() => {
                Some(Jump::on_bit(lhs, bit.ilog2(), cond == Cond::Ne))
            }
            _ => None,
        };
        direct.unwrap_or_else(|| {
            self.compare_operands(test, inst);
            Jump::when(cond)
        })
    }
}
