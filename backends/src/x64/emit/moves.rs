//! Operands, and copies between them.

use iced_x86::Code::{self, *};
use iced_x86::Register;
use kir::ir::Element;

use crate::machine::emit;
use crate::machine::mir::{self, Arg, Place};
use crate::machine::object::Label;
use crate::x64::assemble::{Memory, Operand, When, byte, dword, word, x86};
use crate::x64::op::{Op, Size};
use crate::x64::processor::Processor;
use crate::x64::registers::{ARRAYS, FLOAT_SCRATCH, SCRATCH};

pub type Emitter<'a> = emit::Emitter<'a, Processor>;
pub type Inst = mir::Inst<Op>;

/// The encodings of a scalar instruction: SSE's for 32 and 64 bits, and then AVX's.
pub type Scalar = [Code; 4];

const LOAD_FLOAT: Scalar = [Movss_xmm_xmmm32, Movsd_xmm_xmmm64, VEX_Vmovss_xmm_m32, VEX_Vmovsd_xmm_m64];
const STORE_FLOAT: Scalar = [Movss_xmmm32_xmm, Movsd_xmmm64_xmm, VEX_Vmovss_m32_xmm, VEX_Vmovsd_m64_xmm];

pub fn is_float(reg: Register) -> bool {
    reg >= Register::XMM0
}

/// The part of a general register that has this size.
pub fn sized(size: Size, operand: impl std::convert::Into<Operand>) -> Operand {
    if size == Size::Dword { operand.into().part(dword) } else { operand.into() }
}

impl<'a> Emitter<'a> {
    #[inline]
    pub(super) fn operand(&mut self, arg: Arg) -> Operand {
        if let Arg::Reg(reg) = arg { self.colours[reg].into() } else { self.other_operand(arg) }
    }

    fn other_operand(&mut self, arg: Arg) -> Operand {
        let tables = &self.function.tables;
        match arg {
            Arg::Reg(reg) => self.colours[reg].into(),
            Arg::Indexed(place, index) => {
                self.element(tables.place(place), self.colours[index].into()).into()
            }
            Arg::Element(place) => self.element(tables.place(place), Register::None).into(),
            Arg::Imm(value) => value.into(),
            _ => Memory::from(self.word(arg)).into(),
        }
    }

    fn element(&self, Place { array, offset, .. }: Place, index: Register) -> Memory {
        let facts = self.context.facts;
        let size = facts.module.arrays[array].element.size() as i32;
        match facts.distance(array) {
            Some(start) if index == Register::None => Memory::at(ARRAYS, start + offset * size),
            Some(start) => Memory::indexed(ARRAYS, index, size as u8, start + offset * size),
            None => Memory::at(index, offset * size),
        }
    }

    pub(super) fn register(&self, arg: Arg) -> Register {
        self.colours[arg.as_reg().expect("this operand cannot be in memory")].into()
    }

    pub(super) fn dst(&self, inst: &Inst) -> Register {
        self.register(inst.dst.expect("it has a result"))
    }

    /// The result and the first two operands.
    pub(super) fn binary(&mut self, inst: &Inst) -> (Register, Operand, Operand) {
        (self.dst(inst), self.operand(inst.args[0]), self.operand(inst.args[1]))
    }

    /// If `condition` holds, runs `write`'s code and goes on at the label that this gives.
    pub(super) fn rarely(&mut self, condition: When, write: impl FnOnce(&mut Self, Label) + 'a) -> Label {
        let (rare, resume) = self.rare_case(write);
        self.asm.jump_when(condition, rare);
        resume
    }

    /// The encoding for this processor.
    pub(super) fn scalar(&self, size: Size, codes: Scalar) -> Code {
        codes[size as usize + if self.context.processor.has_avx { 2 } else { 0 }]
    }

    /// Copies a word, and leaves the flags alone.
    pub(super) fn copy(&mut self, dst: Operand, src: Operand) {
        match (dst, src) {
            _ if dst == src => {}
            (Operand::Reg(reg), _) => self.fetch(Size::Qword, reg, src),
            (_, Operand::Reg(reg)) if is_float(reg) => {
                x86!(self.asm, self.scalar(Size::Qword, STORE_FLOAT), dst, src)
            }
            (_, Operand::Reg(_)) => x86!(self.asm, Mov_rm64_r64, dst, src),
            (_, Operand::Imm(_)) => x86!(self.asm, Mov_rm64_imm32, dst, src),
            (_, Operand::Mem(_)) => {
                self.fetch(Size::Qword, SCRATCH.into(), src);
                self.copy(dst, SCRATCH.into());
            }
        }
    }

    /// Puts `src` into `dst`, reading no more memory than `size` says. It leaves the flags alone.
    pub(super) fn fetch(&mut self, size: Size, dst: Register, src: Operand) {
        match src {
            _ if src == dst.into() => {}
            Operand::Reg(_) if is_float(dst) => {
                let code =
                    if self.context.processor.has_avx { VEX_Vmovaps_xmm_xmmm128 } else { Movaps_xmm_xmmm128 };
                x86!(self.asm, code, dst, src)
            }
            Operand::Mem(_) if is_float(dst) => x86!(self.asm, self.scalar(size, LOAD_FLOAT), dst, src),
            Operand::Imm(value) if value >= 0 || size == Size::Dword => {
                x86!(self.asm, Mov_r32_imm32, dword(dst), src)
            }
            Operand::Imm(_) => x86!(self.asm, Mov_rm64_imm32, dst, src),
            _ => x86!(
                self.asm,
                [Mov_r32_rm32, Mov_r64_rm64][size as usize],
                sized(size, dst),
                sized(size, src)
            ),
        }
    }

    /// Also sets the flags, if it is a general register.
    pub(super) fn clear(&mut self, reg: Register) {
        match (is_float(reg), self.context.processor.has_avx) {
            (false, _) => x86!(self.asm, Xor_r32_rm32, dword(reg), dword(reg)),
            (true, false) => x86!(self.asm, Xorps_xmm_xmmm128, reg, reg),
            (true, true) => x86!(self.asm, VEX_Vxorps_xmm_xmm_xmmm128, reg, reg, reg),
        }
    }

    /// It may set the flags.
    pub(super) fn copy_arg(&mut self, dst: Operand, src: Arg) {
        match (dst, self.bits_of(src)) {
            (Operand::Reg(reg), Some(0)) => self.clear(reg),
            (Operand::Reg(reg), Some(bits @ ..=0xffff_ffff)) if !is_float(reg) => {
                self.fetch(Size::Dword, reg, (bits as i32).into())
            }
            _ => {
                let src = self.operand(src);
                self.copy(dst, src);
            }
        }
    }

    pub(super) fn load(&mut self, element: Element, size: Size, inst: &Inst) {
        let (dst, src) = (self.dst(inst), self.operand(inst.args[0]));
        let pick = |codes: [Code; 2]| codes[size as usize];
        match element {
            Element::U8 => x86!(self.asm, Movzx_r32_rm8, dword(dst), src.part(byte)),
            Element::U16 => x86!(self.asm, Movzx_r32_rm16, dword(dst), src.part(word)),
            Element::I8 => {
                x86!(self.asm, pick([Movsx_r32_rm8, Movsx_r64_rm8]), sized(size, dst), src.part(byte))
            }
            Element::I16 => {
                x86!(self.asm, pick([Movsx_r32_rm16, Movsx_r64_rm16]), sized(size, dst), src.part(word))
            }
            Element::I32 => {
                x86!(self.asm, pick([Mov_r32_rm32, Movsxd_r64_rm32]), sized(size, dst), src.part(dword))
            }
            Element::I64 | Element::Func | Element::F32 | Element::F64 => self.fetch(size, dst, src),
        }
    }

    pub(super) fn store(&mut self, element: Element, inst: &Inst) {
        let (dst, src) = (self.operand(inst.args[0]), self.operand(inst.args[1]));
        let log = element.size().ilog2() as usize;
        let reg = match src {
            _ if element.size() == 8 => return self.copy(dst, src),
            Operand::Imm(value) => {
                let low = [(value as i8).into(), (value as i16).into(), value][log];
                return x86!(self.asm, [Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32][log], dst, low);
            }
            Operand::Reg(reg) if is_float(reg) => {
                return x86!(self.asm, self.scalar(Size::Dword, STORE_FLOAT), dst, reg);
            }
            _ => self.in_register(Size::Dword, src, SCRATCH.into()),
        };
        x86!(self.asm, [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32][log], dst, [byte, word, dword][log](reg));
    }

    /// The operand's own register, or else `spare` with the operand loaded into it.
    pub(super) fn in_register(&mut self, size: Size, operand: Operand, spare: Register) -> Register {
        if let Operand::Reg(reg) = operand {
            return reg;
        }
        self.fetch(size, spare, operand);
        spare
    }

    /// Computes `dst = lhs op rhs` with `apply`, which overwrites its first operand.
    pub(super) fn two_address(
        &mut self,
        size: Size,
        inst: &Inst,
        apply: impl FnOnce(&mut Self, Register, Operand),
    ) {
        let (dst, mut lhs, mut rhs) = self.binary(inst);
        if is_commutative(inst) && rhs.reads(dst) && lhs != dst.into() {
            (lhs, rhs) = (rhs, lhs);
        }
        let scratch = if is_float(dst) { FLOAT_SCRATCH } else { SCRATCH };
        let working = if rhs.reads(dst) && lhs != dst.into() { scratch.into() } else { dst };
        self.fetch(size, working, lhs);
        apply(self, working, rhs);
        self.fetch(size, dst, working.into());
    }
}

pub fn is_commutative(inst: &Inst) -> bool {
    matches!(inst.op, mir::Op::Compute(op) if op.is_commutative())
}
