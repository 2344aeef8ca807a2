//! Floating-point instructions, in their SSE2 and AVX encodings.
//!
//! `sqrtsd`, `roundsd` and the conversions to a float keep the upper part of a register, and so wait for
//! whatever wrote it last. Here that register is always their own operand, or one that was just cleared.

use iced_x86::Code::*;
use iced_x86::Register;

use super::moves::{Emitter, Inst, Scalar, is_commutative, is_float, sized};
use crate::machine::emit::Assembler;
use crate::x64::assemble::{Operand, When, x86};
use crate::x64::op::{BitOp, FloatOp, Predicate, Rounding, Size};
use crate::x64::registers::FLOAT_SCRATCH;

impl Emitter<'_> {
    fn float_binary(&mut self, size: Size, codes: Scalar, inst: &Inst) {
        let code = self.scalar(size, codes);
        if !self.context.processor.has_avx {
            return self.two_address(size, inst, |this, reg, rhs| x86!(this.asm, code, reg, rhs));
        }
        let (dst, mut lhs, mut rhs) = self.binary(inst);
        if !lhs.is_reg() && is_commutative(inst) {
            (lhs, rhs) = (rhs, lhs);
        }
        let lhs = self.in_register(size, lhs, FLOAT_SCRATCH.into());
        x86!(self.asm, code, dst, lhs, rhs);
    }

    #[rustfmt::skip]
    pub(super) fn float(&mut self, op: FloatOp, size: Size, inst: &Inst) {
        let codes = match op {
            FloatOp::Add => [Addss_xmm_xmmm32, Addsd_xmm_xmmm64, VEX_Vaddss_xmm_xmm_xmmm32, VEX_Vaddsd_xmm_xmm_xmmm64],
            FloatOp::Sub => [Subss_xmm_xmmm32, Subsd_xmm_xmmm64, VEX_Vsubss_xmm_xmm_xmmm32, VEX_Vsubsd_xmm_xmm_xmmm64],
            FloatOp::Mul => [Mulss_xmm_xmmm32, Mulsd_xmm_xmmm64, VEX_Vmulss_xmm_xmm_xmmm32, VEX_Vmulsd_xmm_xmm_xmmm64],
            FloatOp::Div => [Divss_xmm_xmmm32, Divsd_xmm_xmmm64, VEX_Vdivss_xmm_xmm_xmmm32, VEX_Vdivsd_xmm_xmm_xmmm64],
            FloatOp::Min => [Minss_xmm_xmmm32, Minsd_xmm_xmmm64, VEX_Vminss_xmm_xmm_xmmm32, VEX_Vminsd_xmm_xmm_xmmm64],
            FloatOp::Max => [Maxss_xmm_xmmm32, Maxsd_xmm_xmmm64, VEX_Vmaxss_xmm_xmm_xmmm32, VEX_Vmaxsd_xmm_xmm_xmmm64],
        };
        self.float_binary(size, codes, inst);
    }

    pub(super) fn bits(&mut self, op: BitOp, inst: &Inst) {
        let (sse, avx) = match op {
            BitOp::And => (Andpd_xmm_xmmm128, VEX_Vandpd_xmm_xmm_xmmm128),
            BitOp::AndNot => (Andnpd_xmm_xmmm128, VEX_Vandnpd_xmm_xmm_xmmm128),
            BitOp::Or => (Orpd_xmm_xmmm128, VEX_Vorpd_xmm_xmm_xmmm128),
            BitOp::Xor => (Xorpd_xmm_xmmm128, VEX_Vxorpd_xmm_xmm_xmmm128),
            BitOp::Unpack => (Unpcklps_xmm_xmmm128, VEX_Vunpcklps_xmm_xmm_xmmm128),
        };
        self.float_binary(Size::Qword, [sse, sse, avx, avx], inst);
    }

    pub(super) fn compare(&mut self, predicate: Predicate, size: Size, inst: &Inst) {
        if self.context.processor.has_avx {
            let (dst, lhs, rhs) = self.binary(inst);
            self.mask(predicate, size, dst, lhs, rhs);
        } else {
            self.two_address(size, inst, |this, reg, rhs| this.mask(predicate, size, reg, reg.into(), rhs));
        }
    }

    /// `rhs` is not `dst`, unless `lhs` is too or the processor has AVX.
    pub(super) fn mask(
        &mut self,
        predicate: Predicate,
        size: Size,
        dst: Register,
        lhs: Operand,
        rhs: Operand,
    ) {
        let codes = [
            Cmpss_xmm_xmmm32_imm8,
            Cmpsd_xmm_xmmm64_imm8,
            VEX_Vcmpss_xmm_xmm_xmmm32_imm8,
            VEX_Vcmpsd_xmm_xmm_xmmm64_imm8,
        ];
        if self.context.processor.has_avx {
            x86!(self.asm, self.scalar(size, codes), dst, lhs, rhs, predicate as i32);
        } else {
            self.fetch(size, dst, lhs);
            x86!(self.asm, self.scalar(size, codes), dst, rhs, predicate as i32);
        }
    }

    pub(super) fn compare_unordered(&mut self, size: Size, lhs: Register, rhs: Operand) {
        let codes =
            [Ucomiss_xmm_xmmm32, Ucomisd_xmm_xmmm64, VEX_Vucomiss_xmm_xmmm32, VEX_Vucomisd_xmm_xmmm64];
        x86!(self.asm, self.scalar(size, codes), lhs, rhs);
    }

    pub(super) fn blend(&mut self, size: Size, inst: &Inst) {
        let [mask, then, otherwise] = [0, 1, 2].map(|position| self.register(inst.args[position]));
        let code = [VEX_Vblendvps_xmm_xmm_xmmm128_xmm, VEX_Vblendvpd_xmm_xmm_xmmm128_xmm][size as usize];
        x86!(self.asm, code, self.dst(inst), otherwise, then, mask);
    }

    /// `size` is the operand's.
    fn float_unary(&mut self, size: Size, codes: Scalar, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        if self.context.processor.has_avx {
            let src = self.in_register(size, src, dst);
            x86!(self.asm, self.scalar(size, codes), dst, src, src);
        } else {
            self.fetch(size, dst, src);
            x86!(self.asm, self.scalar(size, codes), dst, dst);
        }
    }

    pub(super) fn sqrt(&mut self, size: Size, inst: &Inst) {
        let codes =
            [Sqrtss_xmm_xmmm32, Sqrtsd_xmm_xmmm64, VEX_Vsqrtss_xmm_xmm_xmmm32, VEX_Vsqrtsd_xmm_xmm_xmmm64];
        self.float_unary(size, codes, inst);
    }

    pub(super) fn resize(&mut self, to: Size, inst: &Inst) {
        let codes = [
            Cvtss2sd_xmm_xmmm32,
            Cvtsd2ss_xmm_xmmm64,
            VEX_Vcvtss2sd_xmm_xmm_xmmm32,
            VEX_Vcvtsd2ss_xmm_xmm_xmmm64,
        ];
        self.float_unary(if to == Size::Dword { Size::Qword } else { Size::Dword }, codes, inst);
    }

    pub(super) fn round(&mut self, rounding: Rounding, size: Size, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        let src = self.in_register(size, src, dst);
        let code = [VEX_Vroundss_xmm_xmm_xmmm32_imm8, VEX_Vroundsd_xmm_xmm_xmmm64_imm8][size as usize];
        x86!(self.asm, code, dst, src, src, rounding as i32);
    }

    pub(super) fn int_to_float(&mut self, from: Size, to: Size, inst: &Inst) {
        let codes = match from {
            Size::Dword => {
                [Cvtsi2ss_xmm_rm32, Cvtsi2sd_xmm_rm32, VEX_Vcvtsi2ss_xmm_xmm_rm32, VEX_Vcvtsi2sd_xmm_xmm_rm32]
            }
            Size::Qword => {
                [Cvtsi2ss_xmm_rm64, Cvtsi2sd_xmm_rm64, VEX_Vcvtsi2ss_xmm_xmm_rm64, VEX_Vcvtsi2sd_xmm_xmm_rm64]
            }
        };
        let (dst, src) = (self.dst(inst), sized(from, self.operand(inst.args[0])));
        self.clear(dst);
        if self.context.processor.has_avx {
            x86!(self.asm, self.scalar(to, codes), dst, dst, src);
        } else {
            x86!(self.asm, self.scalar(to, codes), dst, src);
        }
    }

    pub(super) fn float_to_int(&mut self, from: Size, to: Size, saturates: bool, inst: &Inst) {
        let codes = match to {
            Size::Dword => [
                Cvttss2si_r32_xmmm32,
                Cvttsd2si_r32_xmmm64,
                VEX_Vcvttss2si_r32_xmmm32,
                VEX_Vcvttsd2si_r32_xmmm64,
            ],
            Size::Qword => [
                Cvttss2si_r64_xmmm32,
                Cvttsd2si_r64_xmmm64,
                VEX_Vcvttss2si_r64_xmmm32,
                VEX_Vcvttsd2si_r64_xmmm64,
            ],
        };
        let (dst, src) = (self.dst(inst), self.register(inst.args[0]));
        x86!(self.asm, self.scalar(from, codes), sized(to, dst), src);
        if !saturates {
            return;
        }
        // What does not fit gives the least integer, and only from that does subtracting 1 overflow.
        x86!(self.asm, [Cmp_rm32_imm8, Cmp_rm64_imm8][to as usize], sized(to, dst), 1);
        let resume = self.rarely(When::O, move |this, resume| {
            let (is_nan, zero) = (this.asm.label("nan"), this.symbols.constant(this.asm, 0));
            this.compare_unordered(from, src, zero.into());
            this.asm.jump_when(When::P, is_nan);
            this.asm.jump_when(When::B, resume);
            x86!(this.asm, [Not_rm32, Not_rm64][to as usize], sized(to, dst));
            this.asm.jump(resume);
            this.asm.bind(is_nan);
            this.clear(dst);
        });
        self.asm.bind(resume);
    }

    pub(super) fn move_bits(&mut self, size: Size, dst: Register, src: Register) {
        if is_float(dst) {
            let codes = [Movd_xmm_rm32, Movq_xmm_rm64, VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64];
            x86!(self.asm, self.scalar(size, codes), dst, sized(size, src));
        } else {
            let codes = [Movd_rm32_xmm, Movq_rm64_xmm, VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm];
            x86!(self.asm, self.scalar(size, codes), sized(size, dst), src);
        }
    }
}
