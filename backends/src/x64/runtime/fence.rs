//! Turns a fault past the end of a [fenced](crate::fence) memory into its trap.

use iced_x86::Code::*;
use iced_x86::Register::*;
use kir::eval::Trap;

use super::arrays::MAP_PRIVATE_ANONYMOUS;
use super::signals::MASK_BYTES;
use super::system::Call;
use super::writing::Runtime;
use crate::fence::{Fence, REACH_BYTES};
use crate::machine::object::Label;
use crate::x64::assemble::{Memory, When, x86};
use crate::x64::symbols::{Header, Routine, Variable};

const SIGSEGV: i32 = 11;
/// Where `siginfo_t` has the address of the fault.
const SI_ADDR: i32 = 16;

impl Runtime<'_> {
    /// The array has been mapped. To see that nothing lies after it, this asks for those addresses and gives them back.
    /// Under a limit on address space that is refused, but then the process has too little to have come down so far.
    pub(super) fn raise_fence(&mut self, fence: Fence) {
        let (header, [give_back, is_clear]) =
            (self.symbols.headers[fence.array], ["give_back", "is_clear"].map(|name| self.asm.label(name)));
        x86!(self.asm, Mov_r64_rm64, RDI, self.symbols.arrays);
        x86!(self.asm, Add_r64_rm64, RDI, Header::Mapped.of(header));
        x86!(self.asm, Mov_r64_imm64, RSI, REACH_BYTES as i64);
        self.system_call(Call::Mmap, &[(EDX, 0), (R10D, MAP_PRIVATE_ANONYMOUS), (R8D, -1), (R9D, 0)]);
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::S, is_clear);
        x86!(self.asm, Cmp_r64_rm64, RAX, RDI);
        self.asm.jump_if(When::E, give_back);
        self.call(Routine::OutOfMemory);
        self.asm.bind(give_back);
        self.system_call(Call::Munmap, &[]);
        self.asm.bind(is_clear);
        let handler = self.routine(Routine::OnFault);
        x86!(self.asm, Lea_r64_m, RSI, handler);
        self.set(&[(EDI, SIGSEGV)]);
        self.call(Routine::SetAction);
    }

    fn former_action(&mut self) -> Label {
        self.symbols.variable(self.asm, Variable::FormerFaultAction)
    }

    /// Under `kir run` the action is the toolchain's, which has to get it back.
    pub(super) fn save_fault_action(&mut self) {
        x86!(self.asm, Lea_r64_m, RDX, self.former_action());
        self.system_call(Call::Sigaction, &[(EDI, SIGSEGV), (ESI, 0), (R10D, MASK_BYTES)]);
    }

    pub(super) fn restore_fault_action(&mut self) {
        x86!(self.asm, Lea_r64_m, RSI, self.former_action());
        self.system_call(Call::Sigaction, &[(EDI, SIGSEGV), (EDX, 0), (R10D, MASK_BYTES)]);
    }

    /// Any other fault comes again, and gets the former action.
    pub(super) fn on_fault(&mut self) {
        let fence = self.facts.fence.expect("only a fence asks for this");
        let trap = self.routine(Routine::Raise(Trap::IndexOutOfRange));
        x86!(self.asm, Mov_r64_rm64, RAX, Memory::at(RSI, SI_ADDR));
        x86!(self.asm, Sub_r64_rm64, RAX, Header::Start.of(self.symbols.headers[fence.array]));
        x86!(self.asm, Mov_r64_imm64, RCX, REACH_BYTES as i64);
        x86!(self.asm, Cmp_r64_rm64, RAX, RCX);
        self.asm.jump_if(When::B, trap);
        self.restore_fault_action();
        x86!(self.asm, Retnq);
    }
}
