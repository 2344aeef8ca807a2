//! Integer instructions, and those that use the flags.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, CL, RAX, RCX, RDX};

use super::Emitter;
use crate::x64::assemble::{Memory, Operand, When, byte, dword, word, x86};
use crate::x64::mir::{Arg, Comparison, Cond, Inst, IntOp, Op, Predicate, Test};
use crate::x64::registers::{FLOAT_SCRATCH, SCRATCH};

/// The `jcc`, `setcc` and `cmovcc` of a condition. For a pair of flags, these test ZF.
fn encodings(cond: Cond) -> (When, Code, Code) {
    match cond {
        Cond::E | Cond::Equal => (When::E, Sete_rm8, Cmove_r64_rm64),
        Cond::Ne | Cond::Unequal => (When::Ne, Setne_rm8, Cmovne_r64_rm64),
        Cond::L => (When::L, Setl_rm8, Cmovl_r64_rm64),
        Cond::Ge => (When::Ge, Setge_rm8, Cmovge_r64_rm64),
        Cond::Le => (When::Le, Setle_rm8, Cmovle_r64_rm64),
        Cond::G => (When::G, Setg_rm8, Cmovg_r64_rm64),
        Cond::B => (When::B, Setb_rm8, Cmovb_r64_rm64),
        Cond::Ae => (When::Ae, Setae_rm8, Cmovae_r64_rm64),
        Cond::Be => (When::Be, Setbe_rm8, Cmovbe_r64_rm64),
        Cond::A => (When::A, Seta_rm8, Cmova_r64_rm64),
    }
}

pub fn condition_code(cond: Cond) -> When {
    encodings(cond).0
}

/// Of the encodings for a register or memory, a byte and a wider immediate, the one that takes `operand`.
fn taking(operand: Operand, [plain, short, long]: [Code; 3]) -> Code {
    match operand {
        Operand::Imm(-128..=127) => short,
        Operand::Imm(_) => long,
        Operand::Reg(_) | Operand::Mem(_) => plain,
    }
}

/// By any register, by an immediate, and by `cl`.
fn shifts(op: IntOp) -> Option<[Code; 3]> {
    match op {
        IntOp::Shl => Some([VEX_Shlx_r64_rm64_r64, Shl_rm64_imm8, Shl_rm64_CL]),
        IntOp::Shr => Some([VEX_Shrx_r64_rm64_r64, Shr_rm64_imm8, Shr_rm64_CL]),
        IntOp::Sar => Some([VEX_Sarx_r64_rm64_r64, Sar_rm64_imm8, Sar_rm64_CL]),
        IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor => None,
    }
}

impl Emitter<'_> {
    pub(super) fn int(&mut self, op: IntOp, inst: &Inst) {
        use Operand::{Imm, Reg};
        if let (IntOp::And, Arg::Const(0xffff_ffff)) = (op, inst.args[1]) {
            return self.zero_extend(inst, Mov_r32_rm32, dword);
        }
        let (dst, lhs, rhs) = self.binary(inst);
        match (op, lhs, rhs) {
            // These forms write a register of their own, which saves a copy.
            (IntOp::Add, Reg(a), Reg(b)) if a != dst && b != dst => {
                x86!(self.asm, Lea_r64_m, dst, Memory::indexed(a, b, 1, 0))
            }
            (IntOp::Add, Reg(a), Imm(b)) if a != dst => {
                x86!(self.asm, Lea_r64_m, dst, Memory::at(a, b as i32))
            }
            (IntOp::Sub, Reg(a), Imm(b)) if a != dst && b != i64::from(i32::MIN) => {
                x86!(self.asm, Lea_r64_m, dst, Memory::at(a, -b as i32))
            }
            (IntOp::And, _, Imm(0xff)) => self.zero_extend(inst, Movzx_r32_rm8, byte),
            (IntOp::And, _, Imm(0xffff)) => self.zero_extend(inst, Movzx_r32_rm16, word),
            (IntOp::Mul, _, Imm(_)) => x86!(self.asm, Imul_r64_rm64_imm32, dst, lhs, rhs),
            _ => match shifts(op) {
                Some([by_register, ..]) if !matches!(rhs, Imm(_)) => {
                    let count = self.in_register(rhs, SCRATCH.into());
                    x86!(self.asm, by_register, dst, lhs, count);
                }
                _ => self.two_address(inst, |this, reg, rhs| this.int_in_place(op, reg, rhs)),
            },
        }
    }

    fn zero_extend(&mut self, inst: &Inst, code: Code, low_part: fn(Register) -> Register) {
        let src = match self.operand(inst.args[0]) {
            Operand::Reg(reg) => low_part(reg).into(),
            memory => memory,
        };
        x86!(self.asm, code, dword(self.dst(inst)), src);
    }

    pub(super) fn int_in_place(&mut self, op: IntOp, reg: Register, rhs: Operand) {
        let codes = match op {
            // Writing the low half clears the upper one, as such a mask does, in less code.
            IntOp::And if matches!(rhs, Operand::Imm(0..)) => {
                return x86!(
                    self.asm,
                    taking(rhs, [And_r32_rm32, And_rm32_imm8, And_rm32_imm32]),
                    dword(reg),
                    rhs
                );
            }
            IntOp::Add => [Add_r64_rm64, Add_rm64_imm8, Add_rm64_imm32],
            IntOp::Sub => [Sub_r64_rm64, Sub_rm64_imm8, Sub_rm64_imm32],
            IntOp::And => [And_r64_rm64, And_rm64_imm8, And_rm64_imm32],
            IntOp::Or => [Or_r64_rm64, Or_rm64_imm8, Or_rm64_imm32],
            IntOp::Xor => [Xor_r64_rm64, Xor_rm64_imm8, Xor_rm64_imm32],
            IntOp::Mul => [Imul_r64_rm64; 3],
            IntOp::Shl | IntOp::Shr | IntOp::Sar => shifts(op).expect("it is a shift"),
        };
        x86!(self.asm, taking(rhs, codes), reg, rhs);
    }

    pub(super) fn shift_by_cl(&mut self, op: IntOp, inst: &Inst) {
        let ((dst, value, count), [.., by_cl]) = (self.binary(inst), shifts(op).expect("it is a shift"));
        let working = if value == dst.into() && dst != RCX { dst } else { SCRATCH.into() };
        self.copy(working.into(), value);
        self.copy(RCX.into(), count);
        x86!(self.asm, by_cl, working, CL);
        self.copy(dst.into(), working.into());
    }

    pub(super) fn neg(&mut self, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        self.copy(dst.into(), src);
        x86!(self.asm, Neg_rm64, dst);
    }

    pub(super) fn lea(&mut self, scale: u8, offset: i32, inst: &Inst) {
        let index = self.register(inst.args[0]);
        let address = match inst.args.get(1) {
            Some(&base) => Memory::indexed(self.register(base), index, scale, offset),
            None if scale == 2 => Memory::indexed(index, index, 1, offset),
            None => Memory::indexed(Register::None, index, scale, offset),
        };
        x86!(self.asm, Lea_r64_m, self.dst(inst), address);
    }

    /// Puts the first operand into `rax`, and gives a register with the second that is not `rax` or `rdx`.
    fn widen_operands(&mut self, inst: &Inst) -> Register {
        let (_, lhs, rhs) = self.binary(inst);
        let rhs = match rhs {
            Operand::Reg(reg) if reg != RAX && reg != RDX => reg,
            _ => {
                self.copy(SCRATCH.into(), rhs);
                SCRATCH.into()
            }
        };
        self.copy(RAX.into(), lhs);
        rhs
    }

    pub(super) fn mul_high(&mut self, inst: &Inst) {
        let factor = self.widen_operands(inst);
        x86!(self.asm, Imul_rm64, factor);
        self.copy(self.dst(inst).into(), RDX.into());
    }

    pub(super) fn divide(&mut self, inst: &Inst) {
        let divisor = self.widen_operands(inst);
        // `idiv` faults on the least integer divided by -1.
        x86!(self.asm, Cmp_rm64_imm8, divisor, -1);
        let resume = self.rarely(When::E, |this, _| {
            x86!(this.asm, Neg_rm64, RAX);
            this.clear(RDX);
        });
        x86!(self.asm, Cqo);
        x86!(self.asm, Idiv_rm64, divisor);
        self.asm.bind(resume);
        self.copy(self.dst(inst).into(), if inst.op == Op::Div { RAX } else { RDX }.into());
    }

    /// Compares the first two operands.
    pub(super) fn set_flags(&mut self, comparison: Comparison, inst: &Inst) {
        let (lhs, rhs) = (self.register(inst.args[0]), self.operand(inst.args[1]));
        match (comparison, rhs) {
            (Comparison::Cmp, Operand::Imm(0)) => x86!(self.asm, Test_rm64_r64, lhs, lhs),
            (Comparison::Cmp, _) => {
                x86!(self.asm, taking(rhs, [Cmp_r64_rm64, Cmp_rm64_imm8, Cmp_rm64_imm32]), lhs, rhs)
            }
            (Comparison::Test, Operand::Imm(0..=127)) => x86!(self.asm, Test_rm8_imm8, byte(lhs), rhs),
            (Comparison::Test, Operand::Imm(_)) => x86!(self.asm, Test_rm64_imm32, lhs, rhs),
            (Comparison::Test, _) => x86!(self.asm, Test_rm64_r64, rhs, lhs),
            (Comparison::Ucomisd, _) => {
                x86!(self.asm, self.sse_or_avx(Ucomisd_xmm_xmmm64, VEX_Vucomisd_xmm_xmmm64), lhs, rhs)
            }
        }
    }

    /// Like [`Self::set_flags`], but gives a test that a single `setcc` or `cmovcc` can make.
    fn set_one_flag(&mut self, test: Test, inst: &Inst) -> Test {
        let cond = match test.1 {
            Cond::Equal => Cond::Ne,
            Cond::Unequal => Cond::E,
            _ => {
                self.set_flags(test.0, inst);
                return test;
            }
        };
        let (lhs, rhs) = (self.register(inst.args[0]), self.operand(inst.args[1]));
        if self.context.config.has_avx {
            x86!(self.asm, VEX_Vcmpsd_xmm_xmm_xmmm64_imm8, FLOAT_SCRATCH, lhs, rhs, Predicate::Eq as i32);
        } else {
            self.copy(FLOAT_SCRATCH.into(), lhs.into());
            x86!(self.asm, Cmpsd_xmm_xmmm64_imm8, FLOAT_SCRATCH, rhs, Predicate::Eq as i32);
        }
        self.move_bits(SCRATCH.into(), FLOAT_SCRATCH.into());
        x86!(self.asm, Test_rm64_r64, SCRATCH, SCRATCH);
        Test(Comparison::Test, cond)
    }

    pub(super) fn set(&mut self, test: Test, inst: &Inst) {
        // Clearing it first spares `setcc` the wait for the register's old value.
        let (dst, lhs, rhs) = self.binary(inst);
        let is_operand = lhs.reads(dst) || rhs.reads(dst);
        if !is_operand {
            self.clear(dst);
        }
        let Test(_, cond) = self.set_one_flag(test, inst);
        x86!(self.asm, encodings(cond).1, byte(dst));
        if is_operand {
            x86!(self.asm, Movzx_r32_rm8, dword(dst), byte(dst));
        }
    }

    pub(super) fn select(&mut self, test: Test, inst: &Inst) {
        let mut test = self.set_one_flag(test, inst);
        let (dst, mut then, mut otherwise) =
            (self.dst(inst), self.operand(inst.args[2]), self.operand(inst.args[3]));
        if then == dst.into() || (matches!(then, Operand::Imm(_)) && otherwise != dst.into()) {
            (test, then, otherwise) = (test.negated(), otherwise, then);
        }
        if let Operand::Imm(_) = then {
            then = self.in_register(then, SCRATCH.into()).into();
        }
        self.copy(dst.into(), otherwise);
        x86!(self.asm, encodings(test.1).2, dst, then);
    }
}
