//! How a program starts, on a stack that is as large as its frames need, and how it returns from there.

use kir::ir::FuncId;
use kir::ops::BinaryOp::{Add, And, Shr};

use super::system::PROT_READ_WRITE;
use super::writing::{Runtime, with};
use crate::machine::emit::{Assembler, Encoding, Is, Memory, Routine, SystemCall, Value, Variable};
use crate::machine::layout::Frame;
use crate::machine::object::{Label, Linkage, Section, Stack};

const MAP_PRIVATE_ANONYMOUS_NORESERVE_STACK: i64 = 0x24022;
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

impl<M: Encoding> Runtime<'_, M> {
    fn stack_of_main() -> Stack {
        Frame::new(&M::ABI, 0, M::ABI.clobbered_by_c.complement(), 0).stack(true)
    }

    /// It returns through [`Self::leave`], however the program ends.
    pub fn main(&mut self, entry: FuncId, needs: &StackNeeds, is_debugged: bool) -> Label {
        let (main, [callers_stack]) =
            (self.asm.symbol("main", Linkage::Global), self.variables([Variable::CallersStack]));
        self.asm.begin_function(main, None, || "runs the entry point on a stack of its own".into());
        // It comes from no line, but a debugger that stops in `main` is to show the program.
        if is_debugged {
            self.asm.locate(self.facts.module.functions[entry].loc);
        }
        self.asm.enter(Self::stack_of_main());
        self.asm.store(callers_stack, Value::Address(self.local(0)));
        self.asm.end_backtraces();
        if self.symbols.routines.iter().any(|&(routine, _)| routine == Routine::Argument) {
            let [count, arguments] = self.variables([Variable::ArgumentCount, Variable::Arguments]);
            let [argc, argv] = self.arguments();
            self.asm.store(count, Value::Int(argc));
            self.asm.store(arguments, argv);
        }
        self.choose_buffering();
        self.handle_signals();
        if self.facts.storage.last.is_some() {
            // These do not lie above the stack, which can make do with what they leave.
            self.ready_arrays();
        }
        self.facts.fence.into_iter().for_each(|fence| self.raise_fence(fence));
        // A caller leaves room for the arguments of its callee's tail calls.
        self.switch_stacks(needs, self.facts.tail_words(Some(entry), &[]).next_multiple_of(2));
        self.ready_arrays();
        self.asm.call(self.symbols.functions[entry]);
        self.call(Routine::Exit, with![0]);
        self.asm.end_function(main);
        main
    }

    /// Maps the stack, and above it the arrays unless their block can grow. Where address space is short, the
    /// stack makes do with less room. Untouched pages cost nothing.
    fn switch_stacks(&mut self, needs: &StackNeeds, words: u32) {
        let ([retry, has_room], [room, size, start]) = (self.labels(["retry", "has_room"]), self.kept());
        let [mapping, mapping_size, limit] =
            self.variables([Variable::Mapping, Variable::MappingSize, Variable::StackLimit]);
        let has_block = !self.facts.module.arrays.is_empty() && self.facts.storage.last.is_none();
        let arrays_bytes = if has_block { self.facts.storage.fixed_bytes.into() } else { 0 };
        self.asm.set(room, 2 * needs.room());
        self.asm.bind(retry);
        self.asm.apply(Shr, room, 1);
        self.asm.jump_if(room, Is::Unequal, 0, has_room);
        self.call(Routine::OutOfMemory, &[]);
        self.asm.bind(has_room);
        self.asm.set(size, needs.reserve() + arrays_bytes);
        self.asm.apply(Add, size, room);
        let flags = MAP_PRIVATE_ANONYMOUS_NORESERVE_STACK;
        self.system_call(SystemCall::Mmap, with![0, size, PROT_READ_WRITE, flags, -1, 0]);
        self.asm.jump_if(Self::RESULT, Is::Less, 0, retry);
        self.asm.set(start, Self::RESULT);
        self.asm.store(mapping, start);
        self.asm.store(mapping_size, size);
        self.asm.comment(|| "a guard, for C functions that recurse without end".into());
        self.system_call(SystemCall::Mprotect, with![start, GUARD_BYTES as i64, 0]);
        self.asm.apply(Add, start, needs.reserve());
        self.asm.store(limit, start);
        self.asm.apply(Add, start, room);
        self.asm.apply(And, start, -(Section::ALIGNMENT as i64));
        if has_block {
            self.asm.store(self.symbols.arrays.into(), start);
        }
        self.asm.set(Self::STACK_POINTER, Value::Address(Memory::At(start, -8 * words as i32)));
    }

    /// Returns from `main`.
    pub(super) fn leave(&mut self) {
        let [callers_stack, mapping, mapping_size] =
            self.variables([Variable::CallersStack, Variable::Mapping, Variable::MappingSize]);
        let ([given, stack], [status]) = (self.arguments(), self.kept());
        self.asm.set_stack(Self::stack_of_main());
        self.asm.end_backtraces();
        self.asm.set(status, given);
        self.asm.set(stack, callers_stack);
        self.asm.set(Self::STACK_POINTER, Value::Address(Memory::At(stack, 0)));
        self.stop_handling_signals();
        self.system_call(SystemCall::Munmap, with![mapping, mapping_size]);
        self.unmap_arrays();
        self.give(status);
    }
}
