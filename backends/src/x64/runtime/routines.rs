//! The list of the runtime's routines. Unless it says otherwise, each may change what a C function may,
//! and needs no alignment of the stack.

use iced_x86::Code::Add_rm64_imm8;
use iced_x86::Register::RDI;

use super::writing::Runtime;
use crate::machine::object::Label;
use crate::x64::assemble::x86;
use crate::x64::symbols::{Routine, trap_line};

impl Runtime<'_> {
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
        let is_library = self.facts.module.entry.is_none();
        match routine {
            Routine::Grow if let Some(layout) = self.facts.layout => self.leave_to_glue(layout, "grow"),
            Routine::Exit if let Some(layout) = self.facts.layout => self.leave_to_glue(layout, "exit"),
            Routine::Trap if let Some(layout) = self.facts.layout => {
                x86!(self.asm, Add_rm64_imm8, RDI, "trap: ".len() as i32);
                self.leave_to_glue(layout, "trap");
            }
            Routine::GetC if is_library => self.get_byte_from_c(label),
            Routine::PutC if is_library => self.print_by_c("putchar"),
            Routine::Flush if is_library => {
                self.load_stream(RDI, "stdout");
                self.print_by_c("fflush");
            }
            Routine::Leave if is_library => self.call_c("exit"),

            Routine::GetC => self.get_byte(label),
            Routine::HoldsInput => self.holds_input(is_library),
            Routine::PutC => self.put_byte(),
            Routine::PutF => self.put_float(),
            Routine::Flush => self.flush(),
            Routine::Drain => self.drain(),
            Routine::HandOver => self.hand_over(),
            Routine::WriteAll => self.write_all(),
            Routine::Wait => self.wait(),
            Routine::FMod => self.fmod(),
            Routine::SetUpArrays => self.set_up_arrays(),
            Routine::MapArray => self.map_array(),
            Routine::Grow => self.grow(),
            Routine::Fill(size) => self.fill(size),
            Routine::Exit => self.exit(),
            Routine::Trap => self.trap(),
            Routine::Raise(trap) => {
                self.load_string(RDI, &trap_line(trap.reason()));
                self.jump_to(Routine::Trap);
            }
            Routine::Complain => self.complain(),
            Routine::InputFailed => self.fail_to("read the input"),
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
            Routine::Identity => self.identity(),
        }
    }
}

fn about(routine: Routine) -> &'static str {
    match routine {
        Routine::GetC => "gives the next byte of the input, or -1",
        Routine::HoldsInput => "gives 0 if the input that was read ahead is used up",
        Routine::PutC => "prints the byte in dil",
        Routine::PutF => "prints xmm0",
        Routine::Flush => "flushes the output",
        Routine::Drain => "writes what C's stdout holds and then the buffer, and gives 0 or minus the errno",
        Routine::HandOver => "lets a foreign function's output follow ours, and keeps its arguments",
        Routine::WriteAll => "writes rdx bytes at rsi to descriptor edi, and gives 0 or minus the errno",
        Routine::Wait => "waits until descriptor edi is ready, and keeps rdi, rsi and rdx",
        Routine::FMod => "gives xmm0 modulo xmm1, and keeps most registers",
        Routine::SetUpArrays => {
            "maps the arrays that grow, copies in the initial values, and keeps the arguments"
        }
        Routine::MapArray => "maps the array with the header at rdi, and gives the mapping",
        Routine::Grow => {
            "adds rdi elements to the array with the header at rsi, and gives its old length or -1"
        }
        Routine::Fill(_) => "stores rsi in rdx elements at rdi",
        Routine::Exit => "ends with the status in dil",
        Routine::Trap => "traps with the line at rdi",
        Routine::Raise(_) => "traps",
        Routine::Complain => "writes the string at rdi to stderr",
        Routine::InputFailed => "ends after a read that gave minus the errno in rax",
        Routine::OutputFailed => "ends after a write that gave minus the errno in rax",
        Routine::OutOfMemory => "ends before anything has run",
        Routine::Leave => "ends with the status in edi",
        Routine::SetAction => "makes rsi the action of signal edi, and keeps edi",
        Routine::ReplaceAction => "makes rsi the action of signal edi, if that is rdx now",
        Routine::OnSignal => "handles signal edi",
        Routine::OnFault => "traps if the fault that rsi describes is past the end of the memory",
        Routine::Resume => "is where a handler returns to",
        Routine::DrainAndDie => "writes the buffer and dies, or returns if a write is under way",
        Routine::Die => "dies of the signal that came",
        Routine::SystemCall => {
            "makes the system call rdi with five arguments, and gives its result or minus the errno"
        }
        Routine::Argument => {
            "gives byte rsi of the argument rdi after the program's name, or -1 if there is none"
        }
        Routine::Identity => "gives rdi",
    }
}
