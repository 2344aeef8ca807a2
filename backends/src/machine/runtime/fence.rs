//! Turns a fault past the end of a [fenced](crate::fence) memory into its trap.

use kir::eval::Trap;
use kir::ops::BinaryOp::{Add, Sub};

use super::arrays::MAP_PRIVATE_ANONYMOUS;
use super::signals::MASK_BYTES;
use super::writing::{Runtime, with};
use crate::fence::{Fence, REACH_BYTES};
use crate::machine::emit::{Assembler, Encoding, Header, Is, Memory, Routine, SystemCall, Value, Variable};

const SIGSEGV: i64 = 11;
const PROT_NONE: i64 = 0;
const REACH: i64 = REACH_BYTES as i64;
/// Where `siginfo_t` has the address of the fault.
const SI_ADDR: i32 = 16;

impl<M: Encoding> Runtime<'_, M> {
    /// The array has been mapped. To see that nothing lies after it, this asks for those addresses and gives them back.
    /// Under a limit on address space that is refused, but then the process has too little to have come down so far.
    pub(super) fn raise_fence(&mut self, fence: Fence) {
        let ([end], [give_back, is_clear]) = (self.kept(), self.labels(["give_back", "is_clear"]));
        self.asm.set(end, Memory::from(self.symbols.arrays));
        self.asm.apply(Add, end, Header::Mapped.of(self.symbols.headers[fence.array]));
        self.system_call(SystemCall::Mmap, with![end, REACH, PROT_NONE, MAP_PRIVATE_ANONYMOUS, -1, 0]);
        self.asm.jump_if(Self::RESULT, Is::Less, 0, is_clear);
        self.asm.jump_if(Self::RESULT, Is::Equal, end, give_back);
        self.call(Routine::OutOfMemory, &[]);
        self.asm.bind(give_back);
        self.system_call(SystemCall::Munmap, with![end, REACH]);
        self.asm.bind(is_clear);
        let handler = self.routine(Routine::OnFault);
        self.call(Routine::SetAction, with![SIGSEGV, handler]);
    }

    fn former_action(&mut self) -> Value {
        self.symbols.variable(self.asm, Variable::FormerFaultAction).into()
    }

    /// Under `kir run` the action is the toolchain's, which has to get it back.
    pub(super) fn save_fault_action(&mut self) {
        let former = self.former_action();
        self.system_call(SystemCall::Sigaction, with![SIGSEGV, 0, former, MASK_BYTES]);
    }

    pub(super) fn restore_fault_action(&mut self) {
        let former = self.former_action();
        self.system_call(SystemCall::Sigaction, with![SIGSEGV, former, 0, MASK_BYTES]);
    }

    /// Any other fault comes again, and gets the former action.
    pub(super) fn on_fault(&mut self) {
        let fence = self.facts.fence.expect("only a fence asks for this");
        let ([index, fault], trap) = (self.arguments(), self.routine(Routine::Raise(Trap::IndexOutOfRange)));
        self.asm.set(index, Memory::At(fault, SI_ADDR));
        self.asm.apply(Sub, index, Header::Start.of(self.symbols.headers[fence.array]));
        self.asm.jump_if(index, Is::Below, REACH, trap);
        self.restore_fault_action();
        self.ret();
    }
}
