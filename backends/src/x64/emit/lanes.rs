//! Writes a [kernel](crate::lanes) with AVX. It is small enough for each of its registers to have one of the machine's.

use iced_x86::Code::*;
use iced_x86::Register;
use kir::ir::{ArrayId, BlockId, FuncId, IndexVec, InstKind, Operand, Reg, Type};
use kir::ops::BinaryOp;

use super::control::LOOP_ALIGNMENT;
use crate::lanes::{LANES, UNROLLED};
use crate::machine::facts::Facts;
use crate::x64::assemble::{Assembler, Memory, When, x86};
use crate::x64::registers::{ABI, ARRAYS, SCRATCH};
use crate::x64::symbols::{Header, Symbols};

/// It changes no register that a C function keeps.
pub fn emit_kernel(facts: &Facts, id: FuncId, asm: &mut Assembler, symbols: &Symbols) {
    let (function, label) = (&facts.module.functions[id], symbols.functions[id]);
    let (mut ints, mut floats) =
        (ABI.arguments[0].iter().map(|&reg| reg.into()), (0..).map(|nth: u32| Register::YMM0 + nth));
    let next = |ty| if ty == Type::F64 { floats.next() } else { ints.next() };
    let regs: Option<IndexVec<Reg, Register>> = function.regs.iter().map(|reg| reg.ty).map(next).collect();
    let regs = regs.expect("the parameters come in registers");
    let reg = |operand: Operand| regs[operand.as_reg().expect("a kernel gets its constants as parameters")];

    asm.begin_function(label, Some(id), || format!("func @{}", function.name));
    for all in
        function.params().filter(|&param| function.regs[param].ty == Type::F64).map(|param| regs[param])
    {
        let low = Register::XMM0 + (all as u32 - Register::YMM0 as u32);
        x86!(asm, VEX_Vmovddup_xmm_xmmm64, low, low);
        x86!(asm, VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, all, all, low, 1);
    }
    let lanes_at = |asm: &mut Assembler, array: ArrayId, index, round: i64| {
        let ahead = (8 * LANES * round) as i32;
        match facts.storage.offset(array) {
            Some(start) => Memory::indexed(ARRAYS, reg(index), 8, start + ahead),
            None => {
                let start = facts.layout.map(|layout| Memory::at(ARRAYS, layout.start(array) as i32));
                x86!(asm, Mov_r64_rm64, SCRATCH, start.unwrap_or(Header::Start.of(symbols.headers[array])));
                Memory::indexed(SCRATCH, reg(index), 8, ahead)
            }
        }
    };
    let emit = |asm: &mut Assembler, inst: &InstKind, round: i64, rounds: i64| match *inst {
        InstKind::Load { dst, array, index, .. } => {
            x86!(asm, VEX_Vmovupd_ymm_ymmm256, regs[dst], lanes_at(asm, array, index, round))
        }
        InstKind::Store { array, index, value, .. } => {
            x86!(asm, VEX_Vmovupd_ymmm256_ymm, lanes_at(asm, array, index, round), reg(value))
        }
        InstKind::Binary { rhs: Operand::Const(_), .. } if round + 1 < rounds => {}
        InstKind::Binary { dst, rhs: Operand::Const(step), .. } => {
            x86!(asm, Add_rm64_imm8, regs[dst], step.int() * LANES * rounds)
        }
        InstKind::Binary { op, dst, lhs, rhs } => {
            let code = match op {
                BinaryOp::FAdd => VEX_Vaddpd_ymm_ymm_ymmm256,
                BinaryOp::FSub => VEX_Vsubpd_ymm_ymm_ymmm256,
                BinaryOp::FMul => VEX_Vmulpd_ymm_ymm_ymmm256,
                _ => VEX_Vdivpd_ymm_ymm_ymmm256,
            };
            x86!(asm, code, regs[dst], reg(lhs), reg(rhs));
        }
        _ => unreachable!("a kernel has nothing else"),
    };
    let count = regs[Reg::new(0)];
    for rounds in [UNROLLED, 1] {
        let (again, done) = (asm.label("round"), asm.label("done"));
        x86!(asm, Cmp_rm64_imm8, count, LANES * rounds);
        asm.jump_if(When::L, done);
        asm.align_code(LOOP_ALIGNMENT);
        asm.bind(again);
        for round in 0..rounds {
            function.blocks[BlockId::ENTRY]
                .insts
                .iter()
                .for_each(|inst| emit(asm, &inst.kind, round, rounds));
        }
        x86!(asm, Cmp_rm64_imm8, count, LANES * rounds);
        asm.jump_if(When::Ge, again);
        asm.bind(done);
    }
    x86!(asm, VEX_Vzeroupper);
    x86!(asm, Retnq);
    asm.end_function(label);
}
