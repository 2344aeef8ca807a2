//! Operands, and copies between them.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, RSP};
use kir::analysis::sequence_moves;

use super::Emitter;
use crate::x64::assemble::{Memory, Operand, byte, dword, word, x86};
use crate::x64::mir::{Arg, Inst};
use crate::x64::registers::{ARRAYS, FLOAT_SCRATCH, SCRATCH};

pub fn is_float(reg: Register) -> bool {
    reg >= Register::XMM0
}

pub fn scratch_like(reg: Register) -> Register {
    if is_float(reg) { FLOAT_SCRATCH.into() } else { SCRATCH.into() }
}

impl Emitter<'_> {
    pub(super) fn operand(&mut self, arg: Arg) -> Operand {
        match arg {
            Arg::Reg(reg) => self.colours[reg].into(),
            Arg::Imm(value) => value.into(),
            Arg::Const(bits) => self.symbols.constant(self.asm, bits).into(),
            Arg::Global(global) => self.symbols.globals[global].into(),
            Arg::Element { array, index, offset } => {
                let width = self.context.arrays.width(array) as u8;
                let offset = self.context.arrays.offset(array) + offset * i32::from(width);
                index
                    .map_or(Memory::at(ARRAYS, offset), |index| {
                        Memory::indexed(ARRAYS, self.colours[index], width, offset)
                    })
                    .into()
            }
            Arg::Slot(slot) => Memory::at(RSP, self.frame.slot_offset(slot)).into(),
            Arg::Incoming(word) => Memory::at(RSP, self.frame.incoming_offset(self.block, word)).into(),
            Arg::Outgoing(word) => Memory::at(RSP, 8 * word as i32).into(),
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

    /// The encoding for this processor.
    pub(super) fn sse_or_avx(&self, sse: Code, avx: Code) -> Code {
        if self.context.config.has_avx { avx } else { sse }
    }

    /// Copies a word, and leaves the flags alone.
    pub(super) fn copy(&mut self, dst: Operand, src: Operand) {
        use Operand::{Imm, Mem, Reg};
        let code = match (dst, src) {
            _ if dst == src => return,
            (Reg(reg), Reg(_)) if is_float(reg) => {
                self.sse_or_avx(Movaps_xmm_xmmm128, VEX_Vmovaps_xmm_xmmm128)
            }
            (Reg(reg), Mem(_)) if is_float(reg) => self.sse_or_avx(Movsd_xmm_xmmm64, VEX_Vmovsd_xmm_m64),
            (Mem(_), Reg(reg)) if is_float(reg) => self.sse_or_avx(Movsd_xmmm64_xmm, VEX_Vmovsd_m64_xmm),
            (Reg(reg), Imm(value)) if value >= 0 => return x86!(self.asm, Mov_r32_imm32, dword(reg), value),
            (_, Imm(_)) => Mov_rm64_imm32,
            (Reg(_), _) => Mov_r64_rm64,
            (Mem(_), Reg(_)) => Mov_rm64_r64,
            _ => {
                self.copy(SCRATCH.into(), src);
                return self.copy(dst, SCRATCH.into());
            }
        };
        x86!(self.asm, code, dst, src);
    }

    /// Makes the copies as if all at once. None is from memory to memory.
    pub(super) fn copy_all(&mut self, moves: &[(Operand, Operand)]) {
        let spare = |member| match member {
            Operand::Reg(reg) => scratch_like(reg).into(),
            _ => unreachable!("only registers form cycles"),
        };
        sequence_moves(moves, spare).into_iter().for_each(|(dst, src)| self.copy(dst, src));
    }

    pub(super) fn params(&mut self, params: &[Inst]) {
        let arrival = |inst: &Inst| Some((self.operand(inst.dst?), inst.op.fixed_result()?.into()));
        let mut moves: Vec<(Operand, Operand)> = Vec::new();
        for (dst, src) in params.iter().filter_map(arrival) {
            // The allocator takes them in order, so one that nobody reads may share a later one's place.
            moves.retain(|&(earlier, _)| earlier != dst);
            moves.push((dst, src));
        }
        self.copy_all(&moves);
    }

    /// Also sets the flags, if it is a general register.
    pub(super) fn clear(&mut self, reg: Register) {
        match (is_float(reg), self.context.config.has_avx) {
            (false, _) => x86!(self.asm, Xor_r32_rm32, dword(reg), dword(reg)),
            (true, false) => x86!(self.asm, Xorps_xmm_xmmm128, reg, reg),
            (true, true) => x86!(self.asm, VEX_Vxorps_xmm_xmm_xmmm128, reg, reg, reg),
        }
    }

    fn width(&self, arg: Arg) -> usize {
        if let Arg::Element { array, .. } = arg { self.context.arrays.width(array) } else { 8 }
    }

    pub(super) fn mov(&mut self, inst: &Inst) {
        let (to, from) = (inst.dst.expect("a copy has a destination"), inst.args[0]);
        let dst = self.operand(to);
        if let (Operand::Reg(reg), Arg::Imm(0) | Arg::Const(0)) = (dst, from) {
            return self.clear(reg);
        }
        let src = self.operand(from);
        match (self.width(to), self.width(from)) {
            (8, 8) => self.copy(dst, src),
            (8, width) => {
                let reg = if let Operand::Reg(reg) = dst { reg } else { SCRATCH.into() };
                let code = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32][width.ilog2() as usize];
                x86!(self.asm, code, dword(reg), src);
                self.copy(dst, reg.into());
            }
            (width, _) => self.store_narrow(dst, src, width.ilog2() as usize),
        }
    }

    fn store_narrow(&mut self, dst: Operand, src: Operand, log_width: usize) {
        if let Operand::Imm(_) = src {
            return x86!(self.asm, [Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32][log_width], dst, src);
        }
        let reg = self.in_register(src, SCRATCH.into());
        x86!(
            self.asm,
            [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32][log_width],
            dst,
            [byte, word, dword][log_width](reg)
        );
    }

    /// The operand's own register, or else `spare` with the operand loaded into it.
    pub(super) fn in_register(&mut self, operand: Operand, spare: Register) -> Register {
        if let Operand::Reg(reg) = operand {
            return reg;
        }
        self.copy(spare.into(), operand);
        spare
    }

    /// Computes `dst = lhs op rhs` with `apply`, which overwrites its first operand.
    pub(super) fn two_address(&mut self, inst: &Inst, apply: impl FnOnce(&mut Self, Register, Operand)) {
        let (dst, mut lhs, mut rhs) = self.binary(inst);
        if inst.op.is_commutative() && rhs.reads(dst) && lhs != dst.into() {
            (lhs, rhs) = (rhs, lhs);
        }
        let working = if rhs.reads(dst) && lhs != dst.into() { scratch_like(dst) } else { dst };
        self.copy(working.into(), lhs);
        apply(self, working, rhs);
        self.copy(dst.into(), working.into());
    }
}
