//! Floating-point instructions, in their SSE2 and AVX encodings.
//!
//! `sqrtsd`, `roundsd` and `cvtsi2sd` keep the upper half of a register, and so wait for whatever
//! wrote it last. Here that register is always their own operand, or one that was just cleared.

use iced_x86::Code::{self, *};
use iced_x86::Register;

use super::Emitter;
use super::moves::is_float;
use crate::x64::assemble::{When, x86};
use crate::x64::mir::{Arg, BitOp, FloatOp, Inst, Predicate, Rounding};
use crate::x64::registers::FLOAT_SCRATCH;

impl Emitter<'_> {
    fn float_binary(&mut self, inst: &Inst, (sse, avx): (Code, Code)) {
        if !self.context.config.has_avx {
            return self.two_address(inst, |this, reg, rhs| x86!(this.asm, sse, reg, rhs));
        }
        let (dst, mut lhs, mut rhs) = self.binary(inst);
        if inst.op.is_commutative() && !lhs.is_reg() {
            (lhs, rhs) = (rhs, lhs);
        }
        let lhs = self.in_register(lhs, FLOAT_SCRATCH.into());
        x86!(self.asm, avx, dst, lhs, rhs);
    }

    pub(super) fn float(&mut self, op: FloatOp, inst: &Inst) {
        let codes = match op {
            FloatOp::Add => (Addsd_xmm_xmmm64, VEX_Vaddsd_xmm_xmm_xmmm64),
            FloatOp::Sub => (Subsd_xmm_xmmm64, VEX_Vsubsd_xmm_xmm_xmmm64),
            FloatOp::Mul => (Mulsd_xmm_xmmm64, VEX_Vmulsd_xmm_xmm_xmmm64),
            FloatOp::Div => (Divsd_xmm_xmmm64, VEX_Vdivsd_xmm_xmm_xmmm64),
            FloatOp::Min => (Minsd_xmm_xmmm64, VEX_Vminsd_xmm_xmm_xmmm64),
            FloatOp::Max => (Maxsd_xmm_xmmm64, VEX_Vmaxsd_xmm_xmm_xmmm64),
        };
        self.float_binary(inst, codes);
    }

    pub(super) fn bits(&mut self, op: BitOp, inst: &Inst) {
        let codes = match op {
            BitOp::And => (Andpd_xmm_xmmm128, VEX_Vandpd_xmm_xmm_xmmm128),
            BitOp::AndNot => (Andnpd_xmm_xmmm128, VEX_Vandnpd_xmm_xmm_xmmm128),
            BitOp::Or => (Orpd_xmm_xmmm128, VEX_Vorpd_xmm_xmm_xmmm128),
            BitOp::Xor => (Xorpd_xmm_xmmm128, VEX_Vxorpd_xmm_xmm_xmmm128),
        };
        self.float_binary(inst, codes);
    }

    pub(super) fn compare(&mut self, predicate: Predicate, inst: &Inst) {
        if self.context.config.has_avx {
            let (dst, lhs, rhs) = self.binary(inst);
            x86!(self.asm, VEX_Vcmpsd_xmm_xmm_xmmm64_imm8, dst, lhs, rhs, predicate as i32);
        } else {
            self.two_address(inst, |this, reg, rhs| {
                x86!(this.asm, Cmpsd_xmm_xmmm64_imm8, reg, rhs, predicate as i32)
            });
        }
    }

    pub(super) fn blend(&mut self, inst: &Inst) {
        let [mask, then, otherwise] = [0, 1, 2].map(|position| self.register(inst.args[position]));
        x86!(self.asm, VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, self.dst(inst), otherwise, then, mask);
    }

    pub(super) fn sqrt(&mut self, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        if self.context.config.has_avx {
            let src = self.in_register(src, dst);
            x86!(self.asm, VEX_Vsqrtsd_xmm_xmm_xmmm64, dst, src, src);
        } else {
            self.copy(dst.into(), src);
            x86!(self.asm, Sqrtsd_xmm_xmmm64, dst, dst);
        }
    }

    pub(super) fn round(&mut self, rounding: Rounding, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        let src = self.in_register(src, dst);
        x86!(self.asm, VEX_Vroundsd_xmm_xmm_xmmm64_imm8, dst, src, src, rounding as i32);
    }

    pub(super) fn int_to_float(&mut self, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        self.clear(dst);
        if self.context.config.has_avx {
            x86!(self.asm, VEX_Vcvtsi2sd_xmm_xmm_rm64, dst, dst, src);
        } else {
            x86!(self.asm, Cvtsi2sd_xmm_rm64, dst, src);
        }
    }

    pub(super) fn float_to_int(&mut self, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.register(inst.args[0]));
        x86!(self.asm, self.sse_or_avx(Cvttsd2si_r64_xmmm64, VEX_Vcvttsd2si_r64_xmmm64), dst, src);
        // What does not fit gives the least integer, and only from that does subtracting 1 overflow.
        x86!(self.asm, Cmp_rm64_imm8, dst, 1);
        let resume = self.rarely(When::O, move |this, resume| {
            let (is_nan, zero) = (this.asm.label("nan"), this.operand(Arg::float(0.0)));
            x86!(this.asm, this.sse_or_avx(Ucomisd_xmm_xmmm64, VEX_Vucomisd_xmm_xmmm64), src, zero);
            this.asm.jump_if(When::P, is_nan);
            this.asm.jump_if(When::B, resume);
            x86!(this.asm, Not_rm64, dst);
            this.asm.jump(resume);
            this.asm.bind(is_nan);
            this.clear(dst);
        });
        self.asm.bind(resume);
    }

    pub(super) fn transfer(&mut self, inst: &Inst) {
        self.move_bits(self.dst(inst), self.register(inst.args[0]));
    }

    pub(super) fn move_bits(&mut self, dst: Register, src: Register) {
        let code = match is_float(dst) {
            true => self.sse_or_avx(Movq_xmm_rm64, VEX_Vmovq_xmm_rm64),
            false => self.sse_or_avx(Movq_rm64_xmm, VEX_Vmovq_rm64_xmm),
        };
        x86!(self.asm, code, dst, src);
    }
}
