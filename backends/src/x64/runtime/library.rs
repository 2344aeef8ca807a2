//! What a library leaves to others: input and output to the streams of its caller, and the rest to its glue.

use iced_x86::Code::*;
use iced_x86::Register::*;

use super::system::STDIN;
use super::writing::Runtime;
use crate::layout::Layout;
use crate::machine::object::Label;
use crate::x64::assemble::{When, x86};
use crate::x64::symbols::Routine;

impl Runtime<'_> {
    /// The whole of a routine whose work the glue does.
    pub(super) fn leave_to_glue(&mut self, layout: &Layout, name: &'static str) {
        let function = self.symbols.of_glue(self.asm, layout, name);
        self.asm.call_aligned(function);
        x86!(self.asm, Retnq);
    }

    /// Calls a C function that gives a negative number if the output fails, and returns.
    pub(super) fn print_by_c(&mut self, name: &'static str) {
        let failed = self.asm.label("failed");
        self.call_c(name);
        x86!(self.asm, Test_rm32_r32, EAX, EAX);
        self.asm.jump_if(When::S, failed);
        x86!(self.asm, Retnq);
        self.asm.bind(failed);
        self.load_minus_errno();
        self.jump_to(Routine::OutputFailed);
    }

    pub(super) fn get_byte_from_c(&mut self, start: Label) {
        let [none, ended] = ["none", "ended"].map(|name| self.asm.label(name));
        self.call_c("getchar");
        x86!(self.asm, Test_rm32_r32, EAX, EAX);
        self.asm.jump_if(When::S, none);
        x86!(self.asm, Cdqe);
        x86!(self.asm, Retnq);

        self.asm.bind(none);
        self.load_stream(RDI, "stdin");
        self.call_c("feof");
        x86!(self.asm, Test_rm32_r32, EAX, EAX);
        self.asm.jump_if(When::Ne, ended);
        self.load_minus_errno();
        self.set(&[(EDI, STDIN)]);
        let fatal = self.routine(Routine::InputFailed);
        self.wait_unless(fatal);
        self.load_stream(RDI, "stdin");
        self.call_c("clearerr");
        self.asm.jump(start);

        self.asm.bind(ended);
        x86!(self.asm, Mov_rm64_imm32, RAX, -1);
        x86!(self.asm, Retnq);
    }
}
