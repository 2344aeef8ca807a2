//! The list of the runtime's routines.

use kir::ops::BinaryOp::Add;

use super::writing::{Runtime, with};
use crate::machine::emit::{Assembler, Encoding, Routine, trap_line};
use crate::machine::object::Label;

impl<M: Encoding> Runtime<'_, M> {
    /// Writes those that have been asked for, and those that these ask for.
    pub fn routines(&mut self) {
        let mut written = 0;
        while let Some(&(routine, label)) = self.symbols.routines.get(written) {
            written += 1;
            self.asm.begin_function(label, None, || about(routine).into());
            self.write_routine(routine, label);
            self.asm.end_function(label);
        }
    }

    fn write_routine(&mut self, routine: Routine, label: Label) {
        let (is_library, [first]) = (self.facts.module.entry.is_none(), self.arguments());
        match routine {
            Routine::Grow if let Some(layout) = self.facts.layout => self.leave_to_glue(layout, "grow"),
            Routine::Exit if let Some(layout) = self.facts.layout => self.leave_to_glue(layout, "exit"),
            Routine::Trap if let Some(layout) = self.facts.layout => {
                self.asm.apply(Add, first, "trap: ".len() as i64);
                self.leave_to_glue(layout, "trap");
            }
            Routine::GetC if is_library => self.get_byte_from_c(),
            // C's `stdin` does not tell.
            Routine::HoldsInput if is_library => self.give(1),
            Routine::PutC if is_library => self.print_by_c(|this| this.call_c("putchar", with![first])),
            Routine::Flush if is_library => self.print_by_c(|this| this.call_on_stream("fflush", "stdout")),
            Routine::Leave if is_library => {
                let [] = self.enter(0);
                self.call_c("exit", with![first]);
            }

            Routine::GetC => self.get_byte(label),
            Routine::HoldsInput => self.holds_input(),
            Routine::PutC => self.put_byte(),
            Routine::PutF => self.put_float(),
            Routine::Flush => self.flush(),
            Routine::Drain => self.drain(),
            Routine::HandOver => self.hand_over(),
            Routine::WriteAll => self.write_all(),
            Routine::Wait => self.wait(),
            Routine::FMod => M::write_fmod(self.asm, self.symbols),
            Routine::SetUpArrays => self.set_up_arrays(),
            Routine::MapArray => self.map_array(),
            Routine::Grow => self.grow(),
            Routine::Fill(size) => M::write_fill(self.asm, size),
            Routine::Exit => self.exit(),
            Routine::Trap => self.trap(),
            Routine::Raise(trap) => {
                let line = self.asm.string(&trap_line(trap.reason()));
                self.go_on_to(Routine::Trap, with![line]);
            }
            Routine::Complain => self.complain(),
            Routine::InputFailed => self.input_failed(),
            Routine::OutputFailed => self.output_failed(),
            Routine::OutOfMemory => self.out_of_memory(),
            Routine::Leave => self.leave(),
            Routine::SetAction => self.set_action(),
            Routine::ReplaceAction => self.replace_action(),
            Routine::OnSignal => self.on_signal(),
            Routine::OnFault => self.on_fault(),
            Routine::Resume => self.resume(),
            Routine::DrainAndDie => self.drain_and_die(),
            Routine::Die => self.die(),
            Routine::SystemCall => self.any_system_call(),
            Routine::Argument => self.argument(),
            Routine::Identity => self.give(first),
        }
    }
}

/// Its parameters, and what it does.
fn about(routine: Routine) -> &'static str {
    match routine {
        Routine::GetC => "gives the next byte of the input, or -1",
        Routine::HoldsInput => "gives 0 if the input that was read ahead is used up",
        Routine::PutC => "(byte) prints it",
        Routine::PutF => "(float) prints it",
        Routine::Flush => "flushes the output",
        Routine::Drain => "writes what C's stdout holds and then the buffer, and gives 0 or minus the errno",
        Routine::HandOver => "lets a foreign function's output follow ours, and keeps its arguments",
        Routine::WriteAll => "(descriptor, bytes, count) writes them, and gives 0 or minus the errno",
        Routine::Wait => "(descriptor) waits until it is ready",
        Routine::FMod => "(dividend, divisor) gives the remainder, and keeps most registers",
        Routine::SetUpArrays => {
            "maps the arrays that grow, copies in the initial values, and keeps the arguments"
        }
        Routine::MapArray => "(header) maps the array, and gives the mapping",
        Routine::Grow => "(count, header) adds elements to the array, and gives its old length or -1",
        Routine::Fill(_) => "(address, bits, count) stores the bits in so many elements",
        Routine::Exit => "(status) flushes the output and ends",
        Routine::Trap => "(line) traps",
        Routine::Raise(_) => "traps",
        Routine::Complain => "(string) writes it to stderr",
        Routine::InputFailed => "(minus the errno) ends after a read that failed",
        Routine::OutputFailed => "(minus the errno) ends after a write that failed",
        Routine::OutOfMemory => "ends before anything has run",
        Routine::Leave => "(status) ends",
        Routine::SetAction => "(signal, action) gives the signal that action",
        Routine::ReplaceAction => "(signal, new, old) gives the signal the new action, if it has the old one",
        Routine::OnSignal => "(signal) handles it",
        Routine::OnFault => "(signal, fault) traps if the fault is past the end of the memory",
        Routine::Resume => "is where a handler returns to",
        Routine::DrainAndDie => "writes the buffer and dies, or returns if a write is under way",
        Routine::Die => "dies of the signal that came",
        Routine::SystemCall => "(number, five arguments) makes it, and gives its result or minus the errno",
        Routine::Argument => "(index, at) gives that byte of an argument after the program's name, or -1",
        Routine::Identity => "(value) gives it back",
    }
}
