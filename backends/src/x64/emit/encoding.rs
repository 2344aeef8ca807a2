//! Hands each operation to the code that writes it, and writes vectors with AVX.

use iced_x86::Code::*;
use iced_x86::Register;
use kir::ops::BinaryOp;

use super::ints::condition_code;
use super::moves::{Emitter, Inst};
use super::routines;
use crate::machine::emit::{Encoding, Symbols};
use crate::machine::moves::{Location, Spares};
use crate::machine::object::Label;
use crate::machine::registers::Phys;
use crate::x64::assemble::{Assembler, Memory, When, x86};
use crate::x64::op::{Cond, Op, Test};
use crate::x64::processor::Processor;
use crate::x64::registers::SPARES;

fn lanes(reg: Phys) -> Register {
    Register::YMM0 + u32::from(reg.number())
}

impl Encoding for Processor {
    type Assembler = Assembler;

    const SPARES: Spares = SPARES;
    const LANES: i64 = 4;

    fn copy(e: &mut Emitter, dst: Location, src: Location) {
        let dst = match dst {
            Location::Machine(reg) => reg.into(),
            Location::Other(word) => e.operand(word),
        };
        match src {
            Location::Machine(reg) => e.copy(dst, reg.into()),
            Location::Other(arg) => e.copy_arg(dst, arg),
        }
    }

    fn operate(e: &mut Emitter, op: Op, inst: &Inst) {
        match op {
            Op::Load(element, size) => e.load(element, size, inst),
            Op::Store(element) => e.store(element, inst),
            Op::Address => x86!(e.asm, Lea_r64_m, e.dst(inst), e.operand(inst.args[0])),
            Op::Int(op, size) => e.int(op, size, inst),
            Op::ShiftByCl(op, size) => e.shift_by_cl(op, size, inst),
            Op::Neg(size) => e.neg(size, inst),
            Op::Count(count, size) => e.count(count, size, inst),
            Op::Lea { size, scale, offset } => e.lea(size, scale, offset, inst),
            Op::MulHigh(sign) => e.mul_high(sign, inst),
            Op::Div(sign, size) | Op::Rem(sign, size) => e.divide(op, sign, size, inst),
            Op::Test(_) => unreachable!("only guards and branches test"),
            Op::Set(test) => e.set(test, inst),
            Op::Select(test, size) => e.select(test, size, inst),
            Op::Float(op, size) => e.float(op, size, inst),
            Op::Bits(op) => e.bits(op, inst),
            Op::Compare(predicate, size) => e.compare(predicate, size, inst),
            Op::Blend(size) => e.blend(size, inst),
            Op::Sqrt(size) => e.sqrt(size, inst),
            Op::Round(rounding, size) => e.round(rounding, size, inst),
            Op::IntToFloat { from, to } => e.int_to_float(from, to, inst),
            Op::FloatToInt { from, to, saturates } => e.float_to_int(from, to, saturates, inst),
            Op::Resize(to) => e.resize(to, inst),
            Op::MoveBits(size) => e.move_bits(size, e.dst(inst), e.register(inst.args[0])),
        }
    }

    fn test(e: &mut Emitter, op: Op, inst: &Inst, outcome: bool, then: Label, otherwise: Label) {
        let Op::Test(test) = op else { unreachable!("a guard or a branch has a test") };
        e.set_flags(test, inst);
        let Test(.., cond) = if outcome { test } else { test.negated() };
        if cond == Cond::Equal {
            e.asm.jump_when(When::P, otherwise);
        }
        e.asm.jump_when(condition_code(cond), then);
        if cond == Cond::Unequal {
            e.asm.jump_when(When::P, then);
        }
    }

    fn write_fmod(asm: &mut Assembler, symbols: &mut Symbols) {
        routines::fmod(asm, symbols);
    }

    fn write_fill(asm: &mut Assembler, size: u8) {
        routines::fill(asm, size);
    }

    fn spread(asm: &mut Assembler, reg: Phys) {
        x86!(asm, VEX_Vmovddup_xmm_xmmm64, reg, reg);
        x86!(asm, VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, lanes(reg), lanes(reg), reg, 1);
    }

    fn move_lanes(asm: &mut Assembler, is_store: bool, reg: Phys, base: Phys, offset: i32) {
        if is_store {
            x86!(asm, VEX_Vmovupd_ymmm256_ymm, Memory::at(base, offset), lanes(reg));
        } else {
            x86!(asm, VEX_Vmovupd_ymm_ymmm256, lanes(reg), Memory::at(base, offset));
        }
    }

    fn compute_lanes(asm: &mut Assembler, op: BinaryOp, [dst, lhs, rhs]: [Phys; 3]) {
        let code = match op {
            BinaryOp::FAdd => VEX_Vaddpd_ymm_ymm_ymmm256,
            BinaryOp::FSub => VEX_Vsubpd_ymm_ymm_ymmm256,
            BinaryOp::FMul => VEX_Vmulpd_ymm_ymm_ymmm256,
            _ => VEX_Vdivpd_ymm_ymm_ymmm256,
        };
        x86!(asm, code, lanes(dst), lanes(lhs), lanes(rhs));
    }

    fn end_lanes(asm: &mut Assembler) {
        x86!(asm, VEX_Vzeroupper);
    }
}
