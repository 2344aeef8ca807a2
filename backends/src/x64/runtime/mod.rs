//! The runtime: a little machine code over the C library, the same in memory and in object files.
//!
//! This file has the ways in from C. A *program* has `main`, which runs the entry point on a large
//! stack of its own. A *library* has only its exports, which run on their caller's stack.

mod routines;

use iced_x86::Code::*;
use iced_x86::Register::{self, *};

use kir::ir::FuncId;

pub use self::routines::FMOD_CLOBBERS;
use super::assemble::{Assembler, Label, Linkage, Memory, Section, When, x86};
use super::compile::Context;
use super::registers::{ARRAYS, Convention, PRESERVED_BY_C, RegSet, SCRATCH};
use super::symbols::{Routine, Symbols};

/// Linux's numbers, whatever the host is.
const SIGPIPE: i32 = 13;
const SIGXFSZ: i32 = 25;
const SIG_IGN: i32 = 1;
const PROT_READ_WRITE: i32 = 3;
const MAP_PRIVATE_ANONYMOUS_NORESERVE_STACK: i32 = 0x24022;
const GUARD_BYTES: usize = 1 << 16;

/// The calls that the largest recursive function can nest, within these bounds on the stack.
const DEPTH: usize = 1_250_000;
const MIN_RECURSION_BYTES: usize = 256 << 20;
const MAX_RECURSION_BYTES: usize = 2 << 30;

/// What C functions can count on, and what they get when nothing has recursed far.
const MIN_C_BYTES: usize = 1 << 20;
const USUAL_C_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct StackNeeds {
    /// Of one frame of every function.
    total_bytes: usize,
    largest_recursive_frame: usize,
}

impl StackNeeds {
    pub fn add(&mut self, frame_bytes: usize, is_recursive: bool) {
        self.total_bytes += frame_bytes;
        if is_recursive {
            self.largest_recursive_frame = self.largest_recursive_frame.max(frame_bytes);
        }
    }

    /// Below the limit: for the frames that are not checked, and the C functions that they call.
    fn reserve(&self) -> i64 {
        (GUARD_BYTES + MIN_C_BYTES + self.total_bytes).next_multiple_of(GUARD_BYTES) as i64
    }

    /// Above the limit.
    fn room(&self) -> i64 {
        match self.largest_recursive_frame {
            0 => USUAL_C_BYTES as i64,
            frame => (DEPTH * frame).clamp(MIN_RECURSION_BYTES, MAX_RECURSION_BYTES) as i64,
        }
    }
}

struct Runtime<'a> {
    context: &'a Context<'a>,
    asm: &'a mut Assembler,
    symbols: &'a mut Symbols,
    /// Where `main` keeps its caller's stack pointer, and the address and size of its own stack.
    stack: Option<Label>,
}

/// Writes all that the module's functions need around them, and gives `main` if there is one.
pub fn write(
    context: &Context,
    needs: &StackNeeds,
    asm: &mut Assembler,
    symbols: &mut Symbols,
) -> Option<Label> {
    let mut runtime = Runtime { context, asm, symbols, stack: Option::None };
    for (id, function) in context.module.functions.iter_enumerated() {
        function.export.iter().filter(|_| context.has_exports).for_each(|name| runtime.export(id, name));
    }
    let fill = runtime.fill_arrays();
    let main = context.module.entry.map(|entry| runtime.main(entry, fill, needs));
    if let Some(fill) = fill.filter(|_| main.is_none()) {
        runtime.asm.constructor(fill);
    }
    runtime.routines();
    if !context.module.arrays.is_empty() {
        asm.begin_data(Section::Zeroed, symbols.arrays, Section::ALIGNMENT);
        asm.zeros(if main.is_some() { 8 } else { context.arrays.size });
    }
    main
}

impl Runtime<'_> {
    fn routine(&mut self, routine: Routine) -> Label {
        self.symbols.routine(self.asm, routine)
    }

    /// Calls a function of the C library, with these first arguments.
    fn call_c(&mut self, name: &str, constants: &[(Register, i32)]) {
        constants.iter().for_each(|&(reg, value)| x86!(self.asm, Mov_r32_imm32, reg, value));
        let function = self.symbols.import(self.asm, name);
        self.asm.call(function);
    }

    fn variable(&mut self, name: &str, size: usize) -> Label {
        let label = self.asm.symbol(name, Linkage::Local);
        self.asm.begin_data(Section::Zeroed, label, 8);
        self.asm.zeros(size);
        label
    }

    /// A library's arrays are its zeroed section. A program keeps only their address there and maps them
    /// itself, since the kernel would answer a lack of memory with a signal.
    fn load_arrays_address(&mut self, reg: Register) {
        if !self.context.module.arrays.is_empty() {
            let code = if self.context.module.entry.is_some() { Mov_r64_rm64 } else { Lea_r64_m };
            x86!(self.asm, code, reg, self.symbols.arrays);
        }
    }

    /// Saves what C expects to find unchanged, and passes the arguments on.
    fn export(&mut self, id: FuncId, name: &str) {
        let (function, label) =
            (&self.context.module.functions[id], self.asm.symbol(name, Linkage::Exported));
        self.asm.begin_function(label, || format!("@{} for callers in C", function.name));
        self.asm.locate(function.loc);
        let arrays =
            if self.context.module.arrays.is_empty() { RegSet::EMPTY } else { RegSet::of(&[ARRAYS]) };
        let saved = (self.context.clobbers[id] | arrays) & PRESERVED_BY_C;
        if saved.is_empty() {
            self.asm.jump(self.symbols.functions[id]);
            return self.asm.end_function(label);
        }
        let mut convention = Convention::default();
        function.params().for_each(|param| _ = convention.pass(function.regs[param].ty));
        let (saved_count, copied) = (saved.len() as i32, convention.stack_words as i32);
        let pushed = copied + (saved_count + copied + 1) % 2;
        saved.iter().for_each(|reg| x86!(self.asm, Push_r64, reg));
        (copied..pushed).for_each(|_| x86!(self.asm, Push_r64, SCRATCH));
        (0..copied).for_each(|_| x86!(self.asm, Push_rm64, Memory::at(RSP, 8 * (saved_count + pushed))));
        self.load_arrays_address(ARRAYS.into());
        self.asm.call(self.symbols.functions[id]);
        x86!(self.asm, Add_rm64_imm32, RSP, 8 * pushed);
        saved.iter().rev().for_each(|reg| x86!(self.asm, Pop_r64, reg));
        x86!(self.asm, Retnq);
        self.asm.end_function(label);
    }

    /// A function that copies the initial values into the arrays, if they have any.
    fn fill_arrays(&mut self) -> Option<Label> {
        let arrays =
            || self.context.module.arrays.iter_enumerated().filter(|(_, array)| !array.initial.is_empty());
        arrays().next()?;
        let label = self.asm.symbol("kir.fill_arrays", Linkage::Local);
        self.asm.begin_function(label, || "copies the initial values into the arrays".into());
        for (id, array) in arrays() {
            let (values, width) = (self.asm.label(&array.name), self.context.arrays.width(id));
            self.asm.begin_data(Section::ReadOnly, values, 8);
            self.asm.numbers(
                Section::ReadOnly,
                width,
                &array.initial.iter().map(|value| value.bits()).collect::<Vec<_>>(),
            );
            self.load_arrays_address(RDI);
            x86!(self.asm, Add_rm64_imm32, RDI, self.context.arrays.offset(id));
            x86!(self.asm, Lea_r64_m, RSI, values);
            x86!(self.asm, Mov_r32_imm32, EDX, (width * array.initial.len()) as i32);
            let memcpy = self.symbols.import(self.asm, "memcpy");
            x86!(self.asm, Push_r64, SCRATCH);
            self.asm.call(memcpy);
            x86!(self.asm, Pop_r64, SCRATCH);
        }
        x86!(self.asm, Retnq);
        self.asm.end_function(label);
        Some(label)
    }

    /// It returns through [`Self::leave`], however the program ends.
    fn main(&mut self, entry: FuncId, fill_arrays: Option<Label>, needs: &StackNeeds) -> Label {
        let (main, stack) = (self.asm.symbol("main", Linkage::Exported), self.variable("kir.stack", 24));
        self.stack = Some(stack);
        self.asm.begin_data(Section::Zeroed, self.symbols.stack_limit, 8);
        self.asm.zeros(8);
        self.asm.begin_function(main, || "runs the entry point on a stack of its own".into());
        self.asm.locate(self.context.module.functions[entry].loc);
        PRESERVED_BY_C.iter().chain([SCRATCH]).for_each(|reg| x86!(self.asm, Push_r64, reg));
        x86!(self.asm, Mov_rm64_r64, stack, RSP);
        self.asm.comment(|| "a write that fails is to return, not to kill".into());
        self.call_c("signal", &[(EDI, SIGPIPE), (ESI, SIG_IGN)]);
        self.call_c("signal", &[(EDI, SIGXFSZ), (ESI, SIG_IGN)]);
        self.switch_stacks(stack, needs);
        fill_arrays.into_iter().for_each(|fill| self.asm.call(fill));
        self.load_arrays_address(ARRAYS.into());
        self.asm.call(self.symbols.functions[entry]);
        x86!(self.asm, Xor_r32_rm32, EDI, EDI);
        let exit = self.routine(Routine::Exit);
        self.asm.jump(exit);
        self.asm.end_function(main);
        main
    }

    /// Maps the stack, and the arrays above it. Where address space is short, the stack makes do with
    /// less room. Untouched pages cost nothing.
    fn switch_stacks(&mut self, stack: Label, needs: &StackNeeds) {
        let (retry, out_of_memory) = (self.asm.label("retry"), self.routine(Routine::OutOfMemory));
        let arrays_bytes = self.context.arrays.size.next_multiple_of(Section::ALIGNMENT) as i32;
        x86!(self.asm, Mov_r64_imm64, RBX, 2 * needs.room());
        x86!(self.asm, Mov_r64_imm64, RBP, needs.reserve());
        self.asm.bind(retry);
        x86!(self.asm, Shr_rm64_imm8, RBX, 1);
        self.asm.jump_if(When::E, out_of_memory);
        x86!(self.asm, Lea_r64_m, R12, Memory::indexed(RBX, RBP, 1, arrays_bytes));
        x86!(self.asm, Mov_r64_rm64, RSI, R12);
        let flags = MAP_PRIVATE_ANONYMOUS_NORESERVE_STACK;
        self.call_c("mmap", &[(EDI, 0), (EDX, PROT_READ_WRITE), (ECX, flags), (R8D, -1), (R9D, 0)]);
        x86!(self.asm, Cmp_rm64_imm8, RAX, -1);
        self.asm.jump_if(When::E, retry);
        x86!(self.asm, Mov_rm64_r64, Memory::Symbol(stack, 8), RAX);
        x86!(self.asm, Mov_rm64_r64, Memory::Symbol(stack, 16), R12);
        x86!(self.asm, Add_r64_rm64, RBP, RAX);
        x86!(self.asm, Mov_rm64_r64, self.symbols.stack_limit, RBP);
        x86!(self.asm, Lea_r64_m, RSP, Memory::indexed(RAX, R12, 1, -arrays_bytes));
        x86!(self.asm, And_rm64_imm8, RSP, -(Section::ALIGNMENT as i32));
        if !self.context.module.arrays.is_empty() {
            x86!(self.asm, Mov_rm64_r64, self.symbols.arrays, RSP);
        }
        self.asm.comment(|| "a guard, for C functions that recurse without end".into());
        x86!(self.asm, Mov_r64_rm64, RDI, RAX);
        self.call_c("mprotect", &[(ESI, GUARD_BYTES as i32), (EDX, 0)]);
    }

    /// Ends with the status in `ebx`: a program returns from `main`, and a library calls `exit`.
    fn leave(&mut self) {
        let Some(stack) = self.stack else {
            x86!(self.asm, Mov_r32_rm32, EDI, EBX);
            return self.call_c("exit", &[]);
        };
        x86!(self.asm, Mov_r64_rm64, RSP, stack);
        x86!(self.asm, Mov_r64_rm64, RDI, Memory::Symbol(stack, 8));
        x86!(self.asm, Mov_r64_rm64, RSI, Memory::Symbol(stack, 16));
        self.call_c("munmap", &[]);
        x86!(self.asm, Mov_r32_rm32, EAX, EBX);
        PRESERVED_BY_C.iter().chain([SCRATCH]).rev().for_each(|reg| x86!(self.asm, Pop_r64, reg));
        x86!(self.asm, Retnq);
    }
}
