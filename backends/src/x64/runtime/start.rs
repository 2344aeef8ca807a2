//! How a program starts, on a stack that is as large as its frames need, and how it returns from there.

use iced_x86::Code::*;
use iced_x86::Register::*;
use kir::ir::FuncId;

use super::system::{Call, PROT_READ_WRITE};
use super::writing::Runtime;
use crate::machine::object::{Label, Linkage, Section};
use crate::x64::assemble::{Memory, When, x86};
use crate::x64::registers::PRESERVED_BY_C;
use crate::x64::symbols::{Routine, Variable};

const MAP_PRIVATE_ANONYMOUS_NORESERVE_STACK: i32 = 0x24022;
const GUARD_BYTES: u64 = 1 << 16;

/// The calls that the largest recursive function can nest, within these bounds on the stack.
const DEPTH: u64 = 1_250_000;
const MIN_RECURSION_BYTES: u64 = 256 << 20;
const MAX_RECURSION_BYTES: u64 = 2 << 30;

/// What C functions can count on, and what they get when nothing has recursed far.
const MIN_C_BYTES: u64 = 1 << 20;
const USUAL_C_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct StackNeeds {
    /// Of one frame of every function.
    total_bytes: u64,
    largest_recursive_frame: u64,
}

impl StackNeeds {
    pub fn add(&mut self, frame_bytes: u64, is_recursive: bool) {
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

impl Runtime<'_> {
    /// It returns through [`Self::leave`], however the program ends.
    pub fn main(&mut self, entry: FuncId, needs: &StackNeeds) -> Label {
        let (main, [callers_stack]) =
            (self.asm.symbol("main", Linkage::Global), self.variables([Variable::CallersStack]));
        self.asm.begin_function(main, Option::None, || "runs the entry point on a stack of its own".into());
        self.asm.locate(self.facts.module.functions[entry].loc);
        PRESERVED_BY_C.into_iter().for_each(|reg| self.asm.push(reg));
        x86!(self.asm, Mov_rm64_r64, callers_stack, RSP);
        self.asm.end_backtraces();
        if self.symbols.routines.iter().any(|&(routine, _)| routine == Routine::Argument) {
            let [count, arguments] = self.variables([Variable::ArgumentCount, Variable::Arguments]);
            x86!(self.asm, Mov_rm32_r32, count, EDI);
            x86!(self.asm, Mov_rm64_r64, arguments, RSI);
        }
        self.choose_buffering();
        self.handle_signals();
        if self.facts.storage.last.is_some() {
            // These do not lie above the stack, which can make do with what they leave.
            self.ready_arrays();
        }
        self.facts.fence.into_iter().for_each(|fence| self.raise_fence(fence));
        self.switch_stacks(needs);
        self.ready_arrays();
        // A caller leaves room for the arguments of its callee's tail calls.
        self.asm.grow_stack(8 * self.facts.tail_words(Some(entry), &[]).next_multiple_of(2) as i32);
        self.asm.call(self.symbols.functions[entry]);
        x86!(self.asm, Xor_r32_rm32, EDI, EDI);
        self.call(Routine::Exit);
        self.asm.end_function(main);
        main
    }

    /// Maps the stack, and above it the arrays unless their block can grow. Where address space is short, the
    /// stack makes do with less room. Untouched pages cost nothing.
    fn switch_stacks(&mut self, needs: &StackNeeds) {
        let (retry, has_room) = (self.asm.label("retry"), self.asm.label("has_room"));
        let [mapping, mapping_size, limit] =
            self.variables([Variable::Mapping, Variable::MappingSize, Variable::StackLimit]);
        let has_block = !self.facts.module.arrays.is_empty() && self.facts.storage.last.is_none();
        let arrays_bytes = if has_block { self.facts.storage.fixed_bytes as i32 } else { 0 };
        x86!(self.asm, Mov_r64_imm64, RBX, 2 * needs.room());
        x86!(self.asm, Mov_r64_imm64, RBP, needs.reserve());
        self.asm.bind(retry);
        x86!(self.asm, Shr_rm64_imm8, RBX, 1);
        self.asm.jump_if(When::Ne, has_room);
        self.call(Routine::OutOfMemory);
        self.asm.bind(has_room);
        x86!(self.asm, Lea_r64_m, RSI, Memory::indexed(RBX, RBP, 1, arrays_bytes));
        let flags = MAP_PRIVATE_ANONYMOUS_NORESERVE_STACK;
        self.system_call(Call::Mmap, &[(EDI, 0), (EDX, PROT_READ_WRITE), (R10D, flags), (R8D, -1), (R9D, 0)]);
        x86!(self.asm, Test_rm64_r64, RAX, RAX);
        self.asm.jump_if(When::S, retry);
        x86!(self.asm, Mov_rm64_r64, mapping, RAX);
        x86!(self.asm, Mov_rm64_r64, mapping_size, RSI);
        x86!(self.asm, Add_r64_rm64, RBP, RAX);
        x86!(self.asm, Mov_rm64_r64, limit, RBP);
        x86!(self.asm, Lea_r64_m, RSP, Memory::indexed(RAX, RSI, 1, -arrays_bytes));
        x86!(self.asm, And_rm64_imm8, RSP, -(Section::ALIGNMENT as i32));
        if has_block {
            x86!(self.asm, Mov_rm64_r64, self.symbols.arrays, RSP);
        }
        self.asm.comment(|| "a guard, for C functions that recurse without end".into());
        x86!(self.asm, Mov_r64_rm64, RDI, RAX);
        self.system_call(Call::Mprotect, &[(ESI, GUARD_BYTES as i32), (EDX, 0)]);
    }

    /// Returns from `main`.
    pub(super) fn leave(&mut self) {
        let [callers_stack, mapping, mapping_size] =
            self.variables([Variable::CallersStack, Variable::Mapping, Variable::MappingSize]);
        self.asm.end_backtraces();
        x86!(self.asm, Mov_r64_rm64, RSP, callers_stack);
        x86!(self.asm, Mov_r32_rm32, EBX, EDI);
        self.stop_handling_signals();
        x86!(self.asm, Mov_r64_rm64, RDI, mapping);
        x86!(self.asm, Mov_r64_rm64, RSI, mapping_size);
        self.system_call(Call::Munmap, &[]);
        self.unmap_arrays();
        x86!(self.asm, Mov_r32_rm32, EAX, EBX);
        PRESERVED_BY_C.into_iter().rev().for_each(|reg| x86!(self.asm, Pop_r64, reg));
        x86!(self.asm, Retnq);
    }
}
