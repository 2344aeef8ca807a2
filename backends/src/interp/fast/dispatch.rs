//! The handlers, and all of the interpreter's `unsafe`.
//!
//! A handler runs a sequence of steps and ends by calling the next op's handler, with the processor's
//! state as the arguments. An optimising compiler makes that call a jump, but nothing here depends on
//! it: each jump of the program checks how deep the native stack is, and returns to [`Machine::run`]
//! if it has grown. No more than [`LONGEST_RUN`] ops come between two jumps.
//!
//! Nothing else is checked while the program runs, but array indices and the room on its own stack.
//! The verifier has proved that each register, block, global, array and function exists, and that
//! every block ends in a terminator. So the lowering of a [`kir::Program`] guarantees that:
//!
//! 1. each cell that an op names, and each element of an array or a table, is in the memory;
//! 2. each jump leads to an op, and an op follows each one that falls through or calls;
//! 3. a function pops what it pushed, and returns with the address of its call on top;
//! 4. no more than `reserve` words are pushed from one call up to and including the next.

use std::ptr;

use kir::eval::Trap;
use kir::ops::UnaryOp;

use super::code::Cell;
use super::execute::{Flow, execute};
use super::fuse::{LONGEST, MOST_SEQUENCES, SEQUENCES};
use super::{Host, Machine};

pub const LONGEST_RUN: usize = 64;

/// How far the native stack may grow before it is unwound at the next jump.
const NATIVE_STACK_BYTES: usize = 8 << 10;

type Handler = for<'h, 'io> fn(*const Op, *mut u64, *mut u64, &mut Context<'h, 'io>, i64, f64) -> Pause;

#[repr(C, align(32))]
pub struct Op {
    handler: Handler,
    pub dst: Cell,
    pub args: [u32; 4],
    /// The [`distance`] to its target.
    jump: i32,
}

impl Op {
    /// `sequence` is the index of one that starts with this op's step.
    pub fn new(sequence: usize, dst: Cell, args: [u32; 4], jump: i32) -> Self {
        Self { handler: HANDLERS[sequence / ROW][sequence % ROW], dst, args, jump }
    }
}

/// From one op to another, in words.
pub fn distance(from: usize, to: usize) -> i32 {
    let words = (to as isize - from as isize) * (size_of::<Op>() / size_of::<u64>()) as isize;
    words.try_into().expect("the code is smaller than 16 GiB")
}

/// Why the handlers have returned. The op at which they did is yet to be done.
#[derive(Clone, Copy, Debug)]
pub enum Pause {
    NativeStackUnwound,
    StackFull,
    Foreign,
    Exit,
    Trap,
    Fault(Trap),
    /// The host knows how.
    Ended,
}

impl From<Trap> for Pause {
    #[inline(always)]
    fn from(trap: Trap) -> Self {
        Pause::Fault(trap)
    }
}

/// The state that handlers need too seldom to pass it in registers.
struct Context<'h, 'io> {
    host: Host<'h, 'io>,
    stack_limit: *mut u64,
    native_stack_limit: usize,
    memory_len: usize,
    /// The op, the top of the stack and the accumulators at a pause.
    paused: (*const Op, *mut u64, i64, f64),
}

/// The state within a handler, all of it in machine registers.
pub struct Cpu<'c, 'h, 'io> {
    op: *const Op,
    memory: *mut u64,
    top: *mut u64,
    context: &'c mut Context<'h, 'io>,
    pub int: i64,
    pub float: f64,
}

impl<'c, 'h, 'io> Cpu<'c, 'h, 'io> {
    #[inline(always)]
    pub fn op(&self) -> &'c Op {
        // SAFETY: guarantee 2.
        unsafe { &*self.op }
    }

    #[inline(always)]
    pub fn host(&mut self) -> &mut Host<'h, 'io> {
        &mut self.context.host
    }

    #[inline(always)]
    pub fn get(&self, cell: Cell) -> u64 {
        debug_assert!((cell as usize) < self.context.memory_len);
        // SAFETY: guarantee 1.
        unsafe { *self.memory.add(cell as usize) }
    }

    /// As [`Self::get`], for one of two choices. The compiler would choose first and then load, which
    /// takes longer.
    #[inline(always)]
    pub fn get_early(&self, cell: Cell) -> u64 {
        debug_assert!((cell as usize) < self.context.memory_len);
        // SAFETY: guarantee 1.
        unsafe { self.memory.add(cell as usize).read_volatile() }
    }

    #[inline(always)]
    pub fn set(&mut self, cell: Cell, bits: u64) {
        debug_assert!((cell as usize) < self.context.memory_len);
        // SAFETY: guarantee 1.
        unsafe { *self.memory.add(cell as usize) = bits }
    }

    #[inline(always)]
    pub fn push(&mut self, word: u64) {
        // SAFETY: guarantee 4, and the last call found room for `reserve` words.
        unsafe { self.top.write(word) };
        self.top = self.top.wrapping_add(1);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> u64 {
        self.top = self.top.wrapping_sub(1);
        // SAFETY: guarantee 3.
        unsafe { self.top.read() }
    }

    #[inline(always)]
    pub fn push_call(&mut self) -> Result<(), Pause> {
        if self.top >= self.context.stack_limit {
            return Err(Pause::StackFull);
        }
        self.push(self.op.expose_provenance() as u64);
        Ok(())
    }

    /// Goes to the op after the newest call, and gives that call.
    #[inline(always)]
    pub fn pop_call(&mut self) -> &'c Op {
        self.op = ptr::with_exposed_provenance(self.pop() as usize);
        let call = self.op();
        self.op = self.op.wrapping_add(1);
        call
    }

    #[inline(always)]
    pub fn jump(&mut self, distance: i32) {
        self.op = self.op.cast::<u64>().wrapping_offset(distance as isize).cast();
    }

    #[inline(always)]
    fn dispatch(self) -> Pause {
        (self.op().handler)(self.op, self.memory, self.top, self.context, self.int, self.float)
    }

    #[inline(always)]
    fn dispatch_after_jump(self) -> Pause {
        if native_stack() < self.context.native_stack_limit {
            self.pause(Pause::NativeStackUnwound)
        } else {
            self.dispatch()
        }
    }

    #[inline(always)]
    fn pause(self, why: Pause) -> Pause {
        pause(self.op, why, self.top, self.context, self.int, self.float)
    }
}

/// Takes its arguments where a handler has them, so that getting here costs a handler few bytes.
#[cold]
#[inline(never)]
fn pause(op: *const Op, why: Pause, top: *mut u64, context: &mut Context, int: i64, float: f64) -> Pause {
    context.paused = (op, top, int, float);
    // If the result were known, the callers would use it instead, and the call would be no jump.
    std::hint::black_box(why)
}

fn handler<const HIGH: usize, const LOW: usize>(
    op: *const Op,
    memory: *mut u64,
    top: *mut u64,
    context: &mut Context,
    int: i64,
    float: f64,
) -> Pause {
    let mut cpu = Cpu { op, memory, top, context, int, float };
    macro_rules! steps {
        ($($index:literal)*) => {
            const { assert!([$($index),*].len() == LONGEST) };
            $(if const { SEQUENCES[HIGH * ROW + LOW][$index].is_some() } {
                let step = const { SEQUENCES[HIGH * ROW + LOW][$index] };
                match execute(step.unwrap(), &mut cpu) {
                    Ok(Flow::Next) => cpu.op = cpu.op.wrapping_add(1),
                    Ok(Flow::Jump) => {
                        cpu.jump(cpu.op().jump);
                        return cpu.dispatch_after_jump();
                    }
                    Ok(Flow::Jumped) => return cpu.dispatch_after_jump(),
                    Err(why) => return cpu.pause(why),
                }
            })*
        };
    }
    steps!(0 1 2);
    cpu.dispatch()
}

const ROW: usize = MOST_SEQUENCES.isqrt();

macro_rules! handlers {
    ($($high:literal)*) => { handlers!([$($high)*] [$($high)*]) };
    ([$($high:literal)*] $lows:tt) => { [$(handlers!(row $high $lows)),*] };
    (row $high:literal [$($low:literal)*]) => { [$(handler::<$high, $low>),*] };
}

static HANDLERS: [[Handler; ROW]; ROW] = handlers! {
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
    25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49
};

impl Machine<'_, '_> {
    /// Runs handlers until one pauses.
    pub fn run(&mut self) -> Pause {
        assert!(self.stack.len() + self.reserve <= self.stack.capacity() && self.next < self.ops.len());
        let (ops, stack) = (self.ops.as_ptr(), self.stack.as_mut_ptr());
        let (op, top) = (ops.wrapping_add(self.next), stack.wrapping_add(self.stack.len()));
        let context = &mut Context {
            host: Host { io: self.io, externs: self.externs, ending: &mut self.ending },
            stack_limit: stack.wrapping_add(self.stack.capacity() - 2 * self.reserve),
            native_stack_limit: native_stack().saturating_sub(NATIVE_STACK_BYTES),
            memory_len: self.memory.len(),
            paused: (op, top, self.int, self.float),
        };
        let why =
            Cpu { op, memory: self.memory.as_mut_ptr(), top, context, int: self.int, float: self.float }
                .dispatch();
        let (op, top);
        (op, top, self.int, self.float) = context.paused;
        self.next = (op.addr() - ops.addr()) / size_of::<Op>();
        // SAFETY: the words below the top have been pushed, within the capacity by guarantee 4.
        unsafe { self.stack.set_len(top.offset_from_unsigned(stack)) };
        why
    }
}

/// About where the native stack ends. It grows downwards on all that Rust supports.
#[inline(always)]
fn native_stack() -> usize {
    cfg_select! {
        target_arch = "x86_64" => {
            let pointer;
            // SAFETY: this only reads a register.
            unsafe { std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
            pointer
        }
        _ => {
            // The address of a handler's own local would keep its last call from being a jump.
            #[inline(never)]
            fn address_of_local() -> usize {
                let local = 0u8;
                ptr::from_ref(std::hint::black_box(&local)).addr()
            }
            address_of_local()
        }
    }
}

/// Whether [`round_to_whole`] may be used. Without SSE4.1, x86-64 rounds by calling the C library.
pub fn has_rounding_instruction() -> bool {
    cfg_select! {
        target_arch = "x86_64" => { std::arch::is_x86_feature_detected!("sse4.1") }
        _ => { false }
    }
}

#[inline(always)]
pub fn round_to_whole(op: UnaryOp, value: f64) -> f64 {
    #[cfg(target_arch = "x86_64")]
    macro_rules! roundsd {
        ($mode:literal) => {{
            let mut value = value;
            // SAFETY: the lowering asks for this only if `has_rounding_instruction`.
            unsafe {
                std::arch::asm!("roundsd {0}, {0}, {1}", inout(xmm_reg) value, const $mode, options(nomem, nostack))
            };
            value
        }};
    }
    match op {
        #[cfg(target_arch = "x86_64")]
        UnaryOp::Floor => roundsd!(9),
        #[cfg(target_arch = "x86_64")]
        UnaryOp::Ceil => roundsd!(10),
        #[cfg(target_arch = "x86_64")]
        UnaryOp::Trunc => roundsd!(11),
        _ => kir::eval::unary(op, kir::ir::Const::f64(value)).float(),
    }
}
