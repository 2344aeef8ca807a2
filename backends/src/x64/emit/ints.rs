//! Integer instructions, and those that use the flags.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, CL, RAX, RCX, RDX};
use kir::ir::Element;

use super::moves::{Emitter, Inst, sized};
use crate::machine::mir::{Arg, Operation};
use crate::x64::assemble::{Memory, Operand, When, byte, dword, x86};
use crate::x64::op::{Comparison, Cond, Count, IntOp, Op, Predicate, Sign, Size, Test};
use crate::x64::registers::{FLOAT_SCRATCH, SCRATCH};

/// The encodings of an instruction for 32 and for 64 bits.
type Sized = [Code; 2];

/// Writes the encoding for `size`, with the general registers among the operands cut to that size.
macro_rules! sized_x86 {
    ($asm:expr, $size:expr, $codes:expr $(, $operand:expr)*) => {
        x86!($asm, $codes[$size as usize] $(, sized($size, $operand))*)
    };
}

/// The `jcc`, `setcc` and `cmovcc` of a condition. For a pair of flags, these test ZF.
fn encodings(cond: Cond) -> (When, Code, Sized) {
    match cond {
        Cond::E | Cond::Equal => (When::E, Sete_rm8, [Cmove_r32_rm32, Cmove_r64_rm64]),
        Cond::Ne | Cond::Unequal => (When::Ne, Setne_rm8, [Cmovne_r32_rm32, Cmovne_r64_rm64]),
        Cond::L => (When::L, Setl_rm8, [Cmovl_r32_rm32, Cmovl_r64_rm64]),
        Cond::Ge => (When::Ge, Setge_rm8, [Cmovge_r32_rm32, Cmovge_r64_rm64]),
        Cond::Le => (When::Le, Setle_rm8, [Cmovle_r32_rm32, Cmovle_r64_rm64]),
        Cond::G => (When::G, Setg_rm8, [Cmovg_r32_rm32, Cmovg_r64_rm64]),
        Cond::B => (When::B, Setb_rm8, [Cmovb_r32_rm32, Cmovb_r64_rm64]),
        Cond::Ae => (When::Ae, Setae_rm8, [Cmovae_r32_rm32, Cmovae_r64_rm64]),
        Cond::Be => (When::Be, Setbe_rm8, [Cmovbe_r32_rm32, Cmovbe_r64_rm64]),
        Cond::A => (When::A, Seta_rm8, [Cmova_r32_rm32, Cmova_r64_rm64]),
    }
}

pub fn condition_code(cond: Cond) -> When {
    encodings(cond).0
}

/// Of the encodings for a register or memory, a byte and a wider immediate, those that take `operand`.
fn taking(operand: Operand, [plain, short, long]: [Sized; 3]) -> Sized {
    match operand {
        Operand::Imm(-128..=127) => short,
        Operand::Imm(_) => long,
        Operand::Reg(_) | Operand::Mem(_) => plain,
    }
}

/// For [`taking`]. A shift's first form is the one by `cl`.
#[rustfmt::skip]
fn forms(op: IntOp) -> [Sized; 3] {
    let shift = |by_cl, by_byte| [by_cl, by_byte, by_byte];
    match op {
        IntOp::Add => [[Add_r32_rm32, Add_r64_rm64], [Add_rm32_imm8, Add_rm64_imm8], [Add_rm32_imm32, Add_rm64_imm32]],
        IntOp::Sub => [[Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm8, Sub_rm64_imm8], [Sub_rm32_imm32, Sub_rm64_imm32]],
        IntOp::And => [[And_r32_rm32, And_r64_rm64], [And_rm32_imm8, And_rm64_imm8], [And_rm32_imm32, And_rm64_imm32]],
        IntOp::Or => [[Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm8, Or_rm64_imm8], [Or_rm32_imm32, Or_rm64_imm32]],
        IntOp::Xor => [[Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm8, Xor_rm64_imm8], [Xor_rm32_imm32, Xor_rm64_imm32]],
        IntOp::Mul => [[Imul_r32_rm32, Imul_r64_rm64]; 3],
        IntOp::Shl => shift([Shl_rm32_CL, Shl_rm64_CL], [Shl_rm32_imm8, Shl_rm64_imm8]),
        IntOp::Shr => shift([Shr_rm32_CL, Shr_rm64_CL], [Shr_rm32_imm8, Shr_rm64_imm8]),
        IntOp::Sar => shift([Sar_rm32_CL, Sar_rm64_CL], [Sar_rm32_imm8, Sar_rm64_imm8]),
        IntOp::Rol => shift([Rol_rm32_CL, Rol_rm64_CL], [Rol_rm32_imm8, Rol_rm64_imm8]),
        IntOp::Ror => shift([Ror_rm32_CL, Ror_rm64_CL], [Ror_rm32_imm8, Ror_rm64_imm8]),
    }
}

/// BMI2's shifts, by any register.
fn free_shift(op: IntOp) -> Option<Sized> {
    match op {
        IntOp::Shl => Some([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]),
        IntOp::Shr => Some([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64]),
        IntOp::Sar => Some([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64]),
        _ => None,
    }
}

const LEA: Sized = [Lea_r32_m, Lea_r64_m];
const NEG: Sized = [Neg_rm32, Neg_rm64];
const TEST: Sized = [Test_rm32_r32, Test_rm64_r64];

impl Emitter<'_> {
    pub(super) fn int(&mut self, op: IntOp, size: Size, inst: &Inst) {
        use Operand::{Imm, Reg};
        match (op, inst.args[1], self.bits_of(inst.args[1])) {
            (IntOp::And, Arg::Imm(0xff), _) => return self.load(Element::U8, Size::Dword, inst),
            (IntOp::And, Arg::Imm(0xffff), _) => return self.load(Element::U16, Size::Dword, inst),
            (IntOp::And, _, Some(0xffff_ffff)) => return self.load(Element::I32, Size::Dword, inst),
            _ => {}
        }
        let (dst, lhs, rhs) = self.binary(inst);
        match (op, lhs, rhs) {
            // These forms write a register of their own, which saves a copy.
            (IntOp::Add, Reg(a), Reg(b)) if a != dst && b != dst => {
                sized_x86!(self.asm, size, LEA, dst, Memory::indexed(a, b, 1, 0))
            }
            (IntOp::Add, Reg(a), Imm(b)) if a != dst => {
                sized_x86!(self.asm, size, LEA, dst, Memory::at(a, b as i32))
            }
            (IntOp::Sub, Reg(a), Imm(b)) if a != dst && b != i64::from(i32::MIN) => {
                sized_x86!(self.asm, size, LEA, dst, Memory::at(a, -b as i32))
            }
            (IntOp::Mul, _, Imm(_)) => {
                sized_x86!(self.asm, size, [Imul_r32_rm32_imm32, Imul_r64_rm64_imm32], dst, lhs, rhs)
            }
            _ => match free_shift(op) {
                Some(codes) if !matches!(rhs, Imm(_)) => {
                    let count = self.in_register(size, rhs, SCRATCH.into());
                    sized_x86!(self.asm, size, codes, dst, lhs, count);
                }
                _ => self.two_address(size, inst, |this, reg, rhs| this.int_in_place(op, size, reg, rhs)),
            },
        }
    }

    pub(super) fn int_in_place(&mut self, op: IntOp, size: Size, reg: Register, rhs: Operand) {
        // Writing the low half clears the upper one, as such a mask does, in less code.
        let size = if op == IntOp::And && matches!(rhs, Operand::Imm(0..)) { Size::Dword } else { size };
        sized_x86!(self.asm, size, taking(rhs, forms(op)), reg, rhs);
    }

    pub(super) fn shift_by_cl(&mut self, op: IntOp, size: Size, inst: &Inst) {
        let ((dst, value, count), [by_cl, ..]) = (self.binary(inst), forms(op));
        let working = if value == dst.into() && dst != RCX { dst } else { SCRATCH.into() };
        self.fetch(size, working, value);
        self.fetch(size, RCX, count);
        x86!(self.asm, by_cl[size as usize], sized(size, working), CL);
        self.fetch(size, dst, working.into());
    }

    pub(super) fn neg(&mut self, size: Size, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        self.fetch(size, dst, src);
        sized_x86!(self.asm, size, NEG, dst);
    }

    pub(super) fn count(&mut self, count: Count, size: Size, inst: &Inst) {
        let codes = match count {
            Count::Lzcnt => [Lzcnt_r32_rm32, Lzcnt_r64_rm64],
            Count::Tzcnt => [Tzcnt_r32_rm32, Tzcnt_r64_rm64],
            Count::Popcnt => [Popcnt_r32_rm32, Popcnt_r64_rm64],
        };
        sized_x86!(self.asm, size, codes, self.dst(inst), self.operand(inst.args[0]));
    }

    pub(super) fn lea(&mut self, size: Size, scale: u8, offset: i32, inst: &Inst) {
        let index = self.register(inst.args[0]);
        let address = match inst.args.get(1) {
            Some(&base) => Memory::indexed(self.register(base), index, scale, offset),
            None if scale == 2 => Memory::indexed(index, index, 1, offset),
            None => Memory::indexed(Register::None, index, scale, offset),
        };
        sized_x86!(self.asm, size, LEA, self.dst(inst), address);
    }

    /// Puts the first operand into `rax`, and gives a register with the second that is not `rax` or `rdx`.
    fn widen_operands(&mut self, size: Size, inst: &Inst) -> Register {
        let (_, lhs, rhs) = self.binary(inst);
        let rhs = match rhs {
            Operand::Reg(reg) if reg != RAX && reg != RDX => reg,
            _ => {
                self.fetch(size, SCRATCH.into(), rhs);
                SCRATCH.into()
            }
        };
        self.fetch(size, RAX, lhs);
        rhs
    }

    pub(super) fn mul_high(&mut self, sign: Sign, inst: &Inst) {
        let factor = self.widen_operands(Size::Qword, inst);
        x86!(self.asm, if sign == Sign::Signed { Imul_rm64 } else { Mul_rm64 }, factor);
        self.copy(self.dst(inst).into(), RDX.into());
    }

    pub(super) fn divide(&mut self, op: Op, sign: Sign, size: Size, inst: &Inst) {
        let divisor = self.widen_operands(size, inst);
        if sign == Sign::Signed {
            // `idiv` faults on the least integer divided by -1.
            self.compare_with(size, divisor, Operand::Imm(-1));
            let resume = self.rarely(When::E, move |this, _| {
                sized_x86!(this.asm, size, NEG, RAX);
                this.clear(RDX);
            });
            sized_x86!(self.asm, size, [Cdq, Cqo]);
            sized_x86!(self.asm, size, [Idiv_rm32, Idiv_rm64], divisor);
            self.asm.bind(resume);
        } else {
            self.clear(RDX);
            sized_x86!(self.asm, size, [Div_rm32, Div_rm64], divisor);
        }
        self.fetch(size, self.dst(inst), op.fixed_result().expect("a division has one").into());
    }

    pub(super) fn compare_with(&mut self, size: Size, lhs: Register, rhs: Operand) {
        let forms =
            [[Cmp_r32_rm32, Cmp_r64_rm64], [Cmp_rm32_imm8, Cmp_rm64_imm8], [Cmp_rm32_imm32, Cmp_rm64_imm32]];
        sized_x86!(self.asm, size, taking(rhs, forms), lhs, rhs);
    }

    /// Compares the first two operands.
    pub(super) fn set_flags(&mut self, Test(comparison, size, _): Test, inst: &Inst) {
        let (lhs, rhs) = (self.register(inst.args[0]), self.operand(inst.args[1]));
        match (comparison, rhs) {
            (Comparison::Cmp, Operand::Imm(0)) => sized_x86!(self.asm, size, TEST, lhs, lhs),
            (Comparison::Cmp, _) => self.compare_with(size, lhs, rhs),
            (Comparison::Test, Operand::Imm(0..=127)) => x86!(self.asm, Test_rm8_imm8, byte(lhs), rhs),
            (Comparison::Test, Operand::Imm(_)) => {
                sized_x86!(self.asm, size, [Test_rm32_imm32, Test_rm64_imm32], lhs, rhs)
            }
            (Comparison::Test, _) => sized_x86!(self.asm, size, TEST, rhs, lhs),
            (Comparison::Ucomis, _) => self.compare_unordered(size, lhs, rhs),
        }
    }

    /// Like [`Self::set_flags`], but gives a test that a single `setcc` or `cmovcc` can make.
    fn set_one_flag(&mut self, test @ Test(_, size, cond): Test, inst: &Inst) -> Test {
        let cond = match cond {
            Cond::Equal => Cond::Ne,
            Cond::Unequal => Cond::E,
            _ => {
                self.set_flags(test, inst);
                return test;
            }
        };
        let (lhs, rhs) = (self.operand(inst.args[0]), self.operand(inst.args[1]));
        self.mask(Predicate::Eq, size, FLOAT_SCRATCH.into(), lhs, rhs);
        self.move_bits(size, SCRATCH.into(), FLOAT_SCRATCH.into());
        sized_x86!(self.asm, size, TEST, SCRATCH, SCRATCH);
        Test(Comparison::Test, size, cond)
    }

    pub(super) fn set(&mut self, test: Test, inst: &Inst) {
        // Clearing it first spares `setcc` the wait for the register's old value.
        let (dst, lhs, rhs) = self.binary(inst);
        let is_operand = lhs.reads(dst) || rhs.reads(dst);
        if !is_operand {
            self.clear(dst);
        }
        let Test(.., cond) = self.set_one_flag(test, inst);
        x86!(self.asm, encodings(cond).1, byte(dst));
        if is_operand {
            x86!(self.asm, Movzx_r32_rm8, dword(dst), byte(dst));
        }
    }

    /// A `cmovcc` of 32 bits clears the upper half whether or not it moves.
    pub(super) fn select(&mut self, test: Test, size: Size, inst: &Inst) {
        let mut test = self.set_one_flag(test, inst);
        let (dst, mut then, mut otherwise) =
            (self.dst(inst), self.operand(inst.args[2]), self.operand(inst.args[3]));
        if then == dst.into() || (matches!(then, Operand::Imm(_)) && otherwise != dst.into()) {
            (test, then, otherwise) = (test.negated(), otherwise, then);
        }
        if let Operand::Imm(_) = then {
            then = self.in_register(size, then, SCRATCH.into()).into();
        }
        self.fetch(size, dst, otherwise);
        sized_x86!(self.asm, size, encodings(test.2).2, dst, then);
    }
}
