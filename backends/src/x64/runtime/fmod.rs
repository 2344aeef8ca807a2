//! `fmod`, which the processor does far quicker than the library's loop over bits can.

use iced_x86::Code::*;
use iced_x86::Register::*;

use super::writing::Runtime;
use crate::x64::assemble::{Memory, When, x86};

/// In the status word of the x87 unit.
const REMAINDER_IS_PARTIAL: i32 = 0x400;

impl Runtime<'_> {
    /// Whole numbers take one integer division. The rest go to the x87 unit, whose remainder is exact.
    pub(super) fn fmod(&mut self) {
        let [slow, reduce] = ["slow", "reduce"].map(|name| self.asm.label(name));
        for (whole, float) in [(RAX, XMM0), (R11, XMM1)] {
            x86!(self.asm, Cvttsd2si_r64_xmmm64, whole, float);
            x86!(self.asm, Xorps_xmm_xmmm128, XMM15, XMM15);
            x86!(self.asm, Cvtsi2sd_xmm_rm64, XMM15, whole);
            x86!(self.asm, Ucomisd_xmm_xmmm64, XMM15, float);
            self.asm.jump_if(When::Ne, slow);
            self.asm.jump_if(When::P, slow);
        }
        x86!(self.asm, Test_rm64_r64, R11, R11);
        self.asm.jump_if(When::Le, slow);
        x86!(self.asm, Cqo);
        x86!(self.asm, Idiv_rm64, R11);
        self.asm.comment(|| "a remainder of zero has the dividend's sign too".into());
        let sign = self.symbols.constant(self.asm, 1 << 63);
        x86!(self.asm, Andpd_xmm_xmmm128, XMM0, sign);
        x86!(self.asm, Cvtsi2sd_xmm_rm64, XMM15, RDX);
        x86!(self.asm, Orpd_xmm_xmmm128, XMM0, XMM15);
        x86!(self.asm, Retnq);

        self.asm.bind(slow);
        let red_zone = Memory::at(RSP, -8);
        for float in [XMM1, XMM0] {
            x86!(self.asm, Movsd_xmmm64_xmm, red_zone, float);
            x86!(self.asm, Fld_m64fp, red_zone);
        }
        self.asm.bind(reduce);
        x86!(self.asm, Fprem);
        x86!(self.asm, Fnstsw_AX, AX);
        x86!(self.asm, Test_rm32_imm32, EAX, REMAINDER_IS_PARTIAL);
        self.asm.jump_if(When::Ne, reduce);
        x86!(self.asm, Fstp_m64fp, red_zone);
        x86!(self.asm, Fstp_sti, ST0);
        x86!(self.asm, Movsd_xmm_xmmm64, XMM0, red_zone);
        x86!(self.asm, Retnq);
    }
}
