//! The routines of the runtime that the processor has its own way to do.

use iced_x86::Code::*;
use iced_x86::Instruction;
use iced_x86::Register::*;

use crate::machine::emit::Symbols;
use crate::x64::assemble::{Assembler, Memory, When, x86};

/// In the status word of the x87 unit.
const REMAINDER_IS_PARTIAL: i32 = 0x400;

/// Whole numbers take one integer division. The rest go to the x87 unit, whose remainder is exact.
pub fn fmod(asm: &mut Assembler, symbols: &mut Symbols) {
    let [slow, reduce] = ["slow", "reduce"].map(|name| asm.label(name));
    for (whole, float) in [(RAX, XMM0), (R11, XMM1)] {
        x86!(asm, Cvttsd2si_r64_xmmm64, whole, float);
        x86!(asm, Xorps_xmm_xmmm128, XMM15, XMM15);
        x86!(asm, Cvtsi2sd_xmm_rm64, XMM15, whole);
        x86!(asm, Ucomisd_xmm_xmmm64, XMM15, float);
        asm.jump_when(When::Ne, slow);
        asm.jump_when(When::P, slow);
    }
    x86!(asm, Test_rm64_r64, R11, R11);
    asm.jump_when(When::Le, slow);
    x86!(asm, Cqo);
    x86!(asm, Idiv_rm64, R11);
    asm.comment(|| "a remainder of zero has the dividend's sign too".into());
    let sign = symbols.constant(asm, 1 << 63);
    x86!(asm, Andpd_xmm_xmmm128, XMM0, sign);
    x86!(asm, Cvtsi2sd_xmm_rm64, XMM15, RDX);
    x86!(asm, Orpd_xmm_xmmm128, XMM0, XMM15);
    x86!(asm, Retnq);

    asm.bind(slow);
    let red_zone = Memory::at(RSP, -8);
    for float in [XMM1, XMM0] {
        x86!(asm, Movsd_xmmm64_xmm, red_zone, float);
        x86!(asm, Fld_m64fp, red_zone);
    }
    asm.bind(reduce);
    x86!(asm, Fprem);
    x86!(asm, Fnstsw_AX, AX);
    x86!(asm, Test_rm32_imm32, EAX, REMAINDER_IS_PARTIAL);
    asm.jump_when(When::Ne, reduce);
    x86!(asm, Fstp_m64fp, red_zone);
    x86!(asm, Fstp_sti, ST0);
    x86!(asm, Movsd_xmm_xmmm64, XMM0, red_zone);
    x86!(asm, Retnq);
}

pub fn fill(asm: &mut Assembler, size: u8) {
    let repeat = [Instruction::with_rep_stosw, Instruction::with_rep_stosd, Instruction::with_rep_stosq];
    x86!(asm, Mov_r64_rm64, RAX, RSI);
    x86!(asm, Mov_r64_rm64, RCX, RDX);
    asm.repeated(repeat[size.ilog2() as usize - 1]);
    x86!(asm, Retnq);
}
