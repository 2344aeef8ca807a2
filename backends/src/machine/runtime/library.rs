//! What a library leaves to others: input and output to the streams of its caller, and the rest to its glue.

use super::system::STDIN;
use super::writing::{Runtime, with};
use crate::layout::Layout;
use crate::machine::emit::{Assembler, Encoding, Is, Routine, Value};

impl<M: Encoding> Runtime<'_, M> {
    /// The whole of a routine whose work the glue does.
    pub(super) fn leave_to_glue(&mut self, layout: &Layout, name: &'static str) {
        let (function, []) = (self.symbols.of_glue(self.asm, layout, name), self.enter(0));
        self.asm.call(function);
        self.ret();
    }

    /// The whole of a routine. `print` calls a C function that gives a negative number if the output fails.
    pub(super) fn print_by_c(&mut self, print: impl FnOnce(&mut Self)) {
        let ([failed], []) = (self.labels(["failed"]), self.enter(0));
        print(self);
        self.asm.jump_if(Value::Int(Self::RESULT), Is::Less, 0, failed);
        self.ret();
        self.asm.bind(failed);
        self.load_minus_errno();
        self.call(Routine::OutputFailed, with![Self::RESULT]);
    }

    pub(super) fn get_byte_from_c(&mut self) {
        let ([read, none, fatal, ended], []) =
            (self.labels(["read", "none", "fatal", "ended"]), self.enter(0));
        self.asm.bind(read);
        self.call_c("getchar", &[]);
        self.asm.set(Self::RESULT, Value::Int(Self::RESULT));
        self.asm.jump_if(Self::RESULT, Is::Less, 0, none);
        self.ret();

        self.asm.bind(none);
        self.call_on_stream("feof", "stdin");
        self.asm.jump_if(Value::Int(Self::RESULT), Is::Unequal, 0, ended);
        self.load_minus_errno();
        self.wait_unless(STDIN.into(), fatal);
        self.call_on_stream("clearerr", "stdin");
        self.asm.jump(read);

        self.asm.bind(fatal);
        self.call(Routine::InputFailed, with![Self::RESULT]);
        self.asm.bind(ended);
        self.give(-1);
    }
}
